/* Strides, batches and broadcasting, chosen by hand and then at random. */
#include "support/evaluator.h"
#include "support/samples.h"

#include <math.h>

Test(matmul_geometry, axes_broadcast_as_in_numpy) {
  const float x[] = {1, 2}, w[] = {10, 100, 1000}, expected[] = {10, 100, 1000, 20, 200, 2000};
  float out[COUNT_OF(expected)];
  samebits_matmul_desc desc = {.m = 1,
                               .n = 1,
                               .k = 1,
                               .x = x,
                               .w = w,
                               .out = out,
                               .batch_rank = 2,
                               .x_batch = {2, 1},
                               .w_batch = {1, 3}};
  assert_ok(samebits_matmul(NULL, &desc));
  assert_same_bits(out, expected, COUNT_OF(out), "[2, 1] with [1, 3]");
}

Test(matmul_geometry, attention_heads_may_be_interleaved_in_the_rows) {
  const size_t heads = 4, tokens = 19, width = 24;
  rng rng = {50};
  samebits_matmul_desc scores = {.m = tokens,
                                 .n = tokens,
                                 .k = width,
                                 .x_stride = heads * width,
                                 .w_stride = heads * width,
                                 .batch_rank = 1,
                                 .x_batch = {heads},
                                 .w_batch = {heads},
                                 .x_batch_stride = {width},
                                 .w_batch_stride = {width}};
  check_and_free(randomise(new_matmul(scores, ON_HEAP), &rng));
  samebits_matmul_desc mix = {.m = tokens,
                              .n = width,
                              .k = tokens,
                              .w_layout = SAMEBITS_W_KN,
                              .w_stride = heads * width,
                              .out_stride = heads * width,
                              .batch_rank = 1,
                              .x_batch = {heads},
                              .w_batch = {heads},
                              .w_batch_stride = {width},
                              .out_batch_stride = {width}};
  check_and_free(randomise(new_matmul(mix, ON_HEAP), &rng));
}

Test(matmul_geometry, packed_weights_need_no_w_batch_and_refuse_a_real_one) {
  rng rng = {51};
  samebits_matmul_desc shape = {
      .m = 3, .n = 20, .k = 11, .batch_rank = 1, .x_batch = {4}, .w_batch = {1}};
  problem *p = randomise(new_matmul(shape, ON_HEAP), &rng);
  samebits_weights *weights = pack(p, NULL);
  for (p->matmul.w_batch[0] = 0; p->matmul.w_batch[0] < 2; p->matmul.w_batch[0]++)
    check_with(p, NULL, (extras){.packed_w = weights});
  p->matmul.w_batch[0] = 4;
  assert_refused(solve(p, NULL, (extras){.packed_w = weights}), SAMEBITS_INVALID_ARGUMENT,
                 "w_batch");
  samebits_weights *unused = NULL;
  assert_refused(samebits_matmul_pack(NULL, &p->matmul, &unused), SAMEBITS_INVALID_ARGUMENT,
                 "w_batch");
  samebits_weights_free(weights);
  free_problem(p);
}

Test(matmul_geometry, a_forgotten_rank_is_refused) {
  size_t sizes[SAMEBITS_MAX_CONV_RANK];
  const samebits_matmul_desc matmul = {.m = 1, .n = 1, .k = 1, .x_batch = {3}, .w_batch = {3}};
  assert_refused(samebits_matmul_scratch_bytes(NULL, &matmul, sizes), SAMEBITS_INVALID_ARGUMENT,
                 "batch_rank");
  const samebits_conv_desc conv = {.rank = 1, .input = {4, 4}, .kernel = {3, 3}};
  assert_refused(samebits_conv_output_shape(&conv, sizes), SAMEBITS_INVALID_ARGUMENT, "rank");
  const samebits_pooling_desc pool = {
      .op = SAMEBITS_MAX_POOL, .rank = 1, .input = {4, 4}, .kernel = {2, 2}};
  assert_refused(samebits_pooling_output_shape(&pool, sizes), SAMEBITS_INVALID_ARGUMENT, "rank");
}

static void poison_gaps(buffer operand, size_t columns, size_t stride) {
  for (size_t i = 0; i < operand.count; i++)
    if (i % stride >= columns)
      operand.values[i] = NAN;
}

