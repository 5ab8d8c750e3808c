/* The benchmark's calls with plain arguments, so that it need not know any struct's layout. All
 * operands are dense. */
#include "../support/tiles.h"

#pragma GCC visibility push(default)

samebits_status bench_matmul(samebits_cuda_stream stream, size_t tile, size_t m, size_t n, size_t k,
                             size_t w_layout, size_t w_dtype, const float *x, const void *w,
                             float *out) {
  const samebits_matmul_desc desc = {.m = m,
                                     .n = n,
                                     .k = k,
                                     .x = x,
                                     .w = w_dtype == SAMEBITS_FLOAT32 ? w : NULL,
                                     .w_data = w_dtype == SAMEBITS_FLOAT32 ? NULL : w,
                                     .w_layout = w_layout,
                                     .w_dtype = w_dtype,
                                     .out = out};
  return matmul_by(stream, &desc, tile);
}

/* Square, and padded by half the kernel. */
samebits_status bench_conv(samebits_cuda_stream stream, size_t tile, size_t batch,
                           size_t in_channels, size_t out_channels, size_t input, size_t kernel,
                           size_t stride, const float *x, const float *w, float *out) {
  const samebits_conv_desc desc = {.rank = 2,
                                   .batch = batch,
                                   .in_channels = in_channels,
                                   .out_channels = out_channels,
                                   .input = {input, input},
                                   .kernel = {kernel, kernel},
                                   .groups = 1,
                                   .stride = {stride, stride},
                                   .dilation = {1, 1},
                                   .pad_before = {kernel / 2, kernel / 2},
                                   .pad_after = {kernel / 2, kernel / 2},
                                   .x = x,
                                   .w = w,
                                   .out = out};
  return conv_by(stream, &desc, tile);
}

samebits_status bench_attention(samebits_cuda_stream stream, size_t batch, size_t heads,
                                size_t kv_heads, size_t queries, size_t keys, size_t head_size,
                                size_t causal, const float *q, const float *k, const float *v,
                                float *out, void *scratch, size_t scratch_bytes) {
  const samebits_attention_desc desc = {.batch = batch,
                                        .heads = heads,
                                        .kv_heads = kv_heads,
                                        .queries = queries,
                                        .keys = keys,
                                        .head_size = head_size,
                                        .causal = causal,
                                        .q = q,
                                        .k = k,
                                        .v = v,
                                        .out = out,
                                        .scratch = scratch,
                                        .scratch_bytes = scratch_bytes};
  return samebits_cuda_attention(stream, &desc);
}

#define BENCH_ROWS(name, operation)                                                                \
  samebits_status bench_##name(samebits_cuda_stream stream, size_t rows, size_t columns,           \
                               const float *x, const float *weight, const float *bias,             \
                               float *out) {                                                       \
    const samebits_rowwise_desc desc = {operation,        rows,         columns,         x, out,   \
                                        .weight = weight, .bias = bias, .epsilon = 1e-5F};         \
    return samebits_cuda_rowwise(stream, &desc);                                                   \
  }
BENCH_ROWS(softmax, SAMEBITS_SOFTMAX)
BENCH_ROWS(layer_norm, SAMEBITS_LAYER_NORM)
BENCH_ROWS(rms_norm, SAMEBITS_RMS_NORM)

#pragma GCC visibility pop
