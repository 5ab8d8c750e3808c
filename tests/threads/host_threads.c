/* The host's own parallel_for. */
#include "support/platform.h"
#include "support/samples.h"

typedef void task_function(void *job, size_t index);

typedef struct host {
  const problem *problem;
  size_t calls, tasks, idle_tasks;
  bool running, nested;
} host;

static void enter(host *host, size_t count) {
  host->nested |= host->running;
  host->running = true;
  host->calls++;
  host->tasks += count;
}

static void in_reverse(void *argument, size_t count, task_function *task, void *job) {
  host *host = argument;
  enter(host, count);
  const buffer out = host->problem->out;
  for (size_t written = count_written(out.values, out.count); count-- > 0;) {
    task(job, count);
    size_t before = written;
    written = count_written(out.values, out.count);
    host->idle_tasks += written == before;
  }
  host->running = false;
}

/* Every task at once, however many threads the context was told of. */
static void all_at_once(void *argument, size_t count, task_function *task, void *job) {
  host *host = argument;
  enter(host, count);
  run_on_threads(count, task, job);
  host->running = false;
}

static host check_on_host(const problem *p, samebits_parallel_for *parallel_for, size_t threads) {
  host host = {.problem = p};
  samebits_context_options options = {
      .threads = threads, .parallel_for = parallel_for, .host = &host};
  samebits_context *context = NULL;
  assert_ok(samebits_context_create(&options, &context));
  check_on(p, context);
  samebits_context_free(context);
  cr_assert(!host.nested, "%s: a task called parallel_for", p->name);
  return host;
}

Test(host_threads, tasks_may_run_in_reverse_and_each_writes_an_output) {
  const size_t thread_counts[] = {12, 2, 64, 5};
  problem *p;
  for (size_t i = 0; (p = large_sample(i)); i++) {
    for (size_t j = 0; j < scaled(COUNT_OF(thread_counts)); j++) {
      host host = check_on_host(p, in_reverse, thread_counts[j]);
      cr_assert(host.calls > 0 && host.tasks >= 2 * host.calls, "%s was not split", p->name);
      cr_assert(host.idle_tasks == 0, "%s: %zu of %zu tasks wrote nothing", p->name,
                host.idle_tasks, host.tasks);
    }
    free_problem(p);
  }
}

Test(host_threads, tasks_may_all_run_at_once) {
  problem *p;
  for (size_t i = 0; i < scaled(20) && (p = large_sample(i)); i++) {
    cr_assert(check_on_host(p, all_at_once, 2 + i % 3).calls > 0, "%s was not split", p->name);
    free_problem(p);
  }
}

Test(host_threads, small_calls_stay_on_the_caller) {
  /* Small even for an ISA that emulates its multiply-add. */
  rng rng = {45};
  problem *problems[] = {random_matmul(&rng, 8, 8, 8, SAMEBITS_W_NK),
                         random_matmul(&rng, 1, 53, 91, SAMEBITS_W_KN),
                         randomise(new_conv(square_conv(3, 4, 1, 6, 3, 1, 1), ON_HEAP), &rng)};
  for (size_t i = 0; i < COUNT_OF(problems); i++) {
    problem *p = problems[i];
    cr_assert(check_on_host(p, in_reverse, 8).calls == 0, "%s reached the host", p->name);
    free_problem(p);
  }
}
