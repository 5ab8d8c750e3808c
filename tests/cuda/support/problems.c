#include "problems.h"

#include <math.h>

static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

size_t op_count(unsigned kinds) {
  size_t count = 0;
  for (size_t op = 0; op < sb_op_limit; op++) {
    count += sb_op_is(op, kinds);
  }
  return count;
}

size_t size_around(rng *random, size_t unit, size_t most) {
  if (unit > most || one_in(random, 2)) {
    return random_in(random, 1, most);
  }
  const size_t multiple = unit * random_in(random, 1, most / unit);
  return larger(multiple + random_in(random, 0, 2) - 1, 1);
}

/* An operand, as its axes are added from the innermost outwards. */
typedef struct {
  size_t span, dense;
} extent;

/* Returns the stride to put in the descriptor. */
static size_t add_axis(trial *self, extent *operand, size_t size) {
  const size_t given = padded_stride(self, operand->dense);
  const size_t stride = given ? given : operand->dense;
  operand->span = size && operand->span ? operand->span + (size - 1) * stride : 0;
  operand->dense = size * stride;
  return given;
}

static float *floats_or_none(trial *self, size_t count, data_kind kind) {
  return one_in(&self->random, 2) ? new_floats(self, count, kind, 8) : NULL;
}

/* Most hide a sum's last bits, or all of a negative sum, so most trials have none. */
static size_t random_activation(rng *random) {
  return one_in(random, 4) ? nth_op(SB_UNARY, random_in(random, 0, 99)) : SAMEBITS_IDENTITY;
}

static uint16_t random_half(rng *random, size_t dtype, data_kind kind, size_t k) {
  if (dtype == SAMEBITS_BFLOAT16) {
    return (uint16_t)(bits_of(random_value(random, kind, k)) >> 16);
  }
  const uint16_t bits = (uint16_t)random_bits(random);
  if (kind == DATA_SPECIAL && one_in(random, 4 * k + 2)) {
    return (bits & (one_in(random, 2) ? 0x8000 : 0xffff)) | 0x7c00;
  }
  return kind == DATA_ORDINARY ? (bits & 0x8fff) | 0x3000 : bits & 0xbfff;
}

trial *matmul_trial(rng *random, samebits_matmul_desc sizes) {
  trial *self = new_trial(&matmul_call, random);
  samebits_matmul_desc *d = &self->cpu.matmul;
  *d = sizes;
  const bool by_row = d->w_layout == SAMEBITS_W_NK;
  extent x = {d->k, d->k}, out = {d->n, d->n}, w = by_row ? x : out;
  d->x_stride = add_axis(self, &x, d->m);
  d->w_stride = add_axis(self, &w, by_row ? d->n : d->k);
  d->out_stride = add_axis(self, &out, d->m);
  for (size_t i = d->batch_rank; i-- > 0;) {
    d->x_batch_stride[i] = add_axis(self, &x, d->x_batch[i]);
    d->w_batch_stride[i] = add_axis(self, &w, d->w_batch[i]);
    d->out_batch_stride[i] =
        add_axis(self, &out, (d->x_batch[i] == 1 ? d->w_batch : d->x_batch)[i]);
  }
  const data_kind kind = random_kind(random, d->k);
  d->x = new_floats(self, x.span, kind, d->k);
  if (d->w_dtype == SAMEBITS_FLOAT32) {
    d->w = new_floats(self, w.span, kind, d->k);
  } else {
    uint16_t *halves = new_bytes(self, w.span, sizeof *halves);
    for (size_t i = 0; i < w.span; i++) {
      halves[i] = random_half(random, d->w_dtype, kind, d->k);
    }
    d->w_data = halves;
  }
  d->bias = floats_or_none(self, d->n, kind);
  d->residual = one_in(random, 2) ? floats_or_none(self, out.span, kind) : NULL;
  d->activation = random_activation(random);
  d->zero_extended = one_in(random, 4);
  d->out = new_output(self, out.span);
  return self;
}

static size_t product_of(const size_t *sizes, size_t rank) {
  size_t product = 1;
  for (size_t i = 0; i < rank; i++) {
    product *= sizes[i];
  }
  return product;
}

trial *conv_trial(rng *random, samebits_conv_desc sizes) {
  trial *self = new_trial(&conv_call, random);
  samebits_conv_desc *d = &self->cpu.conv;
  *d = sizes;
  size_t output[SAMEBITS_MAX_CONV_RANK];
  const samebits_status status = samebits_conv_output_shape(d, output);
  cr_assert(status == SAMEBITS_OK, "%s", samebits_status_message(status));
  const size_t k = d->in_channels / larger(d->groups, 1) * product_of(d->kernel, d->rank);
  const size_t outputs = d->batch * d->out_channels * product_of(output, d->rank);
  const data_kind kind = random_kind(random, k);
  d->x = new_floats(self, d->batch * d->in_channels * product_of(d->input, d->rank), kind, k);
  d->w = new_floats(self, d->out_channels * k, kind, k);
  d->bias = floats_or_none(self, d->out_channels, kind);
  d->residual = one_in(random, 2) ? floats_or_none(self, outputs, kind) : NULL;
  d->activation = random_activation(random);
  d->out = new_output(self, outputs);
  return self;
}

