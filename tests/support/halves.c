#include "halves.h"

#include <math.h>

static int fraction_bits(size_t dtype) { return dtype == SAMEBITS_BFLOAT16 ? 7 : 10; }
static int bias_of(size_t dtype) { return dtype == SAMEBITS_BFLOAT16 ? 127 : 15; }

float value_of_half(size_t dtype, uint16_t half) {
  const int bits = fraction_bits(dtype), bias = bias_of(dtype), one = 1 << bits;
  const int exponent = (half & 0x7fff) / one, fraction = half % one;
  double size =
      exponent ? ldexp(one + fraction, exponent - bias - bits) : ldexp(fraction, 1 - bias - bits);
  if (exponent == 2 * bias + 1)
    size = fraction ? NAN : INFINITY;
  return (float)(half >> 15 ? -size : size);
}

uint16_t nearest_half(size_t dtype, float value) {
  const int bits = fraction_bits(dtype), bias = bias_of(dtype), one = 1 << bits;
  const int infinity = (2 * bias + 1) * one;
  if (isnan(value))
    return (uint16_t)(infinity + one / 2);
  const double size = fmin(fabs((double)value), ldexp(1, bias + 1));
  const int exponent = size < ldexp(1, 1 - bias) ? 1 - bias : ilogb(size);
  const int steps = (int)rint(ldexp(size, bits - exponent));
  return (uint16_t)((signbit(value) ? 0x8000 : 0) + (exponent + bias - 1) * one + steps);
}
