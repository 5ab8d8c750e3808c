from dataclasses import replace

from gen.isa import Doubles, Isa, integers
from gen.spec import Tile

INTEGERS = integers.Integers(
    width=4,
    tile=Tile(16, 4),
    prelude="#include <arm_neon.h>",
    vector_type="uint32x4_t",
    broadcast="vdupq_n_u32(value)",
    load="vreinterpretq_u32_u8(vld1q_u8(p))",
    store="vst1q_u8(p, vreinterpretq_u8_u32(v))",
    multiply_add="vmlaq_u32(c, a, b)",
    dot="""
        const int8x16_t x = vreinterpretq_s8_u32(a), y = vreinterpretq_s8_u32(b);
        const int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)));
        const int32x4_t sums = vpaddq_s32(low, vpaddlq_s16(vmull_high_s8(x, y)));
        return vaddq_u32(c, vreinterpretq_u32_s32(sums));""",
    signed_a=True,
)

ISA = Isa(
    name="neon",
    architecture="aarch64",
    width=4,
    registers=32,
    native_fma=True,
    dot_tiles=(Tile(4, 3),),
    broadcast_tile=Tile(24, 4),
    prelude="""
        #include <arm_neon.h>

        #define BITS vreinterpretq_u32_f32
        #define FLOATS vreinterpretq_f32_u32
        #define WORDS vreinterpretq_u64_f64
        #define DOUBLES vreinterpretq_f64_u64""",
    vector_type="float32x4_t",
    zero="vdupq_n_f32(0)",
    broadcast="vdupq_n_f32(value)",
    set="((vec){{{}}})",
    load="vld1q_f32(p)",
    load_first="""
        if (count == 4) return vld1q_f32(p);
        vec v = vld1q_lane_f32(p, vdupq_n_f32(0), 0);
        if (count > 1) v = vld1q_lane_f32(p + 1, v, 1);
        return count > 2 ? vld1q_lane_f32(p + 2, v, 2) : v;""",
    store="vst1q_f32(p, v)",
    store_first="""
        if (count == 4) { vst1q_f32(p, v); return; }
        vst1q_lane_f32(p, v, 0);
        if (count > 1) { vst1q_lane_f32(p + 1, v, 1); }
        if (count > 2) { vst1q_lane_f32(p + 2, v, 2); }""",
    add="vaddq_f32(a, b)",
    multiply="vmulq_f32(a, b)",
    fma="""
        c = vfmaq_f32(c, a, b);
        /* Emits nothing. Without it GCC and Clang hoist all of a turn's loads, and then spill. */
        __asm__ volatile("" : "+w"(c));
        return c;""",
    fma_element="vfmaq_laneq_f32(c, b, v, i)",
    subtract="vsubq_f32(a, b)",
    divide="vdivq_f32(a, b)",
    sqrt="vsqrtq_f32(v)",
    if_less="vbslq_f32(vcltq_f32(a, b), yes, no)",
    if_equal="vbslq_f32(vceqq_f32(a, b), yes, no)",
    any_less="vmaxvq_u32(vcltq_f32(a, b)) != 0",
    floor="vrndmq_f32(v)",
    bits_and="FLOATS(vandq_u32(BITS(a), BITS(b)))",
    bits_xor="FLOATS(veorq_u32(BITS(a), BITS(b)))",
    add_bits="FLOATS(vaddq_u32(BITS(a), BITS(b)))",
    shift_left="FLOATS(vshlq_u32(BITS(v), vdupq_n_s32(count)))",
    shift_right="FLOATS(vshlq_u32(BITS(v), vdupq_n_s32(-count)))",
    canonical="""
        const vec nan = vreinterpretq_f32_u32(vdupq_n_u32(0x7fc00000));
        return vbslq_f32(vceqq_f32(v, v), vaddq_f32(v, vdupq_n_f32(0)), nan);""",
    shuffles={
        1: ("vtrn1q_f32(a, b)", "vtrn2q_f32(a, b)"),
        2: (
            "vcombine_f32(vget_low_f32(a), vget_low_f32(b))",
            "vcombine_f32(vget_high_f32(a), vget_high_f32(b))",
        ),
    },
    every_other="vuzp1q_f32(a, b)",
    doubles=Doubles(
        type="float64x2_t",
        broadcast="vdupq_n_f64(value)",
        widen="vcvt_f64_f32(vget_low_f32(v)), vcvt_high_f64_f32(v)",
        narrow="vcvt_high_f32_f64(vcvt_f32_f64(a), b)",
        add="vaddq_f64(a, b)",
        subtract="vsubq_f64(a, b)",
        multiply="vmulq_f64(a, b)",
        divide="vdivq_f64(a, b)",
        sqrt="vsqrtq_f64(v)",
        if_less="vbslq_f64(vcltq_f64(a, b), yes, no)",
        if_equal="vbslq_f64(vceqq_f64(a, b), yes, no)",
        any_less="vmaxvq_u32(vreinterpretq_u32_u64(vcltq_f64(a, b))) != 0",
        bits_and="DOUBLES(vandq_u64(WORDS(a), WORDS(b)))",
        bits_xor="DOUBLES(veorq_u64(WORDS(a), WORDS(b)))",
        add_bits="DOUBLES(vaddq_u64(WORDS(a), WORDS(b)))",
        shift_left="DOUBLES(vshlq_u64(WORDS(v), vdupq_n_s64(count)))",
        shift_right="DOUBLES(vshlq_u64(WORDS(v), vdupq_n_s64(-count)))",
    ),
    load_high="FLOATS(vshll_n_u16(vld1_u16(p), 16))",
    store_high="vst1_u16(p, vshrn_n_u32(BITS(v), 16))",
    load_float16="vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(p)))",
    integers=INTEGERS,
    dot_product=replace(
        INTEGERS,
        tile=Tile(16, 6),
        dot="""
            const int8x16_t x = vreinterpretq_s8_u32(a), y = vreinterpretq_s8_u32(b);
            c = vreinterpretq_u32_s32(vdotq_s32(vreinterpretq_s32_u32(c), x, y));
            __asm__ volatile("" : "+w"(c)); /* as in the FMA */
            return c;""",
        cpu_features="SB_CPU_ARM_DOT",
        flags="-march=armv8.2-a+dotprod",
        compiles_if="defined(__ARM_FEATURE_DOTPROD)",
    ),
)
