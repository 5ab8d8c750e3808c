/* Integer arithmetic, logic and comparisons. Every type is worked on as rows of int64, which wrap.
 * Floats are compared by their bits, so flush-to-zero has no say. */
#include <string.h>

#include "onnx/operator.h"

static uint64_t power(int64_t base, int64_t exponent) {
  uint64_t result = exponent >= 0 || base == 1 || base == -1;
  for (uint64_t x = (uint64_t)base, bits = (uint64_t)exponent; bits; bits >>= 1, x *= x) {
    result *= bits & 1 ? x : 1;
  }
  return result;
}

/* Towards zero, or with REMAINDER down. */
static uint64_t divide(ox_run *run, int op, int64_t x, int64_t y, bool is_signed) {
  OX_REQUIRE(run, y, "an integer is divided by zero");
  const uint64_t quotient = !is_signed ? (uint64_t)x / (uint64_t)y
                            : y == -1  ? 0 - (uint64_t)x
                                       : (uint64_t)(x / y);
  const uint64_t rest = (uint64_t)x - quotient * (uint64_t)y;
  const bool wrong_sign = op == SAMEBITS_REMAINDER && is_signed && rest && (x < 0) != (y < 0);
  return op == SAMEBITS_DIVIDE ? quotient : rest + (wrong_sign ? (uint64_t)y : 0);
}

#define EACH(result)                                                                               \
  for (size_t i = 0; i < count; i++) {                                                             \
    const uint64_t x = (uint64_t)xs[i];                                                            \
    const uint64_t y = (uint64_t)ys[i];                                                            \
    const bool less = (x ^ flip) < (y ^ flip);                                                     \
    (void)less;                                                                                    \
    xs[i] = (int64_t)(result);                                                                     \
  }                                                                                                \
  return

/* An op of one operand has 0 for y. */
static void compute_row(ox_run *run, int op, ox_type type, size_t count, int64_t *xs,
                        const int64_t *ys) {
  const bool is_signed = ox_types[type].is_signed;
  const uint64_t flip = (uint64_t)is_signed << 63;
  /* clang-format off */
  switch (op) {
  case SAMEBITS_ADD: EACH(x + y);
  case SAMEBITS_SUBTRACT: EACH(x - y);
  case SAMEBITS_MULTIPLY: EACH(x * y);
  case SAMEBITS_DIVIDE:
  case SAMEBITS_FMOD:
  case SAMEBITS_REMAINDER: EACH(divide(run, op, xs[i], ys[i], is_signed));
  case SAMEBITS_SCALAR_POWER: EACH(power(xs[i], ys[i]));
  case SAMEBITS_MINIMUM: EACH(less ? x : y);
  case SAMEBITS_RELU:
  case SAMEBITS_MAXIMUM: EACH(less ? y : x);
  case SAMEBITS_PRELU: EACH(x & flip ? x * y : x);
  case SAMEBITS_NEGATE: EACH(0 - x);
  case SAMEBITS_ABS: EACH(less ? 0 - x : x);
  case SAMEBITS_SIGN: EACH(less ? -1 : x != 0);
  case OX_EQUAL: EACH(x == y);
  case OX_LESS: EACH(less);
  case OX_LESS_OR_EQUAL: EACH(less || x == y);
  case OX_AND: EACH(x & y);
  case OX_OR: EACH(x | y);
  case OX_XOR: EACH(x ^ y);
  case OX_NOT: EACH(type == OX_BOOL ? x ^ 1 : ~x);
  case OX_SHIFT_LEFT: EACH(y < 64 ? x << y : 0);
  case OX_SHIFT_RIGHT: EACH(x & flip ? ~(y < 64 ? ~x >> y : 0) : y < 64 ? x >> y : 0);
  default: ox_fail(run, SAMEBITS_UNSUPPORTED, "type %s is not supported", ox_name(type));
  }
  /* clang-format on */
}

