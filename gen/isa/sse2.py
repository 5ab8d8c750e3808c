from dataclasses import replace

from gen.isa import Isa, integers
from gen.isa.x86 import x86_doubles
from gen.spec import Tile

ISA = Isa(
    name="sse2",
    architecture="x86_64",
    width=4,
    registers=16,
    native_fma=False,
    broadcast_tile=Tile(8, 4),
    prelude="""
        #include <emmintrin.h>

        SB_INLINE __m128 choose(__m128 mask, __m128 yes, __m128 no) {
          return _mm_or_ps(_mm_and_ps(mask, yes), _mm_andnot_ps(mask, no));
        }
        SB_INLINE __m128d choose_doubles(__m128d mask, __m128d yes, __m128d no) {
          return _mm_or_pd(_mm_and_pd(mask, yes), _mm_andnot_pd(mask, no));
        }

        SB_INLINE __m128d low_doubles(__m128 v) { return _mm_cvtps_pd(v); }
        SB_INLINE __m128d high_doubles(__m128 v) { return low_doubles(_mm_shuffle_ps(v, v, 0xee)); }
        SB_INLINE __m128 to_floats(__m128d low, __m128d high) {
          return _mm_movelh_ps(_mm_cvtpd_ps(low), _mm_cvtpd_ps(high));
        }

        /* One comparison of 16-bit words finds both cases, and rarely others. Times 8, the second
         * word of a tie wraps to INT16_MIN. Times 12, the top word loses its sign, and is below
         * its limit from 2^-169 up to FLT_MIN, but not for zero or a normal float. */
        SB_INLINE int may_round_twice(__m128d low, __m128d high) {
          const __m128i factors = _mm_set1_epi64x(0x000c000000080000);
          const __m128i limits = _mm_set1_epi64x((int64_t)0xa0c0000080010000);
          const __m128i least = _mm_min_epi16(_mm_mullo_epi16(_mm_castpd_si128(low), factors),
                                              _mm_mullo_epi16(_mm_castpd_si128(high), factors));
          return _mm_movemask_epi8(_mm_cmplt_epi16(least, limits));
        }

        /* Rounds product + addend to odd, after which rounding to a float is rounding once. */
        SB_INLINE __m128d sum_to_odd(__m128d product, __m128d addend) {
          const __m128d sum = _mm_add_pd(product, addend), taken = _mm_sub_pd(sum, product);
          const __m128d error =
              _mm_add_pd(_mm_sub_pd(product, _mm_sub_pd(sum, taken)), _mm_sub_pd(addend, taken));
          const __m128d inexact = _mm_cmplt_pd(_mm_setzero_pd(), _mm_mul_pd(error, error));
          const __m128i odd = _mm_srli_epi64(_mm_castpd_si128(inexact), 63);
          const __m128i too_far = _mm_srli_epi64(_mm_castpd_si128(_mm_xor_pd(sum, error)), 63);
          const __m128i toward_0 =
              _mm_sub_epi64(_mm_castpd_si128(sum), _mm_and_si128(too_far, odd));
          return _mm_castsi128_pd(_mm_or_si128(toward_0, odd));
        }

        SB_COLD static __m128 fma_to_odd(__m128d low_product, __m128d high_product, __m128 c) {
          return to_floats(sum_to_odd(low_product, low_doubles(c)),
                           sum_to_odd(high_product, high_doubles(c)));
        }""",
    vector_type="__m128",
    zero="_mm_setzero_ps()",
    broadcast="_mm_set1_ps(value)",
    set="_mm_setr_ps({})",
    load="_mm_loadu_ps(p)",
    load_first="""
        if (count == 4) return _mm_loadu_ps(p);
        return _mm_setr_ps(p[0], count > 1 ? p[1] : 0, count > 2 ? p[2] : 0, 0);""",
    store="_mm_storeu_ps(p, v)",
    store_first="""
        if (count == 4) { _mm_storeu_ps(p, v); return; }
        if (count & 2) { _mm_storel_pi((__m64 *)p, v); v = _mm_movehl_ps(v, v); p += 2; }
        if (count & 1) { _mm_store_ss(p, v); }""",
    add="_mm_add_ps(a, b)",
    multiply="_mm_mul_ps(a, b)",
    fma="""
        /* The product is exact as a double. Rounding the sum twice can go wrong only if the
         * first rounding lands on a tie between floats, or the result is subnormal. */
        const __m128d low_product = _mm_mul_pd(low_doubles(a), low_doubles(b));
        const __m128d high_product = _mm_mul_pd(high_doubles(a), high_doubles(b));
        const __m128d low = _mm_add_pd(low_product, low_doubles(c));
        const __m128d high = _mm_add_pd(high_product, high_doubles(c));
        if (may_round_twice(low, high)) {
          return fma_to_odd(low_product, high_product, c);
        }
        return to_floats(low, high);""",
    subtract="_mm_sub_ps(a, b)",
    divide="_mm_div_ps(a, b)",
    sqrt="_mm_sqrt_ps(v)",
    if_less="choose(_mm_cmplt_ps(a, b), yes, no)",
    if_equal="choose(_mm_cmpeq_ps(a, b), yes, no)",
    any_less="_mm_movemask_ps(_mm_cmplt_ps(a, b))",
    lesser="_mm_min_ps(a, b)",
    greater="_mm_max_ps(a, b)",
    bits_and="_mm_and_ps(a, b)",
    bits_xor="_mm_xor_ps(a, b)",
    add_bits="_mm_castsi128_ps(_mm_add_epi32(_mm_castps_si128(a), _mm_castps_si128(b)))",
    shift_left="_mm_castsi128_ps(_mm_slli_epi32(_mm_castps_si128(v), count))",
    shift_right="_mm_castsi128_ps(_mm_srli_epi32(_mm_castps_si128(v), count))",
    canonical="""
        const vec is_nan = _mm_cmpunord_ps(v, v);
        const vec nan = _mm_and_ps(is_nan, _mm_castsi128_ps(_mm_set1_epi32(0x7fc00000)));
        return _mm_or_ps(nan, _mm_andnot_ps(is_nan, _mm_add_ps(v, _mm_setzero_ps())));""",
    shuffles={
        1: (
            "_mm_movelh_ps(_mm_unpacklo_ps(a, b), _mm_unpackhi_ps(a, b))",
            "_mm_movehl_ps(_mm_unpackhi_ps(a, b), _mm_unpacklo_ps(a, b))",
        ),
        2: ("_mm_movelh_ps(a, b)", "_mm_movehl_ps(b, a)"),
    },
    every_other="_mm_shuffle_ps(a, b, 0x88)",
    doubles=x86_doubles(
        128,
        widen="low_doubles(v), high_doubles(v)",
        narrow="to_floats(a, b)",
        if_less="choose_doubles(_mm_cmplt_pd(a, b), yes, no)",
        if_equal="choose_doubles(_mm_cmpeq_pd(a, b), yes, no)",
        any_less="_mm_movemask_pd(_mm_cmplt_pd(a, b))",
    ),
    load_high="""
        const __m128i halves = _mm_loadl_epi64((const void *)p);
        return _mm_castsi128_ps(_mm_unpacklo_epi16(_mm_setzero_si128(), halves));""",
    store_high="""
        const __m128i low = _mm_srai_epi32(_mm_castps_si128(v), 16);
        _mm_storel_epi64((void *)p, _mm_packs_epi32(low, low));""",
    integers=replace(
        integers.x86(128, Tile(16, 2)),
        multiply_add="""
            const ints even = _mm_shuffle_epi32(_mm_mul_epu32(a, b), 8);
            const ints odd = _mm_mul_epu32(_mm_srli_epi64(a, 32), _mm_srli_epi64(b, 32));
            return _mm_add_epi32(_mm_unpacklo_epi32(even, _mm_shuffle_epi32(odd, 8)), c);""",
    ),
)
