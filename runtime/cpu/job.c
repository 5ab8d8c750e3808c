#include "cpu/job.h"

#include "core/checks.h"
#include "core/scratch.h"
#include "platform/fp_state.h"

/* A worker's own slices are neighbours, and the same ones on every call, which keeps their operands
 * in its cache. Whoever finishes early helps with the others'. */
typedef union {
  struct {
    atomic_size_t next;
    size_t end;
  };
  char line[SB_CACHE_LINE];
} queue;

typedef struct {
  const sb_job *job;
  char *shared, *workers;
  queue *queues;
} run;

static void compute(const sb_job *job, sb_worker *worker, size_t index) {
  const sb_slice slice = sb_grid_slice(&job->grid, index);
  job->compute(job, worker, &slice);
}

static void share_slices(const run *self, sb_worker *worker, size_t index) {
  const sb_grid *grid = &self->job->grid;
  /* Nobody else can take this one, so no task is empty. */
  compute(self->job, worker, sb_split(grid->slices, grid->workers, index).first);
  for (size_t turn = 0; turn < grid->workers; turn++) {
    queue *from = &self->queues[(index + turn) % grid->workers];
    while (atomic_load_explicit(&from->next, memory_order_relaxed) < from->end) {
      const size_t slice = atomic_fetch_add_explicit(&from->next, 1, memory_order_relaxed);
      if (slice < from->end) {
        compute(self->job, worker, slice);
      }
    }
  }
}

static void task(void *argument, size_t index) {
  const run *self = argument;
  const sb_job *job = self->job;
  sb_worker worker = {self->shared, self->workers + index * job->worker_bytes, SB_NOTHING,
                      SB_NOTHING, SB_NOTHING};
  const sb_fp_state found = sb_fp_enter();
  if (job->grid.workers > 1) {
    share_slices(self, &worker, index);
  } else {
    for (size_t slice = 0; slice < job->grid.slices; slice++) {
      compute(job, &worker, slice);
    }
  }
  sb_fp_leave(found);
}

static void run_in(const samebits_context *context, const sb_job *job, void *scratch) {
  const sb_grid *grid = &job->grid;
  run self = {.job = job, .queues = (queue *)sb_align(scratch)};
  self.shared = (char *)(self.queues + grid->workers);
  self.workers = self.shared + job->shared_bytes;
  if (job->prepare) {
    job->prepare(job, self.shared);
  }
  if (grid->workers == 1) {
    task(&self, 0);
    return;
  }
  for (size_t index = 0; index < grid->workers; index++) {
    const sb_range own = sb_split(grid->slices, grid->workers, index);
    atomic_init(&self.queues[index].next, own.first + 1);
    self.queues[index].end = own.first + own.count;
  }
  context->parallel_for(context->host, grid->workers, task, &self);
}

samebits_status sb_job_scratch_bytes(const sb_job *job, size_t *bytes) {
  SB_TRY(sb_check_given(bytes, "bytes"));
  const size_t workers = sb_multiply(job->grid.workers, sb_add(job->worker_bytes, sizeof(queue)));
  const size_t total = sb_add(sb_add(job->shared_bytes, workers), SB_CACHE_LINE);
  SB_TRY(sb_check_count(total / sizeof(float), "scratch",
                        "some of the operands' rows for each thread"));
  *bytes = job->grid.slices ? total : 0;
  return SAMEBITS_OK;
}

samebits_status sb_run_job(const samebits_context *context, const sb_job *job, void *scratch,
                           size_t scratch_bytes) {
  size_t bytes = 0;
  SB_TRY(sb_job_scratch_bytes(job, &bytes));
  if (bytes == 0) {
    return SAMEBITS_OK;
  }
  if (scratch) {
    SB_REFUSE_IF(scratch_bytes < bytes, "scratch_bytes is %zu, but this call needs %zu",
                 scratch_bytes, bytes);
    run_in(context, job, scratch);
  } else if (bytes <= SB_STACK_SCRATCH_BYTES) {
    char stack[SB_STACK_SCRATCH_BYTES];
    run_in(context, job, stack);
  } else {
    sb_scratch *block = sb_scratch_take(context->scratch, bytes);
    if (!block) {
      return SAMEBITS_OUT_OF_MEMORY;
    }
    run_in(context, job, block->memory);
    sb_scratch_return(context->scratch, block,
                      sb_multiply(context->threads, SB_KEPT_SCRATCH_BYTES));
  }
  return SAMEBITS_OK;
}

samebits_status sb_run_light_job(const samebits_context *context, sb_job *job, size_t items,
                                 size_t rows, size_t columns, uint64_t output_ticks) {
  if (items == 0 || rows == 0 || columns == 0) {
    return SAMEBITS_OK;
  }
  /* So few threads that their queues fit the stack; memory would not feed more. */
  samebits_context limited = *context;
  limited.threads = sb_min(context->threads, SB_STACK_SCRATCH_BYTES / sizeof(queue) - 1);
  const sb_work work = {
      .items = items,
      .rows = {.size = rows, .unit = 1, .most = SIZE_MAX},
      .columns = {.size = columns, .unit = SB_LIGHT_COLUMN_UNIT, .most = SIZE_MAX},
      .output_ticks = output_ticks,
  };
  job->grid = sb_plan_grid(&limited, &work);
  return sb_run_job(&limited, job, NULL, 0);
}
