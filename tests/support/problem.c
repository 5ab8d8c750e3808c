#include "problem.h"

#include "evaluator.h"
#include "halves.h"

#include <stdio.h>
#include <stdlib.h>

/* Floats after an output on the heap that must stay unwritten: the widest vector's worth. */
enum { OUT_MARGIN = 16 };

static void name_sizes(problem *p, const char *label, const size_t *sizes, size_t count) {
  for (size_t i = 0; i < count; i++) {
    size_t used = strlen(p->name);
    snprintf(p->name + used, sizeof p->name - used, "%s%zu", i ? "," : label, sizes[i]);
  }
}

static problem *new_problem(size_t k, size_t x, size_t w, size_t bias, size_t out,
                            placement placement) {
  problem *p = allocate(sizeof *p);
  p->k = k;
  p->x = new_buffer(x, placement);
  p->w = new_buffer(w, placement);
  p->bias = new_buffer(bias, placement);
  p->out = new_buffer(out + (placement == ON_HEAP ? OUT_MARGIN : 0), placement);
  p->expected = allocate(p->out.count * sizeof(float));
  mark_unwritten(p->expected, p->out.count);
  return p;
}

/* From an operand's first element to its last. */
static size_t span(size_t rows, size_t columns, size_t stride, size_t rank, const size_t *batch,
                   const size_t *batch_stride) {
  if (rows * columns * volume(batch, rank) == 0)
    return 0;
  size_t count = (rows - 1) * stride + columns;
  for (size_t axis = 0; axis < rank; axis++)
    count += (batch[axis] - 1) * batch_stride[axis];
  return count;
}

problem *new_matmul(samebits_matmul_desc shape, placement placement) {
  samebits_matmul_desc d = matmul_with_defaults(shape);
  size_t rank = d.batch_rank, out_batch[SAMEBITS_MAX_BATCH_RANK] = {0};
  for (size_t axis = 0; axis < rank; axis++)
    out_batch[axis] = batch_extent(&d, axis);
  bool kn = d.w_layout == SAMEBITS_W_KN;
  problem *p = new_problem(
      d.k, span(d.m, d.k, d.x_stride, rank, d.x_batch, d.x_batch_stride),
      span(kn ? d.k : d.n, kn ? d.n : d.k, d.w_stride, rank, d.w_batch, d.w_batch_stride), d.n,
      span(d.m, d.n, d.out_stride, rank, out_batch, d.out_batch_stride), placement);
  p->matmul = shape;
  p->matmul.x = p->x.values;
  p->matmul.w = p->w.values;
  p->matmul.bias = p->bias.values;
  p->matmul.out = p->out.values;
  if (shape.w_dtype != SAMEBITS_FLOAT32) {
    p->halves = new_buffer((p->w.count + 1) / 2, placement);
    p->w16 = (uint16_t *)p->halves.values + (placement == AFTER_GUARD ? 0 : p->w.count % 2);
    p->matmul.w_data = p->w16;
    p->matmul.w = NULL;
  }

  name_sizes(p, kn ? "matmul W_KN m,n,k=" : "matmul m,n,k=", (size_t[]){d.m, d.n, d.k}, 3);
  name_sizes(p, " w_dtype,zero_extended=", (size_t[]){d.w_dtype, d.zero_extended}, 2);
  name_sizes(p, " strides=", (size_t[]){shape.x_stride, shape.w_stride, shape.out_stride}, 3);
  name_sizes(p, " x_batch=", shape.x_batch, rank);
  name_sizes(p, " w_batch=", shape.w_batch, rank);
  name_sizes(p, " x_batch_stride=", shape.x_batch_stride, rank);
  name_sizes(p, " w_batch_stride=", shape.w_batch_stride, rank);
  name_sizes(p, " out_batch_stride=", shape.out_batch_stride, rank);
  return p;
}

problem *new_conv(samebits_conv_desc shape, placement placement) {
  samebits_conv_desc d = conv_with_defaults(shape);
  size_t k = d.in_channels / d.groups * volume(d.kernel, d.rank);
  problem *p =
      new_problem(k, d.batch * d.in_channels * volume(d.input, d.rank), d.out_channels * k,
                  d.out_channels, d.batch * d.out_channels * volume(d.output, d.rank), placement);
  p->is_conv = true;
  p->conv = shape;
  p->conv.x = p->x.values;
  p->conv.w = p->w.values;
  p->conv.bias = p->bias.values;
  p->conv.out = p->out.values;

  name_sizes(p, "conv batch,in,out,groups=",
             (size_t[]){d.batch, d.in_channels, d.out_channels, d.groups}, 4);
  name_sizes(
      p, " x_layout,out_layout,transposed=", (size_t[]){d.x_layout, d.out_layout, d.transposed}, 3);
  name_sizes(p, " input=", d.input, d.rank);
  name_sizes(p, " kernel=", d.kernel, d.rank);
  name_sizes(p, " stride=", d.stride, d.rank);
  name_sizes(p, " dilation=", d.dilation, d.rank);
  name_sizes(p, " pad_before=", d.pad_before, d.rank);
  name_sizes(p, " pad_after=", d.pad_after, d.rank);
  name_sizes(p, " output=", shape.output, d.rank);
  return p;
}

