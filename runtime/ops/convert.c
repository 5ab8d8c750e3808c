#include "core/checks.h"
#include "ops/shapes.h"
#include "ops/tensors.h"

/* Whether a step of `outer` is `size` steps of `inner`. An axis's span fits, so twice it does. */
static bool continues(ptrdiff_t outer, ptrdiff_t inner, size_t size) {
  return outer == inner * (ptrdiff_t)size;
}

static void add_axis(sb_convert_shape *shape, sb_convert_axis axis) {
  sb_convert_axis *last = &shape->axes[shape->rank - 1];
  if (last->size == 1) {
    *last = axis;
  } else if (continues(axis.x, last->x, last->size) && continues(axis.out, last->out, last->size)) {
    last->size *= axis.size;
  } else {
    shape->axes[shape->rank++] = axis;
  }
}

static samebits_status check_tensors(const samebits_tensor *x, const samebits_tensor *out) {
  SB_TRY(sb_check_given(x, "x"));
  SB_TRY(sb_check_given(out, "out"));
  SB_TRY(sb_check_dtype("x's dtype", x->dtype));
  SB_TRY(sb_check_dtype("out's dtype", out->dtype));
  SB_REFUSE_IF(x->rank > SAMEBITS_MAX_RANK, "x has rank %zu; the most is %d", x->rank,
               SAMEBITS_MAX_RANK);
  SB_TRY(sb_check_tensor("x", x, x->rank, (samebits_dtype)x->dtype));
  SB_TRY(sb_check_tensor("out", out, x->rank, (samebits_dtype)out->dtype));
  for (size_t axis = 0; axis < x->rank; axis++) {
    SB_REFUSE_IF(x->shape[axis] != out->shape[axis], "x's shape[%zu] is %zu, but out's is %zu",
                 axis, x->shape[axis], out->shape[axis]);
  }
  return sb_check_apart(out, "x", x);
}

static bool collides(const samebits_tensor *tensor) {
  sb_step axes[SAMEBITS_MAX_RANK];
  for (size_t axis = 0; axis < tensor->rank; axis++) {
    const size_t stride = (size_t)tensor->strides[axis];
    axes[axis] = (sb_step){tensor->shape[axis], tensor->strides[axis] < 0 ? 0 - stride : stride};
  }
  return sb_rows_collide(axes, tensor->rank, 1);
}

samebits_status sb_describe_convert(const samebits_convert_desc *desc, sb_convert_shape *shape) {
  SB_TRY(sb_check_sized_desc(desc, sizeof *desc));
  const samebits_tensor *x = desc->x;
  const samebits_tensor *out = desc->out;
  SB_TRY(check_tensors(x, out));
  *shape = (sb_convert_shape){(samebits_dtype)x->dtype, (samebits_dtype)out->dtype, 1, {{1, 1, 1}}};
  for (size_t axis = 0; axis < x->rank; axis++) {
    if (x->shape[axis] == 0) {
      shape->axes->size = 0;
      return SAMEBITS_OK;
    }
  }
  SB_REFUSE_IF(collides(out), "out's strides make its elements overlap or interleave");
  for (size_t axis = x->rank; axis-- > 0;) {
    if (x->shape[axis] > 1) {
      add_axis(shape, (sb_convert_axis){x->shape[axis], x->strides[axis], out->strides[axis]});
    }
  }
  return SAMEBITS_OK;
}
