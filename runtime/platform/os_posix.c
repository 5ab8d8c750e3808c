#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT: glibc's name, for POSIX under -std=c11 */
#endif

#include "platform/os.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

void sb_call_once(sb_once *once, void (*initialise)(void)) { pthread_once(once, initialise); }

static void *thread_main(void *argument) {
  const sb_thread *thread = argument;
  thread->run(thread->argument);
  return NULL;
}

bool sb_thread_start(sb_thread *thread, void (*run)(void *argument), void *argument) {
  thread->run = run;
  thread->argument = argument;

  /* The program's signals belong on its own threads. A fault must still reach its handler. */
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  sigdelset(&blocked, SIGILL);
  sigdelset(&blocked, SIGPROF);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  const int error = pthread_create(&thread->handle, NULL, thread_main, thread);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  return error == 0;
}

void sb_thread_join(sb_thread *thread) { pthread_join(thread->handle, NULL); }
void sb_thread_yield(void) { sched_yield(); }

bool sb_monitor_create(sb_monitor *monitor) {
  if (pthread_mutex_init(&monitor->mutex, NULL) != 0) {
    return false;
  }
  if (pthread_cond_init(&monitor->condition, NULL) != 0) {
    pthread_mutex_destroy(&monitor->mutex);
    return false;
  }
  return true;
}

void sb_monitor_destroy(sb_monitor *monitor) {
  pthread_cond_destroy(&monitor->condition);
  pthread_mutex_destroy(&monitor->mutex);
}

void sb_monitor_lock(sb_monitor *monitor) { pthread_mutex_lock(&monitor->mutex); }
void sb_monitor_unlock(sb_monitor *monitor) { pthread_mutex_unlock(&monitor->mutex); }
void sb_monitor_wait(sb_monitor *monitor) {
  pthread_cond_wait(&monitor->condition, &monitor->mutex);
}
void sb_monitor_wake_all(sb_monitor *monitor) { pthread_cond_broadcast(&monitor->condition); }

uint64_t sb_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static atomic_uint generation = 1;

static void count_fork(void) { generation++; }
static void watch_forks(void) { pthread_atfork(NULL, NULL, count_fork); }

unsigned sb_process_generation(void) {
  static sb_once once = SB_ONCE_INIT;
  sb_call_once(&once, watch_forks);
  return generation;
}

static _Atomic(void (*)(void)) unload_hook;

void sb_on_unload(void (*clean_up)(void)) { unload_hook = clean_up; }

__attribute__((destructor)) static void unload(void) {
  void (*clean_up)(void) = unload_hook;
  if (clean_up) {
    clean_up();
  }
}
