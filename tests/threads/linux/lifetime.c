/* The pool across fork, dlclose and samebits_context_free(). */
#include "support/linux/process.h"
#include "support/platform.h"
#include "support/samples.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static void require_threads_after_fork(void) {
  if (dlsym(RTLD_DEFAULT, "__tsan_init"))
    cr_skip_test("ThreadSanitizer cannot follow threads that start after a fork");
}

/* Under AddressSanitizer a thread allocates as it starts. GCC 12's does not hold its allocator's
 * locks across a fork, so a child that is forked just then would wait for one for ever. */
static void let_threads_start(void) {
  if (dlsym(RTLD_DEFAULT, "__asan_init"))
    sleep_milliseconds(200);
}

#define assert_in_child(body, argument)                                                            \
  cr_assert(succeeds_in_child(body, argument), "the child hung, crashed or went wrong")

typedef struct work {
  problem *problem;
  samebits_context *context;
  atomic_bool stop, went_wrong;
} work;

static bool solve_twice_and_free(void *argument) {
  work *work = argument;
  bool right = true;
  for (int call = 0; call < 2; call++)
    right = right && solves(work->problem, work->context);
  samebits_context_free(work->context);
  return right;
}

static bool only_free(void *context) {
  samebits_context_free(context);
  return true;
}

Test(lifetime, parent_and_child_both_work_after_a_fork) {
  require_threads_after_fork();
  setenv("SAMEBITS_NUM_THREADS", "3", 1);
  problem *p = large_sample(LARGE_MATMUL);
  samebits_context *contexts[] = {NULL, new_context(NULL, 4)};
  for (size_t round = 0; round < 6; round++) {
    work work = {p, contexts[round % 2]};
    check_with(p, work.context, NO_EXTRAS);
    if (round < 2)
      let_threads_start();
    if (round >= 4)
      sleep_milliseconds(100); /* the workers are asleep rather than spinning */
    assert_in_child(solve_twice_and_free, &work);
    assert_in_child(only_free, work.context);
    check_with(p, work.context, NO_EXTRAS);
  }
  samebits_context_free(contexts[1]);
  free_problem(p);
}

static void *solve_until_stopped(void *argument) {
  work *work = argument;
  while (!work->stop)
    if (!solves(work->problem, work->context))
      work->went_wrong = true;
  return NULL;
}

Test(lifetime, a_child_forked_during_another_threads_call_works) {
  require_threads_after_fork();
  work work = {large_sample(LARGE_CONV), new_context(NULL, 3)};
  check_with(work.problem, work.context, NO_EXTRAS);
  pthread_t thread;
  cr_assert(pthread_create(&thread, NULL, solve_until_stopped, &work) == 0, "no thread");
  let_threads_start();
  for (size_t round = 0; round < scaled(30); round++) {
    sleep_milliseconds(1);
    assert_in_child(solve_twice_and_free, &work);
  }
  work.stop = true;
  pthread_join(thread, NULL);
  cr_assert(!work.went_wrong, "the parent got a wrong result");
  samebits_context_free(work.context);
  free_problem(work.problem);
}

/* A joined thread can stay listed for a moment. */
static void assert_threads_return_to(size_t count) {
  for (int wait = 0; wait < 500 && count_threads() > count; wait++)
    sleep_milliseconds(10);
  cr_assert(count_threads() <= count, "%zu threads are left, from %zu", count_threads(), count);
}

static void do_nothing(void *argument, size_t index) {
  (void)argument;
  (void)index;
}

/* ThreadSanitizer starts a thread of its own along with the program's first. */
static size_t count_resting_threads(void) {
  run_on_threads(1, do_nothing, NULL);
  sleep_milliseconds(50);
  return count_threads();
}

Test(lifetime, freeing_a_context_ends_its_threads) {
  problem *p = large_sample(LARGE_MATMUL);
  size_t before = count_resting_threads();
  for (size_t round = 0; round < scaled(50); round++) {
    samebits_context *context = new_context(NULL, 3);
    check_with(p, context, NO_EXTRAS);
    cr_assert(count_threads() > before, "no worker started");
    samebits_context_free(context);
  }
  assert_threads_return_to(before);
  free_problem(p);
}

Test(lifetime, loading_calling_and_unloading_100_times_leaves_no_thread) {
  setenv("SAMEBITS_NUM_THREADS", "3", 1);
  problem *p = large_sample(LARGE_MATMUL);
  size_t before = count_resting_threads();
  for (int round = 0; round < 100; round++) {
    void *library = open_library(SAMEBITS_LIBRARY);
    samebits_status (*matmul)(samebits_context *, const samebits_matmul_desc *);
    find_function(library, "samebits_matmul", &matmul);
    mark_unwritten(p->out.values, p->out.count);
    cr_assert(matmul(NULL, &p->matmul) == SAMEBITS_OK, "round %d failed", round);
    cr_assert(count_threads() > before, "no worker started");
    cr_assert(dlclose(library) == 0, "%s", dlerror());
    assert_same_bits(p->out.values, p->expected, p->out.count, p->name);
  }
  assert_threads_return_to(before);
  assert_in_child(only_free, NULL); /* no fork handler points into the unloaded library */
  free_problem(p);
}
