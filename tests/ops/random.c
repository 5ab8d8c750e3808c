/* The random ops, against docs/operations.md. tests/ops/sampling.c holds sb_philox() to its
 * published vectors. */
#include "support/data.h"
#include "support/platform.h"
#include "support/refusal.h"

#include <stdlib.h>

static void philox_words(uint64_t seed, uint64_t stream, uint64_t counter, uint32_t *words) {
  uint32_t w[] = {(uint32_t)counter, (uint32_t)(counter >> 32), (uint32_t)stream,
                  (uint32_t)(stream >> 32)};
  for (uint32_t round = 0; round < 10; round++) {
    const uint64_t a = 0xd2511f53ULL * w[0], b = 0xcd9e8d57ULL * w[2];
    w[0] = (uint32_t)(b >> 32) ^ w[1] ^ ((uint32_t)seed + round * 0x9e3779b9U);
    w[2] = (uint32_t)(a >> 32) ^ w[3] ^ ((uint32_t)(seed >> 32) + round * 0xbb67ae85U);
    w[1] = (uint32_t)b;
    w[3] = (uint32_t)a;
  }
  memcpy(words, w, sizeof w);
}

static double exact(const samebits_apply_desc *d, uint64_t index) {
  uint32_t words[4];
  philox_words(d->seed, d->stream, index / 4, words);
  if (d->op == SAMEBITS_RANDOM_UNIFORM)
    return (words[index % 4] >> 8) * 0x1p-24;
  const uint32_t *pair = words + (index & 2);
  const double u = (float)((pair[0] + 0.5) * 0x1p-32);
  const double pi = 3.14159265358979323846,
               angle = 2 * pi * ((pair[1] >> 6) + 0.5) * 0x1p-26 - pi / 4;
  return sqrt(-2 * log(u)) * (index % 2 ? sin(angle) : cos(angle));
}

static float *draw(samebits_context *context, samebits_apply_desc d, size_t count) {
  float *values = allocate(count * sizeof *values);
  d.size = sizeof d;
  d.rank = 1;
  d.shape[0] = count;
  d.outputs[0] = &(samebits_tensor){values, SAMEBITS_FLOAT32, 1, {count}, {1}};
  assert_ok(samebits_apply(context, &d));
  return values;
}

Test(random, the_first_uniform_numbers_are_the_published_words) {
  float *values = draw(NULL, (samebits_apply_desc){.op = SAMEBITS_RANDOM_UNIFORM}, 4);
  assert_same_bits(values, (float[]){0x.6627e8p0f, 0x.e169c5p0f, 0x.bc57acp0f, 0x.9b00dbp0f}, 4,
                   "seed 0");
  free(values);
}

Test(random, each_number_is_what_its_seed_stream_and_index_define) {
  rng rng = {215};
  const uint64_t offsets[] = {0, 3, (1ULL << 34) - 301, UINT64_MAX - 1000};
  for (size_t i = 0; i < scaled(64); i++) {
    samebits_apply_desc d = {.op = i % 2 ? SAMEBITS_RANDOM_NORMAL : SAMEBITS_RANDOM_UNIFORM,
                             .offset = offsets[i / 2 % 4]};
    d.seed = random_bits(&rng) * 0x9e3779b97f4a7c15U;
    d.stream = random_bits(&rng) * 0x9e3779b97f4a7c15U;
    const size_t count = random_in(&rng, 1, 1001);
    float *first = draw(NULL, d, count);
    for (size_t p = 0; p < count; p++) {
      const double expected = exact(&d, d.offset + p);
      const double allowed = i % 2 && expected != 0 ? ldexp(4, ilogb(expected) - 23) : 0;
      cr_assert(fabs(first[p] - expected) <= allowed, "case %zu, number %zu: %a, not %a", i, p,
                first[p], expected);
    }
    FOR_EACH_ISA(context) {
      float *again = draw(context, d, count);
      assert_same_bits(again, first, count, samebits_context_isa(context));
      free(again);
    }
    free(first);
  }
}

/* Each bound is five standard errors. */
Test(random, normal_numbers_have_the_normal_moments_and_independent_neighbours) {
  const size_t count = 10000 * scaled(100);
  float *x = draw(NULL, (samebits_apply_desc){.op = SAMEBITS_RANDOM_NORMAL, .seed = 7}, count + 1);
  const double expected[] = {0, 1, 0, 3, 0, 1}, variances[] = {1, 2, 15, 96, 1, 12};
  double sums[COUNT_OF(expected)] = {0};
  for (size_t i = 0; i < count; i++) {
    const double a = x[i], b = x[i + 1],
                 terms[] = {a, a * a, a * a * a, a * a * a * a, a * b, a * a * b * b};
    for (size_t m = 0; m < COUNT_OF(sums); m++)
      sums[m] += terms[m] / (double)count;
  }
  for (size_t m = 0; m < COUNT_OF(sums); m++)
    cr_assert(fabs(sums[m] - expected[m]) < 5 * sqrt(variances[m] / (double)count),
              "statistic %zu is %g", m, sums[m]);
  free(x);
}

static samebits_apply_desc valid_apply(void) {
  static const samebits_tensor out = {memory[1], SAMEBITS_FLOAT32, 1, {5}, {1}};
  return (samebits_apply_desc){sizeof(samebits_apply_desc), SAMEBITS_RANDOM_NORMAL,
                               .outputs = {&out}, .rank = 1, .shape = {5}};
}

Test(random, a_bad_call_is_refused_by_name) {
  REFUSES(apply, INVALID, "offset", d.offset = UINT64_MAX - 3);
  REFUSES(apply, INVALID, "rank", d.rank = 0);
  REFUSES(apply, INVALID, "rank", d.rank = SAMEBITS_MAX_RANK + 1);
  REFUSES(apply, INVALID, "large", d.shape[0] = SIZE_MAX);
}
