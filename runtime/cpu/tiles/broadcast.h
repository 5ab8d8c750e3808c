/* Covers a block of outputs with broadcast tiles. */
#ifndef SB_BROADCAST_H
#define SB_BROADCAST_H

#include "cpu/kernels.h"
#include "tuning.h"

/* Element i of the term in slot s is data[i / width * panel_stride + offsets[s] + i % width].
 * So where a term's elements simply lie in a row, panel_stride is the width. */
typedef struct {
  const float *data;
  const size_t *offsets;
  size_t panel_stride;
} sb_operand;

/* out[i][j] sums element i of a times element j of b. Whole vectors of b must be readable. */
typedef struct {
  size_t rows, columns, k;
  sb_operand a, b;
  const float *row_bias, *column_bias;
  float *out;
  size_t out_stride;
} sb_broadcast_block;

static inline size_t sb_strip_columns(const sb_kernels *isa) {
  return isa->broadcast_vectors * isa->width;
}

static inline bool sb_pairs_chains(const sb_kernels *isa, size_t k) {
  return isa->paired_rows && k <= SB_MOST_PAIRED_K;
}

/* The width of the next strip when `left` columns remain. */
size_t sb_next_strip(const sb_kernels *isa, size_t left);

/* Spreads the prefetch of some floats over that many turns of the tiles' loops. */
sb_ahead sb_spread_prefetch(const float *start, size_t floats, size_t turns);

/* Moves `ahead` on by what the tiles prefetched. */
void sb_run_broadcast(const sb_kernels *isa, const sb_broadcast_block *block, sb_ahead *ahead);

/* By paired tiles, where a is at least one tile of plain rows and b is in panels. */
void sb_run_direct(const sb_kernels *isa, const sb_broadcast_block *block, size_t a_stride);

#endif
