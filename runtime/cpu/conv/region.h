/* A region of a transposed convolution: see transposed.h.
 *
 * Along an axis, tap t of input i lands on i * stride + t * dilation, before cropping. A phase is
 * named by its first tap. Its j-th is tap_step * j further on, and at the phase's step q it takes
 * input q - input_step * j. */
#ifndef SB_CONV_REGION_H
#define SB_CONV_REGION_H

#include "cpu/conv/piece.h"

/* A region along one axis. Of several phases, each starts sb_lanes taps after the one before. */
typedef struct {
  size_t first_tap, phases;
  sb_range js, steps;
} sb_region_side;

typedef struct {
  const sb_piece *piece;
  const sb_conv_geometry *conv;
  size_t tap_steps[SB_AXES], input_steps[SB_AXES];
  sb_box inputs; /* that are staged */
  sb_region_side sides[SB_AXES];
  sb_sparse_terms terms;
  sb_tile_queue queue;
} sb_region;

void sb_run_region(sb_region *self);

#endif
