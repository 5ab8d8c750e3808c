#include "core/checks.h"
#include "cpu/job.h"

typedef struct {
  sb_job job;
  void (*task)(void *job, size_t index);
  void *argument;
} plan;

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  (void)worker;
  const plan *self = (const plan *)job;
  self->task(self->argument, slice->item);
}

samebits_status samebits_context_run(samebits_context *context, size_t count,
                                     void (*task)(void *job, size_t index), void *job) {
  SB_REFUSE_IF(!task, "task is NULL");
  SB_REFUSE_IF(count > PTRDIFF_MAX, "count is %zu, which is too large", count);
  const samebits_context *settings = sb_context(context);
  plan self = {{.grid = sb_one_slice(1, 1), .compute = compute}, task, job};
  self.job.grid.slices = count;
  self.job.grid.workers = sb_min(count, settings->threads);
  return sb_run_job(settings, &self.job, NULL, 0);
}
