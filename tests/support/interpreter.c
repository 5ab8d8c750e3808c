/* Follows an elementwise recipe one step at a time, in the tests' own arithmetic. It takes the list
 * of steps from the generator, and no code from there or from the library. */
#include "recipes.h"

#include "bits.h"
#include "evaluator.h"

#include <float.h>
#include <math.h>

/* clang-format off */
typedef struct step {
  enum {
    step_input, step_bits, step_result, step_if_less, step_if_equal,
    step_add, step_subtract, step_multiply, step_divide, step_sqrt, step_floor, step_madd,
    step_and, step_xor, step_add_bits, step_shift_left, step_shift_right,
    step_narrow, step_wide_widen, step_wide_two_over_pi, step_wide_if_less, step_wide_if_equal,
    step_wide_add, step_wide_subtract, step_wide_multiply, step_wide_divide, step_wide_sqrt,
    step_wide_and, step_wide_xor, step_wide_add_bits, step_wide_shift_left, step_wide_shift_right
  } operation;
  uint16_t operands[4];
  uint64_t value;
} step;

#include "programs.h"

/* A float is the low half of its word. */
static uint64_t follow(const step *s, const uint64_t *words, const uint64_t *inputs) {
  const uint64_t a = words[s->operands[0]], b = words[s->operands[1]], c = words[s->operands[2]];
  const float x = float_of((uint32_t)a), y = float_of((uint32_t)b), z = float_of((uint32_t)c);
  const double u = double_of(a), v = double_of(b);
  switch (s->operation) {
  case step_input:            return inputs[s->value];
  case step_bits:             return s->value;
  case step_result:           return a;
  case step_if_less:          return x < y ? c : words[s->operands[3]];
  case step_if_equal:         return x == y ? c : words[s->operands[3]];
  case step_add:              return bits_of(x + y);
  case step_subtract:         return bits_of(x - y);
  case step_multiply:         return bits_of(x * y);
  case step_divide:           return bits_of(x / y);
  case step_sqrt:             return bits_of(sqrtf(x));
  case step_floor:            return bits_of(floorf(x));
  case step_madd:             return bits_of(evaluate_madd(x, y, z));
  case step_and:
  case step_wide_and:         return a & b;
  case step_xor:
  case step_wide_xor:         return a ^ b;
  case step_add_bits:         return (uint32_t)(a + b);
  case step_shift_left:       return (uint32_t)(a << s->value);
  case step_shift_right:
  case step_wide_shift_right: return a >> s->value;
  case step_narrow:           return bits_of((float)u);
  case step_wide_widen:       return word_of(x);
  case step_wide_two_over_pi: return word_of(two_over_pi[(size_t)u + s->value]);
  case step_wide_if_less:     return u < v ? c : words[s->operands[3]];
  case step_wide_if_equal:    return u == v ? c : words[s->operands[3]];
  case step_wide_add:         return word_of(u + v);
  case step_wide_subtract:    return word_of(u - v);
  case step_wide_multiply:    return word_of(u * v);
  case step_wide_divide:      return word_of(u / v);
  case step_wide_sqrt:        return word_of(sqrt(u));
  case step_wide_add_bits:    return a + b;
  case step_wide_shift_left:  return a << s->value;
  }
  return UNWRITTEN;
}
/* clang-format on */

static bool is_tiny(double value) { return value != 0 && fabs(value) < FLT_MIN; }

/* Whether the step's exact result is tiny, or it multiplies or divides a subnormal. */
static bool is_slow(const step *s, const uint64_t *words) {
  const double x = float_of((uint32_t)words[s->operands[0]]);
  const double y = float_of((uint32_t)words[s->operands[1]]);
  const double z = float_of((uint32_t)words[s->operands[2]]);
  switch (s->operation) {
  case step_add:
    return is_tiny(x + y);
  case step_subtract:
    return is_tiny(x - y);
  case step_multiply:
    return is_tiny(x) || is_tiny(y) || is_tiny(x * y);
  case step_divide:
    return is_tiny(x) || is_tiny(y) || is_tiny(x / y);
  case step_madd:
    return is_tiny(x) || is_tiny(y) || is_tiny(z) || is_tiny(x * y + z);
  case step_narrow:
    return is_tiny(double_of(words[s->operands[0]]));
  default:
    return false;
  }
}

/* `slow` may be NULL. */
static uint64_t run(const step *steps, const uint64_t *inputs, size_t *slow) {
  uint64_t words[MOST_STEPS];
  words[0] = 0; /* what a step's unused operands read */
  for (size_t i = 0;; i++) {
    words[i] = follow(&steps[i], words, inputs);
    if (slow)
      *slow += is_slow(&steps[i], words);
    if (steps[i].operation == step_result)
      return words[i];
  }
}

static float run_float32(size_t op, const float operands[4], size_t *slow) {
  uint64_t inputs[4];
  for (size_t i = 0; i < COUNT_OF(inputs); i++)
    inputs[i] = bits_of(operands[i]);
  return float_of((uint32_t)run(programs[op].float32, inputs, slow));
}

size_t subnormal_steps(size_t op, const float operands[4]) {
  size_t slow = 0;
  run_float32(op, operands, &slow);
  return slow;
}

float evaluate_function(size_t op, const float operands[4]) {
  const float result = run_float32(op, operands, NULL);
  if (isnan(result))
    return float_of(CANONICAL_NAN);
  return result == 0 && !programs[op].signed_zeros ? 0 : result;
}

float evaluate_op(size_t op, float x, float y) { return evaluate_function(op, (float[4]){x, y}); }

double evaluate_float64(size_t op, double x, double y) {
  const double result =
      double_of(run(programs[op].float64, (uint64_t[]){word_of(x), word_of(y)}, NULL));
  return isnan(result) ? double_of(0x7ff8000000000000) : result == 0 ? 0 : result;
}
