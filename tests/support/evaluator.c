#include "evaluator.h"

#include "bits.h"
#include "check.h"
#include "integer_fma.h"
#include "platform.h"
#include "test_inputs.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_LANES = 16 };

const order spec_order = {SPEC_LANES, SPEC_MULTIPLY_ADD, SPEC_HORIZONTAL_SUM, SPEC_TAIL};
const order default_order = {8, order_fused, order_halving, order_ascending};

static float multiply_add(const order *order, float x, float w, float sum) {
  if (order->multiply_add == order_fused)
    return FMAF_IS_EXACT ? fmaf(x, w, sum) : integer_fma(x, w, sum);
  volatile float product = x * w; /* volatile, so that no compiler fuses it after all */
  return product + sum;
}

static float horizontal_sum(const order *order, float *lane) {
  if (order->horizontal_sum == order_sequential) {
    for (size_t i = 1; i < order->lanes; i++)
      lane[0] += lane[i];
    return lane[0];
  }
  for (size_t half = order->lanes / 2; half > 0; half /= 2)
    for (size_t i = 0; i < half; i++)
      lane[i] = order->horizontal_sum == order_halving ? lane[i] + lane[i + half]
                                                       : lane[2 * i] + lane[2 * i + 1];
  return lane[0];
}

float evaluate_dot(const order *order, const float *x, const float *w, size_t k, float bias) {
  size_t tail = k % order->lanes, body = k - tail;
  float lane[MAX_LANES] = {0};
  for (size_t p = 0; p < body; p += order->lanes)
    for (size_t i = 0; i < order->lanes; i++)
      lane[i] = multiply_add(order, x[p + i], w[p + i], lane[i]);

  float sum = horizontal_sum(order, lane);
  for (size_t i = 0; i < tail; i++) {
    size_t p = order->tail == order_ascending ? body + i : k - 1 - i;
    sum = multiply_add(order, x[p], w[p], sum);
  }

  sum += bias;
  if (isnan(sum))
    return float_of(CANONICAL_NAN);
  return sum == 0 ? 0.0f : sum;
}

float evaluate_madd(float a, float b, float c) { return multiply_add(&spec_order, a, b, c); }

float evaluate_sum(const float *x, const float *w, size_t n) {
  float lane[MAX_LANES] = {0};
  for (size_t p = 0; p < n; p++) {
    float *chain = &lane[p % spec_order.lanes];
    *chain = w ? evaluate_madd(x[p], w[p], *chain) : x[p] + *chain;
  }
  return horizontal_sum(&spec_order, lane);
}

static void default_to(size_t *field, size_t value) {
  if (*field == 0)
    *field = value;
}

size_t volume(const size_t *sizes, size_t rank) {
  size_t product = 1;
  for (size_t axis = 0; axis < rank; axis++)
    product *= sizes[axis];
  return product;
}

/* ---- Matmul ---- */

size_t batch_extent(const samebits_matmul_desc *desc, size_t axis) {
  return desc->x_batch[axis] == 1 ? desc->w_batch[axis] : desc->x_batch[axis];
}

samebits_matmul_desc matmul_with_defaults(samebits_matmul_desc d) {
  bool transposed = d.w_layout == SAMEBITS_W_KN;
  default_to(&d.x_stride, d.k);
  default_to(&d.w_stride, transposed ? d.n : d.k);
  default_to(&d.out_stride, d.n);
  size_t x = d.m * d.x_stride, w = (transposed ? d.k : d.n) * d.w_stride, out = d.m * d.out_stride;
  for (size_t axis = d.batch_rank; axis-- > 0;) {
    default_to(&d.x_batch_stride[axis], x);
    default_to(&d.w_batch_stride[axis], w);
    default_to(&d.out_batch_stride[axis], out);
    x = d.x_batch_stride[axis] * d.x_batch[axis];
    w = d.w_batch_stride[axis] * d.w_batch[axis];
    out = d.out_batch_stride[axis] * batch_extent(&d, axis);
  }
  return d;
}

/* A zero-extended product is the usual one, of rows with real zeros appended. */
static void evaluate_matrix(const samebits_matmul_desc *d, size_t x, size_t w, size_t out) {
  const size_t k = d->k + (d->zero_extended ? (0 - d->k) % spec_order.lanes : 0);
  float *weights = allocate(k * sizeof *weights), *rows = allocate(d->m * k * sizeof *rows);
  for (size_t i = 0; i < d->m; i++)
    for (size_t p = 0; p < d->k; p++)
      rows[i * k + p] = d->x[x + i * d->x_stride + p];
  for (size_t j = 0; j < d->n; j++) {
    for (size_t p = 0; p < d->k; p++)
      weights[p] =
          d->w[w + (d->w_layout == SAMEBITS_W_KN ? p * d->w_stride + j : j * d->w_stride + p)];
    for (size_t i = 0; i < d->m; i++)
      d->out[out + i * d->out_stride + j] =
          evaluate_dot(&spec_order, rows + i * k, weights, k, d->bias ? d->bias[j] : 0);
  }
  free(weights);
  free(rows);
}

