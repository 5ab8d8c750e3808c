#include "support/platform.h"
#include "support/samples.h"

#include <stdlib.h>

enum { MOST_THREADS = 7, CALLERS = 8 };

static void check_on_threads(const problem *p, const char *isa, size_t threads) {
  samebits_context *context = new_context(isa, threads);
  check_on(p, context);
  samebits_context_free(context);
}

Test(threads, one_to_seven_give_the_same_bits) {
  problem *p;
  for (size_t i = 0; (p = large_sample(i)); i++) {
    for (size_t tried = 0; tried < scaled(MOST_THREADS); tried++)
      check_on_threads(p, NULL, 1 + (i + 3 * tried) % MOST_THREADS);
    free_problem(p);
  }
}

Test(threads, every_isa_splits_its_work_to_the_same_bits) {
  problem *p;
  for (size_t i = 0; i < scaled(20) && (p = large_sample(i)); i++) {
    for (size_t isa = 0; samebits_isa_name(isa); isa++)
      check_on_threads(p, samebits_isa_name(isa), 2 + (i + isa) % (MOST_THREADS - 1));
    free_problem(p);
  }
}

Test(threads, one_context_serves_calls_of_changing_size) {
  samebits_context *context = new_context(NULL, 4);
  problem *problems[] = {small_sample(0), large_sample(LARGE_CONV), small_sample(1),
                         large_sample(LARGE_MATMUL)};
  for (size_t call = 0; call < scaled(40); call++)
    check_on(problems[call % COUNT_OF(problems)], context);
  samebits_context_free(context);
  for (size_t i = 0; i < COUNT_OF(problems); i++)
    free_problem(problems[i]);
}

/* 5×5, 6 → 4 channels in 2 groups, x[c] = c + 1 and w[o] = o + 1. */
static void check_group_centres(size_t images) {
  const float centres[] = {54, 108, 405, 540};
  samebits_conv_desc shape = square_conv(6, 4, 2, 5, 3, 1, 1);
  shape.batch = images;
  problem *p = new_conv(shape, ON_HEAP);
  for (size_t channel = 0; channel < images * 6; channel++)
    fill_constant(p->x.values + channel * 25, 25, (float)(channel % 6 + 1));
  for (size_t channel = 0; channel < 4; channel++)
    fill_constant(p->w.values + channel * p->k, p->k, (float)(channel + 1));
  evaluate(p);
  for (size_t channel = 0; channel < images * 4; channel++)
    assert_same_bits(p->expected + channel * 25 + 12, &centres[channel % 4], 1, "a centre");
  for (size_t threads = 1; threads <= MOST_THREADS; threads++)
    check_on_threads(p, NULL, threads);
  free_problem(p);
}

Test(threads, groups_stay_apart) {
  check_group_centres(1);
  check_group_centres(scaled(1601));
}

typedef struct caller {
  samebits_context *context;
  problem *problem;
  samebits_status status;
} caller;

static void call(void *callers, size_t index) {
  caller *self = (caller *)callers + index;
  self->status = solve(self->problem, self->context, NO_EXTRAS);
}

static void check_simultaneous_callers(samebits_context *context) {
  caller callers[CALLERS];
  for (size_t i = 0; i < CALLERS; i++)
    callers[i] = (caller){context, i % 2 ? small_sample(i) : large_sample(i)};
  for (size_t round = 0; round < scaled(6); round++) {
    run_on_threads(CALLERS, call, callers);
    for (size_t i = 0; i < CALLERS; i++) {
      const problem *p = callers[i].problem;
      cr_assert(callers[i].status == SAMEBITS_OK, "%s failed", p->name);
      assert_same_bits(p->out.values, p->expected, p->out.count, p->name);
    }
  }
  for (size_t i = 0; i < CALLERS; i++)
    free_problem(callers[i].problem);
}

/* Nothing here may call the library before the callers do. */
Test(threads, simultaneous_first_callers_each_get_their_result) {
  check_simultaneous_callers(NULL);
}

Test(threads, simultaneous_callers_share_a_context) {
  samebits_context *context = new_context(NULL, 3);
  check_simultaneous_callers(context);
  samebits_context_free(context);
}

typedef struct sharers {
  const problem *problem;
  const samebits_weights *weights;
  float *outs;
} sharers;

static void call_with_shared_weights(void *argument, size_t index) {
  const sharers *shared = argument;
  float *out = shared->outs + index * shared->problem->out.count;
  solve(shared->problem, NULL, (extras){.packed_w = shared->weights, .out = out});
}

Test(threads, simultaneous_callers_share_packed_weights) {
  problem *p;
  for (size_t i = 0; (p = small_sample(i)); i++) {
    samebits_weights *weights = pack(p, NULL);
    sharers shared = {p, weights, allocate(CALLERS * p->out.count * sizeof(float))};
    run_on_threads(CALLERS, call_with_shared_weights, &shared);
    for (size_t j = 0; j < CALLERS; j++)
      assert_same_bits(shared.outs + j * p->out.count, p->expected, p->out.count, p->name);
    free(shared.outs);
    samebits_weights_free(weights);
    free_problem(p);
  }
}
