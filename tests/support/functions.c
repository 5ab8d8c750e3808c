#include "functions.h"

#include <math.h>

#include "bits.h"

#define PI 3.14159265358979323846

/* x times a factor that vanishes faster than x grows. */
static double gated(double x, double factor) { return factor == 0 ? 0 : x * factor; }

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

static double greater(double x, double y) { return isnan(y) || y > x ? y : x; }

static double within(double x, double low, double high) {
  return -greater(-greater(x, low), -high);
}

/* For floats, whose quotient as a double is never rounded up to a whole number below 2^29. */
static double floored_quotient(double x, double y) {
  return isinf(y) && isfinite(x) && x / copysign(1, y) < 0 ? -1
         : isinf(x) && y != 0                              ? NAN
                                                           : floor(x / y);
}

#include "references.h"

const function *function_at(size_t index) {
  return index < COUNT_OF(functions) ? &functions[index] : NULL;
}

samebits_elementwise_desc call_of(const function *f, const float *x, const float *y, float *out,
                                  size_t count) {
  return (samebits_elementwise_desc){.op = f->op,
                                     .rows = 1,
                                     .columns = count,
                                     .x = x,
                                     .y = f->binary ? y : NULL,
                                     .out = out,
                                     .parameters = f->parameter_count ? f->parameters : NULL};
}

static double bounded(double value) {
  return value > 0x1p128 ? 0x1p128 : value < -0x1p128 ? -0x1p128 : value;
}

double ulps_between(float actual, double exact) {
  if (isnan(actual) || isnan(exact)) {
    return isnan(actual) && isnan(exact) ? 0 : INFINITY;
  }
  uint64_t bits;
  memcpy(&bits, &exact, sizeof bits);
  const int64_t exponent = (int64_t)(bits >> 52 & 0x7ff) - 1023;
  const int64_t binade = exponent < -126 ? -126 : exponent > 127 ? 127 : exponent;
  bits = (uint64_t)(1023 + 23 - binade) << 52;
  double per_ulp;
  memcpy(&per_ulp, &bits, sizeof per_ulp);
  return fabs(bounded(actual) - bounded(exact)) * per_ulp;
}
