#include "ops/philox.h"
#include "support/draws.h"
#include "support/refusal.h"

#include <stdlib.h>

Test(sampling, philox_gives_its_published_vectors) {
  static const struct {
    uint64_t key;
    sb_uint128 counter, expected;
  } vectors[] = {
      {0, {0, 0}, {0xe169c58d6627e8d5u, 0x9b00dbd8bc57ac4cu}},
      {UINT64_MAX, {UINT64_MAX, UINT64_MAX}, {0x41c83b0e408f276du, 0x6d5451fda20bc7c6u}},
      {0x299f31d0a4093822u,
       {0x85a308d3243f6a88u, 0x0370734413198a2eu},
       {0x94fdccebd16cfe09u, 0x24126ea15001e420u}},
  };
  for (size_t i = 0; i < COUNT_OF(vectors); i++) {
    const sb_uint128 found = sb_philox(vectors[i].key, vectors[i].counter);
    cr_assert(found.low == vectors[i].expected.low && found.high == vectors[i].expected.high,
              "vector %zu differs", i);
  }
}

/* ---- An oracle that sorts */

typedef struct {
  float logit;
  size_t index;
  uint64_t mass;
} token;

static int by_index(const void *a, const void *b) {
  return ((const token *)a)->index < ((const token *)b)->index ? -1 : 1;
}

static int by_rank(const void *a, const void *b) {
  const float first = ((const token *)a)->logit, second = ((const token *)b)->logit;
  return first == second ? by_index(a, b) : first > second ? -1 : 1;
}

static uint64_t mass_of(float logit, float top, float temperature) {
  const float difference = logit - top;
  float weight = logit == top ? 0 : difference / temperature;
  const samebits_elementwise_desc exponential = {
      .op = SAMEBITS_EXP, .rows = 1, .columns = 1, .x = &weight, .out = &weight};
  assert_ok(samebits_elementwise(NULL, &exponential));
  return (uint64_t)ldexp(weight, 40);
}

/* total * fraction / 2^bits, by long multiplication. */
static uint64_t part_of(uint64_t total, uint64_t fraction, int bits, bool round_up) {
  uint64_t result = 0;
  for (int bit = 0; bit < bits; bit++)
    result = (result + (fraction >> bit & 1) * total + round_up) / 2;
  return result;
}

static int64_t draw_from(token *tokens, size_t count, const samebits_sample_desc *options,
                         uint64_t random) {
  qsort(tokens, count, sizeof *tokens, by_rank);
  if (count == 0 || tokens[0].logit == -INFINITY)
    return SAMEBITS_NO_TOKEN;
  if (options->temperature == 0)
    return (int64_t)tokens[0].index;
  uint64_t total = 0, kept_mass = 0;
  for (size_t i = 0; i < count && (!options->top_k || i < options->top_k); i++)
    total += tokens[i].mass = mass_of(tokens[i].logit, tokens[0].logit, options->temperature);
  const uint64_t needed =
      options->top_p == 1 ? total : part_of(total, (uint64_t)ldexp(options->top_p, 40), 40, true);
  size_t kept = 0, drawn = 0;
  while (kept == 0 || kept_mass < needed)
    kept_mass += tokens[kept++].mass;
  qsort(tokens, kept, sizeof *tokens, by_index);
  for (uint64_t target = part_of(kept_mass, random, 64, false); target >= tokens[drawn].mass;)
    target -= tokens[drawn++].mass;
  return (int64_t)tokens[drawn].index;
}

static int64_t expected_token(const samebits_sample_desc *options, const float *logits,
                              size_t count, ptrdiff_t stride, int64_t seed, int64_t step) {
  token *tokens = allocate((count + 1) * sizeof *tokens);
  bool has_nan = false;
  for (size_t i = 0; i < count; i++) {
    tokens[i] = (token){logits[(ptrdiff_t)i * stride], i, 0};
    has_nan |= isnan(tokens[i].logit) != 0;
  }
  const uint64_t random = sb_philox((uint64_t)seed, (sb_uint128){(uint64_t)step, 0}).low;
  const int64_t drawn = has_nan ? SAMEBITS_NO_TOKEN : draw_from(tokens, count, options, random);
  free(tokens);
  return drawn;
}

