/* Every elementwise op on samples of its inputs. `make accuracy` tries all of one operand. */
#include "support/functions.h"
#include "support/check.h"
#include "support/data.h"
#include "support/evaluator.h"
#include "support/platform.h"
#include "support/recipes.h"

#include <float.h>
#include <math.h>

enum { SAMPLES = 4096 };

static double allowed_ulps(const function *f, float x) {
  return spec_order.multiply_add == order_fused ? f->most_ulps : f->unfused_ulps(x);
}

static void apply(samebits_context *context, const function *f, const float *x, const float *y,
                  float *out, size_t count) {
  const samebits_elementwise_desc call = {
      .op = f->op, .rows = 1, .columns = count, .x = x, .y = f->binary ? y : NULL, .out = out};
  assert_ok(samebits_elementwise(context, &call));
}

static bool libm_knows(const function *f, float x) {
  return LIBM_REDUCES_ANGLES || (f->op != SAMEBITS_SIN && f->op != SAMEBITS_COS) ||
         !(fabsf(x) > 256);
}

/* The result is accurate, and has the recipe's bits on every ISA. */
static void check_function(const function *f, const float *x, size_t count) {
  static float y[SAMPLES], first[SAMPLES], other[SAMPLES];
  for (size_t i = 0; i < count; i++)
    y[i] = x[i * 7 / 2 % count];
  apply(isa_context(0), f, x, y, first, count);
  for (size_t i = 0; i < count; i++) {
    const double error = ulps_between(first[i], f->exact(x[i], y[i]));
    other[i] = evaluate_op(f->op, x[i], y[i]);
    if (libm_knows(f, x[i]) && !(error <= allowed_ulps(f, x[i])))
      cr_assert(false, "%s(%.9g) is %.9g (%08x), %g ULP from the truth", f->name, x[i], first[i],
                (unsigned)bits_of(first[i]), error);
  }
  assert_same_bits(first, other, count, f->name);
  for (size_t isa = 1; isa_context(isa); isa++) {
    apply(isa_context(isa), f, x, y, other, count);
    assert_same_bits(other, first, count, f->name);
  }
}

static void check_samples(size_t blocks, rng rng, float (*draw)(struct rng *)) {
  static float x[SAMPLES];
  for (size_t block = 0; block < scaled(blocks); block++) {
    for (size_t i = 0; i < SAMPLES; i++)
      x[i] = draw(&rng);
    for (size_t i = 0; function_at(i); i++)
      check_function(function_at(i), x, SAMPLES);
  }
}

static float any_bits(rng *rng) { return float_of(random_bits(rng)); }

/* From 1/16 to 128, where the functions bend, overflow and underflow. */
static float moderate(rng *rng) {
  const uint32_t sign_and_fraction = random_bits(rng) & 0x807fffffu;
  return float_of(sign_and_fraction | (uint32_t)random_in(rng, 123, 133) << 23);
}

Test(functions, are_accurate_and_alike_on_any_bit_pattern) {
  check_samples(6, (rng){80}, any_bits);
}

Test(functions, are_accurate_and_alike_on_moderate_inputs) {
  check_samples(8, (rng){81}, moderate);
}

Test(functions, are_accurate_and_alike_around_special_inputs) {
  const float centres[] = {0,         FLT_MIN,    0x1p-24f,   0x1p-12f, 0.5f,       0.70710678f,
                           0.75f,     1,          1.4142135f, 2,        3.9192059f, 9.0109133f,
                           87.33654f, 88.722839f, 103.97208f, 4096,     0x1p23f,    0x1p31f,
                           0x1p64f,   INFINITY,   NAN};
  float x[COUNT_OF(centres) * 18];
  for (size_t i = 0; i < COUNT_OF(x); i++)
    x[i] = float_of((bits_of(centres[i / 18]) + (uint32_t)(i % 9) - 4) ^ (uint32_t)(i % 2) << 31);
  for (size_t i = 0; function_at(i); i++)
    check_function(function_at(i), x, COUNT_OF(x));
}

/* Such as exp(0), log(1) and every limit: the truth is a whole number, a half or infinite. */
Test(functions, exact_values_and_limits_are_met_exactly) {
  const float x[] = {0, -0.0f, 1, INFINITY, -INFINITY};
  for (size_t i = 0; function_at(i); i++) {
    const function *f = function_at(i);
    float out[COUNT_OF(x)];
    apply(isa_context(0), f, x, x, out, COUNT_OF(x));
    for (size_t j = 0; j < COUNT_OF(x); j++) {
      const double exact = f->exact(x[j], x[j]);
      cr_assert(2 * exact != floor(2 * exact) || out[j] == exact, "%s(%g) is %.9g, not %g", f->name,
                x[j], out[j], exact);
    }
  }
}

/* Small and large angles share vectors, though they take different paths. */
Test(functions, angles_of_any_size_are_accurate_near_quarter_turns) {
  static float x[SAMPLES];
  rng rng = {82};
  for (size_t i = 0; i < SAMPLES; i++) {
    const double turns = (double)random_in(&rng, 1, 4096);
    const int exponent = one_in(&rng, 2) ? 0 : (int)random_in(&rng, 0, i % 2 ? 12 : 114);
    x[i] = (float)ldexp(turns * (i % 3 ? 1 : -1) * 1.5707963267948966, exponent);
  }
  x[0] = 0x1.f37c8ap+95f; /* the float that is nearest to a quarter turn */
  for (size_t i = 0; function_at(i); i++)
    if (function_at(i)->op == SAMEBITS_SIN || function_at(i)->op == SAMEBITS_COS)
      check_function(function_at(i), x, SAMPLES);
}
