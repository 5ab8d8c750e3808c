/* Grid sampling. A block of points is located once, and then every channel is sampled there. */
#include <string.h>

#include "cpu/costs.h"
#include "cpu/walk.h"

enum { OUT, GRID, IMAGE, WALKED };

typedef struct {
  const sb_kernels *isa;
  const samebits_apply_desc *desc;
  size_t rank, room; /* the image's axes, and the most points in a block */
  size_t offsets, weights, inside, coordinates, values; /* where each is in scratch */
} plan;

/* A block is `rows` by `columns` points of a patch, from that row and column on. */
typedef struct {
  const sb_patch *patch;
  size_t row, column, rows, columns;
} block;

static char *row_of(const block *at, size_t tensor, size_t row) {
  const sb_patch *patch = at->patch;
  return patch->data[tensor] + (ptrdiff_t)(at->row + row) * patch->row_steps[tensor] +
         (ptrdiff_t)at->column * patch->steps[tensor];
}

static sb_corners locate(const plan *self, const block *at) {
  const samebits_tensor *x = self->desc->inputs[0], *grid = self->desc->inputs[1];
  char *scratch = at->patch->scratch;
  sb_corners table = {.points = at->rows * at->columns,
                      .room = self->room,
                      .offsets = (ptrdiff_t *)(scratch + self->offsets),
                      .weights = (float *)(scratch + self->weights),
                      .inside = (float *)(scratch + self->inside)};
  float *coordinates = (float *)(scratch + self->coordinates);
  memset(coordinates, 0, sb_round_up(table.points, self->isa->width) * sizeof(float));
  for (size_t axis = 0; axis < self->rank; axis++) {
    /* A point's first coordinate is along the image's last axis. */
    const ptrdiff_t part = (ptrdiff_t)(self->rank - 1 - axis) * grid->strides[grid->rank - 1];
    for (size_t row = 0; row < at->rows; row++) {
      sb_copy_elements(coordinates + row * at->columns, sizeof(float),
                       (const float *)row_of(at, GRID, row) + part, at->patch->steps[GRID],
                       at->columns, sizeof(float));
    }
    self->isa->grid->locate(&table, self->desc, coordinates, x->shape[2 + axis],
                            x->strides[2 + axis]);
  }
  return table;
}

static void sample_block(const plan *self, const block *at) {
  const samebits_tensor *x = self->desc->inputs[0], *out = self->desc->outputs[0];
  const sb_patch *patch = at->patch;
  const sb_corners table = locate(self, at);
  const bool dense =
      patch->steps[OUT] == sizeof(float) &&
      (at->rows == 1 || (size_t)patch->row_steps[OUT] == at->columns * sizeof(float));
  float *values = (float *)(patch->scratch + self->values);
  for (ptrdiff_t channel = 0; channel < (ptrdiff_t)x->shape[1]; channel++) {
    const ptrdiff_t target = channel * out->strides[1];
    self->isa->grid->sample(&table, (const float *)row_of(at, IMAGE, 0) + channel * x->strides[1],
                            dense ? (float *)row_of(at, OUT, 0) + target : values);
    for (size_t row = 0; !dense && row < at->rows; row++) {
      sb_copy_elements((float *)row_of(at, OUT, row) + target, patch->steps[OUT],
                       values + row * at->columns, sizeof(float), at->columns, sizeof(float));
    }
  }
}

static void visit(const void *argument, const sb_patch *patch) {
  const plan *self = argument;
  /* A block's points must all be in one image. */
  const size_t columns = patch->steps[IMAGE] ? 1 : sb_min(patch->columns, self->room);
  const size_t rows = patch->row_steps[IMAGE] ? 1 : self->room / columns;
  for (size_t row = 0; row < patch->rows; row += rows) {
    for (size_t column = 0; column < patch->columns; column += columns) {
      sample_block(self, &(block){patch, row, column, sb_min(rows, patch->rows - row),
                                  sb_min(columns, patch->columns - column)});
    }
  }
}

sb_family_apply sb_apply_grid;

samebits_status sb_apply_grid(const samebits_context *context, const samebits_apply_desc *desc) {
  static const size_t taps[] = {[SAMEBITS_INTERPOLATION_NEAREST] = 1,
                                [SAMEBITS_INTERPOLATION_LINEAR] = 2,
                                [SAMEBITS_INTERPOLATION_CUBIC] = 4};
  const samebits_tensor *x = desc->inputs[0];
  plan self = {.isa = context->kernels, .desc = desc, .rank = x->rank - 2};
  /* The walk is over the batch and the points. */
  samebits_tensor out = *desc->outputs[0], grid = *desc->inputs[1], image = *x;
  out.rank = grid.rank = image.rank = 1 + self.rank;
  size_t corners = 1;
  for (size_t axis = 1; axis <= self.rank; axis++) {
    out.shape[axis] = out.shape[axis + 1];
    out.strides[axis] = out.strides[axis + 1];
    image.shape[axis] = 1;
    corners *= taps[desc->interpolation];
  }
  self.room = sb_round_up(sb_divide_up(SB_GRID_CORNERS, corners), self.isa->width);
  size_t bytes = 0;
  self.offsets = sb_reserve(&bytes, corners * self.room, sizeof(ptrdiff_t));
  self.weights = sb_reserve(&bytes, corners * self.room, sizeof(float));
  self.inside = sb_reserve(&bytes, corners * self.room, sizeof(float));
  self.coordinates = sb_reserve(&bytes, self.room, sizeof(float));
  self.values = sb_reserve(&bytes, self.room, sizeof(float));
  return sb_run_walk(context, &(sb_walk){.tensors = {&out, &grid, &image},
                                         .count = WALKED,
                                         .in_order = true,
                                         .ticks = sb_gather_ticks(corners) * (x->shape[1] + 1),
                                         .unit = self.isa->width,
                                         .scratch_bytes = bytes,
                                         .visit = visit,
                                         .plan = &self});
}
