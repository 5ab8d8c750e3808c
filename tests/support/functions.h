/* The elementary functions in double precision, and the error that the docs allow each. */
#ifndef TESTS_FUNCTIONS_H
#define TESTS_FUNCTIONS_H

#include <samebits.h>

typedef struct function {
  const char *name;
  samebits_op op;
  double (*exact)(double x);
  double most_ulps; /* in the default order, over every input */
} function;

/* NULL past the last. */
const function *function_at(size_t index);

/* In units in the last place of the float nearest to `exact`. An infinity counts as 2^128, and a
 * NaN on one side only as an infinite error. */
double ulps_between(float actual, double exact);

#endif
