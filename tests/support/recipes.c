#include "recipes.h"

#include "check.h"
#include "evaluator.h"

#include <math.h>
#include <stdlib.h>

static size_t or_else(size_t given, size_t fallback) { return given ? given : fallback; }

static float canonical(float x) { return isnan(x) ? float_of(CANONICAL_NAN) : x == 0 ? 0.0f : x; }

static float larger(float a, float b) { return isnan(a) || a > b ? a : b; }

void evaluate_elementwise(samebits_elementwise_desc d) {
  const size_t y_rows = or_else(d.y_shape[0], d.rows), y_columns = or_else(d.y_shape[1], d.columns);
  for (size_t i = 0; i < d.rows; i++)
    for (size_t j = 0; j < d.columns; j++) {
      const float x = d.x[i * or_else(d.x_stride, d.columns) + j];
      const float y = d.y ? d.y[i % y_rows * or_else(d.y_stride, y_columns) + j % y_columns] : 0;
      const float *p = d.parameters; /* the tests give all three */
      d.out[i * or_else(d.out_stride, d.columns) + j] =
          p ? evaluate_function(d.op, (float[]){x, p[0], p[1], p[2]}) : evaluate_op(d.op, x, y);
    }
}

/* ---- Along rows ---- */

size_t harmless_left_padding(size_t count) {
  return spec_order.horizontal_sum == order_halving ? count : count - count % spec_order.lanes;
}

static float largest(const float *x, size_t n) {
  float peak = -INFINITY;
  for (size_t p = 0; p < n; p++)
    peak = larger(peak, x[p]);
  return peak;
}

static float normalised(float x, float variance, float epsilon, const float *weight,
                        const float *bias, size_t index) {
  const float r = 1 / sqrtf(variance + epsilon);
  return canonical(evaluate_madd(x * r, weight ? weight[index] : 1, bias ? bias[index] : 0));
}

static void evaluate_softmax(size_t op, const float *x, size_t n, float *out) {
  const float peak = largest(x, n);
  for (size_t p = 0; p < n; p++)
    out[p] = evaluate_op(SAMEBITS_EXP, x[p] - peak, 0);
  const float total = evaluate_sum(out, NULL, n), log_total = evaluate_op(SAMEBITS_LOG, total, 0);
  for (size_t p = 0; p < n; p++)
    out[p] = canonical(op == SAMEBITS_SOFTMAX ? out[p] / total : (x[p] - peak) - log_total);
}

static float blocked_sum(const float *x, const float *w, size_t n) {
  double total = 0;
  for (size_t p = 0; p < n; p += BLOCK_TERMS)
    total += evaluate_sum(x + p, w ? w + p : NULL, n - p < BLOCK_TERMS ? n - p : BLOCK_TERMS);
  return (float)total;
}

float evaluate_deviations(const float *x, size_t n, float *out) {
  float mean = blocked_sum(x, NULL, n) / (float)n;
  for (int pass = 0; pass < 2; pass++) {
    for (size_t p = 0; p < n; p++)
      out[p] = x[p] - mean;
    if (pass == 0 && n > BLOCK_TERMS && isfinite(mean))
      mean += blocked_sum(out, NULL, n) / (float)n;
  }
  return mean;
}

float evaluate_squares(float *x, size_t n, float unit, bool rounded) {
  float *squares = allocate(n * sizeof *x);
  for (size_t p = 0; p < n; p++) {
    x[p] *= unit;
    squares[p] = x[p] * x[p];
  }
  const float total = rounded ? blocked_sum(squares, NULL, n) : blocked_sum(x, x, n);
  free(squares);
  return total;
}

static void evaluate_norm(const samebits_rowwise_desc *d, const float *x, size_t n, float *out) {
  const bool l2 = d->op == SAMEBITS_L2_NORMALIZE, rounded = d->op == SAMEBITS_INSTANCE_NORM;
  const bool centred = !l2 && d->op != SAMEBITS_RMS_NORM;
  memcpy(out, x, n * sizeof *x);
  if (centred)
    evaluate_deviations(x, n, out);
  float squares = evaluate_squares(out, n, 1, rounded);
  const float root =
      l2 ? larger(sqrtf(squares), d->epsilon) : sqrtf(squares / (float)n + d->epsilon);
  const float unit = isinf(root) ? 0x1p-100f : root < 0x1p-67f ? 0x1p100f : 1;
  squares = evaluate_squares(out, n, unit, rounded);
  squares = centred && isinf(squares) ? NAN : squares;
  for (size_t p = 0; p < n; p++)
    out[p] = l2 ? canonical(out[p] / larger(sqrtf(squares), d->epsilon * unit))
                : normalised(out[p], squares / (float)n, d->epsilon * unit * unit, d->weight,
                             d->bias, p);
}

