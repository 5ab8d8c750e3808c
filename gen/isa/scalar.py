from gen.isa import Doubles, Isa
from gen.spec import Tile

ISA = Isa(
    name="scalar",
    architecture="any",
    width=1,
    registers=16,
    native_fma=False,
    broadcast_tile=Tile(4, 1),
    prelude="""
        #include <math.h>

        /* Rounds product + addend to odd, after which rounding to a float is rounding once. */
        SB_COLD static double sum_to_odd(double product, double addend) {
          double sum = product + addend;
          const double taken = sum - product;
          const double error = (product - (sum - taken)) + (addend - taken);
          if (error < 0 || error > 0) {
            uint64_t bits;
            memcpy(&bits, &sum, sizeof bits);
            bits = (bits - ((error < 0) != (sum < 0))) | 1;
            memcpy(&sum, &bits, sizeof sum);
          }
          return sum;
        }""",
    vector_type="float",
    zero="0.0F",
    broadcast="value",
    set="({})",
    load="*p",
    load_first="((void)count, *p)",
    store="*p = v",
    store_first="(void)count, *p = v",
    add="a + b",
    multiply="a * b",
    fma="""
        /* The product is exact as a double. Rounding the sum twice can go wrong only if the
         * first rounding lands on a tie between floats, or the result is subnormal. */
        const double product = (double)a * b;
        const double sum = product + c;
        uint64_t bits;
        memcpy(&bits, &sum, sizeof bits);
        const int tie = (bits & 0x1fffffff) == 0x10000000;
        const int subnormal = (bits << 1) - 1 < (uint64_t)(1023 + FLT_MIN_EXP - 1) << 53;
        return (float)(tie || subnormal ? sum_to_odd(product, c) : sum);""",
    subtract="a - b",
    divide="a / b",
    sqrt="sqrtf(v)",
    if_less="a < b ? yes : no",
    if_equal="a == b ? yes : no",
    any_less="a < b",
    bits_and="sb_float(sb_bits(a) & sb_bits(b))",
    bits_xor="sb_float(sb_bits(a) ^ sb_bits(b))",
    add_bits="sb_float(sb_bits(a) + sb_bits(b))",
    shift_left="sb_float(sb_bits(v) << count)",
    shift_right="sb_float(sb_bits(v) >> count)",
    canonical="v != v ? sb_float(0x7fc00000) : v == 0 ? 0.0F : v",
    shuffles={},
    every_other="((void)b, a)",
    doubles=Doubles(
        type="double",
        broadcast="value",
        widen="(double)v",
        narrow="(float)a",
        add="a + b",
        subtract="a - b",
        multiply="a * b",
        divide="a / b",
        sqrt="sqrt(v)",
        if_less="a < b ? yes : no",
        if_equal="a == b ? yes : no",
        any_less="a < b",
        bits_and="sb_double(sb_double_bits(a) & sb_double_bits(b))",
        bits_xor="sb_double(sb_double_bits(a) ^ sb_double_bits(b))",
        add_bits="sb_double(sb_double_bits(a) + sb_double_bits(b))",
        shift_left="sb_double(sb_double_bits(v) << count)",
        shift_right="sb_double(sb_double_bits(v) >> count)",
    ),
    load_high="sb_widen_bfloat16(*p)",
    store_high="*p = (uint16_t)(sb_bits(v) >> 16)",
    load_float16="sb_widen_float16(*p)",
)
