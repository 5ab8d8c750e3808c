/* check_on() runs nearly every problem packed as well. These cover the rest of the contract. */
#include "support/samples.h"

static void assert_unpacks_to(const problem *p, const float *expected, size_t count) {
  buffer w = new_buffer(count, BEFORE_GUARD);
  FOR_EACH_ISA(context) {
    samebits_weights *weights = pack(p, context);
    mark_unwritten(w.values, count);
    assert_ok(samebits_weights_unpack(weights, w.values, count));
    assert_same_bits(w.values, expected, count, p->name);
    samebits_weights_free(weights);
  }
  free_buffer(w);
}

/* NaN payloads and negative zeros included. */
static void fill_with_any_bits(buffer w, rng *rng) {
  for (size_t i = 0; i < w.count; i++)
    w.values[i] = i % 2 ? float_of(random_bits(rng)) : random_value(rng, DATA_SPECIAL, 0);
}

Test(packed_weights, unpack_to_dense_rows_from_either_layout) {
  rng rng = {90};
  for (size_t i = 0; i < scaled(400); i++) {
    size_t n = random_in(&rng, 1, 100), k = random_in(&rng, 0, 70), layout = i % 2;
    size_t stride = (layout == SAMEBITS_W_KN ? n : k) + i % 3;
    samebits_matmul_desc shape = {.n = n, .k = k, .w_layout = layout, .w_stride = stride};
    problem *p = new_matmul(shape, BEFORE_GUARD);
    fill_with_any_bits(p->w, &rng);
    buffer dense = new_buffer(n * k, ON_HEAP);
    for (size_t row = 0; row < n; row++)
      for (size_t term = 0; term < k; term++)
        dense.values[row * k + term] =
            p->w.values[layout == SAMEBITS_W_KN ? term * stride + row : row * stride + term];
    assert_unpacks_to(p, dense.values, dense.count);
    free_buffer(dense);
    free_problem(p);
  }
}

Test(packed_weights, unpack_to_a_convolutions_own_layout) {
  rng rng = {91};
  for (size_t i = 0; i < scaled(200); i++) {
    size_t groups = 1 + i % 4, inputs = random_in(&rng, 1, 6), outputs = random_in(&rng, 1, 20);
    problem *p = new_conv(
        square_conv(groups * inputs, groups * outputs, groups, 3, 1 + i % 3, 1, 0), BEFORE_GUARD);
    fill_with_any_bits(p->w, &rng);
    assert_unpacks_to(p, p->w.values, p->w.count);
    free_problem(p);
  }
}

Test(packed_weights, outlive_their_source_and_their_context) {
  problem *p;
  for (size_t i = 0; (p = small_sample(i)); i++) {
    samebits_context *packer = new_context(NULL, 3);
    samebits_weights *weights = pack(p, packer);
    samebits_context_free(packer);
    mark_unwritten(p->w.values, p->w.count);
    check_with(p, isa_context(0), (extras){.packed_w = weights});
    samebits_weights_free(weights);
    free_problem(p);
  }
}

Test(packed_weights, of_a_convolution_serve_any_image_stride_and_padding) {
  rng rng = {92};
  for (size_t i = 0; i < 4; i++) {
    size_t groups = i % 2 ? 6 : 1, kernel = i / 2 ? 3 : 1;
    problem *first =
        randomise(new_conv(square_conv(6, 12, groups, 3, kernel, 1, 0), ON_HEAP), &rng);
    samebits_conv_desc only_weights = {.rank = 2,
                                       .in_channels = 6,
                                       .out_channels = 12,
                                       .groups = i % 2 ? groups : 0,
                                       .kernel = {kernel, kernel},
                                       .w = first->w.values};
    samebits_weights *weights = NULL;
    assert_ok(samebits_conv_pack(NULL, &only_weights, &weights));
    for (size_t size = 1; size < 30; size += 4) {
      samebits_conv_desc shape = square_conv(6, 12, groups, size, kernel, 1 + size % 3, 2);
      shape.batch = 1 + size % 5 / 3;
      shape.dilation[1] = 1 + size / 4 % 2;
      problem *p = randomise(new_conv(shape, ON_HEAP), &rng);
      memcpy(p->w.values, first->w.values, p->w.count * sizeof(float));
      evaluate(p);
      check_with(p, NULL, (extras){.packed_w = weights});
      free_problem(p);
    }
    samebits_weights_free(weights);
    free_problem(first);
  }
}

static void assert_weights_refused(problem *packed, const samebits_context *packer, problem *p) {
  samebits_weights *weights = pack(packed, packer);
  assert_refused(solve(p, isa_context(0), (extras){.packed_w = weights}), SAMEBITS_INVALID_ARGUMENT,
                 "packed_w");
  cr_assert(count_written(p->out.values, p->out.count) == 0, "%s wrote its output", p->name);
  samebits_weights_free(weights);
  free_problem(packed);
  free_problem(p);
}

Test(packed_weights, of_another_isa_are_refused) {
  if (!isa_context(1))
    cr_skip_test("this platform has one ISA");
  for (size_t isa = 1; isa_context(isa); isa++)
    for (size_t i = 0; i < 2; i++)
      assert_weights_refused(small_sample(i), isa_context(isa), small_sample(i));
}

static problem *matmul_of(size_t n, size_t k) {
  return new_matmul((samebits_matmul_desc){.m = 2, .n = n, .k = k}, ON_HEAP);
}

static problem *conv_of(size_t in_channels, size_t out_channels, size_t groups, size_t kernel) {
  return new_conv(square_conv(in_channels, out_channels, groups, 4, kernel, 1, 0), ON_HEAP);
}

Test(packed_weights, of_another_shape_are_refused) {
  const samebits_context *packer = isa_context(0);
  assert_weights_refused(matmul_of(6, 4), packer, matmul_of(5, 4));
  assert_weights_refused(matmul_of(6, 4), packer, matmul_of(6, 5));
  assert_weights_refused(matmul_of(6, 4), packer, matmul_of(4, 6));
  assert_weights_refused(matmul_of(6, 4), packer, conv_of(4, 6, 2, 1));
  assert_weights_refused(conv_of(8, 6, 2, 1), packer, matmul_of(6, 4));
  assert_weights_refused(conv_of(4, 6, 1, 1), packer, conv_of(4, 7, 1, 1));
  assert_weights_refused(conv_of(4, 6, 1, 1), packer, conv_of(4, 6, 1, 3));
  assert_weights_refused(conv_of(4, 6, 1, 1), packer, conv_of(8, 6, 2, 1));
}

Test(packed_weights, are_not_unpacked_into_too_little_room) {
  problem *p = matmul_of(3, 4);
  samebits_weights *weights = pack(p, NULL);
  float w[12];
  mark_unwritten(w, 12);
  assert_refused(samebits_weights_unpack(weights, w, 11), SAMEBITS_INVALID_ARGUMENT, "count");
  assert_refused(samebits_weights_unpack(weights, NULL, 12), SAMEBITS_INVALID_ARGUMENT, "w");
  assert_refused(samebits_weights_unpack(NULL, w, 12), SAMEBITS_INVALID_ARGUMENT, "weights");
  cr_assert(count_written(w, 12) == 0, "a refused call wrote weights");
  samebits_weights_free(weights);
  samebits_weights_free(NULL);
  free_problem(p);
}