/* Gives integers in the floats' order. With x's NaNs above all and y's below, x ≤ y is false. */
static void order_floats(ox_type type, size_t count, int64_t *values, int64_t nan) {
  const uint64_t sign = ox_sign_bit(type);
  const int64_t infinity = (int64_t)ox_infinity(type);
  for (size_t i = 0; i < count; i++) {
    const int64_t size = (int64_t)((uint64_t)values[i] & ~sign);
    values[i] = size > infinity ? nan : size == values[i] ? size : -size;
  }
}

ox_tensor ox_ordering_keys(ox_run *run, ox_tensor x) {
  const ox_tensor keys = ox_new(run, OX_INT64, x.rank, x.shape);
  for (ox_walk w = ox_walk_of(2, (ox_tensor[]){keys, x}, SIZE_MAX); ox_next_row(&w);) {
    ox_load_row(&w, 1, (void *)w.at[0]);
  }
  if (ox_is_float(x.type)) {
    order_floats(x.type, ox_count(keys), keys.data, INT64_MAX);
  }
  return x.type == OX_UINT64 ? ox_by_int(run, OX_XOR, keys, INT64_MIN) : keys;
}

ox_tensor ox_new_result(ox_run *run, ox_type type, const ox_tensor *inputs, size_t count) {
  for (const ox_tensor *x = inputs; x < inputs + count; x++) {
    bool repeats = !x->type;
    for (size_t i = 0; i < x->rank; i++) {
      repeats |= x->shape[i] > 1 && !x->strides[i];
    }
    if (!repeats) {
      return ox_new_like(run, type, *x);
    }
  }
  return ox_new(run, type, inputs->rank, inputs->shape);
}

ox_tensor ox_exact(ox_run *run, int op, ox_tensor x, ox_tensor y) {
  if (op == OX_GREATER || op == OX_GREATER_OR_EQUAL) {
    return ox_exact(run, op == OX_GREATER ? OX_LESS : OX_LESS_OR_EQUAL, y, x);
  }
  const bool compares = op >= OX_EQUAL && op <= OX_LESS_OR_EQUAL;
  const bool floats = ox_is_float(x.type);
  ox_require_same_type(run, x, y);
  OX_REQUIRE(run, compares || !floats, "the input is %s, not an integer", ox_name(x.type));
  OX_REQUIRE(run,
             x.type != OX_BOOL || (op >= OX_EQUAL && op <= OX_NOT) || op == SAMEBITS_MINIMUM ||
                 op == SAMEBITS_MAXIMUM,
             "the input is bool, not a number");
  ox_tensor all[] = {OX_NONE, x, y.type ? y : ox_zeros(run, x.type, 0, NULL)};
  ox_broadcast(run, all + 1, 2);
  all[0] = ox_new_result(run, compares ? OX_BOOL : x.type, all + 1, 2);
  int64_t xs[OX_ROW];
  int64_t ys[OX_ROW];
  for (ox_walk w = ox_walk_of(3, all, OX_ROW); ox_next_row(&w);) {
    ox_load_row(&w, 1, xs);
    ox_load_row(&w, 2, ys);
    if (floats) {
      order_floats(x.type, w.count, xs, INT64_MAX);
      order_floats(x.type, w.count, ys, INT64_MIN);
    }
    compute_row(run, op, x.type, w.count, xs, ys);
    ox_store_row(&w, 0, xs);
  }
  return all[0];
}

#define SELECT(bytes)                                                                              \
  for (ptrdiff_t i = 0; i < count; i++) {                                                          \
    memcpy(to + i * step[3], at[0][i * step[0]] ? at[1] + i * step[1] : at[2] + i * step[2],       \
           bytes);                                                                                 \
  }

static void select_part(const ox_tensor *parts) {
  const size_t bytes = ox_bytes(parts->type);
  for (ox_walk w = ox_walk_of(4, parts, SIZE_MAX); ox_next_row(&w);) {
    char *const to = w.at[0];
    const char *const at[] = {w.at[1], w.at[2], w.at[3]}; /* copies, which no store can change */
    const ptrdiff_t step[] = {w.step[1], w.step[2], w.step[3], w.step[0]};
    const ptrdiff_t count = (ptrdiff_t)w.count;
    if (bytes == sizeof(float)) {
      SELECT(sizeof(float))
    } else {
      SELECT(bytes)
    }
  }
}

