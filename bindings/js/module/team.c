/* A parallel_for over JavaScript workers that share this module's memory. The caller never sleeps,
 * which a browser's main thread may not: it takes every task that no worker has claimed, and spins
 * only while a claimed one is running. */
#include <emscripten/em_macros.h>
#include <samebits.h>
#include <stdatomic.h>
#include <stdint.h>

/* A few hundred microseconds: enough to bridge the gap between two layers of a model. */
#define POLLS_BEFORE_SLEEP 400000
#define DISMISSED (-1)

/* Each instance has a memory of its own, and one caller. */
static struct {
  atomic_int unclaimed; /* tasks 1 to this, or DISMISSED */
  atomic_int unfinished;
  void (*task)(void *job, size_t index);
  void *job;
} team;

static void post(int unclaimed, unsigned wake_ups) {
  team.unclaimed = unclaimed;
  __builtin_wasm_memory_atomic_notify((int *)&team.unclaimed, wake_ups);
}

static void run_unclaimed(void) {
  for (int index = team.unclaimed; index > 0;) {
    if (atomic_compare_exchange_weak(&team.unclaimed, &index, index - 1)) {
      team.task(team.job, (size_t)index);
      team.unfinished--;
      index = team.unclaimed;
    }
  }
}

static void parallel_for(void *host, size_t count, void (*task)(void *job, size_t index),
                         void *job) {
  (void)host;
  team.task = task;
  team.job = job;
  team.unfinished = (int)count - 1;
  post((int)count - 1, count - 1);
  task(job, 0);
  run_unclaimed();
  while (team.unfinished > 0) {
  }
}

static void wait_for_tasks(void) {
  for (int poll = 0; poll < POLLS_BEFORE_SLEEP; poll++) {
    if (team.unclaimed != 0) {
      return;
    }
  }
  __builtin_wasm_memory_atomic_wait32((int *)&team.unclaimed, 0, -1);
}

EMSCRIPTEN_KEEPALIVE samebits_parallel_for *sb_team_parallel_for(void) { return parallel_for; }

/* A worker's whole life. */
EMSCRIPTEN_KEEPALIVE void sb_team_work(void) {
  while (team.unclaimed != DISMISSED) {
    run_unclaimed();
    wait_for_tasks();
  }
}

EMSCRIPTEN_KEEPALIVE void sb_team_dismiss(void) { post(DISMISSED, UINT32_MAX); }