Test(sampling, each_row_has_the_token_that_sorting_it_alone_gives) {
  enum { ROWS = 5 };
  rng random = {140};
  samebits_context *threaded = new_context(NULL, 3);
  for (size_t i = 0; i < scaled(400); i++) {
    const size_t columns = random_in(&random, 0, i % 40 == 0 ? 9000 : i % 2 ? 12 : 700);
    float *values = allocate((ROWS * columns + 1) * sizeof *values);
    fill_logits(values, ROWS * columns, &random);
    /* Dense, transposed or reversed. */
    const ptrdiff_t n = (ptrdiff_t)columns, strides[][2] = {{n, 1}, {1, ROWS}, {-n, -1}};
    const ptrdiff_t *stride = strides[columns ? i % 3 : 0];
    float *first = stride[1] < 0 ? values + ROWS * columns - 1 : values;
    int64_t seeds[ROWS], steps[ROWS], out[ROWS], expected[ROWS];
    samebits_sample_desc desc = random_options(&random, columns);
    for (ptrdiff_t row = 0; row < ROWS; row++) {
      seeds[row] = random_int64(&random);
      steps[row] = random_int64(&random);
      expected[row] = expected_token(&desc, first + row * stride[0], columns, stride[1], seeds[row],
                                     steps[row]);
    }
    const samebits_tensor tensors[] = {
        {first, SAMEBITS_FLOAT32, 2, {ROWS, columns}, {stride[0], stride[1]}},
        integers_at(seeds, ROWS, 1),
        integers_at(steps, ROWS, 1),
        integers_at(out, ROWS, 1)};
    desc.logits = tensors, desc.seeds = tensors + 1, desc.steps = tensors + 2;
    desc.out = tensors + 3;
    FOR_EACH_ISA(context) {
      memset(out, 0x55, sizeof out);
      assert_ok(samebits_sample(context == isa_context(0) ? threaded : context, &desc));
      cr_assert(memcmp(out, expected, sizeof out) == 0, "case %zu differs on %s", i,
                samebits_context_isa(context));
    }
    free(values);
  }
  samebits_context_free(threaded);
}

/* ---- Frequencies */

enum { TOKENS = 6, DRAWS = 6000 };

typedef struct {
  float logits[TOKENS], temperature;
  unsigned top_k;
  float top_p;
  double odds[TOKENS];
} lottery;

/* Either the seeds or the steps count up from 0. */
static void check_frequencies(lottery game, bool by_step, size_t number) {
  static int64_t counting[DRAWS], out[DRAWS];
  for (int i = 0; i < DRAWS; i++)
    counting[i] = i;
  const samebits_tensor logits = {game.logits, SAMEBITS_FLOAT32, 2, {DRAWS, TOKENS}, {0, 1}};
  const samebits_tensor varied = integers_at(counting, DRAWS, 1);
  const samebits_tensor fixed = integers_at(counting + 7, DRAWS, 0);
  const samebits_tensor tokens = integers_at(out, DRAWS, 1);
  const samebits_sample_desc desc = {sizeof desc,
                                     &logits,
                                     by_step ? &fixed : &varied,
                                     by_step ? &varied : &fixed,
                                     &tokens,
                                     game.top_k,
                                     game.top_p,
                                     game.temperature};
  assert_ok(samebits_sample(NULL, &desc));
  double counts[TOKENS] = {0}, all_odds = 0, chi_square = 0;
  for (size_t i = 0; i < DRAWS; i++) {
    cr_assert(out[i] >= 0 && out[i] < TOKENS && game.odds[out[i]] > 0, "lottery %zu drew %d",
              number, (int)out[i]);
    counts[out[i]]++;
  }
  for (size_t i = 0; i < TOKENS; i++)
    all_odds += game.odds[i];
  for (size_t i = 0; i < TOKENS; i++) {
    const double expected = DRAWS * game.odds[i] / all_odds;
    chi_square += expected > 0 ? pow(counts[i] - expected, 2) / expected : 0;
  }
  /* With five degrees of freedom, chance exceeds this once in a thousand. */
  cr_assert(chi_square < 20.5, "lottery %zu has a chi-square of %g", number, chi_square);
}