ox_tensor ox_where(ox_run *run, ox_tensor condition, ox_tensor x, ox_tensor y) {
  OX_REQUIRE(run, condition.type == OX_BOOL, "the condition is %s", ox_name(condition.type));
  ox_require_same_type(run, x, y);
  ox_tensor all[] = {OX_NONE, condition, x, y};
  ox_broadcast(run, all + 1, 3);
  all[0] = ox_new_result(run, x.type, all + 1, 3);
  ox_share(run, 4, all, select_part);
  return all[0];
}

static void where(ox_run *run) {
  ox_output(run, 0, ox_where(run, ox_input(run, 0), ox_input(run, 1), ox_input(run, 2)));
}

static void exact(ox_run *run) {
  const ox_tensor y = ox_variant(run) == OX_NOT ? OX_NONE : ox_input(run, 1);
  ox_output(run, 0, ox_exact(run, ox_variant(run), ox_input(run, 0), y));
}

static void logical(ox_run *run) {
  const ox_type type = ox_input(run, 0).type;
  OX_REQUIRE(run, type == OX_BOOL, "the input is %s, not bool", ox_name(type));
  exact(run);
}

static void bit_shift(ox_run *run) {
  ox_needed_attribute(run, "direction", OX_TEXT);
  const int op = OX_SHIFT_LEFT + ox_choice(run, "direction", "LEFT RIGHT");
  ox_output(run, 0, ox_exact(run, op, ox_input(run, 0), ox_input(run, 1)));
}

/* IsInf, or with variant 1 IsNaN: whether the bits, less the sign, are in a range. */
static void classify(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  OX_REQUIRE(run, ox_is_float(x.type), "the input is %s", ox_name(x.type));
  const uint64_t sign = ox_sign_bit(x.type);
  const uint64_t least = ox_infinity(x.type) + (uint64_t)ox_variant(run);
  const uint64_t range = ox_variant(run) ? sign - least : 1;
  const bool positive = ox_int(run, "detect_positive", 1);
  const bool negative = ox_int(run, "detect_negative", 1);
  const ox_tensor y = ox_new_like(run, OX_BOOL, x);
  int64_t values[OX_ROW];
  for (ox_walk w = ox_walk_of(2, (ox_tensor[]){y, x}, OX_ROW); ox_next_row(&w);) {
    ox_load_row(&w, 1, values);
    for (size_t i = 0; i < w.count; i++) {
      const uint64_t bits = (uint64_t)values[i];
      values[i] = (bits & ~sign) - least < range && (bits & sign ? negative : positive);
    }
    ox_store_row(&w, 0, values);
  }
  ox_output(run, 0, y);
}

const ox_operator ox_exact_operators[] = {
    OX_OP("And", logical, 2, .variant = OX_AND),
    OX_OP("BitShift", bit_shift, 2, "direction"),
    OX_OP("BitwiseAnd", exact, 2, .variant = OX_AND),
    OX_OP("BitwiseNot", exact, 1, .variant = OX_NOT),
    OX_OP("BitwiseOr", exact, 2, .variant = OX_OR),
    OX_OP("BitwiseXor", exact, 2, .variant = OX_XOR),
    OX_OP("Equal", exact, 2, .variant = OX_EQUAL),
    OX_OP("Greater", exact, 2, .variant = OX_GREATER),
    OX_OP("GreaterOrEqual", exact, 2, .variant = OX_GREATER_OR_EQUAL),
    OX_OP("IsInf", classify, 1, "detect_negative detect_positive"),
    OX_OP("IsNaN", classify, 1, .variant = 1, .row_by_row = true),
    OX_OP("Less", exact, 2, .variant = OX_LESS),
    OX_OP("LessOrEqual", exact, 2, .variant = OX_LESS_OR_EQUAL),
    OX_OP("Not", logical, 1, .variant = OX_NOT),
    OX_OP("Or", logical, 2, .variant = OX_OR),
    OX_OP("Where", where, 3, .follows = true, .row_by_row = true),
    OX_OP("Xor", logical, 2, .variant = OX_XOR),
    OX_END};
