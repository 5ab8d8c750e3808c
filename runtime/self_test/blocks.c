/* Chains of operations, step for step as in gen/self_test/blocks.py. Every result is hashed. */
#include <stdlib.h>

#include "self_test/self_test.h"

#define EPSILON 0x1p-17F

enum { INPUT_FLOATS = 8192, RESULT_FLOATS = 8192, USUAL_EXPONENT = 120 };

/* Hands out inputs and places for results, in turn. It keeps the first failure. */
typedef struct {
  samebits_context *context;
  samebits_status status;
  size_t inputs_used, results_used;
  float inputs[INPUT_FLOATS], results[RESULT_FLOATS];
} chain;

static void start_inputs(chain *self, uint32_t exponent) {
  sb_self_test_inputs(self->inputs, INPUT_FLOATS, exponent);
  self->inputs_used = 0;
}

static const float *take(chain *self, size_t count) {
  return self->inputs + (self->inputs_used += count) - count;
}

static float *result(chain *self, size_t count) {
  return self->results + (self->results_used += count) - count;
}

static void note(chain *self, samebits_status status) {
  self->status = self->status == SAMEBITS_OK ? status : self->status;
}

static const float *elementwise(chain *self, size_t op, size_t count) {
  samebits_elementwise_desc call = {
      .op = op, .rows = 1, .columns = count, .out = result(self, count)};
  call.x = take(self, count);
  call.y = op >= SAMEBITS_ADD ? take(self, count) : NULL;
  note(self, samebits_elementwise(self->context, &call));
  return call.out;
}

static void functions(chain *self) {
  static const uint32_t exponents[] = {120, 126, 137};
  for (size_t i = 0; i < sizeof exponents / sizeof *exponents; i++) {
    start_inputs(self, exponents[i]);
    for (size_t op = 0; op <= SAMEBITS_DIVIDE; op = op == SAMEBITS_COS ? SAMEBITS_ADD : op + 1) {
      elementwise(self, op, 37);
    }
  }
}

enum { TOKENS = 11, WIDTH = 24, HEAD = 6, HIDDEN = 37, QKV = 2 * WIDTH };

static const float *rowwise(chain *self, size_t op, const float *x) {
  samebits_rowwise_desc call = {
      .op = op, .rows = TOKENS, .columns = WIDTH, .x = x, .epsilon = EPSILON};
  if (op == SAMEBITS_LAYER_NORM || op == SAMEBITS_RMS_NORM) {
    call.weight = take(self, WIDTH);
    call.bias = take(self, WIDTH);
  }
  call.out = result(self, call.rows * (op == SAMEBITS_SUM || op == SAMEBITS_MEAN ? 1 : WIDTH));
  note(self, samebits_rowwise(self->context, &call));
  return call.out;
}

static const float *linear(chain *self, const float *x, size_t k, size_t n, size_t activation,
                           const float *residual) {
  samebits_matmul_desc call = {
      .m = TOKENS, .n = n, .k = k, .x = x, .activation = activation, .residual = residual};
  call.w = take(self, n * k);
  call.bias = take(self, n);
  call.out = result(self, TOKENS * n);
  note(self, samebits_matmul(self->context, &call));
  return call.out;
}

static const float *attend(chain *self, const float *qkv) {
  static const uint8_t mask[TOKENS] = {1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1};
  const samebits_attention_desc call = {
      .batch = 1,
      .heads = 4,
      .kv_heads = 2,
      .queries = TOKENS,
      .keys = TOKENS,
      .head_size = HEAD,
      .q = qkv,
      .k = qkv + WIDTH,
      .v = qkv + WIDTH + WIDTH / 2,
      .out = result(self, (size_t)TOKENS * WIDTH),
      .q_stride = {0, HEAD, QKV},
      .k_stride = {0, HEAD, QKV},
      .v_stride = {0, HEAD, QKV},
      .out_stride = {0, HEAD, WIDTH},
      .causal = 1,
      .window = 9,
      .mask = mask,
      .mask_shape = {1, 1, 1},
  };
  note(self, samebits_attention(self->context, &call));
  return call.out;
}

