#include "layer.h"

#include "cpu/job.h"
#include "platform.h"
#include "recipes.h"

#include <stdio.h>
#include <stdlib.h>

static buffer add_buffer(layer *l, size_t count) {
  cr_assert(l->buffer_count < COUNT_OF(l->buffers), "the layer has too many operands");
  return l->buffers[l->buffer_count++] =
             new_buffer(count, l->number % 5 ? BEFORE_GUARD : AFTER_GUARD);
}

float *add_input(layer *l, size_t count, rng *rng, data_kind kind, size_t k) {
  float *values = add_buffer(l, count).values;
  fill_random(values, count, rng, kind, k);
  return values;
}

float *add_output(layer *l, size_t count) {
  l->out = add_buffer(l, count);
  mark_unwritten(l->out.values, count);
  return l->out.values;
}

float *output_in_place(layer *l, const float *input) {
  for (size_t i = 0; i < l->buffer_count; i++)
    if (l->buffers[i].values == input)
      l->out = l->buffers[i];
  return l->out.values;
}

void free_layer(layer *l) {
  while (l->buffer_count > 0)
    free_buffer(l->buffers[--l->buffer_count]);
}

size_t random_stride(rng *rng, size_t columns) {
  return one_in(rng, 2) ? 0 : columns + random_in(rng, 0, 9);
}

size_t rows_span(size_t rows, size_t columns, size_t stride) {
  return rows && columns ? (rows - 1) * (stride ? stride : columns) + columns : 0;
}

static void evaluate_into(layer l, float *out) {
  switch (l.kind) {
  case ELEMENTWISE:
    l.elementwise.out = out;
    evaluate_elementwise(l.elementwise);
    break;
  case ROWWISE:
    l.rowwise.out = out;
    evaluate_rowwise(l.rowwise);
    break;
  case BATCH_NORM:
    l.batch_norm.out = out;
    evaluate_batch_norm(l.batch_norm);
    break;
  case POOLING:
    l.pooling.out = out;
    evaluate_pooling(l.pooling);
    break;
  default:
    l.attention.out = out;
    evaluate_attention(l.attention);
  }
}

static samebits_status call(layer l, samebits_context *context, void *scratch, size_t bytes) {
  switch (l.kind) {
  case ELEMENTWISE:
    return samebits_elementwise(context, &l.elementwise);
  case ROWWISE:
    return samebits_rowwise(context, &l.rowwise);
  case BATCH_NORM:
    return samebits_batch_norm(context, &l.batch_norm);
  case POOLING:
    l.pooling.scratch = scratch;
    l.pooling.scratch_bytes = bytes;
    return samebits_pooling(context, &l.pooling);
  default:
    l.attention.scratch = scratch;
    l.attention.scratch_bytes = bytes;
    return samebits_attention(context, &l.attention);
  }
}

static void call_in_hard_conditions(const layer *l, const samebits_context *context) {
  samebits_context forced = *context;
  forced.threads = 1 + l->number / 2 % 6;
  forced.least_task_ticks = 1;
  forced.form = l->kind == POOLING ? l->number % SB_FORM_COUNT : SB_FORM_BY_SHAPE;
  forced.cache_bytes = l->number % 3 ? forced.cache_bytes : 16384;
  forced.l1_bytes = l->number % 3 ? forced.l1_bytes : 2048;
  if (l->kind == ATTENTION)
    forced.form =
        (unsigned[]){SB_FORM_DIRECT, SB_FORM_BROADCAST, SB_FORM_DIRECT, 0, 0}[l->number % 5];

  size_t bytes = 0;
  if (l->kind == POOLING)
    assert_ok(samebits_pooling_scratch_bytes(&forced, &l->pooling, &bytes));
  if (l->kind == ATTENTION)
    assert_ok(samebits_attention_scratch_bytes(&forced, &l->attention, &bytes));
  const size_t slack = l->number * 21 % 64;
  const buffer block = new_buffer((bytes + slack) / sizeof(float) + 16, BEFORE_GUARD);
  char *scratch = (char *)(block.values + block.count) - slack - bytes;
  mark_unwritten(block.values, block.count);

  const uint64_t original = fp_state();
  uint64_t foreign = original;
  foreign_fp_state(l->number % 7, &foreign);
  set_fp_state(foreign);
  const uint64_t before = fp_state();
  const samebits_status status = call(*l, &forced, scratch, bytes);
  const uint64_t after = fp_state();
  set_fp_state(original);

  assert_ok(status);
  cr_assert(after == before, "the state %x became %x", (unsigned)before, (unsigned)after);
  memset(scratch, 0xff, bytes);
  cr_assert(count_written(block.values, block.count) == 0, "case %zu wrote outside its scratch",
            l->number);
  free_buffer(block);
}

void check_layer(layer *l) {
  const size_t bytes = l->out.count * sizeof(float);
  float *initial = memcpy(allocate(bytes), l->out.values, bytes);
  float *expected = memcpy(allocate(bytes), initial, bytes);
  evaluate_into(*l, expected);
  FOR_EACH_ISA(context) {
    for (int hard = 0; hard <= 1; hard++) {
      memcpy(l->out.values, initial, bytes);
      if (hard)
        call_in_hard_conditions(l, context);
      else
        assert_ok(call(*l, context, NULL, 0));
      char what[100];
      snprintf(what, sizeof what, "case %zu on %s%s", l->number, samebits_context_isa(context),
               hard ? ", sliced, with scratch and a foreign state" : "");
      assert_same_bits(l->out.values, expected, l->out.count, what);
    }
  }
  free(initial);
  free(expected);
  free_layer(l);
}
