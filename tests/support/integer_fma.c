#include "integer_fma.h"

#include "bits.h"

#include <math.h>
#include <stdbool.h>

enum {
  FRACTION_BITS = 23,
  LOWEST_EXPONENT = -149, /* of a subnormal's last place */
  ALIGNED_TOP_BIT = 61    /* leaves room for a carry above a product, and for 14 bits below it */
};

/* ±digits × 2^exponent */
typedef struct number {
  bool negative;
  uint64_t digits;
  int exponent;
} number;

static int top_bit(uint64_t digits) {
  int top = 0;
  for (int step = 32; step > 0; step /= 2)
    top += digits >> (top + step) ? step : 0;
  return top;
}

static number decode(float value) {
  uint32_t bits = bits_of(value);
  int field = (int)(bits >> FRACTION_BITS & 0xff);
  number result = {bits >> 31, bits & 0x7fffff, LOWEST_EXPONENT};
  if (field > 0) {
    result.digits |= 1u << FRACTION_BITS;
    result.exponent += field - 1;
  }
  return result;
}

static number aligned(number value) {
  int shift = ALIGNED_TOP_BIT - top_bit(value.digits);
  return (number){value.negative, value.digits << shift, value.exponent - shift};
}

/* Exact, except that digits shifted out leave a 1 in the last place, which is enough to round. */
static number add(number a, number b) {
  if (a.exponent < b.exponent || (a.exponent == b.exponent && a.digits < b.digits)) {
    number larger = b;
    b = a;
    a = larger;
  }
  int shift = a.exponent - b.exponent < 63 ? a.exponent - b.exponent : 63;
  uint64_t addend = b.digits >> shift;
  addend |= addend << shift != b.digits;
  a.digits = a.negative == b.negative ? a.digits + addend : a.digits - addend;
  return a;
}

static float round_to_float(number value) {
  if (value.digits == 0)
    return 0.0f;
  int last_place = value.exponent + top_bit(value.digits) - FRACTION_BITS;
  if (last_place < LOWEST_EXPONENT)
    last_place = LOWEST_EXPONENT;

  int dropped = last_place - value.exponent;
  uint64_t kept = 0;
  if (dropped <= 0) {
    kept = value.digits << -dropped;
  } else if (dropped < 64) {
    kept = value.digits >> dropped;
    uint64_t rest = value.digits - (kept << dropped), half = (uint64_t)1 << (dropped - 1);
    kept += rest > half || (rest == half && kept % 2 == 1);
  }
  /* The leading digit, and a carry out of it, raise the exponent field. */
  uint64_t magnitude = ((uint64_t)(last_place - LOWEST_EXPONENT) << FRACTION_BITS) + kept;
  uint32_t sign = value.negative ? 0x80000000u : 0, infinity = bits_of(INFINITY);
  return float_of(sign | (magnitude < infinity ? (uint32_t)magnitude : infinity));
}

float integer_fma(float a, float b, float c) {
  if (!isfinite(a) || !isfinite(b) || !isfinite(c) || a == 0 || b == 0)
    return (float)((double)a * b + c); /* nothing to round */
  number left = decode(a), right = decode(b);
  number product = {left.negative != right.negative, left.digits * right.digits,
                    left.exponent + right.exponent};
  return round_to_float(c == 0 ? product : add(aligned(product), aligned(decode(c))));
}