void evaluate_matmul(samebits_matmul_desc desc) {
  samebits_matmul_desc d = matmul_with_defaults(desc);
  size_t matrices = 1;
  for (size_t axis = 0; axis < d.batch_rank; axis++)
    matrices *= batch_extent(&d, axis);
  for (size_t matrix = 0; matrix < matrices; matrix++) {
    size_t x = 0, w = 0, out = 0, rest = matrix;
    for (size_t axis = 0; axis < d.batch_rank; axis++) {
      size_t index = rest % batch_extent(&d, axis);
      rest /= batch_extent(&d, axis);
      x += index % d.x_batch[axis] * d.x_batch_stride[axis];
      w += index % d.w_batch[axis] * d.w_batch_stride[axis];
      out += index * d.out_batch_stride[axis];
    }
    evaluate_matrix(&d, x, w, out);
  }
}

/* ---- Convolution ---- */

samebits_conv_desc conv_with_defaults(samebits_conv_desc d) {
  default_to(&d.groups, 1);
  for (size_t axis = 0; axis < d.rank; axis++) {
    default_to(&d.stride[axis], 1);
    default_to(&d.dilation[axis], 1);
    size_t padded = d.pad_before[axis] + d.input[axis] + d.pad_after[axis];
    size_t reach = (d.kernel[axis] - 1) * d.dilation[axis] + 1;
    size_t spread = (d.input[axis] - 1) * d.stride[axis] + reach + d.output_padding[axis];
    default_to(&d.output[axis], d.transposed ? spread - d.pad_before[axis] - d.pad_after[axis]
                                             : (padded - reach) / d.stride[axis] + 1);
  }
  return d;
}

size_t image_index(size_t layout, size_t channels, size_t pixels, size_t plane, size_t pixel) {
  return layout == SAMEBITS_CHANNELS_LAST
             ? (plane / channels * pixels + pixel) * channels + plane % channels
             : plane * pixels + pixel;
}

#define IN_PADDING SIZE_MAX

/* A transposed convolution slides the flipped kernel over the input with zeros put between its
 * elements and round it. */
static size_t input_position(const samebits_conv_desc *d, size_t axis, size_t output, size_t tap) {
  size_t stride = d->stride[axis], dilation = d->dilation[axis], pad = d->pad_before[axis];
  if (!d->transposed)
    return output * stride + tap * dilation < pad ? IN_PADDING
                                                  : output * stride + tap * dilation - pad;
  size_t at = output + pad + tap * dilation, margin = (d->kernel[axis] - 1) * dilation;
  return at < margin || (at - margin) % stride ? IN_PADDING : (at - margin) / stride;
}

/* Where in one channel of the input a tap of the kernel falls, for one output position. */
static size_t input_index(const samebits_conv_desc *d, size_t position, size_t tap) {
  size_t index = 0, step = 1;
  for (size_t axis = d->rank; axis-- > 0;) {
    size_t at = input_position(d, axis, position % d->output[axis], tap % d->kernel[axis]);
    if (at >= d->input[axis])
      return IN_PADDING;
    index += at * step;
    step *= d->input[axis];
    position /= d->output[axis];
    tap /= d->kernel[axis];
  }
  return index;
}

void evaluate_conv(samebits_conv_desc desc) {
  samebits_conv_desc d = conv_with_defaults(desc);
  size_t pixels = volume(d.input, d.rank), positions = volume(d.output, d.rank);
  size_t taps = volume(d.kernel, d.rank);
  size_t inputs = d.in_channels / d.groups, outputs = d.out_channels / d.groups, k = inputs * taps;
  size_t *indices = allocate(taps * sizeof *indices);
  float *patch = allocate(k * sizeof *patch), *flipped = allocate(k * sizeof *flipped);

  for (size_t position = 0; position < positions; position++) {
    for (size_t tap = 0; tap < taps; tap++)
      indices[tap] = input_index(&d, position, tap);
    for (size_t slab = 0; slab < d.batch * d.groups; slab++) { /* one group of one image */
      for (size_t input = 0; input < inputs; input++)
        for (size_t tap = 0; tap < taps; tap++)
          patch[input * taps + tap] = indices[tap] == IN_PADDING
                                          ? 0.0f
                                          : d.x[image_index(d.x_layout, d.in_channels, pixels,
                                                            slab * inputs + input, indices[tap])];
      for (size_t output = 0; output < outputs; output++) {
        size_t group = slab % d.groups, channel = group * outputs + output;
        /* The zeros that a transposed convolution puts in meet no weight. */
        for (size_t p = 0; d.transposed && p < k; p++) {
          size_t filter = (group * inputs + p / taps) * outputs + output;
          flipped[p] =
              indices[p % taps] == IN_PADDING ? 0 : d.w[filter * taps + taps - 1 - p % taps];
        }
        d.out[image_index(d.out_layout, d.out_channels, positions, slab * outputs + output,
                          position)] =
            evaluate_dot(&spec_order, patch, d.transposed ? flipped : d.w + channel * k, k,
                         d.bias ? d.bias[channel] : 0);
      }
    }
  }
  free(indices);
  free(patch);
  free(flipped);
}