samebits_conv_desc square_conv(size_t batch, size_t in_channels, size_t out_channels, size_t groups,
                               size_t input, size_t kernel, size_t stride) {
  return (samebits_conv_desc){.rank = 2,
                              .batch = batch,
                              .in_channels = in_channels,
                              .out_channels = out_channels,
                              .groups = groups,
                              .input = {input, input},
                              .kernel = {kernel, kernel},
                              .stride = {stride, stride},
                              .dilation = {1, 1},
                              .pad_before = {kernel / 2, kernel / 2},
                              .pad_after = {kernel / 2, kernel / 2}};
}

/* Any bits at all, or numbers in the range where the functions do their work. */
static float *new_arguments(trial *self, size_t count) {
  float *values = new_floats(self, count, DATA_SPECIAL, 2);
  for (size_t i = 0; i < count; i++) {
    const uint32_t bits = random_bits(&self->random);
    values[i] = one_in(&self->random, 3) ? float_of(bits) : values[i] * (float)(1 << (bits >> 29));
  }
  return values;
}

trial *elementwise_trial(rng *random, size_t op, size_t rows, size_t columns) {
  trial *self = new_trial(&elementwise_call, random);
  samebits_elementwise_desc *d = &self->cpu.elementwise;
  *d = (samebits_elementwise_desc){op, rows, columns};
  static const float parameters[] = {0.7f, 1.3f, -0.4f};
  d->parameters = sb_op_is(op, SB_PARAMETRIC) ? parameters : NULL;
  if (sb_op_is(op, SB_BINARY)) {
    d->y_shape[0] = one_in(random, 3);
    d->y_shape[1] = one_in(random, 3);
    const size_t y_columns = d->y_shape[1] ? 1 : columns;
    extent y = {y_columns, y_columns};
    d->y_stride = add_axis(self, &y, d->y_shape[0] ? 1 : rows);
    d->y = new_arguments(self, y.span);
  }
  extent x = {columns, columns}, out = x;
  d->x_stride = add_axis(self, &x, rows);
  d->x = new_arguments(self, x.span);
  const bool replaces = one_in(random, 4);
  d->out_stride = replaces ? d->x_stride : add_axis(self, &out, rows);
  d->out = replaces ? in_place(self) : new_output(self, out.span);
  return self;
}

trial *rowwise_trial(rng *random, size_t op, size_t rows, size_t columns) {
  trial *self = new_trial(&rowwise_call, random);
  samebits_rowwise_desc *d = &self->cpu.rowwise;
  *d = (samebits_rowwise_desc){op, rows, columns};
  const sb_operation *record = &sb_operations[op];
  const data_kind kind = random_kind(random, columns);
  if (record->takes_weight) {
    d->weight = floats_or_none(self, columns, kind);
    d->bias = floats_or_none(self, columns, kind);
  }
  d->epsilon = record->takes_epsilon && !one_in(random, 4) ? 1e-5F : 0;
  const size_t results = record->reduces ? 1 : columns;
  extent x = {columns, columns}, out = {results, results};
  d->x_stride = add_axis(self, &x, rows);
  d->x = new_floats(self, x.span, kind, columns);
  const bool replaces = !record->reduces && one_in(random, 4);
  d->out_stride = replaces ? d->x_stride : add_axis(self, &out, rows);
  d->out = replaces ? in_place(self) : new_output(self, out.span);
  return self;
}

trial *batch_norm_trial(rng *random, size_t batch, size_t channels, size_t pixels) {
  trial *self = new_trial(&batch_norm_call, random);
  samebits_batch_norm_desc *d = &self->cpu.batch_norm;
  *d = (samebits_batch_norm_desc){batch, channels, pixels, .epsilon = 1e-5F};
  const data_kind kind = random_kind(random, 2);
  float *variance = new_floats(self, channels, kind, 2);
  for (size_t i = 0; i < channels; i++) {
    variance[i] = one_in(random, 16) ? variance[i] : fabsf(variance[i]);
  }
  d->variance = variance;
  d->mean = new_floats(self, channels, kind, 2);
  d->weight = floats_or_none(self, channels, kind);
  d->bias = floats_or_none(self, channels, kind);
  d->x = new_floats(self, batch * channels * pixels, kind, 2);
  d->out = one_in(random, 4) ? in_place(self) : new_output(self, batch * channels * pixels);
  return self;
}

