#include "ops/reductions.h"

size_t sb_row_axis_bits(const samebits_apply_desc *desc) {
  const size_t rank = desc->inputs[0]->rank, past_last = (size_t)1 << rank;
  if (sb_is_channel_norm(desc->op)) {
    return past_last - 4; /* all but the batch and the channels */
  }
  if (sb_takes_one_axis(desc->op)) {
    return (size_t)1 << sb_axis_index(desc->axis, rank);
  }
  return desc->axes ? desc->axes : past_last / 2;
}

static samebits_status check_channels(const samebits_apply_desc *desc) {
  const samebits_tensor *x = desc->inputs[0];
  SB_REFUSE_IF(x->rank < 2, "x has rank %zu, but it must be [batch, channels, ...]", x->rank);
  SB_REFUSE_IF(desc->op == SAMEBITS_GROUP_NORM && (!desc->groups || x->shape[1] % desc->groups),
               "groups is %zu, which does not divide x's %zu channels", desc->groups, x->shape[1]);
  return SAMEBITS_OK;
}

static samebits_status check_weight(const samebits_apply_desc *desc, size_t input) {
  const samebits_tensor *x = desc->inputs[0], *weight = desc->inputs[input];
  const char *name = sb_signatures[desc->op].inputs[input].name;
  if (sb_is_channel_norm(desc->op)) {
    SB_REFUSE_IF(weight->rank != 1 || weight->shape[0] != x->shape[1],
                 "%s must have one axis, of x's %zu channels", name, x->shape[1]);
    return SAMEBITS_OK;
  }
  SB_REFUSE_IF(weight->rank > x->rank, "%s has rank %zu, but x only %zu", name, weight->rank,
               x->rank);
  for (size_t axis = 0; axis < weight->rank; axis++) {
    const size_t size = weight->shape[axis], wanted = x->shape[x->rank - weight->rank + axis];
    SB_REFUSE_IF(size != wanted && size != 1,
                 "%s's shape[%zu] is %zu, which does not broadcast to x's %zu", name, axis, size,
                 wanted);
  }
  return SAMEBITS_OK;
}

static samebits_status describe_sorted(const samebits_apply_desc *desc, samebits_tensor *values) {
  size_t *size = &values->shape[sb_axis_index(desc->axis, values->rank)];
  if ((uint64_t)*size >> 32) {
    return SB_FAIL(SAMEBITS_UNSUPPORTED, "x has 2^32 elements or more along axis");
  }
  if (desc->op == SAMEBITS_TOP_K) {
    SB_REFUSE_IF(desc->k > *size, "k is %zu, but x has %zu elements along axis", desc->k, *size);
    *size = desc->k;
  }
  return SAMEBITS_OK;
}

static samebits_status describe_reduced(const samebits_apply_desc *desc, samebits_tensor *out) {
  const samebits_tensor *x = desc->inputs[0];
  const size_t reduced = sb_row_axis_bits(desc);
  for (size_t axis = 0; axis < x->rank; axis++) {
    const bool stays = !(reduced >> axis & 1);
    SB_REFUSE_IF(!stays && x->shape[axis] == 0 && out->dtype == SAMEBITS_INT64,
                 "x's shape[%zu] is 0, and an empty row has no position", axis);
    if (stays || desc->keepdims) {
      out->shape[out->rank++] = stays ? x->shape[axis] : 1;
    }
  }
  return SAMEBITS_OK;
}

sb_family_outputs sb_reductions_outputs;

samebits_status sb_reductions_outputs(const samebits_apply_desc *desc, samebits_tensor *outputs) {
  const samebits_tensor *x = desc->inputs[0];
  if (sb_is_channel_norm(desc->op)) {
    SB_TRY(check_channels(desc));
  } else if (sb_takes_one_axis(desc->op)) {
    SB_TRY(sb_check_axis(desc->axis, x->rank));
  }
  for (size_t input = 1; input <= 2; input++) {
    SB_TRY(desc->inputs[input] ? check_weight(desc, input) : SAMEBITS_OK);
  }
  if (sb_operations[desc->op].reduces) {
    SB_TRY(describe_reduced(desc, outputs));
  } else {
    sb_copy_shape(outputs, x);
    outputs->dtype = x->dtype;
  }
  if (desc->op == SAMEBITS_TOP_K || desc->op == SAMEBITS_SORT) {
    SB_TRY(describe_sorted(desc, outputs));
  }
  if (sb_signatures[desc->op].outputs[1].name) {
    sb_copy_shape(&outputs[1], outputs);
  }
  return SAMEBITS_OK;
}
