#include "cpu/costs.h"
#include "cpu/walk.h"

/* The tensors that are walked. Each gate of each product is one, with the shape of the state. */
enum {
  HIDDEN,
  CELL,
  STATE,
  OF_X,
  OF_HIDDEN = OF_X + SB_MOST_GATES,
  WALKED = OF_HIDDEN + SB_MOST_GATES
};

typedef struct {
  sb_cell_kernel *kernel;
  const samebits_apply_desc *desc;
} plan;

/* `count` units of one row, from `first` on. Those that are not neighbours go through scratch. */
static void step_units(const plan *self, const sb_patch *patch, size_t row, size_t first,
                       size_t count) {
  char *given[WALKED];
  float *dense[WALKED];
  for (size_t t = 0; t < WALKED; t++) {
    const ptrdiff_t at = (ptrdiff_t)row * patch->row_steps[t] + (ptrdiff_t)first * patch->steps[t];
    given[t] = patch->data[t] ? patch->data[t] + at : NULL;
    dense[t] = (float *)given[t];
    if (given[t] && patch->steps[t] != sizeof(float)) {
      dense[t] = (float *)patch->scratch + t * SB_GATHERED_UNITS;
      if (t >= STATE) {
        sb_copy_elements(dense[t], sizeof(float), given[t], patch->steps[t], count, sizeof(float));
      }
    }
  }
  sb_cell_units units = {.op = self->desc->op,
                         .count = count,
                         .reset_applied = self->desc->reset_applied,
                         .state = dense[STATE],
                         .hidden = dense[HIDDEN],
                         .cell = dense[CELL]};
  for (size_t gate = 0; gate < SB_MOST_GATES; gate++) {
    units.of_x[gate] = dense[OF_X + gate];
    units.of_hidden[gate] = dense[OF_HIDDEN + gate];
  }
  self->kernel(&units);
  for (size_t t = 0; t < STATE; t++) {
    if (dense[t] != (float *)given[t]) {
      sb_copy_elements(given[t], patch->steps[t], dense[t], sizeof(float), count, sizeof(float));
    }
  }
}

static void visit(const void *argument, const sb_patch *patch) {
  for (size_t row = 0; row < patch->rows; row++) {
    for (size_t done = 0; done < patch->columns; done += SB_GATHERED_UNITS) {
      step_units(argument, patch, row, done, sb_min(SB_GATHERED_UNITS, patch->columns - done));
    }
  }
}

sb_family_apply sb_apply_cells;

samebits_status sb_apply_cells(const samebits_context *context, const samebits_apply_desc *desc) {
  /* Where each of PyTorch's gates is among ONNX's: i, o, f, c in an LSTM, and z, r, h in a GRU. */
  static const size_t in_onnx[2][SB_MOST_GATES] = {{1, 0, 2}, {0, 2, 3, 1}};
  const bool is_lstm = desc->op == SAMEBITS_LSTM_CELL;
  const size_t gates = is_lstm ? 4 : 3, last = desc->inputs[2]->rank - 1;
  const size_t units = desc->inputs[2]->shape[last];
  const plan self = {context->kernels->cell, desc};
  sb_walk walk = {.tensors = {desc->outputs[0], desc->outputs[1], desc->inputs[2]},
                  .count = WALKED,
                  .ticks = gates * sb_op_ticks(context->kernels, SAMEBITS_TANH),
                  .unit = SB_GATHERED_UNITS,
                  .scratch_bytes = sizeof(float) * WALKED * SB_GATHERED_UNITS,
                  .visit = visit,
                  .plan = &self};
  samebits_tensor parts[2][SB_MOST_GATES];
  for (size_t product = 0; product < 2; product++) {
    for (size_t gate = 0; gate < gates; gate++) {
      const size_t place = desc->gates == SAMEBITS_GATES_ONNX ? in_onnx[is_lstm][gate] : gate;
      samebits_tensor *part = &parts[product][gate];
      *part = *desc->inputs[product];
      part->shape[last] = units;
      part->data = (float *)part->data + (ptrdiff_t)(place * units) * part->strides[last];
      walk.tensors[OF_X + product * SB_MOST_GATES + gate] = part;
    }
  }
  return sb_run_walk(context, &walk);
}
