#include "ops/apply.h"

#include <string.h>

#include "core/float_bits.h"

static const char *op_name(const samebits_apply_desc *desc) { return sb_operations[desc->op].name; }

/* ---- Options. Floats are judged by their bits, since a comparison could trap. */

static bool is_zero(const char *field, size_t bytes) {
  uint32_t any = 0;
  for (size_t at = 0; at < bytes; at += sizeof any) {
    uint32_t word;
    memcpy(&word, field + at, sizeof word);
    any |= word;
  }
  return any == 0;
}

static samebits_status check_value(const samebits_apply_desc *desc, const sb_option *option,
                                   const void *field) {
  for (size_t i = 0; i < sb_max(option->length, 1); i++) {
    if (option->type == SB_OPTION_MAGNITUDE) {
      const uint32_t bits = sb_bits(((const float *)field)[i]);
      SB_REFUSE_IF(bits << 1 && bits >= SB_INFINITY_BITS, "%s is negative or not finite",
                   option->name);
    } else if (option->type == SB_OPTION_AXES) {
      const size_t axes = *(const size_t *)field;
      SB_REFUSE_IF(axes >> desc->inputs[0]->rank, "%s is %#zx, but %s has rank %zu", option->name,
                   axes, sb_signatures[desc->op].inputs->name, desc->inputs[0]->rank);
    } else if (option->limit) {
      const size_t value = ((const size_t *)field)[i];
      SB_REFUSE_IF(value >= option->limit, "%s is %zu; the most is %u", option->name, value,
                   option->limit - 1);
    }
  }
  return SAMEBITS_OK;
}

static samebits_status check_options(const samebits_apply_desc *desc) {
  uint64_t read = sb_signatures[desc->op].options;
  if (!read &&
      is_zero((const char *)desc + sb_options->offset, sizeof *desc - sb_options->offset)) {
    return SAMEBITS_OK; /* the usual elementwise call, which may be tiny */
  }
  for (const sb_option *option = sb_options; option->name; option++, read >>= 1) {
    const char *field = (const char *)desc + option->offset;
    if (read & 1) {
      SB_TRY(check_value(desc, option, field));
    } else {
      SB_REFUSE_IF(!is_zero(field, option->bytes), "%s is set, but %s does not read it",
                   option->name, op_name(desc));
    }
  }
  return SAMEBITS_OK;
}

/* ---- Operands */

static samebits_status check_operands(const samebits_apply_desc *desc, const char *array,
                                      const samebits_tensor *const *tensors, size_t room,
                                      const sb_operand *operand) {
  for (size_t i = 0; i < room; i++, operand += operand->name != NULL) {
    const samebits_tensor *tensor = tensors[i];
    if (!tensor) {
      SB_REFUSE_IF(operand->name && !operand->optional, "%s[%zu] is NULL, but %s needs its %s",
                   array, i, op_name(desc), operand->name);
      continue;
    }
    SB_REFUSE_IF(!operand->name, "%s[%zu] is set, but %s does not have so many", array, i,
                 op_name(desc));
    SB_REFUSE_IF(tensor->rank > SAMEBITS_MAX_RANK, "%s has rank %zu; the most is %d", operand->name,
                 tensor->rank, SAMEBITS_MAX_RANK);
    SB_REFUSE_IF(tensor->dtype > SAMEBITS_UINT8 || !(operand->dtypes >> tensor->dtype & 1),
                 "%s has dtype %zu (%s), which %s does not take there", operand->name,
                 tensor->dtype, sb_dtype_name(tensor->dtype), op_name(desc));
    SB_TRY(sb_check_count(sb_elements(tensor), operand->name, "shape"));
  }
  return SAMEBITS_OK;
}

static samebits_status make_dense(const char *name, samebits_tensor *tensor) {
  size_t count = 1;
  for (size_t axis = tensor->rank; axis-- > 0;) {
    tensor->strides[axis] = (ptrdiff_t)count;
    count = sb_multiply(count, sb_max(tensor->shape[axis], 1));
  }
  const size_t bytes = sb_multiply(count, sb_dtype_bytes((samebits_dtype)tensor->dtype));
  return sb_check_count(sb_divide_up(bytes, sizeof(float)), name, "shape");
}

samebits_status sb_describe_outputs(const samebits_apply_desc *desc, samebits_tensor *outputs,
                                    size_t *count) {
  SB_TRY(sb_check_sized_desc(desc, sizeof *desc));
  SB_REFUSE_IF(desc->op >= sb_op_limit || !sb_signatures[desc->op].describe,
               "op is %zu, which is not an op of samebits_apply()", desc->op);
  const sb_signature *signature = &sb_signatures[desc->op];
  SB_TRY(check_operands(desc, "inputs", desc->inputs, SAMEBITS_MAX_INPUTS, signature->inputs));
  SB_TRY(check_options(desc));
  for (*count = 0; signature->outputs[*count].name; ++*count) {
    outputs[*count] = (samebits_tensor){.dtype = signature->outputs[*count].first_dtype};
  }
  SB_TRY(signature->describe(desc, outputs));
  for (size_t i = 0; i < *count; i++) {
    outputs[i].data = NULL;
    SB_TRY(make_dense(signature->outputs[i].name, &outputs[i]));
  }
  return SAMEBITS_OK;
}

