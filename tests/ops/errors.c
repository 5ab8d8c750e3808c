/* A bad call is refused promptly, names the field at fault and writes nothing. */
#include "support/platform.h"
#include "support/refusal.h"
#include "support/samples.h"

static float *const x = memory[1], *const w = memory[3], *const bias = memory[5],
                    *const out = memory[7];

static samebits_matmul_desc valid_matmul(void) {
  return (samebits_matmul_desc){.m = 3, .n = 5, .k = 7, .x = x, .w = w, .bias = bias, .out = out};
}

static samebits_conv_desc valid_conv(void) {
  samebits_conv_desc d = square_conv(4, 6, 2, 5, 3, 1, 1);
  d.x = x;
  d.w = w;
  d.bias = bias;
  d.out = out;
  return d;
}

Test(errors, the_descriptors_that_these_tests_spoil_are_valid) {
  samebits_matmul_desc matmul = valid_matmul();
  samebits_conv_desc conv = valid_conv();
  assert_ok(samebits_matmul(NULL, &matmul));
  assert_ok(samebits_conv(NULL, &conv));
}

Test(errors, missing_operands) {
  REFUSES(matmul, INVALID, "x", d.x = NULL);
  REFUSES(matmul, INVALID, "w", d.w = NULL);
  REFUSES(matmul, INVALID, "out", d.out = NULL);
  REFUSES(conv, INVALID, "x", d.x = NULL);
  REFUSES(conv, INVALID, "w", d.w = NULL);
  REFUSES(conv, INVALID, "out", d.out = NULL);
  assert_refused_cleanly(samebits_linear(NULL, 3, 5, 7, NULL, w, bias, out), INVALID, "x");
}

Test(errors, missing_descriptors_and_results) {
  samebits_matmul_desc matmul = valid_matmul();
  samebits_conv_desc conv = valid_conv();
  samebits_weights *weights = NULL;
  size_t sizes[SAMEBITS_MAX_CONV_RANK];
  assert_refused(samebits_matmul(NULL, NULL), INVALID, "desc");
  assert_refused(samebits_matmul_pack(NULL, NULL, &weights), INVALID, "desc");
  assert_refused(samebits_matmul_pack(NULL, &matmul, NULL), INVALID, "weights");
  assert_refused(samebits_matmul_scratch_bytes(NULL, NULL, sizes), INVALID, "desc");
  assert_refused(samebits_matmul_scratch_bytes(NULL, &matmul, NULL), INVALID, "bytes");
  assert_refused(samebits_conv(NULL, NULL), INVALID, "desc");
  assert_refused(samebits_conv_pack(NULL, NULL, &weights), INVALID, "desc");
  assert_refused(samebits_conv_pack(NULL, &conv, NULL), INVALID, "weights");
  assert_refused(samebits_conv_scratch_bytes(NULL, NULL, sizes), INVALID, "desc");
  assert_refused(samebits_conv_scratch_bytes(NULL, &conv, NULL), INVALID, "bytes");
  assert_refused(samebits_conv_output_shape(NULL, sizes), INVALID, "desc");
  assert_refused(samebits_conv_output_shape(&conv, NULL), INVALID, "output");
  matmul.w = conv.w = NULL;
  assert_refused(samebits_matmul_pack(NULL, &matmul, &weights), INVALID, "w");
  assert_refused(samebits_conv_pack(NULL, &conv, &weights), INVALID, "w");
}

Test(errors, matmul_layouts_that_make_no_sense) {
  REFUSES(matmul, INVALID, "w_layout", d.w_layout = 2);
  REFUSES(matmul, INVALID, "x_stride", d.x_stride = 6);
  REFUSES(matmul, INVALID, "w_stride", d.w_stride = 6);
  REFUSES(matmul, INVALID, "w_stride", d.w_layout = SAMEBITS_W_KN, d.w_stride = 4);
  REFUSES(matmul, INVALID, "out_stride", d.out_stride = 4);
  REFUSES(matmul, INVALID, "batch_rank", d.batch_rank = SAMEBITS_MAX_BATCH_RANK + 1);
  REFUSES(matmul, INVALID, "w_batch", d.batch_rank = 1, d.x_batch[0] = 2, d.w_batch[0] = 3);
  REFUSES(matmul, INVALID, "out_batch_stride", d.batch_rank = 1, d.x_batch[0] = d.w_batch[0] = 2,
          d.out_batch_stride[0] = 14);
}

