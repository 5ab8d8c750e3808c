#include "support/layer.h"
#include "support/recipes.h"

#include <math.h>

enum { LONGEST = 100, MOST_PADDING = 40 };

Test(rowwise, follows_the_recipes_in_any_shape_and_stride_and_in_place) {
  const float epsilons[] = {0, 1e-12f, 1e-5f, 3};
  rng rng = {87};
  for (size_t i = 0; i < scaled(560); i++) {
    layer l = {ROWWISE, i, .rowwise = {.op = nth_op(SB_ROWWISE, i / 3)}};
    samebits_rowwise_desc *d = &l.rowwise;
    d->rows = random_in(&rng, 1, 6);
    const size_t n = d->columns = random_in(&rng, 1, one_in(&rng, 20) ? 1100 : 70);
    const size_t results = sb_operations[d->op].reduces ? 1 : n;
    const data_kind kind = random_kind(&rng, n);
    d->x_stride = random_stride(&rng, n);
    d->x = add_input(&l, rows_span(d->rows, n, d->x_stride), &rng, kind, n / 2);
    if (sb_operations[d->op].takes_epsilon)
      d->epsilon = epsilons[random_in(&rng, 0, COUNT_OF(epsilons) - 1)];
    if (sb_operations[d->op].takes_weight) {
      d->weight = one_in(&rng, 3) ? NULL : add_input(&l, n, &rng, kind, n);
      d->bias = one_in(&rng, 3) ? NULL : add_input(&l, n, &rng, kind, n);
    }
    const bool in_place = results == n && one_in(&rng, 2);
    d->out_stride = in_place ? d->x_stride : random_stride(&rng, results);
    d->out = in_place ? output_in_place(&l, d->x)
                      : add_output(&l, rows_span(d->rows, results, d->out_stride));
    check_layer(&l);
  }
}

static void apply(samebits_context *context, size_t op, const float *x, size_t n, float *out) {
  assert_ok(samebits_rowwise(
      context, &(samebits_rowwise_desc){.op = op, .rows = 1, .columns = n, .x = x, .out = out}));
}

static void check_padding(size_t op, float padding) {
  rng rng = {88};
  for (size_t i = 0; i < scaled(200); i++) {
    float x[LONGEST + 2 * MOST_PADDING], plain[COUNT_OF(x)], padded[COUNT_OF(x)];
    const size_t n = random_in(&rng, 1, LONGEST), right = random_in(&rng, 0, MOST_PADDING);
    const size_t left = harmless_left_padding(i % MOST_PADDING);
    fill_constant(x, COUNT_OF(x), padding);
    fill_random(x + left, n, &rng, random_kind(&rng, n), n);
    FOR_EACH_ISA(context) {
      apply(context, op, x + left, n, plain);
      apply(context, op, x, left + n + right, padded);
      const bool sums = op == SAMEBITS_SUM;
      assert_same_bits(padded + (sums ? 0 : left), plain, sums ? 1 : n, "the padded row");
    }
  }
}

Test(rowwise, zeros_on_either_side_change_no_sum) {
  check_padding(SAMEBITS_SUM, 0);
  check_padding(SAMEBITS_SUM, -0.0f);
  check_padding(SAMEBITS_L2_NORMALIZE, 0);
}

Test(rowwise, minus_infinity_on_either_side_changes_no_softmax) {
  check_padding(SAMEBITS_SOFTMAX, -INFINITY);
  check_padding(SAMEBITS_LOG_SOFTMAX, -INFINITY);
}

Test(rowwise, degenerate_rows_give_the_stated_results) {
  const float nan = float_of(CANONICAL_NAN), hidden[] = {-INFINITY, -INFINITY};
  FOR_EACH_ISA(context) {
    float out[4];
    mark_unwritten(out, 4);
    apply(context, SAMEBITS_SUM, NULL, 0, out);
    apply(context, SAMEBITS_MEAN, NULL, 0, out + 1);
    apply(context, SAMEBITS_SOFTMAX, hidden, 2, out + 2);
    assert_same_bits(out, (float[]){0, nan, nan, nan}, 4, "empty sum and mean, hidden softmax");
  }
}
