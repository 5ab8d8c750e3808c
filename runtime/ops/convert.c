#include "core/checks.h"
#include "ops/shapes.h"
#include "ops/tensors.h"

static samebits_status check_floats(const char *name, const char *dtype_name,
                                    const samebits_tensor *tensor) {
  SB_TRY(sb_check_given(tensor, name));
  return tensor->dtype == SAMEBITS_FLOAT64 ? SAMEBITS_OK
                                           : sb_check_dtype(dtype_name, tensor->dtype);
}

samebits_status sb_check_convert(const samebits_convert_desc *desc) {
  SB_TRY(sb_check_sized_desc(desc, sizeof *desc));
  const samebits_tensor *x = desc->x;
  const samebits_tensor *out = desc->out;
  SB_TRY(check_floats("x", "x's dtype", x));
  SB_TRY(check_floats("out", "out's dtype", out));
  SB_REFUSE_IF(x->rank > SAMEBITS_MAX_RANK, "x has rank %zu; the most is %d", x->rank,
               SAMEBITS_MAX_RANK);
  SB_TRY(sb_check_tensor("x", x, x->rank, (samebits_dtype)x->dtype));
  SB_TRY(sb_check_tensor("out", out, x->rank, (samebits_dtype)out->dtype));
  for (size_t axis = 0; axis < x->rank; axis++) {
    SB_REFUSE_IF(x->shape[axis] != out->shape[axis], "x's shape[%zu] is %zu, but out's is %zu",
                 axis, x->shape[axis], out->shape[axis]);
  }
  SB_TRY(sb_check_apart(out, "x", x));
  return sb_check_distinct("out", out);
}
