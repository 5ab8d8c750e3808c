/* What the library asks of the system, and what it does when it is refused. */
#include "support/linux/process.h"
#include "support/linux/wrappers.h"
#include "support/samples.h"

#include <pthread.h>
#include <stdlib.h>

Test(resources, a_call_with_the_callers_scratch_allocates_nothing) {
  problem *first = large_sample(LARGE_MATMUL), *p;
  for (size_t i = 0; (p = i % 2 ? small_sample(i / 2 % 8) : large_sample(i / 2)); i++) {
    samebits_context *context = new_context(NULL, 2);
    check_with(first, context, NO_EXTRAS); /* starts the worker */
    samebits_weights *weights = i % 3 == 2 && !p->matmul.batch_rank ? pack(p, context) : NULL;
    size_t bytes = scratch_bytes(p, context, weights);
    extras extras = {.packed_w = weights, .scratch = allocate(bytes), .scratch_bytes = bytes};

    ration(&allocations, 0);
    check_with(p, context, extras);
    cr_assert(stop_rationing(&allocations) == 0, "%s allocated", p->name);

    free(extras.scratch);
    samebits_weights_free(weights);
    samebits_context_free(context);
    free_problem(p);
  }
  free_problem(first);
}

Test(resources, an_8x8x8_call_allocates_nothing_and_starts_no_thread) {
  rng rng = {110};
  for (size_t layout = SAMEBITS_W_NK; layout <= SAMEBITS_W_KN; layout++) {
    problem *p = random_matmul(&rng, 8, 8, 8, layout);
    for (size_t isa = 0; samebits_isa_name(isa); isa++) {
      ration(&thread_starts, 0);
      samebits_context *context = new_context(samebits_isa_name(isa), 4);
      ration(&allocations, 0);
      check_with(p, context, NO_EXTRAS);
      cr_assert(stop_rationing(&allocations) == 0, "%s allocated", p->name);
      cr_assert(stop_rationing(&thread_starts) == 0, "%s started a thread", p->name);
      samebits_context_free(context);
    }
    free_problem(p);
  }
}

Test(resources, workers_start_once_and_the_caller_is_one_of_the_threads) {
  problem *p = large_sample(LARGE_MATMUL);
  for (size_t threads = 1; threads <= 2; threads++) {
    ration(&thread_starts, SIZE_MAX);
    samebits_context *context = new_context(NULL, threads);
    for (int call = 0; call < 3; call++)
      check_with(p, context, NO_EXTRAS);
    size_t started = stop_rationing(&thread_starts);
    cr_assert(started == threads - 1, "%zu workers for %zu threads", started, threads);
    samebits_context_free(context);
  }
  free_problem(p);
}

static void in_turn(void *host, size_t count, void (*task)(void *, size_t), void *job) {
  for (size_t i = 0; i < count; i++, ++*(size_t *)host)
    task(job, i);
}

Test(resources, a_context_with_the_hosts_parallel_for_starts_no_thread) {
  size_t tasks = 0;
  samebits_context_options options = {.threads = 4, .parallel_for = in_turn, .host = &tasks};
  samebits_context *context = NULL;
  ration(&thread_starts, 0);
  assert_ok(samebits_context_create(&options, &context));
  for (size_t i = LARGE_MATMUL; i <= LARGE_CONV; i++) {
    problem *p = large_sample(i);
    check_on(p, context);
    free_problem(p);
  }
  cr_assert(stop_rationing(&thread_starts) == 0 && tasks > 0, "the host's threads were bypassed");
  samebits_context_free(context);
}

Test(resources, threads_that_cannot_start_leave_the_work_to_the_others) {
  problem *p = large_sample(LARGE_CONV);
  for (size_t granted = 0; granted < 2; granted++) {
    ration(&thread_starts, granted);
    samebits_context *context = new_context(NULL, 5);
    check_on(p, context);
    cr_assert(stop_rationing(&thread_starts) > granted, "no thread was refused");
    check_on(p, context);
    samebits_context_free(context);
  }
  free_problem(p);
}

/* Creates a context, packs if asked, and solves, on a ration of allocations. */
static samebits_status solve_from_nothing(const problem *p, bool packed) {
  samebits_context *context = NULL;
  samebits_weights *weights = NULL;
  mark_unwritten(p->out.values, p->out.count);
  samebits_status status =
      samebits_context_create(&(samebits_context_options){.threads = 3}, &context);
  if (status == SAMEBITS_OK && packed)
    status = p->is_conv ? samebits_conv_pack(context, &p->conv, &weights)
                        : samebits_matmul_pack(context, &p->matmul, &weights);
  if (status == SAMEBITS_OK)
    status = solve(p, context, (extras){.packed_w = weights});
  samebits_weights_free(weights);
  samebits_context_free(context);
  return status;
}