/* ---- Memory */

static bool same_view(const samebits_tensor *a, const samebits_tensor *b) {
  bool same = a->data == b->data && a->dtype == b->dtype && a->rank == b->rank;
  for (size_t axis = 0; same && axis < a->rank; axis++) {
    same = a->shape[axis] == b->shape[axis] &&
           (a->shape[axis] == 1 || a->strides[axis] == b->strides[axis]);
  }
  return same;
}

static samebits_status check_output(const samebits_apply_desc *desc, size_t index,
                                    const samebits_tensor *expected) {
  const sb_signature *signature = &sb_signatures[desc->op];
  const char *name = signature->outputs[index].name;
  const samebits_tensor *out = desc->outputs[index];
  SB_TRY(sb_check_tensor(name, out, expected->rank, (samebits_dtype)expected->dtype));
  for (size_t axis = 0; axis < out->rank; axis++) {
    SB_REFUSE_IF(out->shape[axis] != expected->shape[axis],
                 "%s's shape[%zu] is %zu, but %s gives %zu", name, axis, out->shape[axis],
                 op_name(desc), expected->shape[axis]);
  }
  SB_TRY(sb_check_distinct(name, out));
  for (size_t i = 0; signature->inputs[i].name; i++) {
    const samebits_tensor *input = desc->inputs[i];
    const bool replaceable = index == 0 && signature->inputs[i].in_place;
    SB_REFUSE_IF(input && sb_tensors_overlap(out, input) && !(replaceable && same_view(out, input)),
                 "%s overlaps %s, gaps included%s", name, signature->inputs[i].name,
                 replaceable ? ", and is not the very same view" : "");
  }
  for (size_t i = 0; i < index; i++) {
    SB_REFUSE_IF(desc->outputs[i] && sb_tensors_overlap(out, desc->outputs[i]),
                 "%s overlaps %s, gaps included", name, signature->outputs[i].name);
  }
  return SAMEBITS_OK;
}

samebits_status sb_check_apply(const samebits_apply_desc *desc, bool *empty) {
  samebits_tensor expected[SAMEBITS_MAX_OUTPUTS];
  size_t count = 0;
  SB_TRY(sb_describe_outputs(desc, expected, &count));
  const sb_signature *signature = &sb_signatures[desc->op];
  SB_TRY(check_operands(desc, "outputs", desc->outputs, SAMEBITS_MAX_OUTPUTS, signature->outputs));
  for (size_t i = 0; signature->inputs[i].name; i++) {
    const samebits_tensor *input = desc->inputs[i];
    if (input) {
      SB_TRY(sb_check_tensor(signature->inputs[i].name, input, input->rank,
                             (samebits_dtype)input->dtype));
    }
  }
  *empty = true;
  for (size_t i = 0; i < count; i++) {
    if (desc->outputs[i]) {
      SB_TRY(check_output(desc, i, &expected[i]));
      *empty = *empty && sb_elements(&expected[i]) == 0;
    }
  }
  return SAMEBITS_OK;
}

/* ---- For families */

void sb_copy_shape(samebits_tensor *out, const samebits_tensor *like) {
  out->rank = like->rank;
  memcpy(out->shape, like->shape, like->rank * sizeof *like->shape);
}

samebits_status sb_broadcast_shape(samebits_tensor *out, const char *name,
                                   const samebits_tensor *input) {
  const size_t rank = sb_max(out->rank, input->rank);
  for (size_t back = 1; back <= rank; back++) {
    const size_t so_far = back <= out->rank ? out->shape[out->rank - back] : 1;
    const size_t size = back <= input->rank ? input->shape[input->rank - back] : 1;
    SB_REFUSE_IF(size != so_far && size != 1 && so_far != 1,
                 "%s's shape[%zu] is %zu, which does not broadcast with %zu", name,
                 input->rank - back, size, so_far);
    out->shape[rank - back] = size == 1 ? so_far : size;
  }
  out->rank = rank;
  return SAMEBITS_OK;
}

samebits_status sb_check_axis(int64_t axis, size_t rank) {
  SB_REFUSE_IF(axis < -(int64_t)rank || axis >= (int64_t)rank, "axis is %lld, but the rank is %zu",
               (long long)axis, rank);
  return SAMEBITS_OK;
}