Test(sampling, the_kept_tokens_come_as_often_as_softmax_says_and_no_others_come) {
  const double e = exp(1);
  const lottery games[] = {
      {{0, 1, 2, -1, 1, 0}, 1, 0, 1, {1, e, e * e, 1 / e, e, 1}},
      {{0, 2, 4, -INFINITY, 2, 0}, 2, 0, 1, {1, e, e * e, 0, e, 1}},
      {{0, 1, 2, -1, 1, 0}, 1, 4, 1, {1, e, e * e, 0, e, 0}},
      {{0, 1, 2, -1, 1, 0}, 1, 0, 0.6F, {0, 1, e}},
      {{0, 1, 2, -1, 1, 0}, 1, 3, 0.55F, {0, 0, 1}}, /* a share of what top_k keeps */
      {{-0.0F, 0, -0.0F, 0, 0, 0}, 1, 0, 0.5F, {1, 1, 1}},
      {{3e38F, INFINITY, 0, INFINITY, 0, 0}, 9, 0, 1, {0, 1, 0, 1}},
      {{1, 3, 2, 3, 0, 3}, 0, 0, 0, {0, 1}},
      {{1, 2, 2, 3, 0, 3}, 3e38F, 1, 1, {0, 0, 0, 1}},
  };
  for (size_t i = 0; i < 2 * COUNT_OF(games); i++)
    check_frequencies(games[i / 2], i % 2, i / 2);
}

/* ---- Arguments */

static samebits_tensor logits, seeds, steps, out;

static samebits_sample_desc valid_sample(void) {
  static int64_t numbers[3];
  logits = (samebits_tensor){memory[1], SAMEBITS_FLOAT32, 2, {3, 8}, {8, 1}};
  seeds = steps = integers_at(numbers, 3, 1);
  out = integers_at((void *)(memory[3] + (uintptr_t)memory[3] % 8 / sizeof(float)), 3, 1);
  return (samebits_sample_desc){
      sizeof(samebits_sample_desc), &logits, &seeds, &steps, &out, .top_p = 1, .temperature = 1};
}

Test(sampling, bad_arguments_are_refused_by_name) {
  assert_refused(samebits_sample(NULL, NULL), INVALID, "desc");
  REFUSES(sample, INVALID, "size", d.size = 0);
  REFUSES(sample, INVALID, "temperature", d.temperature = -1);
  REFUSES(sample, INVALID, "temperature", d.temperature = INFINITY);
  REFUSES(sample, INVALID, "temperature", d.temperature = NAN);
  REFUSES(sample, INVALID, "top_p", d.top_p = 0);
  REFUSES(sample, INVALID, "top_p", d.top_p = -0.5F);
  REFUSES(sample, INVALID, "top_p", d.top_p = 1.5F);
  REFUSES(sample, INVALID, "top_p", d.top_p = NAN);
  REFUSES(sample, INVALID, "logits", d.logits = NULL);
  REFUSES(sample, INVALID, "logits", logits.data = NULL);
  REFUSES(sample, INVALID, "logits", logits.rank = 9);
  REFUSES(sample, INVALID, "logits", logits.dtype = SAMEBITS_FLOAT16);
  REFUSES(sample, INVALID, "logits", logits.strides[0] = PTRDIFF_MIN);
  REFUSES(sample, SAMEBITS_UNSUPPORTED, "logits", logits.shape[1] = 1 << 24);
  REFUSES(sample, INVALID, "seeds", d.seeds = NULL);
  REFUSES(sample, INVALID, "seeds", seeds.shape[0] = 1);
  REFUSES(sample, INVALID, "steps", steps.data = (char *)steps.data + 2);
  REFUSES(sample, INVALID, "steps", steps = out);
  REFUSES(sample, INVALID, "out", out.dtype = SAMEBITS_FLOAT32);
  REFUSES(sample, INVALID, "out", out.strides[0] = 0);
  REFUSES(sample, INVALID, "out", logits.data = memory[3] + 20, logits.strides[0] = -8);
}

Test(sampling, a_later_descriptor_serves_unless_it_sets_a_later_option) {
  struct {
    samebits_sample_desc desc;
    size_t later;
  } grown = {valid_sample(), 0};
  grown.desc.size = sizeof grown;
  assert_ok(samebits_sample(NULL, &grown.desc));
  grown.later = 1;
  assert_refused(samebits_sample(NULL, &grown.desc), SAMEBITS_UNSUPPORTED, "size");
}

Test(sampling, greedy_needs_no_seeds_and_no_rows_need_no_data) {
  samebits_sample_desc desc = valid_sample();
  desc.temperature = desc.top_p = 0;
  desc.seeds = desc.steps = NULL;
  assert_ok(samebits_sample(NULL, &desc));
  logits.shape[0] = out.shape[0] = 0;
  logits.data = out.data = NULL;
  assert_ok(samebits_sample(NULL, &desc));
}
