/* The little that the pool needs from the operating system. */
#ifndef SB_OS_H
#define SB_OS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef pthread_once_t sb_once;
#define SB_ONCE_INIT PTHREAD_ONCE_INIT

typedef struct {
  pthread_t handle;
  void (*run)(void *argument);
  void *argument;
} sb_thread;

/* A lock, and a condition to wait on under it. */
typedef struct {
  pthread_mutex_t mutex;
  pthread_cond_t condition;
} sb_monitor;

void sb_call_once(sb_once *once, void (*initialise)(void));

/* `thread` stays in place until it is joined. */
bool sb_thread_start(sb_thread *thread, void (*run)(void *argument), void *argument);
void sb_thread_join(sb_thread *thread);
void sb_thread_yield(void);

bool sb_monitor_create(sb_monitor *monitor);
void sb_monitor_destroy(sb_monitor *monitor);
void sb_monitor_lock(sb_monitor *monitor);
void sb_monitor_unlock(sb_monitor *monitor);
void sb_monitor_wait(sb_monitor *monitor);
void sb_monitor_wake_all(sb_monitor *monitor);

uint64_t sb_nanoseconds(void);

/* Never 0, and different in the child of a fork, which has none of its parent's threads. */
unsigned sb_process_generation(void);

/* Has `clean_up` called when the library is unloaded. There is room for one. */
void sb_on_unload(void (*clean_up)(void));

#endif
