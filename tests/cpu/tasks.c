/* samebits_context_run() */
#include "support/platform.h"
#include "support/refusal.h"

enum { MOST_TASKS = 100 };

typedef struct {
  samebits_context *context;
  size_t runs[MOST_TASKS][3];
} tally;

static void count_run(void *runs, size_t index) { ((size_t *)runs)[index]++; }

static void run_inner_loop(void *job, size_t index) {
  tally *self = job;
  samebits_context_run(self->context, 3, count_run, self->runs[index]);
}

Test(tasks, each_runs_once_and_may_use_the_context_itself) {
  const size_t counts[] = {0, 1, 2, 5, MOST_TASKS};
  for (size_t threads = 1; threads <= 3; threads += 2) {
    samebits_context *context = new_context(NULL, threads);
    for (size_t c = 0; c < COUNT_OF(counts); c++) {
      tally found = {context};
      assert_ok(samebits_context_run(context, counts[c], run_inner_loop, &found));
      for (size_t i = 0; i < 3 * (size_t)MOST_TASKS; i++)
        cr_assert(found.runs[i / 3][i % 3] == (i / 3 < counts[c]), "task %zu", i / 3);
    }
    samebits_context_free(context);
  }
}

static void third_of_tiny(void *values, size_t index) { ((volatile float *)values)[index] /= 3; }

Test(tasks, run_in_the_default_floating_point_state) {
  const uint64_t usual = fp_state();
  uint64_t state = usual;
  for (size_t next = 0; next == 0 || foreign_fp_state(next - 1, &state); next++) {
    float values[] = {float_of(4), float_of(5)};
    set_fp_state(state);
    const samebits_status status = samebits_context_run(NULL, 2, third_of_tiny, values);
    set_fp_state(usual);
    assert_ok(status);
    assert_same_bits(values, (float[]){float_of(1), float_of(2)}, 2, "thirds");
  }
}

Test(tasks, a_bad_call_is_refused_by_name) {
  assert_refused(samebits_context_run(NULL, 1, NULL, NULL), INVALID, "task");
  assert_refused(samebits_context_run(NULL, SIZE_MAX, count_run, NULL), INVALID, "count");
}
