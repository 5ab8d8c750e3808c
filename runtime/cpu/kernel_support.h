/* What generated kernels need from the compiler. */
#ifndef SB_KERNEL_SUPPORT_H
#define SB_KERNEL_SUPPORT_H

#include <float.h>
#include <string.h>

#include "core/float_bits.h"
#include "cpu/kernels.h"
#include "tuning.h"

/* CMake passes flags that undo these. The checks are for other build systems. */
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__NO_SIGNED_ZEROS__) ||     \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || defined(_M_FP_FAST)
#error "samebits: fast-math options change the bits; add -fno-fast-math -ffp-contract=off"
#endif
#if FLT_EVAL_METHOD == 1 || FLT_EVAL_METHOD == 2 || FLT_EVAL_METHOD < 0
#error "samebits: floats must be rounded as floats; on 32-bit x86 add -msse2 -mfpmath=sse"
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define SB_INLINE static __forceinline
#define SB_COLD __declspec(noinline)
#define SB_APART __declspec(noinline)
#else
#define SB_INLINE static inline __attribute__((always_inline, unused))
#define SB_COLD __attribute__((noinline, cold, unused))
#define SB_APART __attribute__((noinline, unused)) /* for a long formula that has many uses */
#endif

SB_INLINE void sb_copy(float *target, const float *source, size_t count) {
  memcpy(target, source, count * sizeof(float));
}

/* Runs its statement for each vector of n floats: `count` of them, starting at p. */
/* NOLINTBEGIN(bugprone-macro-parentheses): p and count are declared here */
#define SB_EACH_VECTOR(p, count, n)                                                                \
  for (size_t p = 0, count = 0; (count = sb_min(VEC_WIDTH, (n)-p)) > 0; p += count)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Into the nearest cache. A hint for the second level streams more slowly on Zen 5. */
SB_INLINE void sb_fetch(const float *address) {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(address, 0, 3);
#elif defined(_M_X64)
  _mm_prefetch((const char *)address, _MM_HINT_T0);
#else
  (void)address;
#endif
}

/* The address is an integer because it may lie past the operand. */
SB_INLINE void sb_prefetch(uintptr_t address) {
  sb_fetch((const float *)address); /* NOLINT(performance-no-int-to-ptr) */
}

/* Into the second level. What is not wanted soon would only crowd the first. */
SB_INLINE void sb_fetch_far(const float *address) {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(address, 0, 2);
#else
  sb_fetch(address);
#endif
}

SB_INLINE void sb_prefetch_far(uintptr_t address) {
  sb_fetch_far((const float *)address); /* NOLINT(performance-no-int-to-ptr) */
}

/* Side by side, since several streams come from memory faster than one. */
SB_INLINE void sb_fetch_rows(const float *first, size_t stride, size_t rows, size_t columns) {
  for (size_t at = 0; at < columns; at += SB_CACHE_LINE / sizeof(float)) {
    for (size_t row = 0; row < rows; row++) {
      sb_fetch(first + row * stride + at);
    }
  }
}

/* For a stream that is read once and as fast as memory allows. */
SB_INLINE void sb_stream(const void *now) {
  sb_prefetch((uintptr_t)now + SB_STREAM_LINES * SB_CACHE_LINE);
}

#endif
