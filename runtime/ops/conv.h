/* A convolution descriptor, checked, with every default filled in. */
#ifndef SB_CONV_GEOMETRY_H
#define SB_CONV_GEOMETRY_H

#include <stdbool.h>

#include "samebits.h"

enum { SB_DEPTH, SB_HEIGHT, SB_WIDTH, SB_AXES };

typedef struct {
  size_t input, kernel, stride, dilation, pad, output;
} sb_axis;

typedef struct {
  size_t batch, groups, group_inputs, group_outputs;
  sb_axis axes[SB_AXES]; /* a lower rank has leading axes of size 1 */
  size_t taps, k;        /* terms for one channel, and for all of a group's */
  size_t input_plane, output_plane;
  size_t x_floats, w_floats, out_floats;
} sb_conv_geometry;

/* The input that a tap reads for an output. In the padding, on either side, it is >= axis->input.
 */
static inline size_t sb_input_position(const sb_axis *axis, size_t output, size_t tap) {
  return output * axis->stride + tap * axis->dilation - axis->pad;
}

/* Fills only what describes the weights. */
samebits_status sb_conv_weights_geometry(const samebits_conv_desc *desc, sb_conv_geometry *conv);

samebits_status sb_conv_whole_geometry(const samebits_conv_desc *desc, sb_conv_geometry *conv);

samebits_status sb_conv_output_sizes(const sb_conv_geometry *conv, size_t rank, size_t *output);

/* Generated. Writes the k terms of each pixel as a row. `x` is the group's first channel. */
void sb_im2col(const sb_conv_geometry *conv, const float *x, size_t first_pixel, size_t pixels,
               float *patches);

#endif
