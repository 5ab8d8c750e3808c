#include "ops/apply.h"

sb_family_outputs sb_cells_outputs;

samebits_status sb_cells_outputs(const samebits_apply_desc *desc, samebits_tensor *outputs) {
  const sb_operand *names = sb_signatures[desc->op].inputs;
  const bool is_lstm = desc->op == SAMEBITS_LSTM_CELL;
  const samebits_tensor *state = desc->inputs[2];
  SB_REFUSE_IF(state->rank == 0, "%s has rank 0, but its last axis holds the units", names[2].name);
  const size_t last = state->rank - 1, gates = is_lstm ? 4 : 3;
  for (size_t i = 0; i < 2; i++) {
    const samebits_tensor *product = desc->inputs[i];
    SB_REFUSE_IF(product->rank != state->rank, "%s has rank %zu, but %s has rank %zu",
                 names[i].name, product->rank, names[2].name, state->rank);
    for (size_t axis = 0; axis <= last; axis++) {
      const size_t wanted = sb_multiply(state->shape[axis], axis == last ? gates : 1);
      SB_REFUSE_IF(product->shape[axis] != wanted,
                   "%s's shape[%zu] is %zu, but %zu gates for %s need %zu", names[i].name, axis,
                   product->shape[axis], gates, names[2].name, wanted);
    }
  }
  sb_copy_shape(&outputs[0], state);
  if (is_lstm) {
    sb_copy_shape(&outputs[1], state);
  }
  return SAMEBITS_OK;
}
