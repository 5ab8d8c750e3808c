/* Round to nearest even, with subnormals and no traps, for the length of a task. Compilers move
 * arithmetic across these calls, so kernels must stay behind function pointers. */
#ifndef SB_FP_STATE_H
#define SB_FP_STATE_H

#if defined(__x86_64__) || defined(_M_X64)

#include <xmmintrin.h>

typedef unsigned sb_fp_state;

static inline sb_fp_state sb_fp_enter(void) {
  const unsigned standard = 0x1f80;
  const unsigned sticky_flags = 0x3f;
  const sb_fp_state found = _mm_getcsr();
  if ((found & ~sticky_flags) != standard) {
    _mm_setcsr(standard);
  }
  return found;
}

static inline void sb_fp_leave(sb_fp_state found) {
  if (_mm_getcsr() != found) {
    _mm_setcsr(found);
  }
}

#elif defined(__aarch64__)

#include <stdint.h>

typedef struct {
  uint64_t control, flags;
} sb_fp_state;

static inline sb_fp_state sb_fp_enter(void) {
  sb_fp_state found;
  __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(found.control), "=r"(found.flags));
  if (found.control) {
    __asm__ volatile("msr fpcr, xzr" ::: "memory");
  }
  return found;
}

static inline void sb_fp_leave(sb_fp_state found) {
  if (found.control) {
    __asm__ volatile("msr fpcr, %0" : : "r"(found.control) : "memory");
  }
  __asm__ volatile("msr fpsr, %0" : : "r"(found.flags) : "memory");
}

#elif defined(__wasm__)

/* WebAssembly has one state. */
typedef int sb_fp_state;
static inline sb_fp_state sb_fp_enter(void) { return 0; }
static inline void sb_fp_leave(sb_fp_state found) { (void)found; }

#else

#include <fenv.h>

typedef fenv_t sb_fp_state;

static inline sb_fp_state sb_fp_enter(void) {
  sb_fp_state found;
  fegetenv(&found);
  fesetenv(FE_DFL_ENV);
  return found;
}

static inline void sb_fp_leave(sb_fp_state found) { fesetenv(&found); }

#endif

#endif
