/* The weights are copied for some outputs at a time, so the copy is read from the cache. */
#include "misaligned.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
  LEAST_BYTES = 256 << 10,       /* of a block */
  BYTES_FOR_EACH_ROW = 16 << 10, /* more rows of x take longer to pack again */
  MOST_BYTES = 16 << 20,
  MOST_ROWS_FOR_A_TASK = 128, /* with more, the threads share each block */
  ROWS_AHEAD = 8,
  COLUMN_UNIT = 64,
  CACHE_LINE = 64
};

typedef struct {
  samebits_context *context;
  const samebits_matmul_desc *desc;
  const char *w;
  size_t element_bytes, columns, blocks, tasks;
  samebits_status statuses[SAMEBITS_MAX_THREADS];
} job;

/* The hardware does not foresee such short pieces of rows. */
static void prefetch(const char *first, size_t bytes) {
#ifdef __GNUC__
  for (size_t at = 0; at < bytes + CACHE_LINE; at += CACHE_LINE) {
    __builtin_prefetch(first + at);
  }
#else
  (void)first, (void)bytes;
#endif
}

static samebits_status multiply_block(const job *self, size_t first, char *copy) {
  const size_t n = self->desc->n, k = self->desc->k, bytes = self->element_bytes;
  samebits_matmul_desc part = *self->desc;
  part.n = Py_MIN(self->columns, n - first);
  if (part.w_layout == SAMEBITS_W_NK) {
    memcpy(copy, self->w + first * k * bytes, part.n * k * bytes);
  }
  for (size_t p = 0; part.w_layout == SAMEBITS_W_KN && p < k; p++) {
    const char *row = self->w + (p * n + first) * bytes;
    if (p + ROWS_AHEAD < k) {
      prefetch(row + ROWS_AHEAD * n * bytes, part.n * bytes);
    }
    memcpy(copy + p * part.n * bytes, row, part.n * bytes);
  }
  part.w = bytes == sizeof(float) ? (const float *)copy : NULL;
  part.w_data = part.w ? NULL : copy;
  part.w_stride = 0;
  part.out += first;
  part.bias = part.bias ? part.bias + first : NULL;
  part.residual = part.residual ? part.residual + first : NULL;
  return samebits_matmul(self->context, &part);
}

static void run_task(void *argument, size_t task) {
  job *self = argument;
  char *memory = malloc(self->columns * self->desc->k * self->element_bytes + CACHE_LINE);
  samebits_status status = memory ? SAMEBITS_OK : SAMEBITS_OUT_OF_MEMORY;
  for (size_t block = task; block < self->blocks && status == SAMEBITS_OK; block += self->tasks) {
    status = multiply_block(self, block * self->columns, memory + -(uintptr_t)memory % CACHE_LINE);
  }
  free(memory);
  self->statuses[task] = status;
}

samebits_status multiply_misaligned(samebits_context *context, const samebits_matmul_desc *desc,
                                    const void *w) {
  job self = {.context = context, .desc = desc, .w = w, .tasks = 1};
  self.element_bytes = desc->w_dtype == SAMEBITS_FLOAT32 ? sizeof(float) : sizeof(uint16_t);
  size_t rows = desc->m;
  for (size_t axis = 0; axis < desc->batch_rank; axis++) {
    rows *= desc->x_batch[axis];
  }
  const size_t bytes =
      Py_MAX(Py_MIN(rows, MOST_BYTES / BYTES_FOR_EACH_ROW) * BYTES_FOR_EACH_ROW, LEAST_BYTES);
  const size_t fit = bytes / Py_MAX(desc->k * self.element_bytes, 1) / COLUMN_UNIT;
  self.columns = Py_MIN(Py_MAX(fit, 1) * COLUMN_UNIT, desc->n);
  self.blocks = (desc->n + self.columns - 1) / self.columns;
  samebits_status status = SAMEBITS_OK;
  if (rows <= MOST_ROWS_FOR_A_TASK) {
    self.tasks = Py_MIN(samebits_context_threads(context), self.blocks);
    status = samebits_context_run(context, self.tasks, run_task, &self);
  } else {
    run_task(&self, 0);
  }
  for (size_t task = 0; task < self.tasks && status == SAMEBITS_OK; task++) {
    status = self.statuses[task];
  }
  return status;
}
