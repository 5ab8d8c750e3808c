/* Follows an elementwise recipe one step at a time, in the tests' own arithmetic. It takes the list
 * of steps from the generator, and no code from there or from the library. */
#include "recipes.h"

#include "bits.h"
#include "evaluator.h"

#include <math.h>

/* clang-format off */
typedef struct step {
  enum {
    step_input, step_bits, step_result, step_if_less, step_if_equal,
    step_add, step_subtract, step_multiply, step_divide, step_sqrt, step_madd,
    step_and, step_xor, step_add_bits, step_shift_left, step_shift_right,
    step_word, step_word_add, step_word_subtract, step_word_multiply, step_word_and,
    step_word_left, step_word_right, step_word_above, step_word_of_two_over_pi
  } operation;
  uint16_t operands[4];
  uint64_t value;
} step;

#include "programs.h"

/* A float is the low half of its word. */
static uint64_t follow(const step *s, const uint64_t *words, const float *inputs) {
  const uint64_t a = words[s->operands[0]], b = words[s->operands[1]], c = words[s->operands[2]];
  const float x = float_of((uint32_t)a), y = float_of((uint32_t)b), z = float_of((uint32_t)c);
  switch (s->operation) {
  case step_input:               return bits_of(inputs[s->value]);
  case step_bits:
  case step_word:                return s->value;
  case step_result:              return isnan(x) ? CANONICAL_NAN : x == 0 ? 0 : a;
  case step_if_less:             return x < y ? c : words[s->operands[3]];
  case step_if_equal:            return x == y ? c : words[s->operands[3]];
  case step_add:                 return bits_of(x + y);
  case step_subtract:            return bits_of(x - y);
  case step_multiply:            return bits_of(x * y);
  case step_divide:              return bits_of(x / y);
  case step_sqrt:                return bits_of(sqrtf(x));
  case step_madd:                return bits_of(evaluate_madd(x, y, z));
  case step_and:
  case step_word_and:            return a & b;
  case step_xor:                 return a ^ b;
  case step_add_bits:            return (uint32_t)(a + b);
  case step_shift_left:          return (uint32_t)(a << s->value);
  case step_shift_right:         return (uint32_t)a >> s->value;
  case step_word_add:            return a + b;
  case step_word_subtract:       return a - b;
  case step_word_multiply:       return a * b;
  case step_word_left:           return a << b;
  case step_word_right:          return a >> b;
  case step_word_above:          return a > b;
  case step_word_of_two_over_pi: return two_over_pi[a];
  }
  return UNWRITTEN;
}
/* clang-format on */

float evaluate_op(size_t op, float x, float y) {
  const float inputs[] = {x, y};
  uint64_t words[MOST_STEPS];
  words[0] = 0; /* what a step's unused operands read */
  for (size_t i = 0;; i++) {
    words[i] = follow(&programs[op][i], words, inputs);
    if (programs[op][i].operation == step_result)
      return float_of((uint32_t)words[i]);
  }
}
