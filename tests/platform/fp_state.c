/* Another library may have turned on flush-to-zero, a directed rounding or traps. No arithmetic
 * happens in this file while such a state is set. */
#include "support/platform.h"
#include "support/samples.h"

static void require_fp_states(void) {
  if (!foreign_fp_state(0, &(uint64_t){0}))
    cr_skip_test("this platform's floating-point state cannot change");
}

static void check_in_state(const problem *p, samebits_context *context, uint64_t foreign) {
  uint64_t original = fp_state();
  set_fp_state(foreign);
  uint64_t before = fp_state(); /* a CPU may ignore some of the bits */
  samebits_status status = solve(p, context, NO_EXTRAS);
  uint64_t after = fp_state();
  set_fp_state(original);

  assert_ok(status);
  cr_assert(after == before, "the state %x became %x", (unsigned)before, (unsigned)after);
  assert_same_bits(p->out.values, p->expected, p->out.count, p->name);
}

/* Every part of the output depends on the rounding, and some of every part on subnormals. */
static problem *sensitive_large_matmul(void) {
  problem *p = large_sample(LARGE_MATMUL);
  rng rng = {40};
  for (size_t i = 0; i < p->matmul.m; i += 8)
    fill_random(p->x.values + i * p->k, p->k, &rng, DATA_SUBNORMAL, p->k);
  for (size_t j = 0; j < p->matmul.n; j += 16)
    fill_random(p->w.values + j * p->k, p->k, &rng, DATA_SUBNORMAL, p->k);
  p->matmul.bias = NULL;
  evaluate(p);
  return p;
}

Test(fp_state, the_callers_state_changes_no_bit_and_is_kept) {
  require_fp_states();
  const data_kind kinds[] = {DATA_SPECIAL, DATA_SUBNORMAL};
  rng rng = {41};
  problem *p;
  for (size_t i = 0; (p = small_sample(i / 2)); i++) {
    randomise_as(p, &rng, kinds[i % 2]);
    uint64_t state;
    for (size_t j = 0; foreign_fp_state(j, &state); j++)
      FOR_EACH_ISA(context) { check_in_state(p, context, state); }
    free_problem(p);
  }
}

Test(fp_state, the_state_in_which_the_pool_started_changes_no_bit) {
  require_fp_states();
  problem *p = sensitive_large_matmul();
  uint64_t state;
  for (size_t i = 0; foreign_fp_state(i, &state); i++) {
    samebits_context *context = new_context(NULL, 3);
    check_in_state(p, context, state);
    for (size_t call = 0; call < scaled(5); call++)
      check_with(p, context, NO_EXTRAS);
    samebits_context_free(context);
  }
  free_problem(p);
}

typedef struct host {
  uint64_t state;
  size_t tasks, changed_states;
} host;

static void run_in_foreign_state(void *argument, size_t count, void (*task)(void *, size_t),
                                 void *job) {
  host *host = argument;
  uint64_t original = fp_state();
  for (size_t i = 0; i < count; i++, host->tasks++) {
    set_fp_state(host->state);
    uint64_t before = fp_state();
    task(job, i);
    host->changed_states += fp_state() != before;
  }
  set_fp_state(original);
}

Test(fp_state, the_state_of_the_hosts_threads_changes_no_bit_and_is_kept) {
  require_fp_states();
  problem *p = sensitive_large_matmul();
  host host = {0};
  samebits_context_options options = {
      .threads = 3, .parallel_for = run_in_foreign_state, .host = &host};
  samebits_context *context = NULL;
  assert_ok(samebits_context_create(&options, &context));
  for (size_t i = 0; foreign_fp_state(i, &host.state); i++)
    check_with(p, context, NO_EXTRAS);
  cr_assert(host.tasks > 0 && host.changed_states == 0, "%zu of %zu tasks changed the state",
            host.changed_states, host.tasks);
  samebits_context_free(context);
  free_problem(p);
}
