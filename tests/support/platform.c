#define _DEFAULT_SOURCE  /* NOLINT: MAP_ANONYMOUS */
#define _DARWIN_C_SOURCE /* NOLINT: the same on macOS */

#include "platform.h"

#include "check.h"

#include <stdlib.h>

#if defined(_WIN32)
#include <windows.h>
#elif !defined(__wasm__)
#include <sys/mman.h>
#include <unistd.h>
#endif

/* ---- Guard pages ---- */

/* A multiple of every platform's page size. */
enum { GUARD_BYTES = 65536 };

char *map_guarded(size_t *bytes) {
  *bytes = (*bytes / GUARD_BYTES + 1) * GUARD_BYTES;
#if defined(__wasm__)
  return calloc(*bytes, 1);
#elif defined(_WIN32)
  char *base = VirtualAlloc(NULL, *bytes + 2 * GUARD_BYTES, MEM_RESERVE, PAGE_NOACCESS);
  return base ? VirtualAlloc(base + GUARD_BYTES, *bytes, MEM_COMMIT, PAGE_READWRITE) : NULL;
#else
  char *base = mmap(NULL, *bytes + (size_t)2 * GUARD_BYTES, PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED || mprotect(base + GUARD_BYTES, *bytes, PROT_READ | PROT_WRITE) != 0)
    return NULL;
  return base + GUARD_BYTES;
#endif
}

void unmap_guarded(char *pages, size_t bytes) {
  (void)bytes;
#if defined(__wasm__)
  free(pages);
#elif defined(_WIN32)
  VirtualFree(pages - GUARD_BYTES, 0, MEM_RELEASE);
#else
  munmap(pages - GUARD_BYTES, bytes + (size_t)2 * GUARD_BYTES);
#endif
}

/* ---- Threads ---- */

#if !HAS_THREADS

void run_on_threads(size_t count, void (*body)(void *argument, size_t index), void *argument) {
  for (size_t i = 0; i < count; i++)
    body(argument, i);
}

#else

/* Threads wait to read the gate, which their starter holds for writing until all exist. */
#if defined(_WIN32)
typedef HANDLE thread_handle;
typedef SRWLOCK gate_lock;
#define THREAD_RESULT DWORD WINAPI
#define close_new_gate(gate) (InitializeSRWLock(gate), AcquireSRWLockExclusive(gate))
#define open_gate(gate) ReleaseSRWLockExclusive(gate)
#define pass_gate(gate) (AcquireSRWLockShared(gate), ReleaseSRWLockShared(gate))
#define start_thread(handle, main, argument)                                                       \
  ((*(handle) = CreateThread(NULL, 0, main, argument, 0, NULL)) != NULL)
#define join_thread(handle) (WaitForSingleObject(handle, INFINITE), CloseHandle(handle))
#else
#include <pthread.h>
typedef pthread_t thread_handle;
typedef pthread_rwlock_t gate_lock;
#define THREAD_RESULT void *
#define close_new_gate(gate) (pthread_rwlock_init(gate, NULL), pthread_rwlock_wrlock(gate))
#define open_gate(gate) pthread_rwlock_unlock(gate)
#define pass_gate(gate) (pthread_rwlock_rdlock(gate), pthread_rwlock_unlock(gate))
#define start_thread(handle, main, argument) (pthread_create(handle, NULL, main, argument) == 0)
#define join_thread(handle) pthread_join(handle, NULL)
#endif

typedef struct test_thread {
  thread_handle handle;
  gate_lock *gate;
  void (*body)(void *argument, size_t index);
  void *argument;
  size_t index;
} test_thread;

static THREAD_RESULT thread_main(void *argument) {
  test_thread *self = argument;
  pass_gate(self->gate);
  self->body(self->argument, self->index);
  return 0;
}

void run_on_threads(size_t count, void (*body)(void *argument, size_t index), void *argument) {
  test_thread *threads = allocate(count * sizeof *threads);
  gate_lock gate;
  close_new_gate(&gate);
  for (size_t i = 0; i < count; i++) {
    threads[i] = (test_thread){.gate = &gate, .body = body, .argument = argument, .index = i};
    cr_assert(start_thread(&threads[i].handle, thread_main, &threads[i]),
              "the test could not start a thread");
  }
  open_gate(&gate);
  for (size_t i = 0; i < count; i++)
    join_thread(threads[i].handle);
  free(threads);
}

#endif

/* ---- Floating-point state: flush to zero, three roundings, traps, then all at once ---- */

#if defined(__x86_64__) || defined(_M_X64)

#include <xmmintrin.h>
static const uint64_t foreign_states[] = {0x9fc0, 0x5f80, 0x3f80, 0x7f80, 0x0000, 0xc040};
enum { FOREIGN_STATES = COUNT_OF(foreign_states) };
uint64_t fp_state(void) { return _mm_getcsr(); }
void set_fp_state(uint64_t state) { _mm_setcsr((unsigned)state); }

#elif defined(__aarch64__)

static const uint64_t foreign_states[] = {0x1000000, 0x400000, 0x800000,
                                          0xc00000,  0x9f00,   0x3409f00};
enum { FOREIGN_STATES = COUNT_OF(foreign_states) };
uint64_t fp_state(void) {
  uint64_t state;
  __asm__ volatile("mrs %0, fpcr" : "=r"(state));
  return state;
}
void set_fp_state(uint64_t state) { __asm__ volatile("msr fpcr, %0" : : "r"(state)); }

#else

static const uint64_t foreign_states[1] = {0};
enum { FOREIGN_STATES = 0 };
uint64_t fp_state(void) { return 0; }
void set_fp_state(uint64_t state) { (void)state; }

#endif

bool foreign_fp_state(size_t index, uint64_t *state) {
  if (index + 1 > FOREIGN_STATES)
    return false;
  *state = foreign_states[index];
  return true;
}