void free_problem(problem *p) {
  free_buffer(p->x);
  free_buffer(p->w);
  if (p->matmul.w_dtype != SAMEBITS_FLOAT32)
    free_buffer(p->halves);
  free_buffer(p->bias);
  free_buffer(p->out);
  free(p->expected);
  free(p);
}

/* The descriptors of one call: only the one that `is_conv` picks has a meaning. */
typedef struct call {
  samebits_matmul_desc matmul;
  samebits_conv_desc conv;
} call;

static call call_with(const problem *p, extras extras) {
  call c = {p->matmul, p->conv};
  c.matmul.packed_w = c.conv.packed_w = extras.packed_w;
  c.matmul.scratch = c.conv.scratch = extras.scratch;
  c.matmul.scratch_bytes = c.conv.scratch_bytes = extras.scratch_bytes;
  if (extras.packed_w) {
    c.matmul.w = c.conv.w = NULL;
    c.matmul.w_data = NULL;
  }
  if (extras.out)
    c.matmul.out = c.conv.out = extras.out;
  return c;
}

void evaluate(problem *p) {
  call c = call_with(p, (extras){.out = p->expected});
  if (p->w16) {
    for (size_t i = 0; i < p->w.count; i++)
      p->w.values[i] = value_of_half(c.matmul.w_dtype, p->w16[i]);
    c.matmul.w = p->w.values;
  }
  if (p->is_conv)
    evaluate_conv(c.conv);
  else
    evaluate_matmul(c.matmul);
}

problem *randomise_as(problem *p, rng *rng, data_kind kind) {
  fill_random(p->x.values, p->x.count, rng, kind, p->k);
  fill_random(p->w.values, p->w.count, rng, kind, p->k);
  for (size_t i = 0; p->w16 && i < p->w.count; i++)
    p->w16[i] = nearest_half(p->matmul.w_dtype, p->w.values[i]);
  for (size_t i = 0; i < p->bias.count; i++) { /* the size of a product, so that it hides nothing */
    float factor = random_value(rng, kind, p->k);
    p->bias.values[i] = factor * random_value(rng, kind, p->k);
  }
  p->matmul.bias = p->conv.bias = one_in(rng, 3) ? NULL : p->bias.values;
  evaluate(p);
  return p;
}

problem *randomise(problem *p, rng *rng) { return randomise_as(p, rng, random_kind(rng, p->k)); }

samebits_status solve(const problem *p, samebits_context *context, extras extras) {
  call c = call_with(p, extras);
  mark_unwritten(extras.out ? extras.out : p->out.values, p->out.count);
  return p->is_conv ? samebits_conv(context, &c.conv) : samebits_matmul(context, &c.matmul);
}

static void assert_accepted(const problem *p, samebits_status status) {
  cr_assert(status == SAMEBITS_OK, "%s: %s", p->name, samebits_status_message(status));
}

samebits_weights *pack(const problem *p, const samebits_context *context) {
  samebits_weights *weights = NULL;
  assert_accepted(p, p->is_conv ? samebits_conv_pack(context, &p->conv, &weights)
                                : samebits_matmul_pack(context, &p->matmul, &weights));
  return weights;
}

size_t scratch_bytes(const problem *p, const samebits_context *context,
                     const samebits_weights *packed_w) {
  call c = call_with(p, (extras){.packed_w = packed_w});
  c.matmul.x = c.matmul.w = c.matmul.bias = c.conv.x = c.conv.w = c.conv.bias = NULL;
  c.matmul.out = c.conv.out = NULL;
  c.matmul.w_data = NULL;
  size_t bytes = SIZE_MAX;
  assert_accepted(p, p->is_conv ? samebits_conv_scratch_bytes(context, &c.conv, &bytes)
                                : samebits_matmul_scratch_bytes(context, &c.matmul, &bytes));
  return bytes;
}

void check_with(const problem *p, samebits_context *context, extras extras) {
  assert_accepted(p, solve(p, context, extras));
  const float *out = extras.out ? extras.out : p->out.values;
  if (memcmp(out, p->expected, p->out.count * sizeof *out) == 0)
    return;
  char what[sizeof p->name + 100];
  snprintf(what, sizeof what, "%s on %s, %zu threads%s%s", p->name, samebits_context_isa(context),
           samebits_context_threads(context), extras.packed_w ? ", packed" : "",
           extras.scratch ? ", caller's scratch" : "");
  assert_same_bits(out, p->expected, p->out.count, what);
}

void check_on(const problem *p, samebits_context *context) {
  check_with(p, context, NO_EXTRAS);
  if (volume(p->matmul.w_batch, p->matmul.batch_rank) != 1)
    return;
  samebits_weights *weights = pack(p, context);
  check_with(p, context, (extras){.packed_w = weights});
  samebits_weights_free(weights);
}

void check_on_every_isa(const problem *p) {
  FOR_EACH_ISA(context) { check_on(p, context); }
}

void check_and_free(problem *p) {
  check_on_every_isa(p);
  free_problem(p);
}
