#include "cpu/rows/layout.h"

void sb_add_axis(sb_row_axes *axes, const sb_row_axis *axis) {
  if (axis->size == 1) {
    return;
  }
  sb_row_axis *last = &axes->axes[axes->rank - 1];
  bool continues = true;
  for (size_t i = 0; i < SB_ROW_OPERANDS; i++) {
    continues = continues && (size_t)axis->steps[i] == (size_t)last->steps[i] * last->size;
  }
  if (axes->count == 1) {
    *last = *axis;
  } else if (continues) {
    last->size *= axis->size;
  } else {
    axes->axes[axes->rank++] = *axis;
  }
  axes->count *= axis->size;
}

void sb_axes_of(const sb_row_axes *axes, size_t operand, sb_row_axes *own) {
  sb_clear_axes(own);
  for (const sb_row_axis *axis = axes->axes; axis < axes->axes + axes->rank; axis++) {
    sb_add_axis(own, &(sb_row_axis){axis->size, {axis->steps[operand]}});
  }
}

/* Returns the position along the innermost axis. */
static size_t locate(const sb_row_axes *axes, size_t index, ptrdiff_t *offsets) {
  size_t innermost = 0;
  for (size_t i = 0; i < SB_ROW_OPERANDS; i++) {
    offsets[i] = 0;
  }
  for (const sb_row_axis *axis = axes->axes; index > 0; axis++) {
    const size_t outer = index < axis->size ? 0 : index / axis->size;
    const size_t position = index - outer * axis->size;
    for (size_t i = 0; i < SB_ROW_OPERANDS; i++) {
      offsets[i] += (ptrdiff_t)position * axis->steps[i];
    }
    innermost = axis == axes->axes ? position : innermost;
    index = outer;
  }
  return innermost;
}

bool sb_next_run(const sb_row_axes *axes, size_t end, sb_run *run) {
  run->first += run->count;
  if (run->first >= end) {
    return false;
  }
  run->count = sb_min(end - run->first, axes->axes->size - locate(axes, run->first, run->offsets));
  return true;
}

bool sb_choose_group_axis(sb_row_layout *layout, bool writes_rows) {
  sb_row_axis *axes = layout->rows.axes, *chosen = axes;
  bool across = false;
  for (sb_row_axis *axis = axes; !across && axis < axes + layout->rows.rank; axis++) {
    across = axis->steps[SB_ROW_X] == 1 && (!writes_rows || axis->steps[SB_ROW_OUT] == 1) &&
             axis->size * layout->terms.count >= SB_LEAST_ACROSS_ELEMENTS;
    chosen = across || axis->size > chosen->size ? axis : chosen;
  }
  const sb_row_axis first = *axes;
  *axes = *chosen;
  *chosen = first;
  return across;
}

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const sb_group_job *self = (const sb_group_job *)job;
  const sb_row_axes *rows = &self->layout->rows;
  sb_run run = {.first = slice->item * rows->axes->size + slice->rows.first};
  const size_t end = run.first + slice->rows.count;
  while (sb_next_run(rows, sb_min(end, run.first + run.count + self->most_rows), &run)) {
    self->visit(self, worker->scratch, run.offsets, run.count);
  }
}

samebits_status sb_run_groups(const samebits_context *context, sb_group_job *job, bool across,
                              uint64_t element_ticks) {
  const sb_row_axes *rows = &job->layout->rows;
  const size_t size = rows->axes->size;
  /* So few threads that their queues fit the stack. */
  samebits_context limited = *context;
  limited.threads = sb_min(context->threads, SB_STACK_SCRATCH_BYTES / SB_CACHE_LINE - 1);
  sb_work work = {
      .items = rows->rank > 1 ? rows->count / size : 1,
      .rows = {.size = size, .unit = 1, .most = SIZE_MAX},
      .columns = {.size = 1, .unit = 1, .most = 1},
      .output_ticks = element_ticks * sb_max(job->layout->terms.count, 1),
  };
  const size_t workers = sb_useful_workers(&limited, sb_work_ticks(&work));
  if (workers > 1) {
    /* Groups are whole unless a thread would idle, and never share a cache line. */
    const size_t share = sb_divide_up(size, sb_divide_up(workers, work.items));
    const size_t least = across ? SB_CACHE_LINE / sizeof(float) : 1;
    work.rows.unit = sb_min(job->most_rows, sb_round_up(share, least));
  }
  job->job.compute = compute;
  job->job.grid = sb_plan_grid(&limited, &work);
  return sb_run_job(&limited, &job->job, NULL, 0);
}
