/* An attention call's slices are blocks of queries (the grid's rows) of one head (its items). With
 * a single query, the rows are instead the heads that share their keys, which are then read once.
 *
 * A block's scores are kept whole, since no weight is known before the largest score is. A few
 * queries keep them in rows. More keep them "across": key by key, with a vector for several
 * queries, so that neither k nor the weights need transposing. The weighted sum then takes a span
 * of keys at a time, and carries its chains from one span to the next. */
#ifndef SB_ATTENTION_PLAN_H
#define SB_ATTENTION_PLAN_H

#include "cpu/job.h"
#include "cpu/tiles/tiles.h"
#include "ops/shapes.h"

/* Of a worker's scratch. */
enum {
  SB_SCORES,
  SB_OPERAND, /* q or k, as the tiles of the scores read it */
  SB_BIAS_ROWS,
  SB_BIASES_ACROSS,
  SB_PEAKS,
  SB_TOTALS,
  SB_WEIGHT_PANELS,
  SB_VALUE_PANELS,
  SB_SAVED,
  SB_CARRIED_SUMS,
  SB_CARRIED_TOTALS,
  SB_UPPER_BOUNDS,
  /* Tables of offsets. */
  SB_BY_TERM,
  SB_BY_SLOT,
  SB_WEIGHT_OFFSETS,
  SB_VALUE_OFFSETS,
  SB_ATTENTION_PARTS
};

typedef struct {
  sb_job job;
  const sb_kernels *isa;
  const samebits_attention_desc *desc;
  sb_attention_shape shape;

  size_t sharing; /* heads to one of k and v */
  bool across;
  bool direct;         /* scores across come from paired or direct tiles, or else from dot tiles */
  bool wide;           /* the sums of values use wide tiles */
  bool copies_values;  /* or else v is read in place */
  bool always_passes;  /* even where there is only one span */
  size_t piece;        /* keys whose scores are finished together, while they are in the cache */
  size_t span_turns;   /* at most */
  size_t score_stride; /* of scores in rows */
  sb_passes passes, total_passes;
  size_t parts[SB_ATTENTION_PARTS]; /* their offsets */
} sb_attention_plan;

/* Some rows, against the keys that any of them may see. The pointers are at the first of each. */
typedef struct {
  const sb_attention_plan *plan;
  char *scratch;
  size_t rows;
  size_t query, query_step; /* the first row's, and 1 or 0 */
  sb_range keys; /* starts on a multiple of sb_lanes, so that a key keeps its lane in any block */
  bool across;
  const float *q, *k, *v, *bias;
  const uint8_t *mask;
  float *out;
  size_t q_stride, bias_stride, mask_stride, out_stride;
} sb_queries;

static inline void *sb_part(const sb_queries *block, size_t part) {
  return block->scratch + block->plan->parts[part];
}

/* From one key's scores across to the next's. */
static inline size_t sb_pitch(const sb_queries *block) {
  return sb_round_up(block->rows, block->plan->isa->width);
}

/* ---- compute.c */

/* The job's function. */
void sb_attend(const sb_job *job, sb_worker *worker, const sb_slice *slice);

/* ---- scores.c */

/* What `causal` and `window` leave to any of the queries from `first` to `last`. */
sb_range sb_keys_in_reach(const sb_attention_plan *plan, size_t first, size_t last);

/* Leaves the weights in SB_SCORES, and SB_TOTALS. */
void sb_weigh_in_rows(const sb_queries *block);
/* Leaves SB_SCORES, and each query's largest in SB_PEAKS. */
void sb_score_across(const sb_queries *block);

/* ---- sums.c */

/* Which of a block's keys to sum, counted from its first. Where some come before these, each chain
 * starts with one term of weight times value in their place. Where some follow, it ends with one.
 * A weight of zero multiplies its row of v after all, unless the block is one `careful` row. */
typedef struct {
  sb_range keys; /* a turn or more, and cut between turns, unless they are all */
  float weight, value;
  bool careful;
} sb_summed;

/* Writes the weighted sums to `out`. For scores across, it finds the weights and SB_TOTALS too. */
void sb_sum_values(const sb_queries *block, const sb_summed *summed);

/* ---- faint_keys.c */

/* The same for every key, but faster. If it returns false, it may have written anything. */
bool sb_sum_without_faint_keys(const sb_queries *block);

/* Skipping takes passes, whose carried chains a block of few turns would not repay. */
static inline bool sb_may_skip_keys(size_t keys) {
  return keys >= sb_max(SB_LEAST_KEYS_TO_SKIP, SB_LEAST_SPAN_TURNS * sb_lanes);
}

#endif
