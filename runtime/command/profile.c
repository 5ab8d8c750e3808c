/* Where a model's time goes, by operator and by node. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "command.h"

enum { RUNS = 5, NODES_SHOWN = 10 };

typedef struct {
  char *op, *name;
  size_t count;
  double seconds;
} entry;

typedef struct {
  entry *steps;
  size_t count, next;
  double started;
} profile;

static double now(void) {
#ifdef TIME_UTC
  struct timespec time = {0};
  (void)timespec_get(&time, TIME_UTC);
  return (double)(time.tv_sec % 86400000) + 1e-9 * (double)time.tv_nsec;
#else /* MinGW, where this is not CPU time */
  return (double)clock() / CLOCKS_PER_SEC;
#endif
}

/* Keeps each step's fastest run. Every run takes the same steps. */
static int note_step(void *host, const samebits_onnx_step *step) {
  profile *self = host;
  const double seconds = now() - self->started;
  if (self->next == self->count) {
    self->steps = with_room(self->steps, self->count, sizeof(entry));
    self->steps[self->count++] = (entry){copy_of(step->op, strlen(step->op)),
                                         copy_of(step->name, strlen(step->name)), 1, seconds};
  }
  entry *known = &self->steps[self->next++];
  known->seconds = seconds < known->seconds ? seconds : known->seconds;
  self->started = now();
  return 0;
}

static int slowest_first(const void *a, const void *b) {
  const double left = ((const entry *)a)->seconds, right = ((const entry *)b)->seconds;
  return (left < right) - (left > right);
}

static void print_slowest(entry *entries, size_t count, size_t most, double total) {
  qsort(entries, count, sizeof(entry), slowest_first);
  printf("\n%10s %6s %6s\n", "ms", "share", "steps");
  for (const entry *e = entries; e < entries + (count < most ? count : most); e++) {
    printf("%10.3f %5.1f%% %6zu  %s %s\n", 1e3 * e->seconds, 100 * e->seconds / total, e->count,
           e->op, e->name ? e->name : "");
  }
}

void print_profile(const session *self, const tensors *inputs) {
  profile times = {0};
  for (int run = 0; run < RUNS; run++) {
    times.next = 0;
    times.started = now();
    tensors outputs = run_model(self, inputs, note_step, &times);
    free_tensors(&outputs);
  }
  entry *ops = copy_of(NULL, times.count * sizeof(entry));
  size_t op_count = 0;
  double total = 0;
  for (size_t i = 0; i < times.count; i++) {
    size_t op = 0;
    while (op < op_count && strcmp(ops[op].op, times.steps[i].op) != 0) {
      op++;
    }
    op_count += op == op_count;
    ops[op].op = times.steps[i].op;
    ops[op].count++;
    ops[op].seconds += times.steps[i].seconds;
    total += times.steps[i].seconds;
  }
  printf("\n%10.3f ms in all, taking each step's best of %d runs\n", 1e3 * total, RUNS);
  if (total > 0) {
    print_slowest(ops, op_count, op_count, total);
    print_slowest(times.steps, times.count, NODES_SHOWN, total);
  }
  for (size_t i = 0; i < times.count; i++) {
    free(times.steps[i].op);
    free(times.steps[i].name);
  }
  free(times.steps);
  free(ops);
}
