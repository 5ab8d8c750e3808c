/* The elementwise ops in double precision, and the error that each one's record allows. The
 * references rest on the C library, and share nothing with the recipes. */
#ifndef TESTS_FUNCTIONS_H
#define TESTS_FUNCTIONS_H

#include <samebits.h>
#include <stdbool.h>

typedef struct function {
  const char *name;
  samebits_op op;
  bool binary, signed_zeros;
  double (*exact)(double x, double y);
  /* In the default order, or else with multiply_add = "separate". Infinite where none is stated. */
  double (*most_ulps)(double x, double y, bool fused);
  size_t parameter_count;
  float parameters[3]; /* those that `exact` assumes */
} function;

/* NULL past the last. */
const function *function_at(size_t index);

/* On `count` dense elements. An op of one operand ignores y. */
samebits_elementwise_desc call_of(const function *f, const float *x, const float *y, float *out,
                                  size_t count);

/* In units in the last place of the float nearest to `exact`. An infinity counts as 2^128, and a
 * NaN on one side only as an infinite error. */
double ulps_between(float actual, double exact);

#endif
