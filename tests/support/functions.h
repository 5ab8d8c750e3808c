/* The elementwise ops in double precision, and the error that each one's record allows. The
 * references rest on the C library, and share nothing with the recipes. */
#ifndef TESTS_FUNCTIONS_H
#define TESTS_FUNCTIONS_H

#include <samebits.h>
#include <stdbool.h>

typedef struct function {
  const char *name;
  samebits_op op;
  bool binary;
  double (*exact)(double x, double y);
  double most_ulps;                 /* in the default order, over every input */
  double (*unfused_ulps)(double x); /* with multiply_add = "separate" */
} function;

/* NULL past the last. */
const function *function_at(size_t index);

/* In units in the last place of the float nearest to `exact`. An infinity counts as 2^128, and a
 * NaN on one side only as an infinite error. */
double ulps_between(float actual, double exact);

#endif