static void fail_each_allocation_in_turn(const problem *p, bool packed) {
  for (size_t granted = 0, requests = 1; requests >= granted; granted++) {
    ration(&allocations, granted);
    samebits_status status = solve_from_nothing(p, packed);
    requests = stop_rationing(&allocations);
    if (status == SAMEBITS_OK) {
      cr_assert(granted > 0, "allocations are not reaching the wrappers");
      assert_same_bits(p->out.values, p->expected, p->out.count, p->name);
    } else {
      cr_assert(status == SAMEBITS_OUT_OF_MEMORY && requests > granted, "%s: %s", p->name,
                samebits_status_message(status));
      cr_assert(count_written(p->out.values, p->out.count) == 0, "%s was half written", p->name);
    }
  }
}

Test(resources, a_failed_allocation_gives_the_same_bits_or_out_of_memory) {
  for (size_t i = LARGE_MATMUL; i <= LARGE_CONV; i++) {
    problem *p = large_sample(i);
    fail_each_allocation_in_turn(p, false);
    fail_each_allocation_in_turn(p, true);
    free_problem(p);
  }
}

Test(resources, a_context_recovers_from_out_of_memory) {
  problem *p = large_sample(LARGE_CONV);
  samebits_context *context = new_context(NULL, 3);
  ration(&allocations, 0);
  samebits_status status = solve(p, context, NO_EXTRAS);
  samebits_status self_test = samebits_self_test(context, NULL);
  stop_rationing(&allocations);
  cr_assert(status == SAMEBITS_OUT_OF_MEMORY, "the call gave status %d", (int)status);
  cr_assert(self_test == SAMEBITS_OUT_OF_MEMORY, "the self-test gave status %d", (int)self_test);
  check_on(p, context);
  samebits_context_free(context);
  free_problem(p);
}

static void *solve_on_every_isa(void *p) {
  bool right = true;
  FOR_EACH_ISA(context) { right = right && solves(p, context); }
  return right ? p : NULL;
}

static void check_on_a_small_stack(problem *p) {
  FOR_EACH_ISA(context) { (void)context; } /* creates them, which asserts, on this thread */
  pthread_attr_t attributes;
  pthread_t thread;
  void *result = NULL;
  pthread_attr_init(&attributes);
  cr_assert(pthread_attr_setstacksize(&attributes, (size_t)128 << 10) == 0 &&
                pthread_create(&thread, &attributes, solve_on_every_isa, p) == 0 &&
                pthread_join(thread, &result) == 0,
            "the test could not run a thread");
  pthread_attr_destroy(&attributes);
  cr_assert(result == p, "%s went wrong", p->name);
  free_problem(p);
}

Test(resources, a_stack_of_128_kib_is_enough) {
  problem *p;
  for (size_t i = 0; (p = small_sample(i)); i++)
    check_on_a_small_stack(p);
  for (size_t i = 0; i < scaled(10) && (p = large_sample(i)); i++)
    check_on_a_small_stack(p);
}

static double cpu_seconds_for(const problem *p, samebits_context *context) {
  check_with(p, context, NO_EXTRAS);
  double start = cpu_seconds();
  for (size_t call = 0; call < scaled(200); call++)
    check_with(p, context, NO_EXTRAS);
  return cpu_seconds() - start;
}

/* CPU time, unlike the clock, is not stretched by whatever else the machine is doing. A worker that
 * spins out its time slice costs milliseconds a call, many times this margin. */
Test(resources, sixteen_threads_on_one_cpu_waste_little_and_then_sleep) {
  keep_cpus(1);
  rng rng = {111};
  problem *p = new_matmul((samebits_matmul_desc){.m = 128, .n = 512, .k = 512}, ON_HEAP);
  randomise_as(p, &rng, DATA_ORDINARY);
  samebits_context *crowded = new_context(NULL, 16);
  double alone = cpu_seconds_for(p, isa_context(0)), together = cpu_seconds_for(p, crowded);
  cr_assert(together < 4 * alone + 0.1, "%.3f s of CPU, against %.3f s on one thread", together,
            alone);

  sleep_milliseconds(200);
  double start = cpu_seconds();
  sleep_milliseconds(1000);
  double idle = cpu_seconds() - start;
  cr_assert(idle < 0.05, "%.3f s of CPU in an idle second", idle);
  check_with(p, crowded, NO_EXTRAS);
  samebits_context_free(crowded);
  free_problem(p);
}