Test(matmul_geometry, what_lies_between_rows_is_never_used) {
  rng rng = {52};
  for (size_t i = 0; i < scaled(120); i++) {
    samebits_matmul_desc d = {
        .m = 1 + i % 23, .n = 1 + i * 7 % 59, .k = 1 + i % 37, .w_layout = i % 2};
    size_t w_columns = d.w_layout == SAMEBITS_W_KN ? d.n : d.k;
    d.x_stride = d.k + random_in(&rng, 1, 17);
    d.w_stride = w_columns + random_in(&rng, 1, 17);
    problem *p = randomise_as(new_matmul(d, ON_HEAP), &rng, DATA_ORDINARY);
    poison_gaps(p->x, d.k, d.x_stride);
    poison_gaps(p->w, w_columns, d.w_stride);
    check_and_free(p);
  }
}

/* The default, or `dense` with a gap. */
static size_t random_stride(rng *rng, size_t dense) {
  return one_in(rng, 2) ? 0 : dense + random_in(rng, 0, 19);
}

static samebits_matmul_desc random_shape(rng *rng, size_t max_m, size_t max_n, size_t max_k) {
  samebits_matmul_desc d = {.m = random_in(rng, 1, max_m)};
  d.n = random_in(rng, 1, max_n);
  d.k = random_in(rng, 0, max_k);
  d.w_layout = random_in(rng, SAMEBITS_W_NK, SAMEBITS_W_KN);
  d.x_stride = random_stride(rng, d.k);
  d.w_stride = random_stride(rng, d.w_layout == SAMEBITS_W_KN ? d.n : d.k);
  d.out_stride = random_stride(rng, d.n);
  return d;
}

static void add_random_batch(samebits_matmul_desc *d, rng *rng) {
  d->batch_rank = random_in(rng, 1, SAMEBITS_MAX_BATCH_RANK);
  bool one_w = one_in(rng, 3);
  for (size_t axis = 0; axis < d->batch_rank; axis++) {
    size_t extent = random_in(rng, 1, d->batch_rank <= 2 ? 5 : 3);
    d->x_batch[axis] = one_in(rng, 4) ? 1 : extent;
    d->w_batch[axis] = one_w || one_in(rng, 4) ? 1 : extent;
  }
  if (one_in(rng, 2))
    return;
  for (size_t axis = d->batch_rank; axis-- > 0;) {
    samebits_matmul_desc dense = matmul_with_defaults(*d);
    d->x_batch_stride[axis] = random_stride(rng, dense.x_batch_stride[axis]);
    d->w_batch_stride[axis] = random_stride(rng, dense.w_batch_stride[axis]);
    d->out_batch_stride[axis] = random_stride(rng, dense.out_batch_stride[axis]);
  }
}

Test(matmul_geometry, random_batches_match_the_spec) {
  rng rng = {53};
  for (size_t i = 0; i < scaled(500); i++) {
    samebits_matmul_desc shape = random_shape(&rng, 14, 56, 35);
    add_random_batch(&shape, &rng);
    check_and_free(randomise(new_matmul(shape, ON_HEAP), &rng));
  }
}

Test(matmul_geometry, random_shapes_match_the_spec) {
  const size_t limits[][3] = {{90, 150, 130}, {4, 900, 300}, {900, 9, 150}, {300, 400, 12}};
  rng rng = {54};
  for (size_t i = 0; i < scaled(120); i++) {
    const size_t *limit = limits[i % COUNT_OF(limits)];
    samebits_matmul_desc shape = random_shape(&rng, limit[0], limit[1], limit[2]);
    check_and_free(randomise(new_matmul(shape, ON_HEAP), &rng));
  }
}

Test(matmul_geometry, random_shapes_beyond_the_cache_match_the_spec_on_threads) {
  const size_t limits[][3] = {{200, 700, 700}, {40, 200, 9000}, {2000, 300, 100}, {6, 3000, 2000}};
  rng rng = {55};
  for (size_t i = 0; i < scaled(24); i++) {
    const size_t *limit = limits[i % COUNT_OF(limits)];
    problem *p =
        randomise(new_matmul(random_shape(&rng, limit[0], limit[1], limit[2]), ON_HEAP), &rng);
    samebits_context *context = new_context(NULL, 1 + i % 7);
    check_on(p, context);
    samebits_context_free(context);
    free_problem(p);
  }
}
