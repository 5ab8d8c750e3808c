/* tests/known-answers.txt, computed in exact arithmetic, put through every route to a kernel. */
#include "support/evaluator.h"
#include "support/problem.h"
#include "test_inputs.h"

#include <stdio.h>

enum { MAX_TERMS = 64 };

typedef struct known_answer {
  const char *name;
  size_t k;
  uint32_t result, bias, x[MAX_TERMS], w[MAX_TERMS];
} known_answer;

static const known_answer answers[] = {KNOWN_ANSWER_ROWS};

#define FOR_EACH_ANSWER                                                                            \
  for (const known_answer *answer = answers; answer < answers + COUNT_OF(answers); answer++)

/* Writes the k terms over and over, each `run` times in a row. A sum longer than the answer's
 * starts with zeros, which change nothing when they come in eights. */
static void repeat_terms(buffer to, const uint32_t *terms, size_t term_count, size_t k,
                         size_t run) {
  size_t zeros = k - term_count;
  for (size_t i = 0; i < to.count; i++) {
    size_t p = i / run % k;
    to.values[i] = p < zeros ? 0.0f : float_of(terms[p - zeros]);
  }
}

/* Makes each of the problem's outputs the answer's sum, with either row as the weights. */
static void check_answer(const known_answer *answer, problem *p, size_t x_run, size_t w_run,
                         size_t outputs) {
  size_t used = strlen(p->name);
  snprintf(p->name + used, sizeof p->name - used, " (%s)", answer->name);
  fill_constant(p->bias.values, p->bias.count, float_of(answer->bias));
  fill_constant(p->expected, outputs, float_of(answer->result));
  for (int swapped = 0; swapped < 2; swapped++) {
    repeat_terms(p->x, swapped ? answer->w : answer->x, answer->k, p->k, x_run);
    repeat_terms(p->w, swapped ? answer->x : answer->w, answer->k, p->k, w_run);
    check_on_every_isa(p);
  }
  free_problem(p);
}

static void check_matmuls(size_t m, size_t n, size_t leading_zeros) {
  FOR_EACH_ANSWER {
    samebits_matmul_desc shape = {.m = m, .n = n, .k = leading_zeros + answer->k};
    check_answer(answer, new_matmul(shape, ON_HEAP), 1, 1, m * n);
    shape.w_layout = SAMEBITS_W_KN;
    check_answer(answer, new_matmul(shape, ON_HEAP), 1, n, m * n);
  }
}

/* Spreads the terms over `channels` channels and a kernel whose taps lie `width` apart, so that
 * each of `width` positions sees them all. */
static void check_conv(const known_answer *answer, size_t channels, size_t groups, size_t outputs,
                       size_t width) {
  size_t taps = answer->k / channels, count = groups * outputs * width;
  samebits_conv_desc line = {.rank = 1,
                             .batch = 1,
                             .in_channels = groups * channels,
                             .out_channels = groups * outputs,
                             .groups = groups,
                             .input = {taps * width},
                             .kernel = {taps},
                             .stride = {1},
                             .dilation = {width}};
  check_answer(answer, new_conv(line, ON_HEAP), width, 1, count);

  size_t depth = taps % 3 == 0 ? 3 : 1;
  samebits_conv_desc block = {.rank = 3,
                              .batch = 1,
                              .in_channels = groups * channels,
                              .out_channels = groups * outputs,
                              .groups = groups,
                              .input = {depth, taps / depth, width},
                              .kernel = {depth, taps / depth, 1},
                              .stride = {1, 1, 1},
                              .dilation = {1, 1, 1}};
  check_answer(answer, new_conv(block, ON_HEAP), width, 1, count);
}

Test(known_answers, hold_in_the_evaluator) {
  FOR_EACH_ANSWER {
    float x[MAX_TERMS], w[MAX_TERMS];
    memcpy(x, answer->x, sizeof x);
    memcpy(w, answer->w, sizeof w);
    float result = evaluate_dot(&default_order, x, w, answer->k, float_of(answer->bias));
    assert_same_bits(&result, &(float){float_of(answer->result)}, 1, answer->name);
  }
}

Test(known_answers, hold_for_a_single_output) {
  require_default_order();
  check_matmuls(1, 1, 0);
}

Test(known_answers, hold_in_every_place_of_small_and_large_tiles) {
  require_default_order();
  check_matmuls(1, 67, 0);
  check_matmuls(7, 11, 0);
  check_matmuls(67, 53, 0);
}

Test(known_answers, hold_at_the_end_of_a_long_sum) {
  require_default_order();
  check_matmuls(3, 9, 1024);
  check_matmuls(9, 19, 136);
}

Test(known_answers, hold_in_dense_convolutions) {
  require_default_order();
  FOR_EACH_ANSWER {
    for (size_t channels = 1; channels <= answer->k; channels++) {
      if (answer->k % channels != 0)
        continue;
      check_conv(answer, channels, 1, 1, 1);
      check_conv(answer, channels, 1, 9, 53);
    }
  }
}

Test(known_answers, hold_in_depthwise_and_grouped_convolutions) {
  require_default_order();
  FOR_EACH_ANSWER {
    check_conv(answer, 1, 5, 1, 71);
    check_conv(answer, 1, 3, 2, 7);
    check_conv(answer, answer->k, 2, 3, 19);
  }
}
