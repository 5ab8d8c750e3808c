/* The little that the library needs from the operating system. */
#ifndef SB_OS_H
#define SB_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
/* Each of Windows' own types is one pointer, so <windows.h> and its macros can stay out. */
typedef void *sb_once, *sb_os_mutex, *sb_os_condition;
typedef struct {
  void *pool, *work;
} sb_os_thread;
#define SB_ONCE_INIT 0
#else
#include <pthread.h>
typedef pthread_once_t sb_once;
typedef pthread_mutex_t sb_os_mutex;
typedef pthread_cond_t sb_os_condition;
typedef pthread_t sb_os_thread;
#define SB_ONCE_INIT PTHREAD_ONCE_INIT
#endif

typedef struct {
  sb_os_thread handle;
  void (*run)(void *argument);
  void *argument;
} sb_thread;

/* A lock, and a condition to wait on under it. */
typedef struct {
  sb_os_mutex mutex;
  sb_os_condition condition;
} sb_monitor;

void sb_call_once(sb_once *once, void (*initialise)(void));

/* `thread` stays in place until it is joined. */
bool sb_thread_start(sb_thread *thread, void (*run)(void *argument), void *argument);
/* If `run` has not begun by now, it may never be called. */
void sb_thread_join(sb_thread *thread);
void sb_thread_yield(void);

bool sb_monitor_create(sb_monitor *monitor);
void sb_monitor_destroy(sb_monitor *monitor);
void sb_monitor_lock(sb_monitor *monitor);
void sb_monitor_unlock(sb_monitor *monitor);
void sb_monitor_wait(sb_monitor *monitor);
void sb_monitor_wake_all(sb_monitor *monitor);

uint64_t sb_nanoseconds(void);

/* Never 0, and different once the threads started so far are gone: in the child of a fork, and in a
 * Windows process that is exiting. */
unsigned sb_process_generation(void);

/* How many threads this process can keep busy: at least 1. */
size_t sb_cpu_count(void);

/* Linux only. The tightest CPU quota on the process's cgroup and its ancestors, rounded up to whole
 * CPUs, or 0 for none. /proc and /sys are looked for under `root`. */
size_t sb_cgroup_cpu_limit(const char *root);

/* The first CPU's cache for data at that level, or 0 if the system does not say. Linux's /sys is
 * looked for under `root`. */
size_t sb_cache_bytes(const char *root, int level);

/* Has `clean_up` called when the library is unloaded. There is room for one. */
void sb_on_unload(void (*clean_up)(void));

#endif
