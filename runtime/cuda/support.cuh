/* CUDA's spelling of the generator's operations, where a `vec` is one float. Each rounds once, to
 * nearest even, and the compiler may not fuse or approximate them. */
#ifndef SB_SUPPORT_CUH
#define SB_SUPPORT_CUH

#include <cuda_runtime.h>

#include "cuda/intrinsics.cuh"
#include "cuda/kernels.h"

#define SB_MEMBER __device__ __forceinline__
#define SB_INLINE static SB_MEMBER
#define SB_APART static __device__ __attribute__((noinline, unused))
#define SB_WHOLE_WARP 0xffffffffU
#define VEC_WIDTH 1

using vec = float;

SB_INLINE vec vec_zero() { return 0; }
SB_INLINE vec vec_broadcast(float value) { return value; }
SB_INLINE vec vec_add(vec a, vec b) { return __fadd_rn(a, b); }
SB_INLINE vec vec_subtract(vec a, vec b) { return __fsub_rn(a, b); }
SB_INLINE vec vec_multiply(vec a, vec b) { return __fmul_rn(a, b); }
SB_INLINE vec vec_divide(vec a, vec b) { return __fdiv_rn(a, b); }
SB_INLINE vec vec_fma(vec a, vec b, vec c) { return __fmaf_rn(a, b, c); }
SB_INLINE vec vec_sqrt(vec v) { return __fsqrt_rn(v); }
SB_INLINE vec vec_floor(vec v) { return floorf(v); }
SB_INLINE vec vec_if_less(vec a, vec b, vec yes, vec no) { return a < b ? yes : no; }
SB_INLINE vec vec_if_equal(vec a, vec b, vec yes, vec no) { return a == b ? yes : no; }
SB_INLINE bool vec_any_less(vec a, vec b) { return a < b; }
SB_INLINE vec vec_lesser(vec a, vec b) { return a < b ? a : b; }
SB_INLINE vec vec_greater(vec a, vec b) { return b < a ? a : b; }

#define SB_ON_BITS(name, type, expression)                                                         \
  SB_INLINE vec name(vec v, type other) {                                                          \
    const unsigned bits = __float_as_uint(v);                                                      \
    return __uint_as_float(expression);                                                            \
  }
SB_ON_BITS(vec_and, vec, bits &__float_as_uint(other))
SB_ON_BITS(vec_xor, vec, bits ^ __float_as_uint(other))
SB_ON_BITS(vec_add_bits, vec, bits + __float_as_uint(other))
SB_ON_BITS(vec_shift_left, unsigned, bits << other)
SB_ON_BITS(vec_shift_right, unsigned, bits >> other)

using wide = double;
using sb_word = unsigned long long;

SB_INLINE wide wide_broadcast(double value) { return value; }
SB_INLINE wide wide_widen(vec v) { return v; }
SB_INLINE vec vec_narrow(wide v) { return __double2float_rn(v); }
SB_INLINE wide wide_add(wide a, wide b) { return __dadd_rn(a, b); }
SB_INLINE wide wide_subtract(wide a, wide b) { return __dsub_rn(a, b); }
SB_INLINE wide wide_multiply(wide a, wide b) { return __dmul_rn(a, b); }
SB_INLINE wide wide_divide(wide a, wide b) { return __ddiv_rn(a, b); }
SB_INLINE wide wide_sqrt(wide v) { return __dsqrt_rn(v); }
SB_INLINE wide wide_if_less(wide a, wide b, wide yes, wide no) { return a < b ? yes : no; }
SB_INLINE wide wide_if_equal(wide a, wide b, wide yes, wide no) { return a == b ? yes : no; }
SB_INLINE bool wide_any_less(wide a, wide b) { return a < b; }

