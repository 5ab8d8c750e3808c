/* Covers a block of outputs with the tiles of cpu/kernels.h, and lays their operands out. */
#ifndef SB_TILES_H
#define SB_TILES_H

#include "cpu/epilogue.h"
#include "cpu/tiles/fetches.h"

/* ---- dot.c */

/* A long k is taken `terms` at a time, by so many columns before the next ones start. */
typedef struct {
  size_t terms, columns;
} sb_pieces;

/* For blocks of that many rows or fewer. There are no terms where k is best taken whole. */
sb_pieces sb_plan_pieces(const samebits_context *context, size_t rows, size_t k);
size_t sb_pieces_floats(const sb_kernels *isa, size_t rows, const sb_pieces *pieces);

/* out[i][j] = x row i · w row j + bias[j] */
typedef struct {
  size_t rows, columns, k, extended;
  size_t more_columns; /* rows of w that follow the block's, and are worth prefetching */
  const float *x, *w, *bias;
  float *interleaved; /* x again, after sb_interleave(); with pieces, room for one of them */
  float *out;
  size_t x_stride, w_stride, out_stride;
  sb_pieces pieces; /* optional */
  float *carried;   /* sb_pieces_floats() of scratch */
} sb_dot_block;

/* 0 where the tiles read these rows in place. */
size_t sb_interleaved_floats(const sb_kernels *isa, size_t rows, size_t k);

void sb_interleave(const sb_kernels *isa, const float *x, size_t stride, size_t rows, size_t k,
                   float *target);

/* The tiles prefetch `other`, and move it on. If it is NULL, they prefetch the next rows of w. */
void sb_run_dot_fetching(const sb_kernels *isa, const sb_dot_block *block, sb_ahead *other);

static inline void sb_run_dot(const sb_kernels *isa, const sb_dot_block *block) {
  sb_run_dot_fetching(isa, block, NULL);
}

/* For a block of one row, whose outputs and biases are these steps apart. */
void sb_run_lone_row(const sb_kernels *isa, const sb_dot_block *block, size_t out_step,
                     size_t bias_step);

/* The same with the weights at `w16`, in place of the block's, and steps of 1. */
void sb_run_half_row(const sb_half_kernels *kernels, const sb_dot_block *block,
                     const uint16_t *w16);

/* ---- passes.c */

/* A patch is so many rows by so many strips, and a pass has so many turns at most. With no turns,
 * each tile runs the whole of k instead. */
typedef struct {
  size_t rows, strips, turns;
  size_t swept_stride; /* not 0 for sweeps: from one term of b to the next */
} sb_passes;

/* Whether a block of these rows is faster in passes. */
bool sb_gains_by_passes(const samebits_context *context, size_t rows, size_t k);
size_t sb_most_pass_turns(const samebits_context *context, bool wide);
/* For blocks of this size or less, which is not empty. k is a span's, if there are several. */
sb_passes sb_plan_passes(const samebits_context *context, size_t rows, size_t columns, size_t k,
                         bool wide);
size_t sb_saved_floats(const sb_kernels *isa, const sb_passes *passes);
size_t sb_carried_floats(const sb_kernels *isa, size_t rows, size_t columns);

/* ---- broadcast.c */

/* Element i of the term in slot s is data[i / width * panel_stride + offsets[s] + i % width].
 * So where a term's elements are contiguous, panel_stride is the width. */
typedef struct {
  const float *data;
  const size_t *offsets;
  size_t panel_stride;
} sb_operand;

/* out[i][j] sums element i of a times element j of b. Whole vectors of b must be readable. */
typedef struct {
  size_t rows, columns, k, extended;
  sb_operand a, b;
  const float *row_bias, *column_bias;
  float *out;
  size_t out_stride;
  sb_finish finish; /* optional */
  bool wide;        /* to use wide tiles, for which b is in panels */

  sb_passes passes;   /* optional. The rest matter only with it, and k is then sb_lanes or more */
  float *saved;       /* sb_saved_floats() of scratch */
  bool b_is_far;      /* its panels are prefetched, whatever else there is to fetch */
  size_t more_panels; /* of b, which follow the block's and are worth prefetching */
  /* If `run` is not 0, a is not in panels, and its rows are neighbours only in runs of so many. */
  size_t run, run_stride;
  /* If not NULL, only `span` is run. The block's spans come in order, and these
   * sb_carried_floats() hold the chains from one to the next. The operands hold only the span's
   * terms, unless b_has_all. */
  float *carried;
  sb_terms span;
  bool b_has_all;
} sb_broadcast_block;

/* A strip is the columns that one tile covers, through all of a block's rows. */
static inline size_t sb_strip_columns(const sb_kernels *isa) {
  return isa->broadcast_vectors * isa->width;
}

static inline size_t sb_tallest_tile(const sb_kernels *isa, bool wide) {
  return wide ? isa->direct_rows : isa->broadcast_rows;
}

static inline size_t sb_widest_tile(const sb_kernels *isa, bool wide) {
  return wide ? isa->wide_vectors * isa->width : sb_strip_columns(isa);
}