static void encoder(chain *self) {
  const float *x = take(self, (size_t)TOKENS * WIDTH);
  const float *normal = rowwise(self, SAMEBITS_LAYER_NORM, x);
  const float *attended = attend(self, linear(self, normal, WIDTH, QKV, SAMEBITS_IDENTITY, NULL));
  const float *middle = linear(self, attended, WIDTH, WIDTH, SAMEBITS_IDENTITY, x);
  const float *scaled = rowwise(self, SAMEBITS_RMS_NORM, middle);
  const float *wide = linear(self, scaled, WIDTH, HIDDEN, SAMEBITS_GELU, NULL);
  const float *y = linear(self, wide, HIDDEN, WIDTH, SAMEBITS_IDENTITY, middle);
  for (size_t op = SAMEBITS_SUM; op <= SAMEBITS_LOG_SOFTMAX; op++) {
    rowwise(self, op, y);
  }
  rowwise(self, SAMEBITS_L2_NORMALIZE, y);
}

enum { SIDE = 9, PIXELS = SIDE * SIDE, CHANNELS = 5, POOLED = 5 * 5 };

static const float *conv(chain *self, const float *x, size_t in_channels, size_t activation,
                         const float *residual) {
  samebits_conv_desc call = {
      .rank = 2,
      .batch = 1,
      .in_channels = in_channels,
      .out_channels = CHANNELS,
      .input = {SIDE, SIDE},
      .kernel = {3, 3},
      .pad_before = {1, 1},
      .pad_after = {1, 1},
      .x = x,
      .activation = activation,
      .residual = residual,
  };
  call.w = take(self, in_channels * CHANNELS * 9);
  call.bias = take(self, CHANNELS);
  call.out = result(self, call.out_channels * PIXELS);
  note(self, samebits_conv(self->context, &call));
  return call.out;
}

static void convolution(chain *self) {
  const float *stem = conv(self, take(self, (size_t)3 * PIXELS), 3, SAMEBITS_SILU, NULL);
  samebits_batch_norm_desc norm = {
      .batch = 1, .channels = CHANNELS, .pixels = PIXELS, .x = stem, .epsilon = EPSILON};
  norm.variance = elementwise(self, SAMEBITS_EXP, CHANNELS);
  norm.mean = take(self, CHANNELS);
  norm.weight = take(self, CHANNELS);
  norm.bias = take(self, CHANNELS);
  norm.out = result(self, norm.channels * PIXELS);
  note(self, samebits_batch_norm(self->context, &norm));
  samebits_pooling_desc pool = {
      .rank = 2,
      .planes = CHANNELS,
      .input = {SIDE, SIDE},
      .kernel = {3, 3},
      .stride = {2, 2},
      .pad_before = {1, 1},
      .pad_after = {1, 1},
      .x = conv(self, norm.out, CHANNELS, SAMEBITS_RELU6, stem),
  };
  for (pool.op = SAMEBITS_MAX_POOL; pool.op <= SAMEBITS_AVERAGE_POOL_INSIDE; pool.op++) {
    pool.out = result(self, pool.planes * POOLED);
    note(self, samebits_pooling(self->context, &pool));
  }
}

samebits_status sb_run_self_test_block(samebits_context *context, size_t index, uint64_t *hash) {
  static void (*const blocks[SB_SELF_TEST_BLOCKS])(chain *) = {functions, encoder, convolution};
  chain *self = calloc(1, sizeof *self);
  if (!self) {
    return SAMEBITS_OUT_OF_MEMORY;
  }
  self->context = context;
  start_inputs(self, USUAL_EXPONENT);
  blocks[index](self);
  *hash = samebits_hash(self->results, self->results_used);
  const samebits_status status = self->status;
  free(self);
  return status;
}