trial *pooling_trial(rng *random, samebits_pooling_desc sizes) {
  trial *self = new_trial(&pooling_call, random);
  samebits_pooling_desc *d = &self->cpu.pooling;
  *d = sizes;
  size_t output[SAMEBITS_MAX_CONV_RANK];
  const samebits_status status = samebits_pooling_output_shape(d, output);
  cr_assert(status == SAMEBITS_OK, "%s", samebits_status_message(status));
  const size_t k = product_of(d->kernel, d->rank);
  d->x = new_floats(self, d->planes * product_of(d->input, d->rank), random_kind(random, k), k);
  d->out = new_output(self, d->planes * product_of(output, d->rank));
  return self;
}

/* Dense, or with gaps and with the heads either outside or inside the positions. */
static size_t lay_out_heads(trial *self, size_t strides[3], size_t heads, size_t positions,
                            size_t size) {
  const size_t counts[] = {self->cpu.attention.batch, heads, positions};
  if (one_in(&self->random, 2) || heads * positions == 0) {
    return product_of(counts, 3) * size;
  }
  const size_t inner = random_in(&self->random, 1, 2), order[] = {inner, 3 - inner, 0};
  extent all = {size, size};
  for (size_t i = 0; i < 3; i++) {
    const size_t dense = all.dense;
    strides[order[i]] = larger(add_axis(self, &all, counts[order[i]]), dense);
  }
  return all.span;
}

static size_t lay_out_mask(trial *self, size_t shape[3]) {
  enum { MOST_VALUES = 1 << 22 }; /* to draw in good time */
  const samebits_attention_desc *d = &self->cpu.attention;
  const size_t full[] = {d->batch, d->heads, d->queries};
  size_t count = d->keys;
  for (size_t i = 0; i < 3; i++) {
    shape[i] = one_in(&self->random, 2) || count * full[i] > MOST_VALUES;
    count *= shape[i] ? 1 : full[i];
  }
  return count;
}

trial *attention_trial(rng *random, samebits_attention_desc sizes) {
  trial *self = new_trial(&attention_call, random);
  samebits_attention_desc *d = &self->cpu.attention;
  *d = sizes;
  const size_t kv_heads = d->kv_heads ? d->kv_heads : d->heads;
  const size_t value_size = d->value_size ? d->value_size : d->head_size;
  /* Other kinds mostly leave one key with all the weight. */
  const data_kind kind = one_in(random, 4) ? random_kind(random, d->head_size) : DATA_ORDINARY;
  const size_t q = lay_out_heads(self, d->q_stride, d->heads, d->queries, d->head_size);
  const size_t k = lay_out_heads(self, d->k_stride, kv_heads, d->keys, d->head_size);
  const size_t v = lay_out_heads(self, d->v_stride, kv_heads, d->keys, value_size);
  d->q = new_floats(self, q, kind, d->head_size * 4);
  d->k = new_floats(self, k, kind, d->head_size * d->keys);
  d->v = new_floats(self, v, random_kind(random, d->keys), d->keys);
  d->scale = one_in(random, 4) ? random_value(random, DATA_ORDINARY, 1) : 0;
  if (one_in(random, 3)) {
    const size_t count = lay_out_mask(self, d->mask_shape), hidden = random_in(random, 1, 9);
    uint8_t *mask = new_bytes(self, count, 1);
    for (size_t i = 0; i < count; i++) {
      mask[i] = random_in(random, 0, 9) < hidden ? 0 : (uint8_t)random_in(random, 1, 255);
    }
    d->mask = mask;
  }
  if (one_in(random, 3)) {
    const size_t count = lay_out_mask(self, d->bias_shape);
    float *bias = new_floats(self, count, kind, d->keys);
    for (size_t i = 0; i < count; i++) {
      bias[i] = one_in(random, 5) ? -INFINITY : bias[i];
    }
    d->bias = bias;
  }
  d->out = new_output(self, lay_out_heads(self, d->out_stride, d->heads, d->queries, value_size));
  return self;
}

trial *sample_trial(rng *random, size_t index) {
  switch (index) {
  case 0:
    return matmul_trial(
        random, (samebits_matmul_desc){5, 6, 11, .batch_rank = 1, .x_batch = {2}, .w_batch = {2}});
  case 1:
    return matmul_trial(random, (samebits_matmul_desc){5, 6, 11, .w_dtype = SAMEBITS_BFLOAT16});
  case 2:
    return conv_trial(random, square_conv(2, 4, 6, 2, 5, 3, 2));
  case 3:
    return elementwise_trial(random, SAMEBITS_DIVIDE, 5, 6);
  case 4:
    return rowwise_trial(random, SAMEBITS_LAYER_NORM, 5, 11);
  case 5:
    return batch_norm_trial(random, 2, 3, 5);
  case 6:
    return pooling_trial(
        random,
        (samebits_pooling_desc){SAMEBITS_AVERAGE_POOL, 2, 3, {6, 5}, {3, 2}, .pad_before = {1, 1}});
  case 7:
    return attention_trial(random,
                           (samebits_attention_desc){2, 2, 3, 5, 4, .kv_heads = 1, .causal = 1});
  default:
    return NULL;
  }
}