Test(errors, convolution_geometries_that_make_no_sense) {
  REFUSES(conv, INVALID, "rank", d.rank = 0);
  REFUSES(conv, INVALID, "rank", d.rank = SAMEBITS_MAX_CONV_RANK + 1);
  REFUSES(conv, INVALID, "groups", d.groups = 0);
  REFUSES(conv, INVALID, "in_channels", d.groups = 3);
  REFUSES(conv, INVALID, "out_channels", d.groups = 4);
  for (size_t axis = 0; axis < 2; axis++) {
    REFUSES(conv, INVALID, "stride", d.stride[axis] = 0);
    REFUSES(conv, INVALID, "dilation", d.dilation[axis] = 0);
    REFUSES(conv, INVALID, "kernel", d.kernel[axis] = 0);
    REFUSES(conv, INVALID, "kernel", d.kernel[axis] = 8);
    REFUSES(conv, INVALID, "output", d.output[0] = d.output[1] = 5, d.output[axis] = 6);
  }
}

Test(errors, matmul_sizes_that_overflow) {
  REFUSES(matmul, INVALID, "m", d.m = SIZE_MAX);
  REFUSES(matmul, INVALID, "n", d.n = SIZE_MAX / 4);
  REFUSES(matmul, INVALID, "k", d.k = SIZE_MAX / 2);
  REFUSES(matmul, INVALID, "n", d.m = d.n = ROOT_OF_RANGE, d.k = 0);
  REFUSES(matmul, INVALID, "x", d.x_stride = SIZE_MAX / 2 + 1);
  REFUSES(matmul, INVALID, "w", d.w_stride = SIZE_MAX / 4 + 1);
  REFUSES(matmul, INVALID, "out", d.out_stride = (size_t)-5);
  REFUSES(matmul, INVALID, "x_batch", d.batch_rank = 2, d.w_batch[0] = d.w_batch[1] = 1,
          d.x_batch[0] = d.x_batch[1] = ROOT_OF_RANGE);
  REFUSES(matmul, INVALID, "w_batch", d.batch_rank = 1, d.x_batch[0] = d.w_batch[0] = 3,
          d.w_batch_stride[0] = SIZE_MAX / 2 + 1);
}

Test(errors, convolution_sizes_that_overflow) {
  REFUSES(conv, INVALID, "batch", d.batch = SIZE_MAX / 2 + 1);
  REFUSES(conv, INVALID, "in_channels", d.in_channels = SIZE_MAX - 1);
  REFUSES(conv, INVALID, "out_channels", d.out_channels = SIZE_MAX - 1);
  REFUSES(conv, INVALID, "input", d.input[0] = d.input[1] = ROOT_OF_RANGE);
  REFUSES(conv, INVALID, "pad_before", d.pad_before[1] = SIZE_MAX);
  REFUSES(conv, INVALID, "pad_after", d.pad_after[0] = SIZE_MAX - 2);
  REFUSES(conv, INVALID, "dilation", d.dilation[0] = SIZE_MAX / 2 + 1);
  REFUSES(conv, INVALID, "out", d.pad_after[0] = d.pad_after[1] = ROOT_OF_RANGE);
}

Test(errors, an_output_that_overlaps_an_input_by_one_float) {
  REFUSES(matmul, INVALID, "out", d.out = x);
  REFUSES(matmul, INVALID, "x", d.out = x + d.m * d.k - 1);
  REFUSES(matmul, INVALID, "x", d.out = x - d.m * d.n + 1);
  REFUSES(matmul, INVALID, "w", d.out = w + d.n * d.k - 1);
  REFUSES(matmul, INVALID, "bias", d.out = bias + d.n - 1);
  REFUSES(conv, INVALID, "x", d.out = x + 99);
  REFUSES(conv, INVALID, "w", d.out = w - 149);
  REFUSES(conv, INVALID, "bias", d.out = bias + 5);
}

