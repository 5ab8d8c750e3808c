/* Sampling's validation and shape, and the integers that every device makes of its logits.
 * gen/functions/sampling.py has the recipe. */
#ifndef SB_SAMPLING_H
#define SB_SAMPLING_H

#include <string.h>

#include "ops/philox.h"
#include "ops/shapes.h"

/* The likeliest token's mass is 2^SB_MASS_BITS, so a row's total fits 64 bits. */
enum { SB_MASS_BITS = 40, SB_MOST_LOGITS = (1 << (64 - SB_MASS_BITS)) - 1 };

typedef struct {
  size_t rows;
  uint32_t columns;
  uint32_t top_k; /* 0 if it keeps all */
  uint64_t top_p; /* times 2^SB_MASS_BITS */
  float temperature;
  bool greedy; /* then seeds and steps are NULL */
  const float *logits;
  const int64_t *seeds, *steps;
  int64_t *out;
  ptrdiff_t row_stride, column_stride, seed_stride, step_stride, out_stride;
} sb_sampling;

/* Checks the pointers too. */
samebits_status sb_describe_sampling(const samebits_sample_desc *desc, sb_sampling *call);

/* A logit's level is an integer in the same order. Both zeros have one level, and none has 0. */
#define SB_LEVEL_OF_MINUS_INFINITY 0x00800000U
#define SB_LEVEL_OF_ZERO 0x80000000U
#define SB_LEVEL_OF_NAN UINT32_MAX

SB_ANY_DEVICE uint32_t sb_level(uint32_t bits) {
  const uint32_t size = bits & 0x7fffffffU, negative = 0 - (bits >> 31);
  return size > 0x7f800000U ? SB_LEVEL_OF_NAN : SB_LEVEL_OF_ZERO + ((size ^ negative) - negative);
}

SB_ANY_DEVICE float sb_logit_of(uint32_t level) {
  const uint32_t bits = level < SB_LEVEL_OF_ZERO ? 0 - level : level - SB_LEVEL_OF_ZERO;
  float logit = 0;
  memcpy(&logit, &bits, sizeof logit);
  return logit;
}

/* Levels are selected a digit at a time. */
enum { SB_DIGIT_BITS = 8, SB_DIGITS = 1 << SB_DIGIT_BITS };

/* Which tokens a tally counts, and how: those from `low` to `high`, by the digit at `shift`. */
typedef struct {
  uint32_t low, high;
  unsigned shift;
  bool by_mass; /* or else each counts 1 */
} sb_tally;

/* The masses of the tokens above some level, and of those at it. */
typedef struct {
  uint64_t above, tied;
} sb_masses;

/* The kept tokens: all above `level`, and the first of those at it, up to the mass `tied`. */
typedef struct {
  uint32_t level;
  sb_masses masses;
} sb_kept;

/* What is kept of `seen`, the masses of a row's first tokens. */
SB_ANY_DEVICE uint64_t sb_kept_mass(sb_kept kept, sb_masses seen) {
  return seen.above + (seen.tied < kept.masses.tied ? seen.tied : kept.masses.tied);
}

#endif
