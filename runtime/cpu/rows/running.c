/* The ops that are one float64 chain along each row. */
#include "cpu/costs.h"
#include "cpu/rows/layout.h"
#include "ops/shapes.h"

typedef struct {
  sb_group_job groups;
  sb_running_kernel *kernel;
  ptrdiff_t bytes; /* in an element */
} plan;

static void run_chains(const sb_group_job *job, char *scratch, const ptrdiff_t *offsets,
                       size_t rows) {
  (void)scratch;
  const plan *self = (const plan *)job;
  const sb_row_layout *layout = job->layout;
  const ptrdiff_t *strides = layout->rows.axes->steps, *steps = layout->terms.axes->steps;
  double so_far[SB_GROUP_ROWS];
  sb_running_pass call = {
      .rows = rows,
      .out = (char *)layout->data[SB_ROW_OUT] + offsets[SB_ROW_OUT] * self->bytes,
      .x_row = strides[SB_ROW_X],
      .x_step = steps[SB_ROW_X],
      .out_row = strides[SB_ROW_OUT],
      .out_step = steps[SB_ROW_OUT],
      .so_far = so_far,
  };
  if (layout->terms.count == 0) {
    self->kernel(&call);
  }
  /* A cumulative op has one axis, and so one run. */
  for (sb_run run = {0}; sb_next_run(&layout->terms, layout->terms.count, &run);) {
    call.first = run.first;
    call.n = run.count;
    call.x =
        (char *)layout->data[SB_ROW_X] + (offsets[SB_ROW_X] + run.offsets[SB_ROW_X]) * self->bytes;
    self->kernel(&call);
  }
}

samebits_status sb_run_running(const samebits_context *context, size_t op, samebits_dtype dtype,
                               sb_row_layout *layout) {
  const size_t which = op == SAMEBITS_PRODUCT ? SB_RUNNING_PRODUCT : SB_RUNNING_CUMULATIVE_SUM;
  const bool across = sb_choose_group_axis(layout, false);
  const bool is_short = layout->terms.count * sizeof(float) <= SB_CACHE_LINE;
  plan self = {
      {.layout = layout,
       .most_rows = across || is_short ? SB_GROUP_ROWS : SB_LEAST_GROUP_ROWS,
       .visit = run_chains},
      sb_running_kernels[which][dtype == SAMEBITS_FLOAT64],
      (ptrdiff_t)sb_dtype_bytes(dtype),
  };
  return sb_run_groups(context, &self.groups, across,
                       across ? sb_copy_ticks(4) : sb_gather_ticks(1));
}