SB_INLINE sb_word sb_word_of(wide v) { return (sb_word)__double_as_longlong(v); }
SB_INLINE wide sb_wide_of(sb_word bits) { return __longlong_as_double((long long)bits); }
SB_INLINE wide wide_and(wide a, wide b) { return sb_wide_of(sb_word_of(a) & sb_word_of(b)); }
SB_INLINE wide wide_xor(wide a, wide b) { return sb_wide_of(sb_word_of(a) ^ sb_word_of(b)); }
SB_INLINE wide wide_add_bits(wide a, wide b) { return sb_wide_of(sb_word_of(a) + sb_word_of(b)); }
SB_INLINE wide wide_shift_left(wide v, unsigned n) { return sb_wide_of(sb_word_of(v) << n); }
SB_INLINE wide wide_shift_right(wide v, unsigned n) { return sb_wide_of(sb_word_of(v) >> n); }

/* The choice is between integers, because a compiler may take one NaN to be as good as another. */
SB_INLINE vec vec_canonical(vec v) {
  return __uint_as_float(v != v ? 0x7fc00000U : __float_as_uint(__fadd_rn(v, 0)));
}

enum class sb_bfloat16 : uint16_t {};
enum class sb_float16 : uint16_t {};
using sb_float32 = float;

SB_INLINE float sb_widen(float value) { return value; }
SB_INLINE float sb_widen(sb_bfloat16 value) { return __uint_as_float((unsigned)value << 16); }
SB_INLINE float sb_widen(sb_float16 value) { return sb_widen_float16((unsigned short)value); }

/* Neighbours that one instruction loads or stores. */
template <unsigned COUNT, typename Element = float>
struct alignas(COUNT * sizeof(Element)) sb_floats {
  Element each[COUNT];
  SB_MEMBER float operator[](unsigned index) const { return sb_widen(each[index]); }
};
using sb_quad = sb_floats<SB_QUAD>;

template <unsigned COUNT, typename Element>
SB_INLINE sb_floats<COUNT> sb_load(const Element *aligned) {
  const sb_floats<COUNT, Element> stored = *(const sb_floats<COUNT, Element> *)aligned;
  sb_floats<COUNT> widened;
#pragma unroll
  for (unsigned i = 0; i < COUNT; i++) {
    widened.each[i] = stored[i];
  }
  return widened;
}

SB_INLINE sb_quad sb_repeat(float value) { return {{value, value, value, value}}; }

SB_INLINE bool sb_is_whole_quad(const float *address, size_t count) {
  return count >= SB_QUAD && (uintptr_t)address % sizeof(sb_quad) == 0;
}

/* The first `count` floats at any address, or all four if there are more. */
SB_INLINE sb_quad sb_load_first(const float *source, size_t count) {
  if (sb_is_whole_quad(source, count)) {
    return *(const sb_quad *)source;
  }
  return {
      {source[0], count > 1 ? source[1] : 0, count > 2 ? source[2] : 0, count > 3 ? source[3] : 0}};
}

SB_INLINE void sb_store_first(float *target, const sb_quad &values, size_t count) {
  if (sb_is_whole_quad(target, count)) {
    *(sb_quad *)target = values;
    return;
  }
#pragma unroll
  for (unsigned i = 0; i < SB_QUAD; i++) {
    if (i < count) {
      target[i] = values[i];
    }
  }
}

SB_INLINE vec sb_exchange(vec v, int mask) { return __shfl_xor_sync(SB_WHOLE_WARP, v, mask); }
SB_INLINE size_t sb_xor(size_t a, size_t b) { return a ^ b; }

SB_INLINE void sb_store_if_zero(size_t test, float *target, vec v) {
  if (test == 0) {
    *target = v;
  }
}

SB_INLINE unsigned sb_divide(unsigned n, const sb_divisor &by) {
  return (n + __umulhi(n, by.factor)) >> by.shift;
}

SB_INLINE unsigned sb_clamp(ptrdiff_t position, unsigned end) {
  return position < 0 ? 0 : position < end ? (unsigned)position : end;
}

/* Through the whole grid. */
SB_INLINE size_t sb_thread_number() { return (size_t)blockIdx.x * blockDim.x + threadIdx.x; }

#endif
