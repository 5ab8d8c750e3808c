#include "layouts.h"

#include "buffer.h"
#include "check.h"
#include "core/context.h"
#include "platform.h"

#include <stdlib.h>

size_t element_count(const samebits_tensor *tensor) {
  size_t count = 1;
  for (size_t axis = 0; axis < tensor->rank; axis++)
    count *= tensor->shape[axis];
  return count;
}

samebits_tensor drawn_tensor(rng *rng, size_t rank, const size_t *shape, data_kind kind, size_t k) {
  samebits_tensor tensor = {.rank = rank};
  size_t count = 1;
  for (size_t axis = rank; axis-- > 0; count *= shape[axis]) {
    tensor.shape[axis] = shape[axis];
    tensor.strides[axis] = (ptrdiff_t)count;
  }
  tensor.data = allocate(count * sizeof(float));
  fill_random(tensor.data, count, rng, kind, k);
  return tensor;
}

samebits_tensor applied_once(samebits_context *context, samebits_apply_desc desc) {
  samebits_tensor outputs[SAMEBITS_MAX_OUTPUTS];
  desc.size = sizeof desc;
  assert_ok(samebits_apply_outputs(&desc, outputs));
  outputs->data = allocate(element_count(outputs) * sizeof(double));
  desc.outputs[0] = outputs;
  assert_ok(samebits_apply(context, &desc));
  return outputs[0];
}

void check_described_badly(samebits_apply_desc desc, const char *word) {
  samebits_tensor outputs[SAMEBITS_MAX_OUTPUTS];
  desc.size = sizeof desc;
  assert_refused(samebits_apply_outputs(&desc, outputs), SAMEBITS_INVALID_ARGUMENT, word);
  assert_refused(samebits_apply(NULL, &desc), SAMEBITS_INVALID_ARGUMENT, word);
}

static float *element(const samebits_tensor *tensor, size_t index) {
  float *at = tensor->data;
  for (size_t axis = tensor->rank; axis-- > 0; index /= tensor->shape[axis])
    at += (ptrdiff_t)(index % tensor->shape[axis]) * tensor->strides[axis];
  return at;
}

/* Gives the tensor new strides and unwritten memory, flush against a guard page. */
static buffer lay_out(rng *rng, samebits_tensor *tensor) {
  const bool shuffled = one_in(rng, 3), gapped = one_in(rng, 3);
  size_t order[SAMEBITS_MAX_RANK], span = 1, start = 0;
  for (size_t i = 0; i < tensor->rank; i++) {
    const size_t other = shuffled ? random_in(rng, 0, i) : i;
    order[i] = i;
    order[i] = order[other];
    order[other] = i;
  }
  for (size_t i = tensor->rank; i-- > 0;) {
    const size_t stride = span + (gapped && one_in(rng, 2));
    const size_t reach = stride * (tensor->shape[order[i]] - (tensor->shape[order[i]] > 0));
    const bool backwards = gapped && one_in(rng, 3);
    tensor->strides[order[i]] = backwards ? -(ptrdiff_t)stride : (ptrdiff_t)stride;
    start += backwards ? reach : 0;
    span += reach;
  }
  const buffer memory = new_buffer(span, one_in(rng, 2) ? AFTER_GUARD : BEFORE_GUARD);
  mark_unwritten(memory.values, span);
  tensor->data = memory.values + start;
  return memory;
}

static void run_tasks_backwards(void *host, size_t count, void (*task)(void *, size_t),
                                void *argument) {
  (void)host;
  while (count-- > 0)
    task(argument, count);
}

static void run_altered(rng *rng, samebits_context context, const samebits_apply_desc *desc) {
  if (one_in(rng, 2)) {
    context.threads = random_in(rng, 2, 5);
    context.least_task_ticks = 1;
    context.parallel_for = run_tasks_backwards;
  }
  if (one_in(rng, 2))
    context.cache_bytes = 4096;
  const uint64_t usual = fp_state();
  uint64_t state = usual;
  set_fp_state(foreign_fp_state(random_in(rng, 0, 5), &state) ? state : usual);
  const samebits_status status = samebits_apply(&context, desc);
  set_fp_state(usual);
  assert_ok(status);
}

void check_any_layout(rng *rng, samebits_apply_desc desc, const float *expected, size_t count) {
  samebits_tensor inputs[SAMEBITS_MAX_INPUTS], outputs[SAMEBITS_MAX_OUTPUTS] = {0};
  buffer read[SAMEBITS_MAX_INPUTS], written[SAMEBITS_MAX_OUTPUTS];
  float *actual = allocate(count * sizeof *actual);
  desc.size = sizeof desc;
  assert_ok(samebits_apply_outputs(&desc, outputs));
  FOR_EACH_ISA(context) {
    samebits_apply_desc call = desc;
    for (size_t t = 0; desc.inputs[t]; t++) {
      inputs[t] = *desc.inputs[t];
      read[t] = lay_out(rng, &inputs[t]);
      for (size_t i = element_count(&inputs[t]); i-- > 0;)
        memcpy(element(&inputs[t], i), (float *)desc.inputs[t]->data + i, sizeof(float));
      call.inputs[t] = &inputs[t];
    }
    for (size_t t = 0; outputs[t].rank; t++) {
      written[t] = lay_out(rng, &outputs[t]);
      call.outputs[t] = &outputs[t];
    }
    run_altered(rng, *context, &call);
    size_t done = 0;
    for (size_t t = 0; outputs[t].rank; t++) {
      const size_t elements = element_count(&outputs[t]);
      cr_assert(done + elements <= count, "the outputs have more than %zu elements", count);
      for (size_t i = 0; i < elements; i++)
        memcpy(&actual[done++], element(&outputs[t], i), sizeof(float));
      cr_assert(count_written(written[t].values, written[t].count) <= elements, "a gap is written");
      free_buffer(written[t]);
    }
    cr_assert(done == count, "the outputs have %zu elements, not %zu", done, count);
    assert_same_bits(actual, expected, count, samebits_context_isa(context));
    for (size_t t = 0; desc.inputs[t]; t++)
      free_buffer(read[t]);
  }
  free(actual);
}
