from gen.isa import Doubles, Isa, integers
from gen.spec import Tile

CONVERSIONS = """
        #include <wasm_simd128.h>

        SB_INLINE v128_t low_doubles(v128_t v) { return wasm_f64x2_promote_low_f32x4(v); }
        SB_INLINE v128_t high_doubles(v128_t v) {
          return low_doubles(wasm_i64x2_shuffle(v, v, 1, 1));
        }
        SB_INLINE v128_t to_floats(v128_t low, v128_t high) {
          return wasm_i64x2_shuffle(wasm_f32x4_demote_f64x2_zero(low),
                                    wasm_f32x4_demote_f64x2_zero(high), 0, 2);
        }
"""

ISA = Isa(
    name="wasm_simd128",
    architecture="wasm32",
    # Emscripten turns strength reduction off, which leaves index arithmetic in every turn.
    flags="-msimd128 -mllvm -disable-lsr=0",
    width=4,
    registers=14,  # what V8 leaves to a function on x86-64
    native_fma=False,
    formulas_call_fma=True,
    broadcast_tile=Tile(8, 4),
    prelude=CONVERSIONS
    + """
        /* As in sse2, which explains the constants. They are volatile because V8 rebuilds a plain
         * one at every use, which costs more than a load. */
        SB_INLINE int may_round_twice(v128_t low, v128_t high) {
          static const volatile __u64x2 constants[] = {{0x000c000000080000, 0x000c000000080000},
                                                       {0xa0c0000080010000, 0xa0c0000080010000}};
          const v128_t factors = (v128_t)constants[0], limits = (v128_t)constants[1];
          const v128_t least =
              wasm_i16x8_min(wasm_i16x8_mul(low, factors), wasm_i16x8_mul(high, factors));
          return wasm_i8x16_bitmask(wasm_i16x8_lt(least, limits)) != 0;
        }

        /* Rounds product + addend to odd, after which rounding to a float is rounding once. */
        SB_INLINE v128_t sum_to_odd(v128_t product, v128_t addend) {
          const v128_t sum = wasm_f64x2_add(product, addend), taken = wasm_f64x2_sub(sum, product);
          const v128_t error = wasm_f64x2_add(wasm_f64x2_sub(product, wasm_f64x2_sub(sum, taken)),
                                              wasm_f64x2_sub(addend, taken));
          const v128_t inexact = wasm_f64x2_gt(wasm_f64x2_abs(error), wasm_f64x2_splat(0));
          const v128_t odd = wasm_u64x2_shr(inexact, 63);
          const v128_t too_far = wasm_u64x2_shr(wasm_v128_xor(sum, error), 63);
          return wasm_v128_or(wasm_i64x2_sub(sum, wasm_v128_and(too_far, odd)), odd);
        }""",
    vector_type="v128_t",
    zero="wasm_f32x4_splat(0)",
    broadcast="wasm_f32x4_splat(value)",
    set="wasm_f32x4_make({})",
    load="wasm_v128_load(p)",
    load_first="""
        if (count == 4) return wasm_v128_load(p);
        if (count == 1) return wasm_v128_load32_zero(p);
        const vec pair = wasm_v128_load64_zero(p);
        return count == 2 ? pair : wasm_v128_load32_lane(p + 2, pair, 2);""",
    store="wasm_v128_store(p, v)",
    store_first="""
        if (count == 4) { wasm_v128_store(p, v); return; }
        wasm_v128_store32_lane(p, v, 0);
        if (count > 1) { wasm_v128_store32_lane(p + 1, v, 1); }
        if (count > 2) { wasm_v128_store32_lane(p + 2, v, 2); }""",
    add="wasm_f32x4_add(a, b)",
    multiply="wasm_f32x4_mul(a, b)",
    fma="""
        /* The product is exact as a double. Rounding the sum twice can go wrong only if the
         * first rounding lands on a tie between floats, or the result is subnormal. */
        const vec low_product = wasm_f64x2_mul(low_doubles(a), low_doubles(b));
        const vec high_product = wasm_f64x2_mul(high_doubles(a), high_doubles(b));
        vec low = wasm_f64x2_add(low_product, low_doubles(c));
        vec high = wasm_f64x2_add(high_product, high_doubles(c));
        if (__builtin_expect(may_round_twice(low, high), 0)) {
          low = sum_to_odd(low_product, low_doubles(c));
          high = sum_to_odd(high_product, high_doubles(c));
        }
        return to_floats(low, high);""",
    subtract="wasm_f32x4_sub(a, b)",
    divide="wasm_f32x4_div(a, b)",
    sqrt="wasm_f32x4_sqrt(v)",
    if_less="wasm_v128_bitselect(yes, no, wasm_f32x4_lt(a, b))",
    if_equal="wasm_v128_bitselect(yes, no, wasm_f32x4_eq(a, b))",
    any_less="wasm_v128_any_true(wasm_f32x4_lt(a, b))",
    lesser="wasm_f32x4_pmin(b, a)",
    greater="wasm_f32x4_pmax(b, a)",
    floor="wasm_f32x4_floor(v)",
    bits_and="wasm_v128_and(a, b)",
    bits_xor="wasm_v128_xor(a, b)",
    add_bits="wasm_i32x4_add(a, b)",
    shift_left="wasm_i32x4_shl(v, count)",
    shift_right="wasm_u32x4_shr(v, count)",
    canonical="""
        const vec nan = wasm_i32x4_splat(0x7fc00000);
        return wasm_v128_bitselect(wasm_f32x4_add(v, vec_zero()), nan, wasm_f32x4_eq(v, v));""",
    shuffles={
        1: ("wasm_i32x4_shuffle(a, b, 0, 4, 2, 6)", "wasm_i32x4_shuffle(a, b, 1, 5, 3, 7)"),
        2: ("wasm_i64x2_shuffle(a, b, 0, 2)", "wasm_i64x2_shuffle(a, b, 1, 3)"),
    },
    every_other="wasm_i32x4_shuffle(a, b, 0, 2, 4, 6)",
    doubles=Doubles(
        type="v128_t",
        broadcast="wasm_f64x2_splat(value)",
        widen="low_doubles(v), high_doubles(v)",
        narrow="to_floats(a, b)",
        add="wasm_f64x2_add(a, b)",
        subtract="wasm_f64x2_sub(a, b)",
        multiply="wasm_f64x2_mul(a, b)",
        divide="wasm_f64x2_div(a, b)",
        sqrt="wasm_f64x2_sqrt(v)",
        if_less="wasm_v128_bitselect(yes, no, wasm_f64x2_lt(a, b))",
        if_equal="wasm_v128_bitselect(yes, no, wasm_f64x2_eq(a, b))",
        any_less="wasm_v128_any_true(wasm_f64x2_lt(a, b))",
        bits_and="wasm_v128_and(a, b)",
        bits_xor="wasm_v128_xor(a, b)",
        add_bits="wasm_i64x2_add(a, b)",
        shift_left="wasm_i64x2_shl(v, count)",
        shift_right="wasm_u64x2_shr(v, count)",
    ),
    load_high="wasm_i32x4_shl(wasm_u32x4_load16x4(p), 16)",
    store_high="wasm_v128_store64_lane(p, wasm_i16x8_shuffle(v, v, 1, 3, 5, 7, 1, 3, 5, 7), 0)",
    integers=integers.Integers(
        width=4,
        tile=Tile(16, 2),
        prelude="#include <wasm_simd128.h>",
        vector_type="v128_t",
        broadcast="wasm_u32x4_splat(value)",
        load="wasm_v128_load(p)",
        store="wasm_v128_store(p, v)",
        multiply_add="wasm_i32x4_add(wasm_i32x4_mul(a, b), c)",
        dot="""
            const ints even_a = wasm_u16x8_shr(wasm_i16x8_shl(a, 8), 8);
            const ints even = wasm_i32x4_dot_i16x8(even_a, wasm_i16x8_shr(wasm_i16x8_shl(b, 8), 8));
            const ints odd = wasm_i32x4_dot_i16x8(wasm_u16x8_shr(a, 8), wasm_i16x8_shr(b, 8));
            return wasm_i32x4_add(wasm_i32x4_add(c, even), odd);""",
    ),
)