void evaluate_rowwise(samebits_rowwise_desc d) {
  const size_t n = d.columns;
  const bool reduces = d.op == SAMEBITS_SUM || d.op == SAMEBITS_MEAN;
  for (size_t i = 0; i < d.rows; i++) {
    const float *x = d.x + i * or_else(d.x_stride, n);
    float *out = d.out + i * or_else(d.out_stride, reduces ? 1 : n);
    if (reduces)
      *out = canonical(blocked_sum(x, NULL, n) / (d.op == SAMEBITS_MEAN ? (float)n : 1));
    else if (d.op == SAMEBITS_SOFTMAX || d.op == SAMEBITS_LOG_SOFTMAX)
      evaluate_softmax(d.op, x, n, out);
    else
      evaluate_norm(&d, x, n, out);
  }
}

void evaluate_batch_norm(samebits_batch_norm_desc d) {
  for (size_t i = 0; i < d.batch * d.channels * d.pixels; i++) {
    const size_t c = i / d.pixels % d.channels;
    d.out[i] = normalised(d.x[i] - d.mean[c], d.variance[c], d.epsilon, d.weight, d.bias, c);
  }
}

/* ---- Pooling ---- */

size_t pooling_outputs(const samebits_pooling_desc *d, size_t axis) {
  const size_t stride = or_else(d->stride[axis], d->kernel[axis]);
  const size_t reach = (d->kernel[axis] - 1) * or_else(d->dilation[axis], 1) + 1;
  const size_t end = d->pad_before[axis] + d->input[axis], padded = end + d->pad_after[axis];
  size_t count = 0;
  while (count * stride + reach <= padded)
    count++;
  const bool one_more = count * stride < end && count * stride + reach < padded + stride;
  return count + (d->ceil_mode && one_more);
}

static float evaluate_window(const samebits_pooling_desc *d, const size_t *output, const float *x,
                             size_t position) {
  float peak = -INFINITY, sum = 0;
  size_t inputs = 0, inputs_and_padding = 0;
  for (size_t tap = 0; tap < volume(d->kernel, d->rank); tap++) {
    bool inside = true, overhangs = false;
    size_t index = 0, step = 1;
    for (size_t a = d->rank, p = position, t = tap; a-- > 0;) {
      const size_t at = p % output[a] * or_else(d->stride[a], d->kernel[a]) +
                        t % d->kernel[a] * or_else(d->dilation[a], 1);
      inside &= at >= d->pad_before[a] && at < d->pad_before[a] + d->input[a];
      overhangs |= at >= d->pad_before[a] + d->input[a] + d->pad_after[a];
      index += (at - d->pad_before[a]) * step;
      step *= d->input[a];
      p /= output[a];
      t /= d->kernel[a];
    }
    inputs_and_padding += !overhangs;
    if (inside) {
      inputs++;
      peak = larger(peak, x[index]);
      sum += x[index];
    }
  }
  const size_t count = d->op == SAMEBITS_AVERAGE_POOL ? inputs_and_padding : inputs;
  return canonical(d->op == SAMEBITS_MAX_POOL ? peak : sum / (float)count);
}

void evaluate_pooling(samebits_pooling_desc d) {
  size_t output[SAMEBITS_MAX_CONV_RANK] = {0};
  for (size_t a = 0; a < d.rank; a++)
    output[a] = pooling_outputs(&d, a);
  const size_t positions = volume(output, d.rank), pixels = volume(d.input, d.rank);
  float *values = allocate(pixels * sizeof *values);
  for (size_t plane = 0; plane < d.planes; plane++) {
    for (size_t i = 0; i < pixels; i++)
      values[i] = d.x[image_index(d.x_layout, d.channels, pixels, plane, i)];
    for (size_t i = 0; i < positions; i++)
      d.out[image_index(d.out_layout, d.channels, positions, plane, i)] =
          evaluate_window(&d, output, values, i);
  }
  free(values);
}

