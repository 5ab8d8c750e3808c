/* The other suites are only as good as their evaluator and their data. */
#include "support/check.h"
#include "support/data.h"
#include "support/evaluator.h"
#include "support/integer_fma.h"
#include "support/platform.h"

#define T TWO_TO_24

static void assert_sum(order order, const float *x, size_t k, float expected, const char *what) {
  float ones[32];
  fill_constant(ones, COUNT_OF(ones), 1);
  float sum = evaluate_dot(&order, x, ones, k, 0);
  assert_same_bits(&sum, &expected, 1, what);
}

Test(oracle, evaluator_joins_lanes_as_the_spec_says) {
  const float lanes[] = {T, 1, -T, 1}, neighbours[] = {T, 1, 1, -T};
  assert_sum((order){4, .horizontal_sum = order_halving}, lanes, 4, 2, "(T - T) + (1 + 1)");
  assert_sum((order){4, .horizontal_sum = order_pairwise}, lanes, 4, 1, "(T + 1) + (-T + 1)");
  assert_sum((order){4, .horizontal_sum = order_pairwise}, neighbours, 4, 1, "(T + 1) + (1 - T)");
  assert_sum((order){4, .horizontal_sum = order_sequential}, neighbours, 4, 0, "T + 1 + 1 - T");
}

Test(oracle, evaluator_deals_terms_to_lanes_and_tail_as_the_spec_says) {
  const float spread[32] = {[0] = T, [4] = 1, [8] = 1, [16] = -T}, tail[] = {T, 1, -T};
  assert_sum((order){.lanes = 4}, spread, 32, 0, "both ones in T's lane");
  assert_sum((order){.lanes = 8}, spread, 32, 1, "a one in T's lane");
  assert_sum((order){.lanes = 16}, spread, 32, 2, "T's lane to itself");
  assert_sum((order){4, .tail = order_ascending}, tail, 3, 0, "T + 1 - T");
  assert_sum((order){4, .tail = order_descending}, tail, 3, 1, "-T + 1 + T");
}

Test(oracle, evaluator_rounds_a_product_only_when_separate) {
  const float x[] = {-(T + 8192), 4097}, w[] = {1, 4097}; /* 4097² = T + 8193 */
  float fused = evaluate_dot(&(order){8, .multiply_add = order_fused}, x, w, 2, 0);
  float separate = evaluate_dot(&(order){8, .multiply_add = order_separate}, x, w, 2, 0);
  cr_assert(fused == 1 && separate == 0, "fused %g, separate %g", fused, separate);
}

Test(oracle, integer_fma_agrees_with_an_exact_libm) {
  if (!FMAF_IS_EXACT)
    cr_skip_test("this platform's fmaf may round twice");
  rng rng = {1};
  for (size_t i = 0; i < scaled(3000000); i++) {
    data_kind kind = (data_kind)(i % (DATA_KINDS + 1)); /* the extra kind is any bits at all */
    float v[4];
    for (size_t j = 0; j < COUNT_OF(v); j++)
      v[j] = kind == DATA_KINDS ? float_of(random_bits(&rng)) : random_value(&rng, kind, 0);
    float c = one_in(&rng, 4) ? -v[0] * v[1] : v[2] * v[3];
    float ours = integer_fma(v[0], v[1], c), theirs = fmaf(v[0], v[1], c);
    cr_assert(bits_of(ours) == bits_of(theirs) || (isnan(ours) && isnan(theirs)),
              "%a * %a + %a gave %a, not %a", v[0], v[1], c, ours, theirs);
  }
}

Test(oracle, short_mantissas_expose_double_rounding) {
  rng rng = {2};
  size_t exposed = 0;
  for (size_t i = 0; i < 10000; i++) {
    float v[4];
    fill_random(v, COUNT_OF(v), &rng, DATA_SHORT_MANTISSAS, 2);
    float c = v[2] * v[3];
    exposed += integer_fma(v[0], v[1], c) != (float)((double)v[0] * v[1] + c);
  }
  cr_assert(exposed >= 100, "only %zu sums in 10000 show it", exposed);
}

Test(oracle, ordinary_data_tells_all_36_orders_apart) {
  enum { ORDERS = 36, SUMS = 40, K = 47 };
  static float sums[ORDERS][SUMS];
  for (size_t i = 0; i < ORDERS; i++) {
    order order = {(size_t)4 << i % 3, i / 3 % 2, i / 6 % 3, i / 18};
    rng rng = {3};
    for (size_t j = 0; j < SUMS; j++) {
      float rows[2 * K];
      fill_random(rows, COUNT_OF(rows), &rng, DATA_ORDINARY, K);
      sums[i][j] = evaluate_dot(&order, rows, rows + K, K, 0);
    }
    for (size_t other = 0; other < i; other++)
      cr_assert(samebits_hash(sums[i], SUMS) != samebits_hash(sums[other], SUMS),
                "orders %zu and %zu agree", i, other);
  }
}
