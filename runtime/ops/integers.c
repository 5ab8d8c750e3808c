#include "ops/integers.h"

samebits_tensor sb_lined_up(const samebits_tensor *parameter, size_t rank, size_t axis) {
  samebits_tensor view = {.data = parameter->data, .dtype = parameter->dtype, .rank = rank};
  const bool empty = sb_elements(parameter) == 0;
  for (size_t i = 0; i < rank; i++) {
    view.shape[i] = 1;
  }
  for (size_t i = 0; i < parameter->rank; i++) {
    if (parameter->shape[i] != 1) {
      const size_t place = parameter->rank == 1 ? axis : rank - parameter->rank + i;
      view.shape[place] = parameter->shape[i];
      view.strides[place] = empty ? 0 : parameter->strides[i];
    }
  }
  return view;
}

/* Once lined up, it broadcasts to `shape`. */
static samebits_status check_parameter(const char *name, const samebits_tensor *parameter,
                                       const samebits_tensor *shape, size_t axis) {
  if (!parameter || (parameter->rank <= 1 && sb_elements(parameter) == 1)) {
    return SAMEBITS_OK;
  }
  SB_REFUSE_IF(parameter->rank > shape->rank, "%s has rank %zu, but the result has rank %zu", name,
               parameter->rank, shape->rank);
  for (size_t i = 0; i < parameter->rank; i++) {
    const size_t size =
        shape->shape[parameter->rank == 1 ? axis : shape->rank - parameter->rank + i];
    SB_REFUSE_IF(parameter->shape[i] != size && parameter->shape[i] != 1,
                 "shape[%zu] of %s is %zu, but it must be %zu or 1", i, name, parameter->shape[i],
                 size);
  }
  return SAMEBITS_OK;
}

static samebits_status check_same_dtype(const char *name, const samebits_tensor *zero_point,
                                        const samebits_tensor *values) {
  SB_REFUSE_IF(zero_point && zero_point->dtype != values->dtype, "%s is %s, but its values are %s",
               name, sb_dtype_name(zero_point->dtype), sb_dtype_name(values->dtype));
  return SAMEBITS_OK;
}

static samebits_status check_quantization(const samebits_apply_desc *desc) {
  const samebits_tensor *scale = desc->inputs[1], *zero_point = desc->inputs[2];
  samebits_tensor blocks = *desc->inputs[0];
  const bool has_vector = (scale->rank == 1 && scale->shape[0] != 1) ||
                          (zero_point && zero_point->rank == 1 && zero_point->shape[0] != 1);
  if (has_vector || desc->block_size) {
    SB_TRY(sb_check_axis(desc->axis, blocks.rank));
  }
  const size_t axis = sb_quantized_axis(desc);
  if (desc->block_size) {
    if (blocks.rank == SAMEBITS_MAX_RANK) {
      return SB_FAIL(SAMEBITS_UNSUPPORTED, "with a block_size, x's rank must be below %d",
                     SAMEBITS_MAX_RANK);
    }
    blocks.shape[axis] = sb_divide_up(blocks.shape[axis], desc->block_size);
  }
  SB_TRY(check_parameter("scale", scale, &blocks, axis));
  return check_parameter("zero_point", zero_point, &blocks, axis);
}

static samebits_status describe_dynamic(const samebits_apply_desc *desc, samebits_tensor *outputs) {
  const samebits_tensor *x = desc->inputs[0];
  SB_REFUSE_IF(desc->per_row && x->rank == 0, "per_row is set, but x has rank 0");
  sb_copy_shape(outputs, x);
  for (size_t i = 1; desc->per_row && i <= 2; i++) {
    sb_copy_shape(&outputs[i], x);
    outputs[i].shape[x->rank - 1] = 1;
  }
  return SAMEBITS_OK;
}

static samebits_status check_matrices(const char *name, const samebits_tensor *tensor) {
  SB_REFUSE_IF(tensor->rank < 2, "%s has rank %zu, but it needs rows and columns", name,
               tensor->rank);
  return SAMEBITS_OK;
}

/* A packed matrix is n rows of this length. That is room for whole panels of 16 columns, each with
 * up to 3 bytes of padding and a sum of 4. It grows with k, so a wrong k shows. */
static size_t packed_length(size_t k, size_t n) {
  const size_t bytes = sb_multiply(sb_round_up(n, 16), sb_add(k, 3 + 4));
  return bytes == SIZE_MAX ? SIZE_MAX : sb_divide_up(bytes, sb_max(n, 1));
}

static samebits_status describe_packed(const samebits_tensor *b, samebits_tensor *out) {
  SB_TRY(check_matrices("b", b));
  const size_t k = b->shape[b->rank - 2], n = b->shape[b->rank - 1];
  sb_copy_shape(out, b);
  out->dtype = b->dtype;
  out->shape[b->rank - 2] = n;
  out->shape[b->rank - 1] = packed_length(k, n);
  return SAMEBITS_OK;
}

static samebits_status describe_product(const samebits_apply_desc *desc, samebits_tensor *out) {
  samebits_tensor a = *desc->inputs[0], b = *desc->inputs[1];
  SB_TRY(check_matrices("a", &a));
  SB_TRY(check_matrices("b", &b));
  a.rank -= 2;
  b.rank -= 2;
  const size_t m = a.shape[a.rank], k = a.shape[a.rank + 1];
  const size_t n = b.shape[b.rank + !desc->packed];
  SB_REFUSE_IF(desc->packed && b.shape[b.rank + 1] != packed_length(k, n),
               "packed is set, but b was not packed from a matrix of %zu rows, as a needs", k);
  SB_REFUSE_IF(!desc->packed && b.shape[b.rank] != k, "a has %zu columns, but b has %zu rows", k,
               b.shape[b.rank]);
  sb_copy_shape(out, &a);
  SB_TRY(sb_broadcast_shape(out, "b", &b));
  const size_t rows = out->rank++, columns = out->rank++;
  SB_TRY(check_same_dtype("a_zero_point", desc->inputs[2], &a));
  SB_TRY(check_same_dtype("b_zero_point", desc->inputs[3], &b));
  out->shape[rows] = m;
  out->shape[columns] = 1;
  SB_TRY(check_parameter("a_zero_point", desc->inputs[2], out, rows));
  out->shape[rows] = 1;
  out->shape[columns] = n;
  SB_TRY(check_parameter("b_zero_point", desc->inputs[3], out, columns));
  out->shape[rows] = m;
  return SAMEBITS_OK;
}

sb_family_outputs sb_integers_outputs;

samebits_status sb_integers_outputs(const samebits_apply_desc *desc, samebits_tensor *outputs) {
  switch (desc->op) {
  case SAMEBITS_QUANTIZE:
    outputs->dtype = desc->inputs[2] ? desc->inputs[2]->dtype : SAMEBITS_UINT8;
    break;
  case SAMEBITS_DEQUANTIZE:
    SB_TRY(check_same_dtype("zero_point", desc->inputs[2], desc->inputs[0]));
    break;
  case SAMEBITS_DYNAMIC_QUANTIZE:
    return describe_dynamic(desc, outputs);
  case SAMEBITS_INTEGER_PACK:
    return describe_packed(desc->inputs[0], outputs);
  default:
    return describe_product(desc, outputs);
  }
  sb_copy_shape(outputs, desc->inputs[0]);
  return check_quantization(desc);
}
