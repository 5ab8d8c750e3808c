#ifndef SB_MATMUL_PLAN_H
#define SB_MATMUL_PLAN_H

#include "cpu/epilogue.h"
#include "cpu/job.h"
#include "ops/shapes.h"

typedef struct {
  sb_job job;
  const sb_kernels *isa;
  sb_matmul_shape shape;
  const float *x, *w, *bias;
  const uint16_t *w16; /* in place of w, or NULL */
  float *out;
  sb_epilogue epilogue;
  size_t extended; /* as in the tiles */
  bool w_in_panels;
  bool tiles_widen; /* they read w16 itself; otherwise it is widened into scratch for them */
  sb_form form;
  bool few_rows; /* x is copied as a dense [k, rows], since a panel would be mostly padding */
  size_t by_term_at, x_offsets_at; /* in the shared scratch, after the offsets by slot */
  size_t w_at;                     /* in a worker's scratch, after its copy of x */
} sb_matmul_plan;

/* Checks the sizes and plans the call. It reads nothing through x, w, bias or out. */
samebits_status sb_plan_matmul(const samebits_context *context, const samebits_matmul_desc *desc,
                               sb_matmul_plan *plan);

/* How many rows of 16-bit weights the dot form widens at a time. Less than a strip may join them.
 */
static inline size_t sb_widened_columns(const sb_matmul_plan *plan) {
  const size_t strip = plan->isa->dot_strips->columns;
  return sb_max(sb_rows_in(SB_WIDENED_BYTES, plan->shape.k) / strip, 1) * strip;
}

/* The job's functions, in compute.c. */
void sb_matmul_prepare_panels(const sb_job *job, char *shared);
void sb_matmul_by_dot(const sb_job *job, sb_worker *worker, const sb_slice *slice);
void sb_matmul_by_broadcast(const sb_job *job, sb_worker *worker, const sb_slice *slice);

#endif
