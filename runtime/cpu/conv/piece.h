/* A piece is the part of a slice that a form computes at once: a box, in some groups' channels. */
#ifndef SB_CONV_PIECE_H
#define SB_CONV_PIECE_H

#include "cpu/conv/plan.h"

typedef struct {
  const sb_conv_plan *plan;
  sb_worker *worker;
  sb_box box;
  size_t first_pixel, pixels;
  size_t box_label;   /* equal for boxes with padding in the same places */
  size_t input_label; /* different for each box of each group */
  sb_range groups;
  sb_range channels;         /* of each group: all, if there are several groups */
  const float *x, *w, *bias; /* at the first group */
  float *out, *results;      /* at the first channel and the box's first pixel */
  sb_image_strides strides;  /* of the results */
} sb_piece;

static inline const size_t *sb_shared_table(const sb_piece *piece, size_t at) {
  return (const size_t *)(piece->worker->shared + at);
}

static inline float *sb_own_floats(const sb_piece *piece, size_t at) {
  return (float *)(piece->worker->scratch + at);
}

/* For the i-th of the piece's groups, at its first channel. */
static inline const float *sb_piece_bias(const sb_piece *piece, size_t i) {
  const size_t channel = i * piece->plan->conv.group_outputs + piece->channels.first;
  return piece->bias ? piece->bias + channel : NULL;
}

static inline float *sb_piece_results(const sb_piece *piece, size_t i) {
  return piece->results + i * piece->channels.count * piece->strides.channel;
}

/* ---- compute.c */

/* Writes the padding of the staged input, and an average's divisors, unless they are there. */
void sb_ready_padding(const sb_piece *piece);

/* The input of the piece's groups, in the layout of plan->stage. It is staged if it is not yet. */
const float *sb_staged_input(const sb_piece *piece);

/* ---- products.c */

void sb_conv_by_im2col(const sb_piece *piece);
void sb_conv_by_channel_vectors(const sb_piece *piece);
void sb_conv_by_pixel_rows(const sb_piece *piece);
void sb_conv_by_pixel_vectors(const sb_piece *piece);

/* ---- transposed.c */

void sb_conv_by_phases(const sb_piece *piece);

/* ---- stencils.c, for convolution and pooling */

void sb_conv_by_stencil(const sb_piece *piece);
void sb_conv_by_depthwise(const sb_piece *piece);

/* ---- pooling.c */

/* The taps of a window that go through scratch memory at a time. */
enum { SB_POOLED_TAPS = 128 };

void sb_pool_window_by_window(const sb_piece *piece);
void sb_make_divisors(const sb_pooling_shape *shape, const sb_box *box, float *divisors);

#endif
