#include "cpu/kernels.h"
#include "support/layer.h"
#include "support/platform.h"
#include "support/recipes.h"

#include <math.h>
#include <stdlib.h>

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

Test(rowwise, a_long_row_keeps_its_digits) {
  const size_t n = scaled(100) < 100 ? 150001 : 1000000;
  float *x = allocate(n * sizeof *x), result = 0;
  fill_constant(x, n, 1.01f);
  apply(NULL, SAMEBITS_MEAN, x, n, &result);
  cr_assert(fabs(result / 1.01 - 1) < 3e-5 * 8 / (double)sb_lanes, "the mean is %.7f", result);
  fill_constant(x, n, 0.8f);
  assert_ok(samebits_rowwise(
      NULL, &(samebits_rowwise_desc){SAMEBITS_LAYER_NORM, 1, n, x, x, .epsilon = 1e-5f}));
  cr_assert(x[0] == 0 && x[n - 1] == 0, "a flat row's norm is %g", x[0]);
  free(x);
}

/* The first block's 2^24 would absorb each 1 in a lane, and each block's sum in a float. */
Test(rowwise, blocks_start_after_16384_terms_and_are_added_in_float64) {
  const size_t block = BLOCK_TERMS;
  float *x = allocate((2 * block + 1) * sizeof *x), sums[2];
  x[0] = 0x1p24f;
  x[block - 16] = x[block] = x[2 * block] = 1;
  FOR_EACH_ISA(context) {
    apply(context, SAMEBITS_SUM, x, block, sums);
    apply(context, SAMEBITS_SUM, x, 2 * block + 1, sums + 1);
    assert_same_bits(sums, (float[]){0x1p24f, 0x1p24f + 2}, 2, "one block, and three");
  }
  free(x);
}

Test(rowwise, a_norm_of_huge_or_tiny_values_is_that_of_ordinary_ones) {
  const size_t ops[] = {SAMEBITS_LAYER_NORM, SAMEBITS_RMS_NORM, SAMEBITS_L2_NORMALIZE};
  const int exponents[] = {-120, -100, -75, 66, 100, 120};
  rng rng = {89};
  float x[LONGEST], moved[LONGEST], expected[LONGEST];
  fill_random(x, LONGEST, &rng, DATA_ORDINARY, LONGEST);
  x[0] = 20; /* so that even the smallest mean is not subnormal */
  FOR_EACH_ISA(context) {
    for (size_t i = 0; i < COUNT_OF(ops) * COUNT_OF(exponents); i++) {
      for (size_t p = 0; p < LONGEST; p++)
        moved[p] = ldexpf(x[p], exponents[i / COUNT_OF(ops)]);
      apply(context, ops[i % COUNT_OF(ops)], x, LONGEST, expected);
      apply(context, ops[i % COUNT_OF(ops)], moved, LONGEST, moved);
      assert_same_bits(moved, expected, LONGEST, "the norm of a scaled row");
    }
    const float nan = float_of(CANONICAL_NAN);
    apply(context, SAMEBITS_LAYER_NORM, (float[]){3e38f, -3e38f, 3e38f}, 3, moved);
    assert_same_bits(moved, (float[]){nan, nan, nan}, 3, "a deviation that overflows");
  }
}

Test(rowwise, softmax_follows_its_recipe_where_weights_are_subnormal) {
  rng rng = {90};
  for (size_t i = 0; i < scaled(100); i++) {
    const size_t op = i % 2 ? SAMEBITS_SOFTMAX : SAMEBITS_LOG_SOFTMAX, n = 61;
    layer l = {ROWWISE, i, .rowwise = {op, 1, n}};
    float *x = add_input(&l, n, &rng, DATA_ORDINARY, n);
    for (size_t p = 1 + i / 2 % 7; p < n; p++)
      x[p] = -85 - (float)random_in(&rng, 0, 1 << 20) / 50000;
    l.rowwise.x = x;
    l.rowwise.out = add_output(&l, n);
    check_layer(&l);
  }
}

