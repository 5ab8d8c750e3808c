/* Every elementwise op on samples of its inputs. `make accuracy` tries every x. */
#include "support/functions.h"
#include "support/check.h"
#include "support/data.h"
#include "support/evaluator.h"
#include "support/platform.h"
#include "support/recipes.h"

#include <float.h>
#include <math.h>

enum { SAMPLES = 4096 };

static void apply(samebits_context *context, const function *f, const float *x, const float *y,
                  float *out, size_t count) {
  const samebits_elementwise_desc call = call_of(f, x, y, out, count);
  assert_ok(samebits_elementwise(context, &call));
}

static bool takes_angles(const function *f) {
  return f->op == SAMEBITS_SIN || f->op == SAMEBITS_COS || f->op == SAMEBITS_TAN;
}

static bool libm_knows(const function *f, float x) {
  return LIBM_REDUCES_ANGLES || !takes_angles(f) || !(fabsf(x) > 256);
}

/* The result is accurate, and has the recipe's bits on every ISA. */
static void check_pairs(const function *f, const float *x, const float *y, size_t count) {
  static float first[SAMPLES], other[SAMPLES];
  const float *p = f->parameters;
  apply(isa_context(0), f, x, y, first, count);
  for (size_t i = 0; i < count; i++) {
    const double exact = f->exact(x[i], y[i]), error = ulps_between(first[i], exact);
    const double allowed = f->most_ulps(x[i], y[i], spec_order.multiply_add == order_fused);
    const bool has_other_zero =
        f->signed_zeros && exact == 0 && !signbit(exact) != !signbit(first[i]);
    other[i] = evaluate_function(f->op, (float[]){x[i], f->binary ? y[i] : p[0], p[1], p[2]});
    if (libm_knows(f, x[i]) && !isinf(allowed) && (has_other_zero || !(error <= allowed)))
      cr_assert(false, "%s(%.9g, %.9g) is %.9g (%08x), %g ULP from the truth", f->name, x[i], y[i],
                first[i], (unsigned)bits_of(first[i]), error);
  }
  assert_same_bits(first, other, count, f->name);
  for (size_t isa = 1; isa_context(isa); isa++) {
    apply(isa_context(isa), f, x, y, other, count);
    assert_same_bits(other, first, count, f->name);
  }
}

static void check_function(const function *f, const float *x, size_t count) {
  static float y[SAMPLES];
  for (size_t i = 0; i < count; i++)
    y[i] = x[i * 7 / 2 % count];
  check_pairs(f, x, y, count);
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
  check_samples(3, (rng){80}, any_bits);
}

Test(functions, are_accurate_and_alike_on_moderate_inputs) {
  check_samples(4, (rng){81}, moderate);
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

Test(functions, of_two_operands_meet_every_pair_of_special_inputs) {
  const float sizes[] = {0, 0x1p-149f, FLT_MIN, 0.3f,        0.5f,    1,       2,        2.5f,
                         3, 8,         9,       0x1p23f + 1, 0x1p24f, FLT_MAX, INFINITY, NAN};
  enum { SIDE = 2 * COUNT_OF(sizes) };
  static float x[SIDE * SIDE], y[SIDE * SIDE];
  for (size_t i = 0; i < COUNT_OF(x); i++)
    x[i] = y[i % SIDE * SIDE + i / SIDE] = i % 2 ? -sizes[i % SIDE / 2] : sizes[i % SIDE / 2];
  for (size_t i = 0; function_at(i); i++)
    if (function_at(i)->binary)
      check_pairs(function_at(i), x, y, COUNT_OF(x));
}

Test(functions, a_scalar_power_multiplies_in_turn_or_takes_a_root) {
  enum { COUNT = 37 };
  float x[COUNT] = {0, -0.0f, -1e-20f, 1e30f, -INFINITY, NAN}, expected[COUNT], out[COUNT];
  rng rng = {1106};
  for (size_t i = 6; i < COUNT; i++)
    x[i] = moderate(&rng);
  for (int twice = -16; twice <= 16; twice += twice >= -2 && twice < 2 ? 1 : 2) {
    const float y = (float)twice / 2;
    for (size_t i = 0; i < COUNT; i++) {
      float power = twice % 2 ? sqrtf(x[i] == 0 ? 0 : x[i]) : 1;
      for (float left = fabsf(y); left >= 1; left--)
        power *= x[i];
      expected[i] = isnan(power) ? float_of(CANONICAL_NAN) : y < 0 ? 1 / power : power;
      cr_assert(bits_of(evaluate_op(SAMEBITS_SCALAR_POWER, x[i], y)) == bits_of(expected[i]),
                "a power takes other steps");
    }
    FOR_EACH_ISA(context) {
      const samebits_elementwise_desc call = {SAMEBITS_SCALAR_POWER, 1, COUNT, x, &y, out, {1, 1}};
      assert_ok(samebits_elementwise(context, &call));
      assert_same_bits(out, expected, COUNT, "scalar_power");
    }
  }
}

/* Many CPUs take a hundred times as long over such a step. The usual activations never take one,
 * even for a subnormal result. A scalar power's ways each underflow where another is chosen. */
Test(functions, no_step_underflows_unless_the_input_or_the_result_nearly_does) {
  const float least = 0x1p-90f;
  rng rng = {1107};
  for (size_t i = 0; function_at(i); i++) {
    const function *f = function_at(i);
    const size_t op = f->op;
    const bool never = op < SAMEBITS_ADD || op == SAMEBITS_ERFC;
    for (size_t n = 0; op != SAMEBITS_SCALAR_POWER && n < scaled(3000); n++) {
      const float x = n % 2 ? moderate(&rng) : any_bits(&rng), y = moderate(&rng);
      const float operands[] = {x, f->binary ? y : f->parameters[0], f->parameters[1],
                                f->parameters[2]};
      const double size = fabs(f->exact(op == SAMEBITS_POWER ? fabsf(x) : x, y));
      const bool excused = fabsf(x) < least ||
                           (!never && (fabsf(x) > 1 / least || (size < least && size > 0x1p-160)));
      if (!excused && subnormal_steps(op, operands))
        cr_assert(false, "%s(%.9g, %.9g)", f->name, x, y);
    }
  }
  cr_assert(subnormal_steps(SAMEBITS_MULTIPLY, (float[4]){1e-30f, 1e-30f}) == 1,
            "an underflow is not counted");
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
      const bool is_claimed = !isinf(f->most_ulps(x[j], x[j], true));
      cr_assert(!is_claimed || 2 * exact != floor(2 * exact) || out[j] == exact,
                "%s(%g) is %.9g, not %g", f->name, x[j], out[j], exact);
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
    if (takes_angles(function_at(i)))
      check_function(function_at(i), x, SAMPLES);
}
