#include "core/checks.h"
#include "ops/shapes.h"

/* One operand, as its axes are added from the innermost outwards. */
typedef struct {
  size_t span;  /* from its first element to its last; 0 if it has none */
  size_t dense; /* the default stride of the next axis */
} extent;

/* Returns the stride to move by: 0 along an axis of size 1, which is what broadcasts it. */
static size_t add_axis(extent *self, size_t size, size_t given_stride) {
  const size_t stride = given_stride ? given_stride : self->dense;
  self->span = size && self->span ? sb_add(self->span, sb_multiply(size - 1, stride)) : 0;
  self->dense = sb_multiply(size, stride);
  return size > 1 && self->span ? stride : 0;
}

static samebits_status check_weights_type(const samebits_matmul_desc *desc) {
  SB_TRY(sb_check_dtype("w_dtype", desc->w_dtype));
  SB_REFUSE_IF(desc->w_dtype == SAMEBITS_FLOAT32 && desc->w_data,
               "w_data is set, but w_dtype is not SAMEBITS_BFLOAT16 or SAMEBITS_FLOAT16");
  SB_REFUSE_IF(desc->w_dtype != SAMEBITS_FLOAT32 && desc->w,
               "w is set, but w_dtype has 16 bits; give the weights as w_data");
  return SAMEBITS_OK;
}

static samebits_status weights_shape(const samebits_matmul_desc *desc, sb_matmul_shape *shape,
                                     extent *w) {
  SB_CHECK_DESC(desc);
  SB_TRY(check_weights_type(desc));
  shape->w_dtype = (samebits_dtype)desc->w_dtype;
  shape->n = desc->n;
  shape->k = desc->k;
  if (desc->w_layout == SAMEBITS_W_NK) {
    SB_TRY(sb_check_stride("w_stride", desc->w_stride, "k", desc->k));
    *w = (extent){desc->k, desc->k};
    shape->w_row = add_axis(w, desc->n, desc->w_stride);
    shape->w_term = 1;
  } else if (desc->w_layout == SAMEBITS_W_KN) {
    SB_TRY(sb_check_stride("w_stride", desc->w_stride, "n", desc->n));
    *w = (extent){desc->n, desc->n};
    shape->w_term = sb_max(add_axis(w, desc->k, desc->w_stride), 1);
    shape->w_row = desc->k > 0;
  } else {
    return SB_INVALID("w_layout is %zu, not SAMEBITS_W_NK or SAMEBITS_W_KN", desc->w_layout);
  }
  shape->w_span = w->span;
  return sb_check_count(w->span, "w", "n, k and w_stride");
}

static samebits_status check_one_matrix(const samebits_matmul_desc *desc) {
  for (size_t i = 0; i < SAMEBITS_MAX_BATCH_RANK; i++) {
    SB_REFUSE_IF(desc->w_batch[i] > 1,
                 "w_batch[%zu] is %zu, but packed weights are a single matrix", i,
                 desc->w_batch[i]);
  }
  return SAMEBITS_OK;
}

samebits_status sb_describe_matmul_weights(const samebits_matmul_desc *desc,
                                           sb_matmul_shape *shape) {
  extent w;
  SB_TRY(weights_shape(desc, shape, &w));
  SB_TRY(check_one_matrix(desc));
  return shape->w_dtype == SAMEBITS_FLOAT32
             ? sb_check_elements("w", desc->w, shape->w_span, shape->w_dtype)
             : sb_check_elements("w_data", desc->w_data, shape->w_span, shape->w_dtype);
}

static bool outputs_collide(const sb_matmul_shape *shape) {
  sb_step axes[SAMEBITS_MAX_BATCH_RANK + 1] = {{shape->rows.size, shape->rows.out}};
  for (size_t i = 0; i < shape->batch_rank; i++) {
    axes[i + 1] = (sb_step){shape->batch[i].size, shape->batch[i].out};
  }
  return sb_rows_collide(axes, shape->batch_rank + 1, shape->n);
}

/* A batch over shared weights is just more rows, if they continue at the same strides. */
static bool continues_rows(const sb_matmul_axis *rows, const sb_matmul_axis *axis, size_t n) {
  if (rows->size == 1) {
    return axis->w == 0 && axis->out >= n;
  }
  return axis->w == 0 && axis->x == sb_multiply(rows->size, rows->x) &&
         axis->out == sb_multiply(rows->size, rows->out);
}

static void add_batch_axis(sb_matmul_shape *shape, sb_matmul_axis axis) {
  if (axis.size == 1) {
    return;
  }
  if (!continues_rows(&shape->rows, &axis, shape->n)) {
    shape->batch[shape->batch_rank++] = axis;
  } else if (shape->rows.size == 1) {
    shape->rows = axis;
  } else {
    shape->rows.size = sb_multiply(shape->rows.size, axis.size);
  }
}

