/* Seeded test data, the same on every platform. */
#ifndef TESTS_DATA_H
#define TESTS_DATA_H

#include "ops/operations.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct rng {
  uint64_t state;
} rng;

/* C leaves the order of operands and initialisers open, so draw once in a statement. */
uint32_t random_bits(rng *rng);
size_t random_in(rng *rng, size_t lowest, size_t highest);
bool one_in(rng *rng, size_t count);

typedef enum data_kind {
  DATA_ORDINARY,        /* full mantissas of like size: every rounding counts */
  DATA_CANCELLING,      /* small integers beside multiples of 2^24: ties, and terms absorbed */
  DATA_SHORT_MANTISSAS, /* products halfway between floats, and tiny sums that break the tie */
  DATA_WIDE_EXPONENTS,
  DATA_SPECIAL,     /* ordinary, with a few infinities, NaNs, zeros and extremes */
  DATA_SUBNORMAL,   /* subnormal products and sums */
  DATA_OVERFLOWING, /* products and sums around the largest float */
  DATA_KINDS
} data_kind;

/* A kind that suits sums of k terms. */
data_kind random_kind(rng *rng, size_t k);
/* One operand of a sum of k terms. */
float random_value(rng *rng, data_kind kind, size_t k);

void fill_random(float *values, size_t count, rng *rng, data_kind kind, size_t k);
/* A number among those of the ops that none has. */
enum { NO_OP = 99 };
/* The ops of these kinds (ops/operations.h) in turn, round and round. */
size_t nth_op(unsigned kinds, size_t n);

void fill_constant(float *values, size_t count, float value);

#endif
