from dataclasses import replace

from gen.isa import Isa, integers
from gen.isa.x86 import x86_doubles
from gen.spec import Tile

ISA = Isa(
    name="avx2",
    architecture="x86_64",
    cpu_features="SB_CPU_AVX2_FMA",
    flags="-mavx2 -mfma -mf16c",
    msvc_flags="/arch:AVX2",
    width=8,
    registers=16,
    native_fma=True,
    dot_tiles=(Tile(4, 3),),
    broadcast_tile=Tile(24, 4),
    paired_tile=Tile(24, 2),
    direct_tile=Tile(24, 4),
    has_twins=True,
    prelude="#include <immintrin.h>",
    vector_type="__m256",
    zero="_mm256_setzero_ps()",
    broadcast="_mm256_set1_ps(value)",
    set="_mm256_setr_ps({})",
    # GCC folds a plain load into each FMA that uses it, and so loads it twice.
    load="_mm256_castsi256_ps(_mm256_lddqu_si256((const void *)p))",
    load_first="""
        if (count == 8) return _mm256_loadu_ps(p);
        const __m256i index = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
        return _mm256_maskload_ps(p, _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), index));""",
    load_repeated={4: "_mm256_setr_m128(_mm_loadu_ps(p), _mm_loadu_ps(p))"},
    store="_mm256_storeu_ps(p, v)",
    store_first="""
        if (count == 8) { _mm256_storeu_ps(p, v); return; }
        /* In pieces, because a masked store takes tens of cycles on Zen 3 and earlier. */
        __m128 rest = _mm256_castps256_ps128(v);
        if (count & 4) { _mm_storeu_ps(p, rest); rest = _mm256_extractf128_ps(v, 1); p += 4; }
        if (count & 2) { _mm_storel_pi((__m64 *)p, rest); rest = _mm_movehl_ps(rest, rest); }
        if (count & 1) { _mm_store_ss(p + (count & 2), rest); }""",
    add="_mm256_add_ps(a, b)",
    multiply="_mm256_mul_ps(a, b)",
    fma="_mm256_fmadd_ps(a, b, c)",
    subtract="_mm256_sub_ps(a, b)",
    divide="_mm256_div_ps(a, b)",
    sqrt="_mm256_sqrt_ps(v)",
    if_less="_mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_LT_OQ))",
    if_equal="_mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_EQ_OQ))",
    any_less="_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ))",
    lesser="_mm256_min_ps(a, b)",
    greater="_mm256_max_ps(a, b)",
    floor="_mm256_floor_ps(v)",
    bits_and="_mm256_and_ps(a, b)",
    bits_xor="_mm256_xor_ps(a, b)",
    add_bits="""
        const __m256i sum = _mm256_add_epi32(_mm256_castps_si256(a), _mm256_castps_si256(b));
        return _mm256_castsi256_ps(sum);""",
    shift_left="_mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(v), count))",
    shift_right="_mm256_castsi256_ps(_mm256_srli_epi32(_mm256_castps_si256(v), count))",
    canonical="""
        const vec nan = _mm256_castsi256_ps(_mm256_set1_epi32(0x7fc00000));
        const vec is_nan = _mm256_cmp_ps(v, v, _CMP_UNORD_Q);
        return _mm256_blendv_ps(_mm256_add_ps(v, _mm256_setzero_ps()), nan, is_nan);""",
    shuffles={
        1: (
            "_mm256_blend_ps(a, _mm256_moveldup_ps(b), 0xaa)",
            "_mm256_blend_ps(_mm256_movehdup_ps(a), b, 0xaa)",
        ),
        2: ("_mm256_shuffle_ps(a, b, 0x44)", "_mm256_shuffle_ps(a, b, 0xee)"),
        4: ("_mm256_permute2f128_ps(a, b, 0x20)", "_mm256_permute2f128_ps(a, b, 0x31)"),
    },
    every_other="""
        const __m256d pairs = _mm256_castps_pd(_mm256_shuffle_ps(a, b, 0x88));
        return _mm256_castpd_ps(_mm256_permute4x64_pd(pairs, 0xd8));""",
    doubles=x86_doubles(
        256,
        widen="_mm256_cvtps_pd(_mm256_castps256_ps128(v)), "
        "_mm256_cvtps_pd(_mm256_extractf128_ps(v, 1))",
        narrow="_mm256_setr_m128(_mm256_cvtpd_ps(a), _mm256_cvtpd_ps(b))",
        if_less="_mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, _CMP_LT_OQ))",
        if_equal="_mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, _CMP_EQ_OQ))",
        any_less="_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ))",
    ),
    load_high="""
        const __m256i low = _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)p));
        return _mm256_castsi256_ps(_mm256_slli_epi32(low, 16));""",
    store_high="""
        const __m256i low = _mm256_srli_epi32(_mm256_castps_si256(v), 16);
        _mm_storeu_si128((void *)p, _mm_packus_epi32(_mm256_castsi256_si128(low),
                                                     _mm256_extracti128_si256(low, 1)));""",
    load_float16="_mm256_cvtph_ps(_mm_loadu_si128((const void *)p))",
    half_features="SB_CPU_F16C",
    integers=integers.x86(256, Tile(16, 4)),
    dot_product=replace(
        integers.x86(256, Tile(16, 6)),
        dot="held(_mm256_dpbusd_avx_epi32(c, a, b))",
        cpu_features="SB_CPU_AVX_VNNI",
        flags="-mavxvnni",
        compiles_if=f"defined(__AVXVNNI__) || {integers.MSVC}",
    ),
)