static inline bool sb_pairs_chains(const sb_kernels *isa, size_t k) {
  return isa->paired_rows && k <= SB_PAIRED_K_PER_ROW * isa->paired_rows;
}

/* Wider paired tiles load less for their work, but keep some partial sums in memory. */
static inline size_t sb_paired_vectors(const sb_kernels *isa, size_t k) {
  const bool narrow =
      k <= SB_NARROW_PAIRED_K && isa->paired_rows * isa->paired_vectors > SB_FMAS_IN_FLIGHT;
  return narrow ? SB_FMAS_IN_FLIGHT / isa->paired_rows : isa->paired_vectors;
}

/* The width of the next strip when `left` columns remain, for strips of `most` columns. */
size_t sb_next_strip(const sb_kernels *isa, size_t most, size_t left);

/* Paces the fetches for `blocks` of this one's size. */
void sb_pace_for(const sb_kernels *isa, const sb_broadcast_block *block, size_t blocks,
                 sb_fetches *fetches);

/* The tiles take their shares of the fetches. */
void sb_run_broadcast(const sb_kernels *isa, const sb_broadcast_block *block, sb_fetches *fetches);

/* A row at a time, with the panels at `b16` in place of b's data. a is not in panels. */
void sb_run_half_panels(const sb_kernels *isa, samebits_dtype dtype,
                        const sb_broadcast_block *block, const uint16_t *b16);

/* ---- direct.c */

/* The tiles take k whole, and read a strip of b again for every few rows. */
static inline bool sb_direct_serves(const samebits_context *context, size_t rows, size_t columns,
                                    size_t k) {
  const sb_kernels *isa = context->kernels;
  return k > 0 && isa->paired_rows && rows >= isa->paired_rows &&
         sb_min(isa->direct_vectors * isa->width, sb_round_up(columns, isa->width)) <=
             sb_rows_in(SB_W_COPY_BYTES(context->cache_bytes), k);
}

/* Paired tiles serve for as long as a strip of b fits any first-level cache. */
static inline bool sb_pairs_on_rows(const sb_kernels *isa, size_t k) {
  return k <= sb_rows_in(SB_USUAL_L1, isa->paired_vectors * isa->width);
}

/* Whether a direct tile's rows stay in the first-level cache from one chain to the next. */
static inline bool sb_direct_rows_stay(const samebits_context *context, size_t k) {
  return context->kernels->direct_rows <= sb_rows_in(SB_DIRECT_ROWS_BYTES(context->l1_bytes), k);
}

/* What repays prefetching: operands that are too large for the cache, and the next block's b. */
typedef struct {
  bool a, out;
  sb_far_rows b;
} sb_fetched;

/* a is at least a paired tile of plain rows, and b is in panels. */
void sb_run_direct(const sb_kernels *isa, const sb_broadcast_block *block, size_t a_stride,
                   const sb_fetched *fetched);

/* ---- panels.c */

/* A matrix with k terms in each row. One of its strides is 1. */
typedef struct {
  const float *data;
  size_t row_stride, term_stride;
} sb_matrix;

size_t sb_panel_stride(const sb_kernels *isa, size_t k);
size_t sb_panels_floats(const sb_kernels *isa, size_t rows, size_t k);

/* The k offsets within a panel, by slot, that the tiles read. */
void sb_panel_offsets(const sb_kernels *isa, size_t k, size_t *by_slot);

/* `by_term` is from sb_term_slots(), scaled by the width. */
void sb_pack_panels(const sb_kernels *isa, sb_matrix source, size_t rows, size_t k,
                    const size_t *by_term, float *panels);

/* Into rows of k that are `stride` apart. */
void sb_copy_rows(const sb_kernels *isa, sb_matrix source, size_t rows, size_t k, float *target,
                  size_t stride);

/* ---- halves.c */

/* As sb_matrix, of 16-bit values. */
typedef struct {
  const uint16_t *data;
  size_t row_stride, term_stride;
  samebits_dtype dtype;
} sb_halves;

/* `isa`, unless this CPU lacks its half_features. Then another, to widen and convert for it. */
const sb_kernels *sb_isa_for_halves(const sb_kernels *isa);

/* Into dense rows of k. */
void sb_widen_rows(const sb_kernels *isa, sb_halves source, size_t rows, size_t k, float *target);

/* As sb_pack_panels(). */
void sb_widen_to_panels(const sb_kernels *isa, sb_halves source, size_t rows, size_t k,
                        const size_t *by_term, float *panels);

/* From 16-bit panels of all the terms, to panels that hold only the span's. */
void sb_widen_panels(const sb_kernels *isa, sb_halves source, size_t rows, const sb_terms *span,
                     float *panels);

/* The layout of sb_pack_panels(), element for element, but still in 16 bits. */
void sb_pack_half_panels(const sb_kernels *isa, sb_halves source, size_t rows, size_t k,
                         const size_t *by_term, uint16_t *panels);

#endif