samebits_status sb_describe_matmul(const samebits_matmul_desc *desc, const char *target,
                                   sb_matmul_shape *shape) {
  extent w;
  SB_TRY(weights_shape(desc, shape, &w));
  SB_TRY(sb_check_stride("x_stride", desc->x_stride, "k", desc->k));
  SB_TRY(sb_check_stride("out_stride", desc->out_stride, "n", desc->n));
  SB_REFUSE_IF(desc->batch_rank > SAMEBITS_MAX_BATCH_RANK, "batch_rank is %zu; the most is %d",
               desc->batch_rank, SAMEBITS_MAX_BATCH_RANK);
  SB_TRY(sb_check_rank_covers("batch_rank", desc->batch_rank, "x_batch", desc->x_batch,
                              SAMEBITS_MAX_BATCH_RANK));
  SB_TRY(sb_check_rank_covers("batch_rank", desc->batch_rank, "w_batch", desc->w_batch,
                              SAMEBITS_MAX_BATCH_RANK));
  SB_TRY(desc->packed_w ? check_one_matrix(desc) : SAMEBITS_OK);

  extent x = {desc->k, desc->k};
  extent out = {desc->n, desc->n};
  shape->rows = (sb_matmul_axis){desc->m, add_axis(&x, desc->m, desc->x_stride), 0,
                                 add_axis(&out, desc->m, desc->out_stride)};
  shape->batch_rank = 0;
  for (size_t i = desc->batch_rank; i-- > 0;) {
    const size_t x_size = desc->x_batch[i];
    const size_t w_size = desc->packed_w ? 1 : desc->w_batch[i];
    SB_REFUSE_IF(x_size != w_size && x_size != 1 && w_size != 1,
                 "x_batch[%zu] (%zu) and w_batch[%zu] (%zu) differ, and neither is 1", i, x_size, i,
                 w_size);
    const size_t size = x_size == 1 ? w_size : x_size;
    add_batch_axis(shape, (sb_matmul_axis){size, add_axis(&x, x_size, desc->x_batch_stride[i]),
                                           add_axis(&w, w_size, desc->w_batch_stride[i]),
                                           add_axis(&out, size, desc->out_batch_stride[i])});
  }

  shape->x_span = x.span;
  shape->w_span = desc->packed_w ? 0 : w.span;
  shape->out_span = out.span;
  SB_TRY(sb_check_count(x.span, "x", "x_batch, m, k and their strides"));
  SB_TRY(sb_check_count(w.span, "w", "w_batch, n, k and their strides"));
  SB_TRY(sb_check_count(out.span, "out", "the batch, m, n and their strides"));
  SB_REFUSE_IF(out.span && shape->batch_rank && outputs_collide(shape),
               "out_batch_stride makes the batch's outputs overlap one another");
  shape->zero_extended = desc->zero_extended != 0;
  if (desc->packed_w) {
    SB_REFUSE_IF(desc->w_data, "w_data and packed_w are both set; give one");
    SB_TRY(sb_check_packed(desc->packed_w, desc->w, target, 1, desc->n, desc->k, 0));
    shape->w_dtype = desc->packed_w->dtype;
    shape->w_row = desc->k;
    shape->w_term = 1;
  }
  return sb_check_activation(desc->activation);
}

static samebits_status check_w_data_memory(const samebits_matmul_desc *desc,
                                           const sb_matmul_shape *shape) {
  SB_TRY(sb_check_elements("w_data", desc->w_data, shape->w_span, shape->w_dtype));
  const size_t bytes = shape->w_span * sb_dtype_bytes(shape->w_dtype);
  SB_REFUSE_IF(sb_overlap(desc->w_data, bytes, desc->out, shape->out_span * sizeof *desc->out),
               "out overlaps w_data, gaps between rows included");
  SB_REFUSE_IF(sb_overlap(desc->w_data, bytes, desc->scratch, desc->scratch_bytes),
               "scratch overlaps w_data");
  return SAMEBITS_OK;
}

samebits_status sb_check_matmul_memory(const samebits_matmul_desc *desc,
                                       const sb_matmul_shape *shape) {
  if (shape->out_span == 0) {
    return SAMEBITS_OK;
  }
  const bool float_weights = shape->w_dtype == SAMEBITS_FLOAT32;
  const sb_span spans[] = {
      {"out", desc->out, shape->out_span},
      {"x", desc->x, shape->x_span},
      {"w", desc->w, float_weights ? shape->w_span : 0},
      {"bias", desc->bias, desc->bias ? desc->n : 0},
      {"residual", desc->residual, desc->residual ? shape->out_span : 0},
  };
  SB_TRY(sb_check_memory(spans, SB_COUNT(spans), desc->scratch, desc->scratch_bytes));
  return float_weights ? SAMEBITS_OK : check_w_data_memory(desc, shape);
}
