/* The compiler's <immintrin.h> up to AVX2, then AVX-512 from SIMDe, then what SIMDe 0.7 lacks. */
#ifndef TESTS_SIMDE_IMMINTRIN_H
#define TESTS_SIMDE_IMMINTRIN_H

#if defined(__AVX512F__) || !defined(__FMA__)
#error "build with -mavx2 -mfma: without FMA, SIMDe rounds a multiply-add twice"
#endif

#include <float.h>
#include_next <immintrin.h>
#include <math.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define __m512 simde__m512
#define __m512i simde__m512i
#define __m512d simde__m512d

/* A masked access must not touch the memory that its mask leaves out. */
static __attribute__((noinline, unused)) __m512 masked_load(__mmask16 mask, const float *p) {
  float elements[16];
  for (int i = 0; i < 16; i++)
    elements[i] = mask >> i & 1 ? p[i] : 0;
  return _mm512_loadu_ps(elements);
}

static __attribute__((noinline, unused)) void masked_store(float *p, __mmask16 mask, __m512 v) {
  float elements[16];
  _mm512_storeu_ps(elements, v);
  for (int i = 0; i < 16; i++)
    if (mask >> i & 1)
      p[i] = elements[i];
}

/* Each pair of elements becomes two of its first (0) or second (1). */
static inline __m512 duplicate(__m512 v, int which) {
  float elements[16];
  _mm512_storeu_ps(elements, v);
  for (int i = 0; i < 16; i += 2)
    elements[i + 1 - which] = elements[i + which];
  return _mm512_loadu_ps(elements);
}

static inline __m512 shuffle_quarters(__m512 a, __m512 b, int choices) {
  float from[2][16], elements[16];
  _mm512_storeu_ps(from[0], a);
  _mm512_storeu_ps(from[1], b);
  for (int i = 0; i < 16; i++)
    elements[i] = from[i / 8][(choices >> i / 4 * 2 & 3) * 4 + i % 4];
  return _mm512_loadu_ps(elements);
}

/* SIMDe takes a subnormal for a zero, as the CPU does only in denormals-are-zero mode. So it is
 * shown a normal number of the same sign, and where it passes that on, the subnormal is put back.
 */
static __attribute__((noinline, unused)) __m512 fix_up(__m512 kept, __m512 v, __m512i table) {
  float given[16], shown[16], fixed[16];
  _mm512_storeu_ps(given, v);
  for (int i = 0; i < 16; i++)
    shown[i] = fpclassify(given[i]) == FP_SUBNORMAL ? copysignf(FLT_MIN, given[i]) : given[i];
  _mm512_storeu_ps(fixed, simde_mm512_fixupimm_ps(kept, _mm512_loadu_ps(shown), table, 0));
  for (int i = 0; i < 16; i++)
    if (shown[i] != given[i] && fixed[i] == shown[i])
      fixed[i] = given[i];
  return _mm512_loadu_ps(fixed);
}

static __attribute__((noinline, unused)) __m512i extend_halves(__m256i v, int as_float16) {
  uint16_t halves[16];
  uint32_t elements[16];
  memcpy(halves, &v, sizeof halves);
  for (int i = 0; i < 16; i++)
    elements[i] = as_float16 ? sb_bits(sb_widen_float16(halves[i])) : halves[i];
  return _mm512_loadu_si512(elements);
}

static inline __m256i low_halves(__m512i v) {
  uint32_t elements[16];
  uint16_t halves[16];
  _mm512_storeu_si512(elements, v);
  for (int i = 0; i < 16; i++)
    halves[i] = (uint16_t)elements[i];
  return _mm256_loadu_si256((const void *)halves);
}

typedef union {
  __m512 floats;
  simde__m512d doubles;
  __m256 float_halves[2];
  __m256d double_halves[2];
} in_halves;

static inline __m512 floor_halves(__m512 v) {
  const in_halves given = {v};
  const __m256 *halves = given.float_halves;
  return (in_halves){.float_halves = {_mm256_floor_ps(halves[0]), _mm256_floor_ps(halves[1])}}
      .floats;
}

static inline simde__m512d to_doubles(__m256 v) {
  const __m128 low = _mm256_castps256_ps128(v), high = _mm256_extractf128_ps(v, 1);
  return (in_halves){.double_halves = {_mm256_cvtps_pd(low), _mm256_cvtps_pd(high)}}.doubles;
}

static inline __m256 to_floats(simde__m512d v) {
  const in_halves given = {.doubles = v};
  const __m256d *halves = given.double_halves;
  return _mm256_setr_m128(_mm256_cvtpd_ps(halves[0]), _mm256_cvtpd_ps(halves[1]));
}

#undef _mm512_madd_epi16 /* its alias takes the wrong arguments */
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#undef _mm512_roundscale_ps
#undef _mm512_extractf32x8_ps
#define _mm512_roundscale_ps(v, downwards) floor_halves(v)
#define _mm512_extractf32x8_ps(v, half) ((in_halves){v}.float_halves[half])
#define _mm512_cvtps_pd to_doubles
#define _mm512_cvtpd_ps to_floats
#undef _mm512_cvtepu16_epi32
#undef _mm512_cvtepi32_epi16
#undef _mm512_cvtph_ps
#define _mm512_cvtepu16_epi32(v) extend_halves(v, 0)
#define _mm512_cvtepi32_epi16 low_halves
#define _mm512_cvtph_ps(v) _mm512_castsi512_ps(extend_halves(v, 1))
#undef _mm512_fixupimm_ps
#undef _mm512_shuffle_f32x4
#undef _mm512_mask_shuffle_f32x4
#define _mm512_fixupimm_ps(kept, v, table, faults) fix_up(kept, v, table)
#define _mm512_maskz_loadu_ps masked_load
#define _mm512_mask_storeu_ps masked_store
#define _mm512_shuffle_f32x4 shuffle_quarters
#define _mm512_mask_shuffle_f32x4(kept, mask, a, b, choices)                                       \
  _mm512_mask_mov_ps(kept, mask, shuffle_quarters(a, b, choices))
#define _mm512_mask_moveldup_ps(kept, mask, v) _mm512_mask_mov_ps(kept, mask, duplicate(v, 0))
#define _mm512_mask_movehdup_ps(kept, mask, v) _mm512_mask_mov_ps(kept, mask, duplicate(v, 1))

/* The kernels' empty statements ask for a 512-bit register, and there is none. */
#define __asm__(...) ((void)0)

#endif
