/* Takes the place of runtime/cuda/intrinsics.cuh, and of the functions that nvcc has built in. The
 * vector types are CUDA's own, so UBSan checks their alignment. */
#ifndef SB_INTRINSICS_CUH
#define SB_INTRINSICS_CUH

#include <cmath>
#include <cstdint>
#include <cuda_runtime.h>

#include "emulator.h"

/* Forced inlining would only slow the host's compiler down. */
#undef __forceinline__
#define __forceinline__ inline

#define SB_KERNEL(name, type, threads, blocks)                                                     \
  static_assert(sizeof(type) <= 4096 && (threads) <= 1024 && (threads) * (blocks) <= 2048,         \
                "beyond a device's limits");                                                       \
  static void name(const type &call);                                                              \
  static const emulated_kernel name##_emulated = {                                                 \
      #name, [](const void *call) { name(*(const type *)call); }, threads, blocks};                \
  static void name(const type &call)

#define SB_ADDRESS_OF(kernel) ((const void *)&kernel##_emulated)

static inline float *sb_shared() { return (float *)emulator_shared; }
static inline void sb_await_earlier_kernels() { emulator_await_earlier_kernels(); }
static inline void sb_group_copies() { emulator_group_copies(); }
template <unsigned PENDING> static void sb_await_copies() { emulator_await_copies(PENDING); }

template <unsigned BYTES>
static void sb_start_copy(void *target, const void *source, unsigned valid) {
  static_assert(BYTES == 4 || BYTES == 8 || BYTES == 16, "the sizes that cp.async has");
  emulator_start_copy(target, source, BYTES, valid);
}

/* ---- Numbers */

#define EMULATED_CAST(name, To, From)                                                              \
  static inline To name(From value) { return __builtin_bit_cast(To, value); }
EMULATED_CAST(__float_as_uint, unsigned, float)
EMULATED_CAST(__float_as_int, int, float)
EMULATED_CAST(__uint_as_float, float, unsigned)
EMULATED_CAST(__int_as_float, float, int)
EMULATED_CAST(__double_as_longlong, long long, double)
EMULATED_CAST(__longlong_as_double, double, long long)

/* Whatever its operands, float arithmetic on a GPU gives one NaN, which is not a CPU's. */
#define EMULATED_FLOAT(declaration, expression)                                                    \
  static __attribute__((noinline, const, unused)) float declaration {                              \
    const float result = expression;                                                               \
    return result == result ? result : __uint_as_float(0x7fffffff);                                \
  }
EMULATED_FLOAT(__fadd_rn(float a, float b), a + b)
EMULATED_FLOAT(__fsub_rn(float a, float b), a - b)
EMULATED_FLOAT(__fmul_rn(float a, float b), (a * b))
EMULATED_FLOAT(__fdiv_rn(float a, float b), a / b)
EMULATED_FLOAT(__fmaf_rn(float a, float b, float c), __builtin_fmaf(a, b, c))
EMULATED_FLOAT(__fsqrt_rn(float a), __builtin_sqrtf(a))
EMULATED_FLOAT(__double2float_rn(double a), (float)a)

static inline double __dadd_rn(double a, double b) { return a + b; }
static inline double __dsub_rn(double a, double b) { return a - b; }
static inline double __dmul_rn(double a, double b) { return a * b; }
static inline double __ddiv_rn(double a, double b) { return a / b; }
static inline double __fma_rn(double a, double b, double c) { return __builtin_fma(a, b, c); }
static inline double __dsqrt_rn(double a) { return __builtin_sqrt(a); }

static inline float sb_widen_float16(unsigned short bits) {
  const unsigned sign = (bits & 0x8000U) << 16, rest = (bits & 0x7fffU) << 13;
  if (rest >= 0x0f800000U) {
    return __uint_as_float(rest == 0x0f800000U ? sign | 0x7f800000U : 0x7fffffffU);
  }
  return __uint_as_float(sign | rest) * 0x1p112F;
}

static inline unsigned __umulhi(unsigned a, unsigned b) { return (uint64_t)a * b >> 32; }
template <typename Integer> static Integer min(Integer a, Integer b) { return a < b ? a : b; }
template <typename Integer> static Integer max(Integer a, Integer b) { return a < b ? b : a; }

template <typename Integer> static Integer atomicAdd(Integer *total, Integer term) {
  static_assert((Integer)0.5 == 0, "a sum of floats would depend on the threads' order");
  return __atomic_fetch_add(total, term, __ATOMIC_RELAXED);
}

/* ---- Between threads */

static inline unsigned emulated_lane() { return threadIdx.x % 32; }

template <typename Value>
static Value emulated_shuffle(const char *site, unsigned mask, Value value, unsigned source) {
  static_assert(sizeof(Value) == 4 || sizeof(Value) == 8, "the sizes that shuffles have");
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = emulator_shuffle(site, mask, bits, source % 32);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

static inline unsigned emulated_lane_below(unsigned delta) {
  return emulated_lane() - (delta <= emulated_lane() ? delta : 0);
}

static inline int emulated_any(const char *site, unsigned mask, int any) {
  for (unsigned bit = 1; bit < 32; bit *= 2) {
    any |= emulated_shuffle(site, mask, any, emulated_lane() ^ bit);
  }
  return any != 0;
}

static inline int emulated_any_in_block(const char *site, int any) {
  static int votes;
  votes += any != 0;
  emulator_join_block(site);
  const int result = votes != 0;
  emulator_join_block(site);
  votes -= any != 0;
  emulator_join_block(site);
  return result;
}

#define EMULATED_TEXT(line) #line
#define EMULATED_SITE_AT(line) __FILE__ ":" EMULATED_TEXT(line)
#define EMULATED_SITE EMULATED_SITE_AT(__LINE__)

#define __syncthreads() emulator_join_block(EMULATED_SITE)
#define __syncthreads_or(test) emulated_any_in_block(EMULATED_SITE, test)
#define __syncwarp() ((void)emulator_shuffle(EMULATED_SITE, UINT32_MAX, 0, 0))
#define __any_sync(mask, test) emulated_any(EMULATED_SITE, mask, test)
#define __shfl_sync(mask, value, lane) emulated_shuffle(EMULATED_SITE, mask, value, lane)
#define __shfl_xor_sync(mask, value, bits) __shfl_sync(mask, value, emulated_lane() ^ (bits))
#define __shfl_up_sync(mask, value, delta) __shfl_sync(mask, value, emulated_lane_below(delta))

#endif