#if defined(__x86_64__) || defined(_M_X64)
/* Many CPUs take a hundred times as long over a step that sets these flags. The library restores
 * the caller's, so the kernels are wrapped to see them. */
enum { UNDERFLOW_FLAG = 0x10, DENORMAL_OR_UNDERFLOW = 0x12, MOST_KERNELS = 256 };
static const sb_pass_kernels *real_passes;
static const sb_row_step *next_step;
static uint64_t flags_seen;

static const sb_pass_kernels *next_pass(void) {
  while (next_step->kind == SB_STEP_NUMBERS)
    next_step++;
  return &real_passes[next_step++->kernel];
}

static void watched_store(const sb_store_pass *call) {
  next_pass()->store[SB_ALONG](call);
  flags_seen |= fp_state();
}

static void watched_reduce(const sb_reduce_pass *call) { next_pass()->reduce[SB_ALONG](call); }

static bool is_slow(const samebits_context *context, size_t op, const float *x, size_t n) {
  float out[LONGEST];
  sb_kernels isa = *context->kernels;
  sb_pass_kernels passes[MOST_KERNELS];
  real_passes = isa.passes;
  next_step = sb_row_programs[op];
  for (const sb_row_step *step = next_step; step->kind; step++) {
    passes[step->kernel] = real_passes[step->kernel];
    if (step->kind == SB_STEP_STORE)
      passes[step->kernel].store[SB_ALONG] = watched_store;
    else if (step->kind != SB_STEP_NUMBERS)
      passes[step->kernel].reduce[SB_ALONG] = watched_reduce;
  }
  isa.passes = passes;
  samebits_context watched = *context;
  watched.kernels = &isa;
  flags_seen = 0;
  set_fp_state(fp_state() & ~(uint64_t)DENORMAL_OR_UNDERFLOW);
  apply(&watched, op, x, n, out);
  return flags_seen & DENORMAL_OR_UNDERFLOW;
}

Test(rowwise, masked_and_very_negative_logits_make_no_subnormals) {
  const float remote[] = {-INFINITY, -3.4e38f, -1e9f, -1e4f, -200, -103};
  float x[LONGEST - 3], weights[COUNT_OF(x)], total = 0;
  for (size_t p = 0; p < COUNT_OF(x); p++)
    x[p] = p < 9 ? 0 : remote[p % COUNT_OF(remote)];
  FOR_EACH_ISA(context) {
    /* exp(-103) is subnormal, but its share of the total rounds to 0. */
    cr_assert(!is_slow(context, SAMEBITS_SOFTMAX, x, COUNT_OF(x)), "%s",
              samebits_context_isa(context));
    const float subnormal_result[] = {95, 94, 1, -8};
    cr_assert(!is_slow(context, SAMEBITS_LOG_SOFTMAX, subnormal_result, 4),
              "log-softmax makes a subnormal");
    cr_assert(is_slow(context, SAMEBITS_SOFTMAX, subnormal_result, 4), "the flags go unseen");

    set_fp_state(fp_state() & ~(uint64_t)DENORMAL_OR_UNDERFLOW);
    context->kernels->attention_weights((sb_row){11, x + 6, weights, &total});
    cr_assert(!(fp_state() & UNDERFLOW_FLAG), "a subnormal weight is made by underflow");
    const float hidden[] = {0, -INFINITY, -3.4e38f, -1e4f, -105, 0};
    set_fp_state(fp_state() & ~(uint64_t)DENORMAL_OR_UNDERFLOW);
    context->kernels->attention_weights((sb_row){COUNT_OF(hidden), hidden, weights, &total});
    cr_assert(!(fp_state() & DENORMAL_OR_UNDERFLOW) && total == 2, "weights of zero are slow");
  }
}
#endif
