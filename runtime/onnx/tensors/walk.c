#include <string.h>

#include "onnx/graph.h"

enum { TASK_BYTES = 64 << 10 }; /* the least that repays waking a thread */

typedef struct {
  const ox_tensor *tensors;
  size_t count, axis, tasks;
  void (*work)(const ox_tensor *parts);
} job;

static void run_task(void *argument, size_t task) {
  const job *self = argument;
  const uint64_t size = self->tensors->shape[self->axis];
  const size_t start = (size_t)(size * task / self->tasks);
  const size_t end = (size_t)(size * (task + 1) / self->tasks);
  ox_tensor parts[OX_WALK_TENSORS];
  for (size_t i = 0; i < self->count; i++) {
    parts[i] = ox_narrow(self->tensors[i], self->axis, start, end - start);
  }
  self->work(parts);
}

void ox_share(ox_run *run, size_t count, const ox_tensor *tensors,
              void (*work)(const ox_tensor *parts)) {
  job self = {tensors, count, 0, ox_count(*tensors) / (TASK_BYTES / ox_bytes(tensors->type)), work};
  self.tasks = self.tasks > 1 ? ox_min(self.tasks, samebits_context_threads(run->context)) : 1;
  if (self.tasks == 1) {
    work(tensors);
    return;
  }
  size_t order[OX_MAX_RANK] = {0};
  ox_memory_order(*tensors, order);
  size_t i = 0; /* the outermost axis that divides well */
  while (i + 1 < tensors->rank && tensors->shape[order[i]] % self.tasks &&
         tensors->shape[order[i]] < 4 * self.tasks) {
    i++;
  }
  self.axis = order[i];
  ox_check(run, samebits_context_run(run->context, self.tasks, run_task, &self));
}

ox_walk ox_walk_of(size_t count, const ox_tensor *tensors, size_t longest_row) {
  ox_walk walk = {.tensors = count, .longest = longest_row, .left = ox_count(tensors[0])};
  size_t order[OX_MAX_RANK];
  ox_memory_order(tensors[0], order);
  for (size_t i = tensors[0].rank; i-- > 0;) {
    const size_t size = tensors[0].shape[order[i]];
    if (size == 1) {
      continue;
    }
    bool continues = walk.rank > 0;
    for (size_t t = 0; t < count; t++) {
      const ptrdiff_t step = tensors[t].strides[order[i]] * (ptrdiff_t)ox_bytes(tensors[t].type);
      walk.axes[walk.rank].step[t] = step;
      continues = continues && step == (int64_t)walk.axes[walk.rank - 1].step[t] *
                                           (int64_t)walk.axes[walk.rank - 1].size;
    }
    if (continues) {
      walk.axes[walk.rank - 1].size *= size;
    } else {
      walk.axes[walk.rank++].size = size;
    }
  }
  walk.axes[0].size = ox_max(walk.axes[0].size, 1);
  for (size_t t = 0; t < count; t++) {
    walk.at[t] = tensors[t].data;
    walk.step[t] = walk.axes[0].step[t];
    walk.types[t] = tensors[t].type;
  }
  return walk;
}

bool ox_next_row(ox_walk *walk) {
  walk->left -= walk->count;
  if (walk->left == 0) {
    return false;
  }
  for (size_t i = 0, by = walk->count; by; i++) {
    const size_t index = walk->axes[i].index;
    const bool wraps = index + by == walk->axes[i].size;
    walk->axes[i].index = wraps ? 0 : index + by;
    for (size_t t = 0; t < walk->tensors; t++) {
      walk->at[t] += (wraps ? -(ptrdiff_t)index : (ptrdiff_t)by) * walk->axes[i].step[t];
    }
    by = wraps;
  }
  walk->count = ox_min(walk->longest, walk->axes[0].size - walk->axes[0].index);
  return true;
}

#define LOAD(element)                                                                              \
  for (size_t i = 0; i < count; i++) {                                                             \
    element value;                                                                                 \
    memcpy(&value, at + (ptrdiff_t)i * step, sizeof value);                                        \
    values[i] = (int64_t)value;                                                                    \
  }                                                                                                \
  return

void ox_load_row(const ox_walk *walk, size_t tensor, int64_t *values) {
  const char *at = walk->at[tensor];
  const ptrdiff_t step = walk->step[tensor];
  const size_t count = walk->count;
  switch (walk->types[tensor]) {
  case OX_INT8:
    LOAD(int8_t); /* NOLINT(bugprone-signed-char-misuse): a number, not a character */
  case OX_INT16:
    LOAD(int16_t);
  case OX_INT32:
    LOAD(int32_t);
  case OX_BOOL:
  case OX_UINT8:
    LOAD(uint8_t);
  case OX_FLOAT16:
  case OX_BFLOAT16:
  case OX_UINT16:
    LOAD(uint16_t);
  case OX_FLOAT32:
  case OX_UINT32:
    LOAD(uint32_t);
  default:
    LOAD(int64_t);
  }
}

#define STORE(element)                                                                             \
  for (size_t i = 0; i < count; i++) {                                                             \
    const element value = (element)values[i];                                                      \
    memcpy(at + (ptrdiff_t)i * step, &value, sizeof value);                                        \
  }                                                                                                \
  return

void ox_store_row(const ox_walk *walk, size_t tensor, const int64_t *values) {
  char *at = walk->at[tensor];
  const ptrdiff_t step = walk->step[tensor];
  const size_t count = walk->count;
  switch (ox_bytes(walk->types[tensor])) {
  case 1:
    STORE(uint8_t);
  case 2:
    STORE(uint16_t);
  case 4:
    STORE(uint32_t);
  default:
    STORE(uint64_t);
  }
}
