#include "platform/os.h"

#include <stdlib.h>
#include <windows.h>

_Static_assert(sizeof(INIT_ONCE) == sizeof(sb_once) && sizeof(SRWLOCK) == sizeof(sb_os_mutex) &&
                   sizeof(CONDITION_VARIABLE) == sizeof(sb_os_condition),
               "os.h stands in for these types");

void sb_call_once(sb_once *once, void (*initialise)(void)) {
  BOOL first = FALSE;
  if (InitOnceBeginInitialize((INIT_ONCE *)once, 0, &first, NULL) && first) {
    initialise();
    InitOnceComplete((INIT_ONCE *)once, 0, NULL);
  }
}

typedef BOOLEAN NTAPI shutdown_query(void);
static shutdown_query *shutdown_in_progress;

/* It is documented, but no SDK header declares it. */
static void find_shutdown_query(void) {
  const FARPROC found = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "RtlDllShutdownInProgress");
  shutdown_in_progress = (shutdown_query *)(void (*)(void))found;
}

/* ExitProcess kills every other thread, whatever locks it holds, and then runs DLLs' clean-up. */
static bool exiting(void) {
  static sb_once once = SB_ONCE_INIT;
  sb_call_once(&once, find_shutdown_query);
  return shutdown_in_progress && shutdown_in_progress();
}

unsigned sb_process_generation(void) { return exiting() ? 2 : 1; }

static void CALLBACK thread_main(TP_CALLBACK_INSTANCE *instance, void *argument, TP_WORK *work) {
  (void)instance;
  (void)work;
  const sb_thread *thread = argument;
  thread->run(thread->argument);
}

/* A thread needs the loader lock to start and to end, and FreeLibrary holds that lock while the
 * library cleans up: waiting for a plain thread would deadlock. So each thread is a system pool of
 * one, which can say when its callback has left our code, and which ends the thread later. */
bool sb_thread_start(sb_thread *thread, void (*run)(void *argument), void *argument) {
  TP_POOL *pool = exiting() ? NULL : CreateThreadpool(NULL);
  if (!pool) {
    return false;
  }
  TP_CALLBACK_ENVIRON environment;
  InitializeThreadpoolEnvironment(&environment);
  SetThreadpoolCallbackPool(&environment, pool);
  SetThreadpoolThreadMaximum(pool, 1);
  TP_WORK *work = SetThreadpoolThreadMinimum(pool, 1)
                      ? CreateThreadpoolWork(thread_main, thread, &environment)
                      : NULL;
  DestroyThreadpoolEnvironment(&environment);
  if (!work) {
    CloseThreadpool(pool);
    return false;
  }
  *thread = (sb_thread){.handle = {pool, work}, .run = run, .argument = argument};
  SubmitThreadpoolWork(work);
  return true;
}

void sb_thread_join(sb_thread *thread) {
  const BOOL cancel_if_not_begun = TRUE;
  WaitForThreadpoolWorkCallbacks(thread->handle.work, cancel_if_not_begun);
  CloseThreadpoolWork(thread->handle.work);
  CloseThreadpool(thread->handle.pool);
}

void sb_thread_yield(void) { SwitchToThread(); }

static SRWLOCK *lock_of(sb_monitor *monitor) { return (SRWLOCK *)&monitor->mutex; }
static CONDITION_VARIABLE *condition_of(sb_monitor *monitor) {
  return (CONDITION_VARIABLE *)&monitor->condition;
}

bool sb_monitor_create(sb_monitor *monitor) {
  InitializeSRWLock(lock_of(monitor));
  InitializeConditionVariable(condition_of(monitor));
  return true;
}

void sb_monitor_destroy(sb_monitor *monitor) { (void)monitor; }
void sb_monitor_lock(sb_monitor *monitor) { AcquireSRWLockExclusive(lock_of(monitor)); }
void sb_monitor_unlock(sb_monitor *monitor) { ReleaseSRWLockExclusive(lock_of(monitor)); }
void sb_monitor_wait(sb_monitor *monitor) {
  SleepConditionVariableSRW(condition_of(monitor), lock_of(monitor), INFINITE, 0);
}
void sb_monitor_wake_all(sb_monitor *monitor) { WakeAllConditionVariable(condition_of(monitor)); }

uint64_t sb_nanoseconds(void) {
  LARGE_INTEGER now;
  LARGE_INTEGER frequency;
  QueryPerformanceCounter(&now);
  QueryPerformanceFrequency(&frequency);
  const uint64_t ticks = (uint64_t)now.QuadPart;
  const uint64_t per_second = (uint64_t)frequency.QuadPart;
  return ticks / per_second * 1000000000U + ticks % per_second * 1000000000U / per_second;
}

/* Each DLL has its own atexit list, run when it unloads. Unlike a DllMain, that also serves a DLL
 * that embeds the static library. */
void sb_on_unload(void (*clean_up)(void)) { (void)atexit(clean_up); }
