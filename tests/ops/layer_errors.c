/* Bad and empty calls to the operations between the products. */
#include "support/data.h"
#include "support/refusal.h"

#include <math.h>

static float *const x = memory[1], *const y = memory[3], *const z = memory[5],
                    *const out = memory[7];

static samebits_elementwise_desc valid_elementwise(void) {
  return (samebits_elementwise_desc){
      .op = SAMEBITS_ADD, .rows = 3, .columns = 5, .x = x, .y = y, .out = out};
}

static samebits_rowwise_desc valid_rowwise(void) {
  return (samebits_rowwise_desc){
      .op = SAMEBITS_LAYER_NORM, .rows = 3, .columns = 5, .x = x, .out = out};
}

static samebits_batch_norm_desc valid_batch_norm(void) {
  return (samebits_batch_norm_desc){
      .batch = 2, .channels = 3, .pixels = 5, .x = x, .mean = y, .variance = z, .out = out};
}

static samebits_pooling_desc valid_pooling(void) {
  samebits_pooling_desc d = {.rank = 2, .planes = 3, .input = {6, 6}, .kernel = {2, 2}};
  d.op = SAMEBITS_MAX_POOL;
  d.x = x;
  d.out = out;
  return d;
}

static samebits_attention_desc valid_attention(void) {
  samebits_attention_desc d = {.batch = 2, .heads = 4, .queries = 3, .keys = 5, .head_size = 6};
  d.q = x;
  d.k = y;
  d.v = z;
  d.out = out;
  return d;
}

