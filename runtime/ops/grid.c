#include "ops/apply.h"

/* Up to here a float holds every place exactly. */
#define MOST_PIXELS ((size_t)1 << 24)

sb_family_outputs sb_grid_outputs;

samebits_status sb_grid_outputs(const samebits_apply_desc *desc, samebits_tensor *outputs) {
  const samebits_tensor *x = desc->inputs[0], *grid = desc->inputs[1];
  SB_REFUSE_IF(x->rank < 3 || x->rank > 5,
               "x has rank %zu, but it must have a batch, channels and 1 to 3 more axes", x->rank);
  SB_REFUSE_IF(grid->rank != x->rank, "grid has rank %zu, but x has rank %zu", grid->rank, x->rank);
  SB_REFUSE_IF(grid->shape[0] != x->shape[0], "grid has a batch of %zu, but x has one of %zu",
               grid->shape[0], x->shape[0]);
  SB_REFUSE_IF(grid->shape[x->rank - 1] != x->rank - 2,
               "grid's last axis has %zu coordinates, but x's image has %zu axes",
               grid->shape[x->rank - 1], x->rank - 2);
  sb_copy_shape(outputs, x);
  for (size_t axis = 2; axis < x->rank; axis++) {
    SB_REFUSE_IF(x->shape[axis] == 0 || x->shape[axis] > MOST_PIXELS,
                 "x's shape[%zu] is %zu, but an image's axis must have 1 to 2^24 pixels", axis,
                 x->shape[axis]);
    outputs->shape[axis] = grid->shape[axis - 1];
  }
  return SAMEBITS_OK;
}
