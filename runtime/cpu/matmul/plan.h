#ifndef SB_MATMUL_PLAN_H
#define SB_MATMUL_PLAN_H

#include "cpu/epilogue.h"
#include "cpu/job.h"
#include "cpu/tiles/tiles.h"
#include "ops/shapes.h"

/* Where the direct and broadcast forms find the weights. */
typedef enum {
  SB_W_COPIED,    /* in panels in scratch, a block at a time */
  SB_W_IN_PANELS, /* in the caller's packed weights */
  SB_W_AS_IT_LIES /* in the caller's [k, n] matrix, through a table */
} sb_w_source;

/* Where a span's offset tables are in the shared scratch, which starts with the offsets by slot. */
typedef struct {
  size_t by_term, x_offsets, w_offsets;
} sb_span_tables;

typedef struct {
  sb_job job;
  const sb_kernels *isa;
  sb_matmul_shape shape;
  const float *x, *w, *bias;
  const uint16_t *w16; /* in place of w, or NULL */
  float *out;
  sb_epilogue epilogue;
  sb_finish finish; /* the part of it that the tiles have taken */
  size_t extended;  /* as in the tiles */
  bool w_in_panels;
  bool tiles_widen; /* they read w16 itself; otherwise it is widened into scratch for them */
  sb_form form;
  size_t w_at, saved_at, carried_at; /* in a worker's scratch, after its copy of x */

  /* For the dot form. If it swaps, the tiles take w for x and x for w, and store at w_at. */
  bool swaps;
  sb_pieces pieces;

  /* For the other forms. */
  sb_w_source weights;
  bool few_rows;     /* x is copied as a dense [k, rows], since a panel would be mostly padding */
  bool fetches_next; /* the cache has room for the next slice's weights */
  /* A long k is laid out and run a span at a time, and each span a block of columns at a time. */
  size_t spans, span_turns, block_columns;
  sb_span_tables tables[2]; /* the second is the last span's */
  sb_passes passes;
  sb_fetched fetched; /* by the direct form */
} sb_matmul_plan;

/* Checks the sizes and plans the call. It reads nothing through x, w, bias or out. */
samebits_status sb_plan_matmul(const samebits_context *context, const samebits_matmul_desc *desc,
                               sb_matmul_plan *plan);

/* Gives a planned call another epilogue than its descriptor's. */
void sb_set_matmul_epilogue(sb_matmul_plan *plan, sb_epilogue epilogue);

/* ---- blocks.c. Each takes a plan whose shape, weights and form are known. */

/* Sizes the form's blocks from the caches, and prices them. */
sb_work sb_block_matmul(const samebits_context *context, sb_matmul_plan *plan);
/* The same for a call that is too small to need blocks. */
void sb_leave_matmul_whole(sb_matmul_plan *plan);
/* Completes the plan, once it has its grid. */
void sb_lay_out_matmul(const samebits_context *context, sb_matmul_plan *plan);

/* ---- rescaled.c */

/* Runs the call, if x has many subnormals and the weights can be rescaled. */
bool sb_run_rescaled(const samebits_context *context, const samebits_matmul_desc *desc,
                     const sb_matmul_plan *plan);

/* ---- The job's functions, in by_dot.c and by_panels.c */

void sb_matmul_by_dot(const sb_job *job, sb_worker *worker, const sb_slice *slice);
void sb_matmul_by_swapped_dot(const sb_job *job, sb_worker *worker, const sb_slice *slice);
void sb_matmul_prepare_panels(const sb_job *job, char *shared);
void sb_matmul_by_panels(const sb_job *job, sb_worker *worker, const sb_slice *slice);

/* Not `w16`, which a scratch query may leave NULL. */
static inline bool sb_has_halves(const sb_matmul_shape *shape) {
  return shape->w_dtype != SAMEBITS_FLOAT32 && shape->k > 0;
}

/* Whether weights are so narrow that dot tiles may do best to stream x past them. */
static inline bool sb_suits_swapping(size_t n, size_t k) {
  return n < SB_WANTED_ROWS && n * SB_SWAPPING_RATIO <= k;
}

/* How many rows of 16-bit weights the dot form widens at a time. Less than a strip may join them.
 */
static inline size_t sb_widened_columns(const sb_matmul_plan *plan) {
  const size_t strip = plan->isa->dot_strips->columns;
  return sb_max(sb_rows_in(SB_WIDENED_BYTES, plan->shape.k) / strip, 1) * strip;
}

/* The most terms that a span has. */
static inline size_t sb_longest_span(const sb_matmul_plan *plan) {
  return plan->spans > 1 ? (plan->span_turns + 1) * sb_lanes : plan->shape.k;
}

/* Those of the longest panel that broadcast tiles read. */
static inline size_t sb_matmul_slots(const sb_matmul_plan *plan) {
  if (plan->form == SB_FORM_DIRECT || (plan->few_rows && plan->weights == SB_W_AS_IT_LIES)) {
    return 0;
  }
  return plan->weights == SB_W_IN_PANELS ? plan->shape.k : sb_longest_span(plan);
}

/* Whether either operand is put in panels. */
static inline bool sb_matmul_packs(const sb_matmul_plan *plan) {
  return (plan->form == SB_FORM_BROADCAST && !plan->few_rows) ||
         (plan->weights == SB_W_COPIED && !plan->w_in_panels);
}

static inline sb_halves sb_matmul_halves(const sb_matmul_plan *plan, size_t offset) {
  const sb_matmul_shape *shape = &plan->shape;
  return (sb_halves){plan->w16 + offset, shape->w_row, shape->w_term, shape->w_dtype};
}

/* Where a slice's operands start. */
typedef struct {
  const float *x, *bias;
  size_t w; /* an offset */
  float *out;
} sb_corner;

static inline sb_corner sb_locate(const sb_matmul_plan *plan, const sb_slice *slice) {
  const sb_matmul_shape *shape = &plan->shape;
  const size_t row = slice->rows.first;
  const size_t column = slice->columns.first;
  sb_corner at = {
      .x = plan->x + row * shape->rows.x,
      .bias = plan->bias ? plan->bias + column : NULL,
      .w = column * shape->w_row,
      .out = plan->out + row * shape->rows.out + column,
  };
  size_t item = slice->item;
  for (const sb_matmul_axis *axis = shape->batch; item > 0; item /= axis->size, axis++) {
    at.x += item % axis->size * axis->x;
    at.w += item % axis->size * axis->w;
    at.out += item % axis->size * axis->out;
  }
  return at;
}

#endif