#define REFUSES_THE_USUAL(operation)                                                               \
  do {                                                                                             \
    const samebits_##operation##_desc valid = valid_##operation();                                 \
    assert_ok(samebits_##operation(NULL, &valid));                                                 \
    assert_refused(samebits_##operation(NULL, NULL), INVALID, "desc");                             \
    REFUSES(operation, SAMEBITS_UNSUPPORTED, "reserved",                                           \
            d.reserved[COUNT_OF(d.reserved) - 1] = 1);                                             \
    REFUSES(operation, INVALID, "out", d.out = NULL);                                              \
    REFUSES(operation, INVALID, "out", d.out = x + 1);                                             \
  } while (0)

Test(layer_errors, elementwise_names_the_field) {
  REFUSES_THE_USUAL(elementwise);
  const size_t bad_ops[] = {NO_OP, sb_op_limit, SAMEBITS_SUM, SIZE_MAX};
  for (size_t i = 0; i < COUNT_OF(bad_ops); i++)
    REFUSES(elementwise, INVALID, "op", d.op = bad_ops[i]);
  REFUSES(elementwise, INVALID, "x", d.x = NULL);
  REFUSES(elementwise, INVALID, "y", d.y = NULL);
  REFUSES(elementwise, INVALID, "y", d.op = SAMEBITS_EXP);
  REFUSES(elementwise, INVALID, "y_shape", d.y_shape[0] = 2);
  REFUSES(elementwise, INVALID, "y_shape", d.y_shape[1] = 6);
  REFUSES(elementwise, INVALID, "x_stride", d.x_stride = 4);
  REFUSES(elementwise, INVALID, "y_stride", d.y_stride = 4);
  REFUSES(elementwise, INVALID, "out_stride", d.out_stride = 4);
  REFUSES(elementwise, INVALID, "x", d.out = x, d.out_stride = 6);
  REFUSES(elementwise, INVALID, "y", d.out = y, d.y_shape[0] = 1);
  REFUSES(elementwise, INVALID, "y", d.out = y, d.y_shape[1] = 1, d.y_stride = 7);
  REFUSES(elementwise, INVALID, "rows", d.rows = d.columns = ROOT_OF_RANGE);
  REFUSES(elementwise, INVALID, "y", d.y_stride = SIZE_MAX / 2 + 1);
}

Test(layer_errors, rowwise_names_the_field) {
  REFUSES_THE_USUAL(rowwise);
  const size_t bad_ops[] = {0, NO_OP, SAMEBITS_MAX_POOL, sb_op_limit, SIZE_MAX};
  for (size_t i = 0; i < COUNT_OF(bad_ops); i++)
    REFUSES(rowwise, INVALID, "op", d.op = bad_ops[i]);
  REFUSES(rowwise, INVALID, "x", d.x = NULL);
  REFUSES(rowwise, INVALID, "x", d.op = SAMEBITS_SUM, d.out = x, d.out_stride = 7);
  REFUSES(rowwise, INVALID, "weight", d.op = SAMEBITS_SOFTMAX, d.weight = y);
  REFUSES(rowwise, INVALID, "bias", d.op = SAMEBITS_L2_NORMALIZE, d.bias = y);
  REFUSES(rowwise, INVALID, "weight", d.weight = out);
  REFUSES(rowwise, INVALID, "bias", d.bias = out + 14);
  REFUSES(rowwise, INVALID, "epsilon", d.epsilon = -1e-5f);
  REFUSES(rowwise, INVALID, "epsilon", d.epsilon = NAN);
  REFUSES(rowwise, INVALID, "x_stride", d.x_stride = 4);
  REFUSES(rowwise, INVALID, "out_stride", d.out_stride = 4);
  REFUSES(rowwise, INVALID, "rows", d.rows = d.columns = ROOT_OF_RANGE);
  REFUSES(rowwise, INVALID, "x", d.x_stride = SIZE_MAX / 2 + 1);
}

Test(layer_errors, batch_norm_names_the_field) {
  REFUSES_THE_USUAL(batch_norm);
  REFUSES(batch_norm, INVALID, "x", d.x = NULL);
  REFUSES(batch_norm, INVALID, "mean", d.mean = NULL);
  REFUSES(batch_norm, INVALID, "variance", d.variance = NULL);
  REFUSES(batch_norm, INVALID, "weight", d.weight = out);
  REFUSES(batch_norm, INVALID, "bias", d.bias = out + 29);
  REFUSES(batch_norm, INVALID, "epsilon", d.epsilon = INFINITY);
  REFUSES(batch_norm, INVALID, "pixels", d.batch = d.pixels = ROOT_OF_RANGE);
}

Test(layer_errors, pooling_names_the_field) {
  REFUSES_THE_USUAL(pooling);
  REFUSES(pooling, INVALID, "channels", d.x_layout = SAMEBITS_CHANNELS_LAST);
  REFUSES(pooling, INVALID, "channels", d.channels = d.planes + 1);
  REFUSES(pooling, INVALID, "out_layout", d.out_layout = 2, d.channels = 1);
  REFUSES(pooling, INVALID, "op", d.op = SAMEBITS_MEAN);
  REFUSES(pooling, INVALID, "op", d.op = NO_OP);
  REFUSES(pooling, INVALID, "rank", d.rank = 0);
  REFUSES(pooling, INVALID, "rank", d.rank = 4);
  REFUSES(pooling, INVALID, "kernel", d.kernel[1] = 0);
  REFUSES(pooling, INVALID, "kernel", d.kernel[1] = 7);
  REFUSES(pooling, INVALID, "stride", d.stride[0] = 1);
  REFUSES(pooling, INVALID, "dilation", d.dilation[1] = 1);
  REFUSES(pooling, INVALID, "x", d.x = NULL);
  REFUSES(pooling, INVALID, "x", d.out = x);
  REFUSES(pooling, INVALID, "scratch_bytes", d.scratch = y, d.scratch_bytes = 8);
  REFUSES(pooling, INVALID, "scratch", d.scratch = x, d.scratch_bytes = 8);
  REFUSES(pooling, INVALID, "planes", d.input[0] = d.input[1] = ROOT_OF_RANGE);
  REFUSES(pooling, INVALID, "planes", d.planes = SIZE_MAX / 2);
  REFUSES(pooling, INVALID, "planes", d.pad_before[0] = d.pad_before[1] = ROOT_OF_RANGE);
  REFUSES(pooling, INVALID, "kernel", d.kernel[0] = d.kernel[1] = ROOT_OF_RANGE);
  REFUSES(pooling, INVALID, "pad_after", d.pad_after[0] = SIZE_MAX, d.ceil_mode = 1);
  REFUSES(pooling, INVALID, "dilation", d.dilation[0] = d.dilation[1] = SIZE_MAX, d.ceil_mode = 1);
}

Test(layer_errors, attention_names_the_field) {
  REFUSES_THE_USUAL(attention);
  REFUSES(attention, INVALID, "q", d.q = NULL);
  REFUSES(attention, INVALID, "k", d.k = NULL);
  REFUSES(attention, INVALID, "v", d.v = NULL);
  REFUSES(attention, INVALID, "q", d.out = x);
  REFUSES(attention, INVALID, "head_size", d.head_size = 0);
  REFUSES(attention, INVALID, "soft_cap", d.soft_cap = -1);
  REFUSES(attention, INVALID, "soft_cap", d.soft_cap = float_of(0x7f800000));
  REFUSES(attention, INVALID, "soft_cap", d.soft_cap = float_of(CANONICAL_NAN));
  REFUSES(attention, INVALID, "kv_heads", d.kv_heads = 3);
  REFUSES(attention, INVALID, "kv_heads", d.kv_heads = 8);
  REFUSES(attention, INVALID, "q_stride", d.q_stride[2] = 6);
  REFUSES(attention, INVALID, "k_stride", d.k_stride[0] = d.k_stride[1] = d.k_stride[2] = 5);
  REFUSES(attention, INVALID, "v_stride", d.v_stride[0] = 120);
  REFUSES(attention, INVALID, "out_stride",
          d.out_stride[0] = d.out_stride[1] = d.out_stride[2] = 6);
  REFUSES(attention, INVALID, "mask_shape", d.mask = (uint8_t *)x, d.mask_shape[1] = 2);
  REFUSES(attention, INVALID, "bias_shape", d.bias = x, d.bias_shape[2] = 5);
  REFUSES(attention, INVALID, "mask", d.mask = (uint8_t *)out - 119);
  REFUSES(attention, INVALID, "bias", d.bias = out - 119);
  REFUSES(attention, INVALID, "scratch_bytes", d.scratch = memory[0], d.scratch_bytes = 8);
  REFUSES(attention, INVALID, "scratch", d.scratch_bytes = 8);
  REFUSES(attention, INVALID, "mask", d.mask = d.scratch = memory[0], d.scratch_bytes = 8);
  REFUSES(attention, INVALID, "q", d.batch = d.heads = ROOT_OF_RANGE);
  REFUSES(attention, INVALID, "k", d.keys = SIZE_MAX);
  REFUSES(attention, INVALID, "v", d.value_size = SIZE_MAX / 2 + 1);
  REFUSES(attention, INVALID, "mask", d.mask = (uint8_t *)x, d.queries = d.keys = ROOT_OF_RANGE);
}

/* The call succeeds without its operands. */
#define DOES_NOTHING(operation, ...)                                                               \
  do {                                                                                             \
    samebits_##operation##_desc d = valid_##operation();                                           \
    (void)(__VA_ARGS__);                                                                           \
    mark_memory();                                                                                 \
    assert_ok(samebits_##operation(NULL, &d));                                                     \
    cr_assert(count_written(out, ROOM) == 0, "%s wrote with %s", #operation, #__VA_ARGS__);        \
    d.out = NULL;                                                                                  \
    assert_ok(samebits_##operation(NULL, &d));                                                     \
  } while (0)

Test(layer_errors, an_empty_output_is_no_error_and_nothing_is_written) {
  DOES_NOTHING(elementwise, d.rows = 0, d.x = d.y = NULL);
  DOES_NOTHING(elementwise, d.columns = 0, d.rows = SIZE_MAX);
  DOES_NOTHING(rowwise, d.rows = 0, d.x = NULL);
  DOES_NOTHING(rowwise, d.columns = 0, d.x = NULL);
  DOES_NOTHING(batch_norm, d.batch = 0, d.x = NULL);
  DOES_NOTHING(batch_norm, d.channels = 0, d.mean = d.variance = NULL);
  DOES_NOTHING(batch_norm, d.pixels = 0, d.batch = SIZE_MAX);
  DOES_NOTHING(pooling, d.planes = 0, d.x = NULL);
  DOES_NOTHING(attention, d.batch = 0, d.q = d.k = d.v = NULL);
  DOES_NOTHING(attention, d.heads = 0, d.q = d.k = d.v = NULL);
  DOES_NOTHING(attention, d.queries = 0, d.q = NULL);
}

Test(layer_errors, a_scale_that_is_not_finite_is_refused) {
  const uint32_t scales[] = {0x7f800000, 0xff800000, CANONICAL_NAN};
  for (size_t i = 0; i < COUNT_OF(scales); i++) {
    const samebits_attention_desc desc = {.head_size = 1, .scale = float_of(scales[i])};
    assert_refused(samebits_attention(NULL, &desc), SAMEBITS_INVALID_ARGUMENT, "scale");
  }
}

Test(layer_errors, a_pooling_window_has_at_most_2_to_the_24_positions) {
  samebits_pooling_desc desc = {
      .op = SAMEBITS_MAX_POOL, .rank = 2, .input = {4, 4}, .kernel = {4096, 4096}, .ceil_mode = 1};
  size_t output[2];
  assert_ok(samebits_pooling_output_shape(&desc, output));
  desc.kernel[1]++;
  assert_refused(samebits_pooling_output_shape(&desc, output), SAMEBITS_INVALID_ARGUMENT, "kernel");
}