/* ---- Attention ---- */

static void default_strides(size_t stride[3], size_t heads, size_t positions, size_t size) {
  if (!stride[0] && !stride[1] && !stride[2])
    memcpy(stride, (size_t[]){heads * positions * size, positions * size, size}, sizeof(size_t[3]));
}

samebits_attention_desc attention_with_defaults(samebits_attention_desc d) {
  d.kv_heads = or_else(d.kv_heads, d.heads);
  d.value_size = or_else(d.value_size, d.head_size);
  d.scale = d.scale != 0 ? d.scale : 1 / sqrtf((float)d.head_size);
  default_strides(d.q_stride, d.heads, d.queries, d.head_size);
  default_strides(d.k_stride, d.kv_heads, d.keys, d.head_size);
  default_strides(d.v_stride, d.kv_heads, d.keys, d.value_size);
  default_strides(d.out_stride, d.heads, d.queries, d.value_size);
  const size_t full[] = {d.batch, d.heads, d.queries};
  for (size_t i = 0; i < 3; i++) {
    d.mask_shape[i] = or_else(d.mask_shape[i], full[i]);
    d.bias_shape[i] = or_else(d.bias_shape[i], full[i]);
  }
  return d;
}

size_t row_offset(const size_t stride[3], size_t batch, size_t head, size_t position) {
  return batch * stride[0] + head * stride[1] + position * stride[2];
}

size_t mask_offset(const size_t shape[3], size_t keys, size_t batch, size_t head, size_t query) {
  return ((batch % shape[0] * shape[1] + head % shape[1]) * shape[2] + query % shape[2]) * keys;
}

static float evaluate_score(const samebits_attention_desc *d, size_t b, size_t h, size_t i,
                            size_t key) {
  const long long ahead = (long long)key - (long long)i -
                          (d->upper_left ? 0 : (long long)d->keys - (long long)d->queries);
  const float bias = d->bias ? d->bias[mask_offset(d->bias_shape, d->keys, b, h, i) + key] : 0;
  if ((d->causal && ahead > 0) || (d->window && (size_t)llabs(ahead) >= d->window) ||
      (d->mask && !d->mask[mask_offset(d->mask_shape, d->keys, b, h, i) + key]) ||
      bias == -INFINITY)
    return -INFINITY;
  const float *k = d->k + row_offset(d->k_stride, b, h / (d->heads / d->kv_heads), key);
  const float *q = d->q + row_offset(d->q_stride, b, h, i);
  const float score = evaluate_dot(&spec_order, q, k, d->head_size, 0) * d->scale;
  const float cap = d->soft_cap;
  return (cap == 0 ? score : evaluate_op(SAMEBITS_TANH, score / cap, 0) * cap) + bias;
}

void evaluate_attention(samebits_attention_desc desc) {
  const samebits_attention_desc d = attention_with_defaults(desc);
  float *e = allocate(2 * d.keys * sizeof *e), *column = e + d.keys;
  for (size_t row = 0; row < d.batch * d.heads * d.queries; row++) {
    const size_t i = row % d.queries, h = row / d.queries % d.heads, b = row / d.queries / d.heads;
    for (size_t key = 0; key < d.keys; key++)
      e[key] = evaluate_score(&d, b, h, i, key);
    const float peak = largest(e, d.keys);
    for (size_t key = 0; key < d.keys; key++)
      e[key] = e[key] == -INFINITY ? 0 : evaluate_op(SAMEBITS_EXP, e[key] - peak, 0);
    const float total = evaluate_sum(e, NULL, d.keys);
    const size_t values = row_offset(d.v_stride, b, h / (d.heads / d.kv_heads), 0);
    for (size_t j = 0; j < d.value_size; j++) {
      for (size_t key = 0; key < d.keys; key++)
        column[key] = e[key] == 0 ? 0 : d.v[values + key * d.v_stride[2] + j];
      d.out[row_offset(d.out_stride, b, h, i) + j] =
          peak == -INFINITY ? 0 : canonical(evaluate_sum(e, column, d.keys) / total);
    }
  }
  free(e);
}
