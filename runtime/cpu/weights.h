#ifndef SB_WEIGHTS_H
#define SB_WEIGHTS_H

#include "cpu/tiles/tiles.h"
#include "ops/shapes.h"

/* What a samebits_weights made here points to. */
typedef struct {
  samebits_weights shape;
  const sb_kernels *isa;
  bool in_panels; /* or else in plain rows, as narrow weights are */
  size_t group_stride;
  void *data; /* of shape.dtype */
} sb_weights;

/* `source` holds the groups one after another. */
samebits_status sb_pack_weights(const sb_kernels *isa, sb_matrix source, size_t groups, size_t rows,
                                size_t k, bool prefers_panels, samebits_weights **weights);

samebits_status sb_pack_halves(const sb_kernels *isa, sb_halves source, size_t rows, size_t k,
                               samebits_weights **weights);

/* For a transposed convolution's, in conv/flipped.c. */
void sb_unpack_flipped(const sb_weights *self, float *w);

#endif
