/* Transposed convolution, which multiplies none of the zeros between and round its inputs.
 *
 * Outputs that are whole strides apart have the same taps, and make a phase. A region is a box of
 * one phase's outputs that also lose the same taps over the input's edges. So a region is a product
 * over some of the k terms, each of which keeps its lane or its place in the tail. */
#ifndef SB_CONV_TRANSPOSED_H
#define SB_CONV_TRANSPOSED_H

#include "cpu/conv/stage.h"
#include "ops/shapes.h"

/* Phases times channels that share tiles: at least a vector's worth. */
enum { SB_MOST_PHASE_CHANNELS = 64 };

/* ---- flipped.c: the weights, as those of the flipped convolution in panels, by slot. */

typedef struct {
  size_t k, taps, inputs, outputs; /* of a group */
  /* Too few outputs to fill a vector make one narrow panel. */
  size_t panel_width, panel_stride, group_stride;
  size_t body, turns, lane_bits;
  size_t chain_of_lane[SB_MOST_LANES];
} sb_flipped;

sb_flipped sb_lay_out_flipped(const sb_kernels *isa, size_t outputs, size_t k, size_t taps);

static inline size_t sb_chain_of_term(const sb_flipped *layout, size_t p) {
  return layout->chain_of_lane[p & (((size_t)1 << layout->lane_bits) - 1)];
}

/* Within a panel. After the last term come zeros, which p = k gives. */
static inline size_t sb_flipped_offset(const sb_flipped *layout, size_t p) {
  const size_t slot =
      p < layout->body ? sb_chain_of_term(layout, p) * layout->turns + (p >> layout->lane_bits) : p;
  return slot * layout->panel_width;
}

void sb_flip_weights(const sb_kernels *isa, const sb_flipped *layout, size_t groups, const float *w,
                     float *flipped);

samebits_status sb_pack_flipped(const sb_kernels *isa, const sb_conv_geometry *conv, const float *w,
                                samebits_weights **weights);

/* ---- sparse.c: broadcast tiles on some of the terms. */

/* A tap that a region has: its index in the flipped kernel, and its input's offset. */
typedef struct {
  size_t index, offset;
} sb_tap;

/* Chain i has the table entries from ends[i - 1], or 0, to ends[i]. The tail follows the last. */
typedef struct {
  size_t chains, ends[SB_MOST_LANES], tail;
  size_t *x_offsets, *w_offsets; /* each has room for the terms, and sb_lanes more */
} sb_sparse_terms;

/* `taps` ascend. x's channels are `pitch` apart, and it has zeros at the offset `zeros`. */
void sb_list_terms(const sb_flipped *layout, const sb_tap *taps, size_t count, size_t pitch,
                   size_t zeros, sb_sparse_terms *terms);

/* Tiles wait here, to share each pass over the weights while that is in the first-level cache. */
enum { SB_QUEUED_TILES = 16 };
typedef struct {
  const sb_kernels *isa;
  const sb_sparse_terms *terms;
  bool x_is_a;       /* or else the weights are */
  size_t most_turns; /* in a pass */
  float *sums;
  size_t level_floats;
  size_t count;
  sb_broadcast_tile tiles[SB_QUEUED_TILES];
  sb_broadcast_kernel *kernels[SB_QUEUED_TILES];
} sb_tile_queue;

size_t sb_sparse_sums_floats(const sb_kernels *isa);

/* `sums` is sb_sparse_sums_floats() of scratch, which was zeroed before its first use. */
void sb_start_queue(sb_tile_queue *queue, const sb_kernels *isa, const sb_sparse_terms *terms,
                    size_t most_turns, float *sums);

/* Returns a tile of that size with no bias, for the caller to give its a, b, b_stride, out and
 * out_stride. A full queue is run first. */
sb_broadcast_tile *sb_queue_tile(sb_tile_queue *queue, size_t rows, size_t columns);
void sb_run_queue(sb_tile_queue *queue);

/* ---- transposed.c */

/* The part of x that some box of that size reads, at most. */
sb_stage sb_transposed_stage(const sb_conv_geometry *conv, const sb_box *largest);
size_t sb_phases(const sb_conv_geometry *conv);
size_t sb_most_phase_taps(const sb_conv_geometry *conv);

/* Every group of a piece has zeros as many channels on as the piece has. */
static inline size_t sb_channels_and_zeros(const sb_conv_geometry *conv, size_t groups) {
  return (2 * groups - 1) * conv->group_inputs + 1;
}

#endif
