#include "data.h"

#include "bits.h"

/* Knuth's 64-bit linear congruential generator, whose high half is good enough for test data. */
uint32_t random_bits(rng *rng) {
  rng->state = rng->state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(rng->state >> 32);
}

size_t random_in(rng *rng, size_t lowest, size_t highest) {
  return lowest + (size_t)((uint64_t)random_bits(rng) * (highest - lowest + 1) >> 32);
}

bool one_in(rng *rng, size_t count) { return random_in(rng, 1, count) == 1; }

/* Either sign, `digits` significant bits and an exponent in the range. */
static float random_float(rng *rng, int digits, int lowest, int highest) {
  uint32_t sign_and_fraction = random_bits(rng) & 0x807fffffu & 0xffffffffu << (24 - digits);
  int exponent = lowest + (int)random_in(rng, 0, (size_t)(highest - lowest));
  return float_of(sign_and_fraction | (uint32_t)(exponent + 127) << 23);
}

static float random_special(rng *rng) {
  static const uint32_t magnitudes[] = {0x7f800000, 0x7f800000, 0x7fc00001, 0x7fa12345, 0x7f7fffff,
                                        0x00800000, 0x007fffff, 0x00000001, 0x00000000};
  uint32_t sign = random_bits(rng) & 0x80000000u;
  return float_of(sign | magnitudes[random_in(rng, 0, COUNT_OF(magnitudes) - 1)]);
}

float random_value(rng *rng, data_kind kind, size_t k) {
  switch (kind) {
  case DATA_CANCELLING:
    return one_in(rng, 3) ? random_float(rng, 1, 12, 12) : random_float(rng, 2, 0, 1);
  case DATA_SHORT_MANTISSAS:
    return one_in(rng, 3) ? random_float(rng, 13, -62, -54) : random_float(rng, 13, 0, 0);
  case DATA_WIDE_EXPONENTS:
    return random_float(rng, 24, -30, 30);
  case DATA_SPECIAL: /* rare enough to leave most outputs finite */
    return one_in(rng, 4 * k + 2) ? random_special(rng) : random_float(rng, 24, -2, 0);
  case DATA_SUBNORMAL:
    return random_float(rng, one_in(rng, 2) ? 24 : 5, -78, -62);
  case DATA_OVERFLOWING:
    return random_float(rng, 24, 59, one_in(rng, k / 4 + 1) ? 64 : 63);
  default:
    return random_float(rng, 24, -2, 0);
  }
}

data_kind random_kind(rng *rng, size_t k) {
  /* Long sums always overflow, and subnormals are very slow on some CPUs. */
  bool suits_extremes = k <= 48 && one_in(rng, 2);
  return (data_kind)random_in(rng, 0, suits_extremes ? DATA_KINDS - 1 : DATA_SPECIAL);
}

void fill_random(float *values, size_t count, rng *rng, data_kind kind, size_t k) {
  for (size_t i = 0; i < count; i++)
    values[i] = random_value(rng, kind, k);
}

size_t nth_op(unsigned kinds, size_t n) {
  size_t op = 0;
  while (!sb_op_is(op, kinds) || n--)
    op = (op + 1) % sb_op_limit;
  return op;
}

void fill_constant(float *values, size_t count, float value) {
  for (size_t i = 0; i < count; i++)
    values[i] = value;
}
