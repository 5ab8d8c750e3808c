/* Depthwise layers with vectors across channels. A vector's worth of channels is transposed in, so
 * that every tap is one aligned load whatever the width and stride, and the results transposed out.
 */
#ifndef SB_DEPTHWISE_H
#define SB_DEPTHWISE_H

#include "cpu/conv/stage.h"

/* The padded input of a box, one vector for each position. */
typedef struct {
  size_t pitch[SB_AXES]; /* in floats */
  size_t floats;
  size_t plane_inputs; /* the most that one of its planes takes from x */
} sb_depthwise_layout;

sb_depthwise_layout sb_lay_out_depthwise(const sb_kernels *isa, const sb_conv_geometry *conv,
                                         const sb_box *largest);

/* Where each tap is, from an output's first; and where each of a plane's inputs goes. */
void sb_depthwise_offsets(const sb_kernels *isa, const sb_conv_geometry *conv,
                          const sb_depthwise_layout *layout, size_t *taps, size_t *inputs);

/* Copies up to a vector's worth of channels. The padding must be zero already. */
void sb_depthwise_fill(const sb_kernels *isa, const sb_conv_geometry *conv,
                       const sb_depthwise_layout *layout, const sb_box *box, const size_t *inputs,
                       const float *x, size_t channels, float *staged);

#endif
