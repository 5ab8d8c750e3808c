from dataclasses import replace

from gen.isa import Isa, integers
from gen.isa.x86 import x86_doubles
from gen.spec import Tile

ISA = Isa(
    name="avx512",
    architecture="x86_64",
    cpu_features="SB_CPU_AVX2_FMA | SB_CPU_AVX512",
    flags="-mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma",
    msvc_flags="/arch:AVX512",
    width=16,
    registers=32,
    native_fma=True,
    dot_tiles=(Tile(6, 8),),
    narrower="avx2",
    broadcast_tile=Tile(48, 8),
    paired_tile=Tile(64, 4),
    direct_tile=Tile(64, 6),
    has_twins=True,
    prelude="#include <immintrin.h>",
    vector_type="__m512",
    zero="_mm512_setzero_ps()",
    broadcast="_mm512_set1_ps(value)",
    set="_mm512_setr_ps({})",
    load="_mm512_loadu_ps(p)",
    load_first="_mm512_maskz_loadu_ps((__mmask16)((1U << count) - 1), p)",
    load_repeated={
        4: "_mm512_broadcast_f32x4(_mm_loadu_ps(p))",
        8: "_mm512_broadcast_f32x8(_mm256_loadu_ps(p))",
    },
    store="_mm512_storeu_ps(p, v)",
    store_first="_mm512_mask_storeu_ps(p, (__mmask16)((1U << count) - 1), v)",
    add="_mm512_add_ps(a, b)",
    multiply="_mm512_mul_ps(a, b)",
    fma="_mm512_fmadd_ps(a, b, c)",
    subtract="_mm512_sub_ps(a, b)",
    divide="_mm512_div_ps(a, b)",
    sqrt="_mm512_sqrt_ps(v)",
    if_less="_mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), no, yes)",
    if_equal="_mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ), no, yes)",
    any_less="_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ)",
    lesser="_mm512_min_ps(a, b)",
    greater="_mm512_max_ps(a, b)",
    floor="_mm512_roundscale_ps(v, _MM_FROUND_TO_NEG_INF)",
    bits_and="_mm512_and_ps(a, b)",
    bits_xor="_mm512_xor_ps(a, b)",
    add_bits="""
        const __m512i sum = _mm512_add_epi32(_mm512_castps_si512(a), _mm512_castps_si512(b));
        return _mm512_castsi512_ps(sum);""",
    shift_left="_mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(v), count))",
    shift_right="_mm512_castsi512_ps(_mm512_srli_epi32(_mm512_castps_si512(v), count))",
    canonical="""
        const vec nan = _mm512_castsi512_ps(_mm512_set1_epi32(0x7fc00000));
        /* One hex digit for each class of value: NaNs take `nan`, zeros +0, and the rest stay. */
        return _mm512_fixupimm_ps(nan, v, _mm512_set1_epi32(0x11111800), 0);""",
    shuffles={
        1: ("_mm512_mask_moveldup_ps(a, 0xaaaa, b)", "_mm512_mask_movehdup_ps(b, 0x5555, a)"),
        2: ("_mm512_shuffle_ps(a, b, 0x44)", "_mm512_shuffle_ps(a, b, 0xee)"),
        4: (
            "_mm512_mask_shuffle_f32x4(a, 0xf0f0, b, b, 0x80)",
            "_mm512_mask_shuffle_f32x4(b, 0x0f0f, a, a, 0x31)",
        ),
        8: ("_mm512_shuffle_f32x4(a, b, 0x44)", "_mm512_shuffle_f32x4(a, b, 0xee)"),
    },
    every_other="""
        const __m512i even =
            _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
        return _mm512_permutex2var_ps(a, even, b);""",
    doubles=x86_doubles(
        512,
        widen="_mm512_cvtps_pd(_mm512_castps512_ps256(v)), "
        "_mm512_cvtps_pd(_mm512_extractf32x8_ps(v, 1))",
        narrow="_mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), "
        "_mm512_cvtpd_ps(b), 1)",
        if_less="_mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), no, yes)",
        if_equal="_mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ), no, yes)",
        any_less="_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ)",
    ),
    load_high="""
        const __m512i low = _mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)p));
        return _mm512_castsi512_ps(_mm512_slli_epi32(low, 16));""",
    store_high="""
        const __m512i low = _mm512_srli_epi32(_mm512_castps_si512(v), 16);
        _mm256_storeu_si256((void *)p, _mm512_cvtepi32_epi16(low));""",
    load_float16="_mm512_cvtph_ps(_mm256_loadu_si256((const void *)p))",
    half_features="SB_CPU_F16C",  # for the narrower ISA's tiles
    integers=integers.x86(512, Tile(48, 6)),
    dot_product=replace(
        integers.x86(512, Tile(48, 8)),
        dot="held(_mm512_dpbusd_epi32(c, a, b))",
        cpu_features="SB_CPU_AVX512_VNNI",
        flags="-mavx512vnni",
        compiles_if=f"defined(__AVX512VNNI__) || {integers.MSVC}",
    ),
)
