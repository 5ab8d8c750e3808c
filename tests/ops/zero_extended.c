/* A zero-extended matmul has no tail. internal_forms.c forces each form on it. */
#include "support/evaluator.h"
#include "support/samples.h"

#include <math.h>

static problem *extended(size_t m, size_t n, size_t k, size_t stride) {
  const samebits_matmul_desc shape = {
      .m = m, .n = n, .k = k, .x_stride = stride, .w_stride = stride, .zero_extended = 1};
  return new_matmul(shape, BEFORE_GUARD);
}

/* The longer product must give the shorter one's results, and is not evaluated itself. Zeros in
 * front move each term to another lane, which the halving tree does not notice. */
Test(zero_extended, zeros_before_or_after_the_terms_change_nothing) {
  rng rng = {85};
  for (size_t i = 0; i < scaled(150); i++) {
    const size_t m = random_in(&rng, 1, i % 3 ? 12 : 1), n = random_in(&rng, 1, 70);
    const size_t k = random_in(&rng, 0, 30), after = random_in(&rng, 0, 17);
    const size_t before = spec_order.horizontal_sum == order_halving ? random_in(&rng, 0, 17) : 0;
    problem *bare = randomise(extended(m, n, k, 0), &rng);
    problem *padded = extended(m, n, before + k + after, 0);
    fill_random(padded->w.values, padded->w.count, &rng, DATA_ORDINARY, 1);
    for (size_t p = 0; p < k; p++) {
      for (size_t row = 0; row < m; row++)
        padded->x.values[row * padded->k + before + p] = bare->x.values[row * k + p];
      for (size_t row = 0; row < n; row++)
        padded->w.values[row * padded->k + before + p] = bare->w.values[row * k + p];
    }
    padded->matmul.bias = bare->matmul.bias;
    memcpy(padded->expected, bare->expected, m * n * sizeof(float));
    check_and_free(padded);
    check_and_free(bare);
  }
}

/* An infinite last term times a zero of the extension would be NaN, and so would a read past it. */
Test(zero_extended, infinities_at_a_rows_end_and_nans_past_it_stay_in_their_places) {
  rng rng = {86};
  for (size_t k = 1; k <= 2 * spec_order.lanes + 1; k++) {
    for (size_t m = 1; m <= 9; m += 4) {
      const size_t n = 37, stride = k + 1;
      problem *p = randomise_as(extended(m, n, k, stride), &rng, DATA_ORDINARY);
      for (size_t row = 1; row < n; row++) {
        p->w.values[row * stride - 1] = NAN;
        p->w.values[row * stride + k - 1] = row % 3 ? 1 : INFINITY;
        if (row < m) {
          p->x.values[row * stride - 1] = NAN;
          p->x.values[row * stride + k - 1] = row % 2 ? 1 : -INFINITY;
        }
      }
      evaluate(p);
      for (size_t i = 0; i < m * n; i++)
        cr_assert(!isnan(p->expected[i]), "output %zu is NaN", i);
      check_and_free(p);
    }
  }
}

Test(zero_extended, shares_packed_weights_with_the_default_and_differs_from_it) {
  rng rng = {87};
  problem *p = randomise_as(extended(9, 50, 4 * spec_order.lanes - 1, 0), &rng, DATA_ORDINARY);
  FOR_EACH_ISA(context) {
    samebits_weights *weights = pack(p, context);
    for (int call = 0; call < 2; call++) {
      check_with(p, context, (extras){.packed_w = weights});
      p->matmul.zero_extended = !p->matmul.zero_extended;
      evaluate(p);
      cr_assert(memcmp(p->out.values, p->expected, p->out.count * sizeof(float)) != 0,
                "the two orders agree");
    }
    samebits_weights_free(weights);
  }
  free_problem(p);
}
