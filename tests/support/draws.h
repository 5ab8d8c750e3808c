/* Sampling problems, for the CPU's suites and the GPU's. */
#ifndef TESTS_DRAWS_H
#define TESTS_DRAWS_H

#include "data.h"

#include <math.h>
#include <samebits.h>

static inline samebits_tensor integers_at(int64_t *data, size_t count, ptrdiff_t stride) {
  return (samebits_tensor){data, SAMEBITS_INT64, 1, {count}, {stride}};
}

static inline int64_t random_int64(rng *random) {
  const int64_t high = (int64_t)random_bits(random) + INT32_MIN;
  return high * ((int64_t)1 << 32) + random_bits(random);
}

/* Spread out, or of few values, or neighbouring floats, or extreme; and some of them masked. */
static inline void fill_logits(float *logits, size_t count, rng *random) {
  static const float extremes[] = {0.0F, -0.0F, 0x1p-149F, -0x1p-149F, -3e38F, -27.5F, -28.5F};
  const size_t kind = random_in(random, 0, 4), masked = random_in(random, 0, 3);
  for (size_t i = 0; i < count; i++) {
    const float number = (float)random_in(random, 0, kind == 1 ? 4 : 600);
    const float values[] = {number / 41 - 9, number - 2, 1 + number * 0x1p-23F, -number / 7,
                            extremes[(size_t)number % 7]};
    logits[i] = random_in(random, 0, 5) < masked ? -INFINITY : values[kind];
  }
  for (size_t left = count && one_in(random, 10) ? 2 : 0; left; left--) {
    const size_t at = random_in(random, 0, count - 1);
    logits[at] = one_in(random, 4) ? NAN : INFINITY;
  }
}

/* Has no tensors yet. */
static inline samebits_sample_desc random_options(rng *random, size_t columns) {
  static const float temperatures[] = {0, 1, 1, 0.7F, 0.7F, 5, 1e-6F, 0x1p-140F, 3e38F};
  static const float shares[] = {1, 1, 1, 0.5F, 0.9F, 0.25F, 0x1.fffffep-1F, 1e-9F, 1e-30F};
  samebits_sample_desc desc = {.size = sizeof desc};
  desc.temperature = temperatures[random_in(random, 0, 8)];
  desc.top_p = shares[random_in(random, 0, 8)];
  desc.top_k = one_in(random, 2) ? 0 : random_in(random, 1, columns + 2);
  return desc;
}

#endif
