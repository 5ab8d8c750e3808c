/* Casts between any two types. The core does those that it can. The rest are done with integers
 * alone, so that neither the CPU nor its rounding mode has a say. */
#include "onnx/operator.h"

/* ± magnitude * 2^exponent */
typedef struct {
  bool negative, nan;
  uint64_t magnitude;
  int exponent;
} number;

enum { INFINITE_EXPONENT = 4096 };

/* That of a subnormal's last bit. */
static int least_exponent(ox_type type) {
  const unsigned fraction_bits = ox_types[type].fraction_bits;
  return 1 - (int)(ox_infinity(type) >> (fraction_bits + 1)) - (int)fraction_bits;
}

static number decode(int64_t value, ox_type type) {
  if (!ox_is_float(type)) {
    const bool negative = ox_types[type].is_signed && value < 0;
    return (number){negative, false, negative ? 0 - (uint64_t)value : (uint64_t)value, 0};
  }
  const uint64_t bits = (uint64_t)value & ~ox_sign_bit(type);
  const unsigned fraction_bits = ox_types[type].fraction_bits;
  const uint64_t binade = bits >> fraction_bits ? (bits >> fraction_bits) - 1 : 0;
  return (number){
      bits != (uint64_t)value, bits > ox_infinity(type), bits - (binade << fraction_bits),
      bits >= ox_infinity(type) ? INFINITE_EXPONENT : least_exponent(type) + (int)binade};
}

static int bit_length(uint64_t x) {
  int length = x != 0;
  for (int half = 32; half; half /= 2) {
    const int shift = x >> half ? half : 0;
    x >>= shift;
    length += shift;
  }
  return length;
}

/* To nearest, with ties to even. */
static uint64_t to_float(number x, ox_type type) {
  const uint64_t sign = x.negative ? ox_sign_bit(type) : 0;
  const int fraction_bits = (int)ox_types[type].fraction_bits;
  const int least = least_exponent(type);
  const int wanted = x.exponent + bit_length(x.magnitude) - 1 - fraction_bits;
  const int exponent = wanted > least ? wanted : least;
  const int shift = exponent - x.exponent;
  if (x.nan || x.magnitude == 0 || shift >= 64) {
    return x.nan ? ox_nan(type) : sign;
  }
  uint64_t kept = shift > 0 ? x.magnitude >> shift : x.magnitude << -shift;
  if (shift > 0) {
    kept += (x.magnitude - (kept << shift)) + (kept & 1) > (uint64_t)1 << (shift - 1);
  }
  const uint64_t binade = (uint64_t)(exponent - least);
  const bool overflows = binade + (kept >> fraction_bits) >= ox_infinity(type) >> fraction_bits;
  return sign | (overflows ? ox_infinity(type) : (binade << fraction_bits) + kept);
}

/* Towards zero. ONNX leaves the rest open: a number out of range saturates, and NaN gives 0. */
static uint64_t to_integer(number x, ox_type type) {
  const uint64_t half = ox_sign_bit(type);
  const uint64_t most = ox_types[type].is_signed ? half - !x.negative
                        : x.negative             ? 0
                                                 : half - 1 + half;
  uint64_t whole = most;
  if (x.nan || x.exponent <= -64) {
    whole = 0;
  } else if (x.exponent <= 0) {
    whole = x.magnitude >> -x.exponent;
  } else if (x.exponent + bit_length(x.magnitude) <= 64) {
    whole = x.magnitude << x.exponent;
  }
  whole = whole < most ? whole : most;
  return x.negative ? 0 - whole : whole;
}

static void cast_row(int64_t *values, size_t count, ox_type from, ox_type to) {
  if (to == OX_BOOL) {
    const uint64_t magnitude = ox_is_float(from) ? ox_sign_bit(from) - 1 : UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
      values[i] = ((uint64_t)values[i] & magnitude) != 0;
    }
  } else if (ox_is_float(from) || ox_is_float(to)) {
    int64_t last = 0; /* masks have long runs of one value, and 0 is 0 in every type */
    uint64_t result = 0;
    for (size_t i = 0; i < count; i++) {
      if (values[i] != last) {
        last = values[i];
        result = (ox_is_float(to) ? to_float : to_integer)(decode(last, from), to);
      }
      values[i] = (int64_t)result;
    }
  }
}

ox_tensor ox_cast(ox_run *run, ox_tensor x, ox_type type) {
  if (x.type == type || !x.type) {
    return x;
  }
  OX_REQUIRE(run, x.type != OX_SEQUENCE, "a sequence is given where a tensor is needed");
  const ox_tensor whole = x;
  for (size_t i = 0; i < x.rank; i++) { /* what repeats is cast once */
    x.shape[i] = x.strides[i] ? x.shape[i] : ox_min(x.shape[i], 1);
  }
  if (type == OX_FLOAT32 && (x.type == OX_INT32 || ox_bytes(x.type) == 1) && x.rank) {
    x.type = x.type == OX_BOOL ? OX_UINT8 : x.type;
    x = OX_APPLY(run, (.op = SAMEBITS_DEQUANTIZE), x, ox_real_tensor(run, 1));
    return ox_expand(run, x, whole.rank, whole.shape);
  }
  const ox_tensor y = ox_new_like(run, type, x);
  if (ox_is_float(x.type) && ox_is_float(type)) {
    const samebits_tensor from = ox_for_core(run, x);
    const samebits_tensor to = ox_for_core(run, y);
    const samebits_convert_desc desc = {.size = sizeof desc, .x = &from, .out = &to};
    ox_check(run, samebits_convert(run->context, &desc));
  } else {
    int64_t values[OX_ROW];
    for (ox_walk w = ox_walk_of(2, (ox_tensor[]){y, x}, OX_ROW); ox_next_row(&w);) {
      ox_load_row(&w, 1, values);
      cast_row(values, w.count, x.type, type);
      ox_store_row(&w, 0, values);
    }
  }
  return ox_expand(run, y, whole.rank, whole.shape);
}

ox_tensor ox_from_outside(ox_run *run, ox_tensor x) {
  const ox_type type = x.type;
  x.type = type == OX_BOOL ? OX_UINT8 : type;
  return ox_cast(run, x, type);
}
