/* The contract between the runtime and the generated kernels. gen/proof.py lays its symbols out
 * as described here. Kernels expect the default floating-point state. */
#ifndef SB_KERNELS_H
#define SB_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "samebits.h"

/* A region for a tile to prefetch while it works: `step` bytes further on each turn of its loop.
 * It must stay in mapped memory, or every turn walks the page tables. */
typedef struct {
  uintptr_t next;
  size_t step;
} sb_ahead;

/* out[i][j] = x row i · w row j + bias[j]. Where dot_group is above 1, x's rows are interleaved:
 * rounded up to whole groups, they alternate after every sb_lanes terms.
 * A tile of one row reads x as it lies, and spaces its outputs by out_stride and their biases by
 * bias_step. */
typedef struct {
  size_t k;
  const float *x, *w, *bias;
  float *out;
  size_t x_stride, w_stride, out_stride, bias_step;
  sb_ahead ahead;
} sb_dot_tile;
typedef void sb_dot_kernel(const sb_dot_tile *tile);

/* The dot tiles of one width: kernels[r - 1] computes r rows, for r up to `rows`. */
typedef struct {
  size_t columns, rows;
  sb_dot_kernel *const *kernels;
} sb_dot_strip;

/* For the term in slot s, row i's operand is a[a_offsets[s] + i], and the v-th vector of columns
 * is at b + v * b_stride + b_offsets[s]. The last vector is read whole, though only `last_columns`
 * of it are stored. At most one bias is set. Paired tiles never read `a_offsets`. */
typedef struct {
  size_t k;
  const float *a, *b, *row_bias, *column_bias;
  const size_t *a_offsets, *b_offsets;
  float *out;
  size_t b_stride, out_stride, last_columns;
  sb_ahead ahead;
  size_t strips;   /* paired tiles only: how many to run, side by side */
  size_t a_stride; /* direct ones only, which read term p of row i at a[i * a_stride + p] */
} sb_broadcast_tile;
typedef void sb_broadcast_kernel(const sb_broadcast_tile *tile);

/* Term p of the dense out[i][j] is x[i * x_stride + j + offsets[p]] times w[p]. Rows of x are read
 * in whole vectors.
 * In a depthwise stencil every one of those floats is a vector of channels, and j counts x_steps.
 */
typedef struct {
  size_t k, rows, columns, x_stride, x_step;
  const float *x, *w, *bias;
  const size_t *offsets;
  float *out;
} sb_stencil_tile;
typedef void sb_stencil_kernel(const sb_stencil_tile *tile);

/* Column j of up to `width` rows becomes `kept` floats at target + offsets[j]. `kept` is `rows`, or
 * `width` to fill the vector with repeats. */
typedef void sb_transpose_kernel(const float *source, size_t stride, size_t rows, size_t columns,
                                 float *target, const size_t *offsets, size_t kept);

/* A strided copy into rows that are contiguous. `columns` is at least 1. */
typedef struct {
  size_t planes, rows, columns;
  const float *source;
  size_t source_plane, source_row, source_column;
  float *target;
  size_t target_plane, target_row;
} sb_copy_box;
typedef void sb_copy_kernel(const sb_copy_box *box);

/* Writes one group, of up to dot_group rows, of a dot tile's `tile_rows` interleaved rows. */
typedef void sb_interleave_kernel(const float *x, size_t stride, size_t rows, size_t k,
                                  float *target, size_t tile_rows);

/* out = op(x, y) over a matrix. With `y_repeats`, y has one value for each row. */
typedef struct {
  size_t rows, columns;
  const float *x, *y;
  float *out;
  size_t x_stride, y_stride, out_stride;
  bool y_repeats;
} sb_map;
typedef void sb_map_kernel(const sb_map *map);

/* One row of n values. Attention's weights are left undivided, with their sum in `total`. */
typedef struct {
  size_t n;
  const float *x, *weight, *bias;
  float *out, *total;
  float epsilon;
} sb_row;
typedef void sb_row_kernel(sb_row row);

/* For each of `count` queries, a row of `values` to update in place. */
typedef struct {
  size_t count, columns;
  float *values;
  const float *other;
  size_t stride, other_stride;
} sb_query_rows;
/* Turns dot products into scores. `other` has rows of biases, or is NULL. */
typedef void sb_scores_kernel(sb_query_rows rows, float given_scale, size_t head_size);
/* Turns weighted sums into outputs. `other` has each query's total. */
typedef void sb_outputs_kernel(sb_query_rows rows);

/* Batch normalisation of `pixels` values in each channel. Channels are `stride` apart. */
typedef struct {
  size_t channels, pixels, stride;
  const float *x, *mean, *variance, *weight, *bias;
  float *out;
  float epsilon;
} sb_channels;
typedef void sb_channels_kernel(const sb_channels *call);

/* The special broadcast tiles. They read no table for an operand in panels, where each offset is
 * the slot times the width. */
enum {
  SB_TILE_BOTH_IN_PANELS, /* the largest */
  SB_TILE_B_IN_PANELS,
  SB_TILE_LONE_ROW, /* one row by lone_row_vectors */
  SB_TILE_LONE_ROW_B_IN_PANELS
};

typedef struct {
  const char *name;
  unsigned cpu_features;
  size_t width; /* floats in a vector */
  bool emulates_fma;
  size_t dot_group;                    /* rows of x that share a vector */
  const sb_dot_strip *dot_strips;      /* widest first; the last has one column */
  const sb_dot_strip *lone_row_strips; /* those, or a narrower ISA's */
  size_t broadcast_rows, broadcast_vectors;
  sb_broadcast_kernel *const *broadcast; /* [rows - 1][vectors - 1] */
  sb_broadcast_kernel *const *special;
  size_t lone_row_vectors;
  size_t paired_rows, paired_vectors; /* 0 if there are no paired tiles */
  sb_broadcast_kernel *const *paired; /* [direct][vectors - 1]; a direct tile's b is in panels */
  sb_stencil_kernel *stencil, *depthwise;
  sb_transpose_kernel *transpose;
  sb_copy_kernel *copy;
  sb_interleave_kernel *interleave;
  sb_map_kernel *const *map; /* by op, for the elementwise ones */
  sb_row_kernel *const *row; /* by op, for those along rows */
  sb_scores_kernel *attention_scores;
  sb_row_kernel *attention_weights;
  sb_outputs_kernel *attention_outputs;
  sb_channels_kernel *batch_norm;
  sb_stencil_kernel *const *pooling; /* by op; w holds each output's count, if it needs one */
} sb_kernels;

/* Those built into this library, fastest first, then NULL. */
extern const sb_kernels *const sb_isas[];

extern const char sb_order[];
extern const size_t sb_lanes;

/* For each term, its slot times `scale`. The slot is where broadcast tiles look for the term in
 * their offset tables. */
void sb_term_slots(size_t k, size_t scale, size_t *table);
/* For each slot, its term times `scale`. */
void sb_slot_terms(size_t k, size_t scale, size_t *table);

/* Gathers the k terms of each of `pixels` outputs of a convolution into a row of `patches`, with +0
 * for padding. `x` is the group's first channel. */
struct sb_conv_geometry;
void sb_im2col(const struct sb_conv_geometry *conv, const float *x, size_t first_pixel,
               size_t pixels, float *patches);

#endif