Test(errors, scratch_that_is_missing_or_overlaps_an_operand) {
  REFUSES(matmul, INVALID, "scratch", d.scratch_bytes = ROOM);
  REFUSES(matmul, INVALID, "scratch", d.scratch = memory[6],
          d.scratch_bytes = 2 * sizeof memory[6]);
  REFUSES(conv, INVALID, "scratch", d.scratch = memory[0], d.scratch_bytes = sizeof memory[0] + 1);
}

Test(errors, weights_given_both_plain_and_packed) {
  samebits_matmul_desc matmul = valid_matmul();
  samebits_weights *weights = NULL;
  assert_ok(samebits_matmul_pack(NULL, &matmul, &weights));
  REFUSES(matmul, INVALID, "packed_w", d.packed_w = weights);
  samebits_weights_free(weights);
}

Test(errors, an_output_may_touch_its_inputs) {
  float packed[] = {2, 0, 3}; /* x, out, w */
  assert_ok(samebits_linear(NULL, 1, 1, 1, packed, packed + 2, NULL, packed + 1));
  assert_same_bits(packed, (float[]){2, 6, 3}, 3, "x, out and w");
}

Test(errors, a_field_from_a_later_release_is_unsupported) {
  for (size_t i = 0; i < COUNT_OF(valid_matmul().reserved); i++) {
    REFUSES(matmul, SAMEBITS_UNSUPPORTED, "reserved", d.reserved[i] = 1);
  }
  for (size_t i = 0; i < COUNT_OF(valid_conv().reserved); i++) {
    REFUSES(conv, SAMEBITS_UNSUPPORTED, "reserved", d.reserved[i] = 1);
  }
}

static void fail_differently(void *argument, size_t index) {
  (void)argument;
  (void)index;
  samebits_conv(NULL, NULL);
}

Test(errors, a_message_lasts_through_successes_and_other_threads_failures) {
  samebits_status status = samebits_linear(NULL, 3, 5, 7, x, w, bias, NULL);
  assert_ok(samebits_linear(NULL, 3, 5, 7, x, w, bias, out));
  if (HAS_THREADS)
    run_on_threads(1, fail_differently, NULL);
  assert_refused(status, INVALID, "out");
}

Test(errors, every_status_has_a_message) {
  for (int status = 0; status <= SAMEBITS_SELF_TEST_FAILED + 1; status++) {
    const char *message = samebits_status_message((samebits_status)status);
    cr_assert(message && message[0], "status %d has none", status);
  }
}

Test(errors, a_bad_epilogue_is_refused) {
  const size_t bad_ops[] = {NO_OP, sb_op_limit, SAMEBITS_ADD, SAMEBITS_SOFTMAX, SIZE_MAX};
  for (size_t i = 0; i < COUNT_OF(bad_ops); i++) {
    REFUSES(matmul, INVALID, "activation", d.activation = bad_ops[i]);
    REFUSES(conv, INVALID, "activation", d.activation = bad_ops[i]);
  }
  REFUSES(matmul, INVALID, "residual", d.residual = out);
  REFUSES(matmul, INVALID, "residual", d.residual = out - 14);
  REFUSES(conv, INVALID, "residual", d.residual = out + 149);
}

Test(errors, layouts_normalisation_and_transposition) {
  REFUSES(conv, INVALID, "x_layout", d.x_layout = 2);
  REFUSES(conv, INVALID, "out_layout", d.out_layout = 2);
  REFUSES(conv, INVALID, "norm_variance", d.norm_mean = bias);
  REFUSES(conv, INVALID, "norm_mean", d.norm_bias = bias);
  REFUSES(conv, INVALID, "norm_mean", d.norm_epsilon = 1);
  REFUSES(conv, INVALID, "norm_mean", d.norm_mean = out, d.norm_variance = bias);
  REFUSES(conv, INVALID, "norm_epsilon", d.norm_mean = d.norm_variance = bias, d.norm_epsilon = -1);
  REFUSES(conv, INVALID, "output_padding", d.output_padding[1] = 1);
  REFUSES(conv, INVALID, "input", d.transposed = 1, d.input[0] = 0);
  REFUSES(conv, INVALID, "pad_after", d.transposed = 1, d.pad_after[1] = 6);
  REFUSES(conv, INVALID, "stride", d.transposed = 1, d.stride[0] = SIZE_MAX / 4);
  REFUSES(conv, INVALID, "output", d.transposed = 1, d.output[0] = 6);
}
