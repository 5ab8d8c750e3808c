/* The functions of float64, against their recipes and the C library. */
#include "support/check.h"
#include "support/data.h"
#include "support/platform.h"
#include "support/recipes.h"

#include <float.h>
#include <math.h>

enum { SAMPLES = 1024 };

static const struct {
  size_t op;
  double (*reference)(double);
} functions[] = {
    {SAMEBITS_EXP, exp}, {SAMEBITS_LOG, log}, {SAMEBITS_SIN, sin}, {SAMEBITS_COS, cos}};

/* Both are within one last place of the truth, and so are equal or neighbours. */
static bool agree(double a, double b) {
  return isnan(b) ? isnan(a) : a == b || (nextafter(a, b) == b && isinf(a) == isinf(b));
}

static void check(const double *x, size_t count) {
  static double expected[SAMPLES], out[SAMPLES];
  const samebits_tensor from = {(double *)x, SAMEBITS_FLOAT64, 1, {count}, {1}};
  const samebits_tensor to = {out, SAMEBITS_FLOAT64, 1, {count}, {1}};
  for (size_t f = 0; f < COUNT_OF(functions); f++) {
    const size_t op = functions[f].op;
    for (size_t i = 0; i < count; i++) {
      expected[i] = evaluate_float64(op, x[i], 0);
      const bool known = LIBM_REDUCES_ANGLES || f < 2 || fabs(x[i]) < 1;
      if (known && !agree(expected[i], functions[f].reference(x[i])))
        cr_assert(false, "%s(%.17g) is %.17g", sb_operations[op].name, x[i], expected[i]);
    }
    FOR_EACH_ISA(context) {
      const samebits_apply_desc desc = {sizeof desc, op, {&from}, {&to}};
      assert_ok(samebits_apply(context, &desc));
      cr_assert(memcmp(out, expected, count * sizeof *out) == 0, "%s on %s", sb_operations[op].name,
                samebits_context_isa(context));
    }
  }
}

Test(float64, functions_are_accurate_and_alike_at_any_size) {
  static double x[SAMPLES];
  rng rng = {1105};
  for (size_t block = 0; block < scaled(20); block++) {
    for (size_t i = 0; i < SAMPLES; i++) {
      uint64_t word = (uint64_t)random_bits(&rng) << 32;
      word |= random_bits(&rng);
      const uint64_t moderate = (uint64_t)random_in(&rng, 1018, i % 4 ? 1033 : 1080) << 52;
      x[i] = double_of(block % 2 ? word : (word & 0x800fffffffffffff) | moderate);
    }
    check(x, SAMPLES);
  }
}

Test(float64, functions_are_accurate_and_alike_around_special_inputs) {
  const double centres[] = {0,
                            DBL_MIN,
                            0.7071067811865476,
                            1,
                            708.3964185322641,
                            709.782712893384,
                            745.2,
                            0x1p20,
                            0x1p54,
                            0x1p78,
                            INFINITY};
  static double x[SAMPLES];
  size_t count = 0;
  for (; count < COUNT_OF(centres) * 10; count++)
    x[count] =
        double_of((word_of(centres[count / 10]) + count % 5 - 2) ^ (uint64_t)(count % 2) << 63);
  for (double turns = 1; count < SAMPLES; count++, turns = ceil(turns * 1.03))
    x[count] = turns * 1.5707963267948966;
  check(x, count);
}

/* The C library is no judge here: it may lose some of the last places. */
Test(float64, the_double_that_is_nearest_to_a_quarter_turn_keeps_its_digits) {
  cr_assert(evaluate_float64(SAMEBITS_COS, 0x1.6ac5b262ca1ffp+849, 0) == -4.6871659242546276e-19,
            "the hardest angle is reduced wrongly");
}
