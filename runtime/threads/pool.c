#include "threads/pool.h"

#include <stdlib.h>

#include "platform/os.h"
#include "tuning.h"

enum { IDLE, POSTED, RUNNING, STOPPING };

typedef struct sb_pool_worker {
  atomic_int state;
  atomic_int sleepers;
  void (*task)(void *job, size_t index);
  void *job;
  size_t index;
  struct sb_pool_worker *next;
  sb_monitor monitor;
  sb_thread thread;
  char apart[SB_CACHE_LINE]; /* keeps the next worker's state off these lines */
} worker;

static void set_state(worker *self, int state) {
  self->state = state;
  if (self->sleepers > 0) {
    sb_monitor_lock(&self->monitor);
    sb_monitor_wake_all(&self->monitor);
    sb_monitor_unlock(&self->monitor);
  }
}

static bool swap_state(worker *self, int from, int to) {
  return atomic_compare_exchange_strong(&self->state, &from, to);
}

static bool poll_for_change(worker *self, int state) {
  for (int i = 0; i < SB_POLLS_PER_YIELD; i++) {
    if (self->state != state) {
      return true;
    }
  }
  return false;
}

static void wait_while(worker *self, int state) {
  if (poll_for_change(self, state)) {
    return;
  }
  for (const uint64_t start = sb_nanoseconds(); sb_nanoseconds() - start < SB_SPIN_NANOSECONDS;) {
    sb_thread_yield();
    if (poll_for_change(self, state)) {
      return;
    }
  }
  sb_monitor_lock(&self->monitor);
  self->sleepers++;
  /* One wake-up is enough: if the task was taken back meanwhile, more calls are likely to follow,
   * and the worker should meet them spinning. */
  if (self->state == state) {
    sb_monitor_wait(&self->monitor);
  }
  self->sleepers--;
  sb_monitor_unlock(&self->monitor);
}

static void work(void *argument) {
  worker *self = argument;
  while (self->state != STOPPING) {
    if (swap_state(self, POSTED, RUNNING)) {
      self->task(self->job, self->index);
      set_state(self, IDLE);
    }
    wait_while(self, IDLE);
  }
}

static worker *start_worker(size_t index) {
  worker *self = calloc(1, sizeof *self);
  if (self && sb_monitor_create(&self->monitor)) {
    self->index = index;
    if (sb_thread_start(&self->thread, work, self)) {
      return self;
    }
    sb_monitor_destroy(&self->monitor);
  }
  free(self);
  return NULL;
}

/* A holder from before a fork does not exist in this process, and neither do its workers. Their
 * memory is abandoned, since the fork may have caught it in any state. */
static bool acquire(sb_pool *pool) {
  const unsigned generation = sb_process_generation();
  if (atomic_exchange(&pool->holder, generation) == generation) {
    return false;
  }
  if (pool->generation != generation) {
    pool->generation = generation;
    pool->workers = NULL;
  }
  return true;
}

/* Returns the first index that no worker was given. */
static size_t post(sb_pool *pool, size_t count, void (*task)(void *, size_t), void *job) {
  size_t index = 1;
  for (worker **link = &pool->workers; index < count; link = &(*link)->next, index++) {
    if (!*link) {
      *link = start_worker(index);
    }
    if (!*link) {
      break;
    }
    (*link)->task = task;
    (*link)->job = job;
    set_state(*link, POSTED);
  }
  return index;
}

void sb_pool_run(void *host, size_t count, void (*task)(void *job, size_t index), void *job) {
  sb_pool *pool = host;
  const bool held = acquire(pool);
  const size_t posted = held ? post(pool, count, task, job) : 1;
  task(job, 0);
  for (size_t index = posted; index < count; index++) {
    task(job, index);
  }
  if (!held) {
    return;
  }
  for (worker *each = pool->workers; each && each->index < posted; each = each->next) {
    if (swap_state(each, POSTED, IDLE)) {
      task(job, each->index);
    }
  }
  for (worker *each = pool->workers; each && each->index < posted; each = each->next) {
    while (each->state == RUNNING) {
      wait_while(each, RUNNING);
    }
  }
  pool->holder = 0;
}

void sb_pool_close(sb_pool *pool) {
  if (!acquire(pool)) {
    return;
  }
  while (pool->workers) {
    worker *first = pool->workers;
    pool->workers = first->next;
    set_state(first, STOPPING);
    sb_thread_join(&first->thread);
    sb_monitor_destroy(&first->monitor);
    free(first);
  }
}
