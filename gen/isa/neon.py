from gen.isa import Isa
from gen.spec import Tile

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
        #define FLOATS vreinterpretq_f32_u32""",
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
    load_high="FLOATS(vshll_n_u16(vld1_u16(p), 16))",
    store_high="vst1_u16(p, vshrn_n_u32(BITS(v), 16))",
    load_float16="vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(p)))",
)
