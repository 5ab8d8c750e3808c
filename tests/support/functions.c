#include "functions.h"

#include <math.h>

#include "bits.h"

/* x times a factor that vanishes faster than x grows. */
static double gated(double x, double factor) { return factor == 0 ? 0 : x * factor; }

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double silu(double x) { return gated(x, sigmoid(x)); }
static double gelu(double x) { return gated(x, erfc(-x / sqrt(2)) / 2); }

static double gelu_tanh(double x) {
  const double pi = 3.14159265358979323846;
  return gated(x, sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x * x * x)));
}

const function *function_at(size_t index) {
  static const function all[] = {
      {"sqrt", SAMEBITS_SQRT, sqrt, 0.5},
      {"exp", SAMEBITS_EXP, exp, 2},
      {"log", SAMEBITS_LOG, log, 2},
      {"tanh", SAMEBITS_TANH, tanh, 2},
      {"erf", SAMEBITS_ERF, erf, 2},
      {"sigmoid", SAMEBITS_SIGMOID, sigmoid, 2},
      {"silu", SAMEBITS_SILU, silu, 2},
      {"gelu", SAMEBITS_GELU, gelu, 2},
      {"gelu_tanh", SAMEBITS_GELU_TANH, gelu_tanh, 2},
      {"sin", SAMEBITS_SIN, sin, 2},
      {"cos", SAMEBITS_COS, cos, 2},
  };
  return index < COUNT_OF(all) ? &all[index] : NULL;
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
