#include "cpu/walk.h"

#include <string.h>

#include "ops/shapes.h"
#include "ops/tensors.h"

typedef struct {
  size_t size;
  ptrdiff_t steps[SB_MOST_WALKED];
} axis;

typedef struct {
  sb_job job;
  const sb_walk *walk;
  size_t rank;                  /* at least 2 */
  axis axes[SAMEBITS_MAX_RANK]; /* innermost first */
} plan;

/* Along the axis that is `back` from the end, counting from 1. */
static ptrdiff_t step_of(const samebits_tensor *tensor, size_t back) {
  if (!tensor || back > tensor->rank || tensor->shape[tensor->rank - back] <= 1 || !tensor->data) {
    return 0;
  }
  const size_t bytes = sb_dtype_bytes((samebits_dtype)tensor->dtype);
  return tensor->strides[tensor->rank - back] * (ptrdiff_t)bytes;
}

static void find_axes(plan *self) {
  const sb_walk *walk = self->walk;
  const samebits_tensor *first = walk->tensors[0];
  for (size_t back = 1; back <= first->rank; back++) {
    if (first->shape[first->rank - back] == 1) {
      continue;
    }
    const size_t distance = sb_magnitude(step_of(first, back));
    axis *place = &self->axes[self->rank++];
    for (; !walk->in_order && place > self->axes && sb_magnitude(place[-1].steps[0]) > distance;
         place--) {
      *place = place[-1];
    }
    place->size = first->shape[first->rank - back];
    place->steps[0] = step_of(first, back);
    for (size_t t = 1; t < walk->count; t++) {
      place->steps[t] = step_of(walk->tensors[t], back);
    }
  }
}

static bool continues(const axis *outer, const axis *inner, size_t count) {
  bool all = true;
  for (size_t t = 0; t < count; t++) {
    all = all && (size_t)outer->steps[t] == (size_t)inner->steps[t] * inner->size;
  }
  return all;
}

static void merge_axes(plan *self) {
  size_t rank = sb_min(self->rank, 1);
  for (size_t next = 1; next < self->rank; next++) {
    if (continues(&self->axes[next], &self->axes[rank - 1], self->walk->count)) {
      self->axes[rank - 1].size *= self->axes[next].size;
    } else {
      self->axes[rank++] = self->axes[next];
    }
  }
  for (; rank < 2; rank++) {
    self->axes[rank] = (axis){.size = 1};
  }
  self->rank = rank;
}

/* Each patch costs a visit, so tiny ones take the longest of the other axes for their rows. */
static void enlarge_patches(plan *self) {
  axis *axes = self->axes;
  if (self->walk->in_order || axes[0].size * axes[1].size >= SB_TINY_PATCH) {
    return;
  }
  for (size_t other = 2; other < self->rank; other++) {
    if (axes[other].size > axes[1].size) {
      const axis shorter = axes[1];
      axes[1] = axes[other];
      axes[other] = shorter;
    }
  }
}

static void locate(const plan *self, size_t row, size_t column, sb_patch *patch) {
  const sb_walk *walk = self->walk;
  ptrdiff_t offsets[SB_MOST_WALKED];
  for (size_t t = 0; t < walk->count; t++) {
    offsets[t] = (ptrdiff_t)column * self->axes->steps[t];
  }
  for (const axis *along = self->axes + 1; row > 0; row /= along->size, along++) {
    for (size_t t = 0; t < walk->count; t++) {
      offsets[t] += (ptrdiff_t)(row % along->size) * along->steps[t];
    }
  }
  for (size_t t = 0; t < walk->count; t++) {
    char *data = walk->tensors[t] ? walk->tensors[t]->data : NULL;
    patch->data[t] = data ? data + offsets[t] : NULL;
  }
}

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const plan *self = (const plan *)job;
  const axis *axes = self->axes;
  sb_patch patch;
  patch.columns = slice->columns.count;
  patch.row_index = axes[0].size;
  patch.scratch = worker->scratch;
  memcpy(patch.steps, axes[0].steps, sizeof patch.steps);
  memcpy(patch.row_steps, axes[1].steps, sizeof patch.row_steps);
  const size_t end = slice->rows.first + slice->rows.count;
  for (size_t row = slice->rows.first; row < end; row += patch.rows) {
    patch.rows = sb_min(end - row, axes[1].size - row % axes[1].size);
    patch.index = row * axes[0].size + slice->columns.first;
    locate(self, row, slice->columns.first, &patch);
    self->walk->visit(self->walk->plan, &patch);
  }
}

samebits_status sb_run_walk(const samebits_context *context, const sb_walk *walk) {
  const size_t elements = sb_elements(walk->tensors[0]);
  if (elements == 0) {
    return SAMEBITS_OK;
  }
  plan self;
  self.walk = walk;
  self.rank = 0;
  find_axes(&self);
  merge_axes(&self);
  enlarge_patches(&self);
  const size_t columns = self.axes->size;
  const sb_work work = {
      .items = 1,
      .rows = {.size = elements / columns, .unit = 1, .most = SIZE_MAX},
      .columns = {.size = columns,
                  .unit = walk->unit ? walk->unit : SB_LIGHT_COLUMN_UNIT,
                  .most = SIZE_MAX},
      .output_ticks = walk->ticks,
  };
  self.job = (sb_job){.grid = sb_plan_grid(context, &work),
                      .worker_bytes = sb_round_up(walk->scratch_bytes, SB_CACHE_LINE),
                      .compute = compute};
  return sb_run_job(context, &self.job, NULL, 0);
}

/* Inlined with a constant size, each memcpy is one load and one store. */
static inline void copy_sized(char *target, ptrdiff_t target_step, const char *source,
                              ptrdiff_t source_step, size_t count, size_t bytes) {
  for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++) {
    memcpy(target + i * target_step, source + i * source_step, bytes);
  }
}

void sb_copy_elements(void *target, ptrdiff_t target_step, const void *source,
                      ptrdiff_t source_step, size_t count, size_t bytes) {
  if (target_step == (ptrdiff_t)bytes && source_step == (ptrdiff_t)bytes) {
    memcpy(target, source, count * bytes);
  } else if (bytes == 4) {
    copy_sized(target, target_step, source, source_step, count, 4);
  } else if (bytes == 2) {
    copy_sized(target, target_step, source, source_step, count, 2);
  } else if (bytes == 8) {
    copy_sized(target, target_step, source, source_step, count, 8);
  } else {
    copy_sized(target, target_step, source, source_step, count, 1);
  }
}
