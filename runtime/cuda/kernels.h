/* The contract between the CUDA runtime, which is C, and the generated kernels, which are C++.
 * A kernel takes one of these structs by value, and runs on a grid of one dimension. */
#ifndef SB_CUDA_KERNELS_H
#define SB_CUDA_KERNELS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "ops/operations.h"
#include "ops/shapes.h"

typedef struct {
  const char *name;
  const void *address; /* for cudaLaunchKernelExC() */
  unsigned threads;    /* in a block, or the most that it may have */
} sb_cuda_kernel;

/* Divides numbers below 2^31 by `value`: the quotient is (n + high word of n * factor) >> shift. */
typedef struct {
  uint32_t value, factor, shift;
} sb_divisor;

/* ---- Products: matmul, convolution and both halves of attention */

#define SB_MOST_TERMS ((size_t)INT32_MAX)

/* Where a product finds term p of column j of w. */
typedef enum {
  SB_W_BY_ROW,  /* w[j * w_stride + p] */
  SB_W_BY_TERM, /* w[p * w_stride + j], with j counted in runs */
  SB_W_PATCHES  /* w is a convolution's input, and column j is the patch of one output pixel */
} sb_w_layout;

typedef enum { SB_NO_BAND, SB_BAND_OF_COLUMNS, SB_BAND_OF_TERMS } sb_band_kind;

/* Row i of a product needs only the positions from i + first up to i + end. */
typedef struct {
  sb_band_kind kind;
  ptrdiff_t first, end;
} sb_band;

/* How to find a patch's terms. */
typedef struct {
  sb_axis axes[SB_AXES];
  size_t input_plane, taps;
  /* Whether offsets within one image's group fit 31 bits, and 32 bits can flag each tap of each
   * padded axis. Only then are the fields below set. */
  bool is_small;
  sb_divisor by_taps, by_width, by_height;
  uint32_t first_flag[SB_AXES]; /* the flag of an axis's first tap, or 0 if it has no padding */
} sb_patches;

/* What follows a product. */
typedef struct {
  const float *residual;
  uint16_t ops[2]; /* elementwise, whose y is the residual; SAMEBITS_IDENTITY for none */
} sb_cuda_epilogue;

/* out[i][j] = activation(x row i · w column j + bias + residual), for each item of a batch. A block
 * computes one tile of one item. */
typedef struct {
  size_t rows, columns, k;
  size_t body; /* the terms that go to the chains; any others are the tail */
  const float *x;
  const void *w;
  const float *row_bias, *column_bias; /* at most one; row biases go on from item to item */
  sb_cuda_epilogue epilogue;
  float *out;
  size_t x_stride, w_stride, out_stride;
  /* Columns come in runs, a convolution's images, that are these strides apart. */
  size_t run, w_run_stride, out_run_stride;
  size_t batch_rank;
  sb_matmul_axis batch[SAMEBITS_MAX_BATCH_RANK];
  bool x_is_aligned, w_is_aligned; /* every row or run starts on 16 bytes */
  sb_divisor row_tiles, column_tiles;
  /* Whole tiles outside a band of columns are left unwritten. Terms outside a band of terms may be
   * skipped, and x must be zero there for SB_BAND_MARGIN places on either side. */
  sb_band band;
  sb_patches patches;
} sb_product;

/* More than the rows of any tile and the lanes of any order together. */
enum { SB_BAND_MARGIN = 160 };

typedef struct {
  sb_cuda_kernel kernel;
  sb_w_layout layout;
  unsigned w_dtype;
  unsigned rows, columns;
  unsigned depth, stages; /* terms in a stage of shared memory, and how many it has */
  unsigned least_terms;   /* k is rounded up to a multiple of this */
  unsigned blocks;        /* that fit a core's registers */
  unsigned shared_bytes;
  /* For one turn of the chains, summed over the block's warps. */
  unsigned instructions, shared_cycles;
  unsigned warps; /* that compute; any others only copy */
} sb_cuda_tile;

extern const sb_cuda_tile *const sb_cuda_tiles[]; /* NULL after the last */

/* ---- Windows: pooling, and convolutions whose groups are too small for tiles */

/* A thread computes one output. */
typedef struct {
  sb_pooling_shape shape; /* a convolution sets only `windows` */
  sb_patches patches;
  const float *x, *w, *bias;
  sb_cuda_epilogue epilogue;
  float *out;
} sb_windows;

extern const sb_cuda_kernel sb_cuda_stencil;

/* ---- Elementwise ops and batch normalisation. A thread computes SB_QUAD neighbours. */

enum { SB_QUAD = 4 };

typedef struct {
  sb_elementwise_shape shape;
  const float *x, *y;
  float *out;
  float parameters[SB_MOST_PARAMETERS];
} sb_cuda_map;

extern const sb_cuda_kernel sb_cuda_normalize; /* takes a samebits_batch_norm_desc */

/* ---- Along rows */

enum { SB_WARP = 32, SB_TEAM = 8, SB_ROW_ITEMS = 16, SB_MOST_ROW_THREADS = 1024 };

/* A block takes `block_rows` rows, each with `threads` threads: a multiple of the lanes and of
 * SB_TEAM. A thread holds SB_ROW_ITEMS elements at a time. Shared memory has `pitch` floats for
 * each row, and then one more for each. */
typedef struct {
  size_t rows, n;
  unsigned block_rows, threads, pitch;
} sb_row_blocks;

typedef struct {
  sb_row_blocks blocks;
  const float *x, *weight, *bias;
  float *out;
  size_t x_stride, out_stride;
  float epsilon;
} sb_cuda_rows;

/* A kernel along rows comes in two forms: for rows that its threads hold whole, and for longer. */
enum { SB_HELD, SB_STREAMED, SB_ROW_FORMS };

/* Each gives NULL for an op of another kind. */
const sb_cuda_kernel *sb_cuda_map_kernel(size_t op);
const sb_cuda_kernel *sb_cuda_pooling_kernel(size_t op);
const sb_cuda_kernel *sb_cuda_row_kernels(size_t op);

/* ---- Attention, for some of the queries of some heads */

/* The scores are [batch][head][query] rows of blocks.n keys, `pitch` apart. The pointers start at
 * the first of those heads, queries and keys. */
typedef struct {
  sb_row_blocks blocks;
  sb_divisor heads, queries;
  size_t pitch;
  size_t sharing; /* heads that have the same keys and values */
  size_t head_size;
  sb_band reach; /* of each query */
  sb_attention_shape shape;
  float *scores, *totals, *out;
  const float *v, *bias;
  const uint8_t *mask;
  float scale, soft_cap;
} sb_cuda_heads;

/* Turns dot products into weights and their totals, and zeroes the reach's margins. */
extern const sb_cuda_kernel sb_cuda_weigh[SB_ROW_FORMS];
/* A thread divides one weighted sum by its total. */
extern const sb_cuda_kernel sb_cuda_divide_sums;

extern const char sb_cuda_order[];
extern const size_t sb_cuda_lanes;

#ifdef __cplusplus
}
#endif

#endif
