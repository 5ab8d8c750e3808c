/* Transposed convolutions, against the flipped convolution that the evaluator runs. */
#include "support/evaluator.h"
#include "support/samples.h"

#include <math.h>

static samebits_conv_desc random_transposed(rng *rng, size_t most_stride, size_t most_kernel) {
  samebits_conv_desc d = {.transposed = 1, .rank = most_kernel > 9 ? 1 : random_in(rng, 1, 3)};
  d.batch = one_in(rng, 4) ? 2 : 1;
  d.x_layout = one_in(rng, 2);
  d.out_layout = one_in(rng, 2);
  d.groups = one_in(rng, 2) ? 1 : random_in(rng, 2, d.rank == 1 ? 18 : 3);
  d.in_channels = d.groups * random_in(rng, 0, d.groups > 3 ? 2 : 5);
  d.out_channels = d.groups * random_in(rng, 1, d.groups < 3 && one_in(rng, 3) ? 70 / d.rank : 3);
  for (size_t a = 0; a < d.rank; a++) {
    const bool last = a + 1 == d.rank;
    d.input[a] = random_in(rng, 1, last ? 60 / d.rank / d.rank : 3);
    d.kernel[a] = random_in(rng, 1, last ? most_kernel : 3);
    d.stride[a] = random_in(rng, 1, last ? most_stride : 2);
    d.dilation[a] = one_in(rng, 4) ? random_in(rng, 2, 4) : 1;
    d.output_padding[a] = one_in(rng, 3) ? random_in(rng, 1, 2) : 0;
    const size_t whole = (d.input[a] - 1) * d.stride[a] + (d.kernel[a] - 1) * d.dilation[a] + 1;
    d.pad_before[a] = one_in(rng, 3) ? 0 : random_in(rng, 0, whole / 3);
    d.pad_after[a] = one_in(rng, 3) ? 0 : random_in(rng, 0, whole / 3);
  }
  return d;
}

static void check_random(uint64_t seed, size_t cases, size_t most_stride, size_t most_kernel) {
  rng rng = {seed};
  for (size_t i = 0; i < scaled(cases); i++) {
    const samebits_conv_desc shape = random_transposed(&rng, most_stride, most_kernel);
    size_t output[SAMEBITS_MAX_CONV_RANK] = {0};
    assert_ok(samebits_conv_output_shape(&shape, output));
    cr_assert(memcmp(output, conv_with_defaults(shape).output, sizeof output) == 0,
              "case %zu has another shape", i);
    check_and_free(randomise(new_conv(shape, i % 2 ? BEFORE_GUARD : AFTER_GUARD), &rng));
  }
}

Test(transposed, any_geometry_has_the_bits_of_the_flipped_convolution) {
  check_random(220, 300, 4, 7);
}

Test(transposed, long_strides_whose_phases_share_tiles) { check_random(221, 40, 40, 80); }

/* Their terms fall in one lane, in two and in all. */
Test(transposed, chains_that_outgrow_the_cache_on_threads) {
  const size_t kernels[] = {16, 8, 3}, strides[] = {8, 4, 2};
  rng rng = {222};
  for (size_t i = 0; i < scaled(6); i++) {
    const samebits_conv_desc shape = {.transposed = 1,
                                      .rank = 1,
                                      .batch = 1,
                                      .groups = 1,
                                      .in_channels = i % 3 == 2 ? 1501 : 300,
                                      .out_channels = i % 2 ? 2 : 17,
                                      .input = {9},
                                      .kernel = {kernels[i % 3]},
                                      .stride = {strides[i % 3]},
                                      .dilation = {1}};
    problem *p = randomise(new_conv(shape, ON_HEAP), &rng);
    samebits_context *context = new_context(NULL, 3);
    check_on(p, context);
    samebits_context_free(context);
    free_problem(p);
  }
}

Test(transposed, an_infinite_weight_reaches_only_the_outputs_of_its_tap) {
  const float x[] = {1, 2}, w[] = {INFINITY, 10, 100}, bias = 0.5f;
  const float expected[] = {INFINITY, 10.5f, INFINITY, 20.5f, 200.5f, 0.5f};
  float out[COUNT_OF(expected)];
  const samebits_conv_desc d = {.transposed = 1,
                                .rank = 1,
                                .batch = 1,
                                .groups = 1,
                                .in_channels = 1,
                                .out_channels = 1,
                                .input = {2},
                                .kernel = {3},
                                .stride = {2},
                                .dilation = {1},
                                .output_padding = {1},
                                .x = x,
                                .w = w,
                                .bias = &bias,
                                .out = out};
  assert_ok(samebits_conv(NULL, &d));
  assert_same_bits(out, expected, COUNT_OF(out), "the outputs");
}

Test(transposed, packed_weights_unpack_and_serve_only_their_own_kind) {
  rng rng = {223};
  for (size_t outputs = 6; outputs <= 42; outputs += 36) {
    samebits_conv_desc shape = square_conv(outputs, outputs, 2, 2, 3, 1, 1);
    shape.transposed = 1;
    problem *p = randomise(new_conv(shape, ON_HEAP), &rng);
    samebits_weights *flipped = pack(p, NULL);
    const buffer unpacked = new_buffer(p->w.count, BEFORE_GUARD);
    assert_ok(samebits_weights_unpack(flipped, unpacked.values, unpacked.count));
    assert_same_bits(unpacked.values, p->w.values, p->w.count, "the weights");

    p->conv.in_channels *= 3;
    p->conv.kernel[0] = 1;
    p->conv.pad_before[0] = p->conv.pad_after[0] = 0;
    assert_refused(solve(p, NULL, (extras){.packed_w = flipped}), SAMEBITS_INVALID_ARGUMENT,
                   "packed_w");
    p->conv.in_channels /= 3;
    p->conv.kernel[0] = 3;
    p->conv.pad_before[0] = p->conv.pad_after[0] = 1;
    p->conv.transposed = 0;
    samebits_weights *plain = pack(p, NULL);
    assert_refused(solve(p, NULL, (extras){.packed_w = flipped}), SAMEBITS_INVALID_ARGUMENT,
                   "transposed");
    p->conv.transposed = 1;
    assert_refused(solve(p, NULL, (extras){.packed_w = plain}), SAMEBITS_INVALID_ARGUMENT,
                   "transposed");
    samebits_weights_free(plain);
    samebits_weights_free(flipped);
    free_buffer(unpacked);
    free_problem(p);
  }
}
