/* What holds for every op of samebits_apply(), tried on the calls in tests/pins/. */
#include "core/context.h"
#include "support/buffer.h"
#include "support/data.h"
#include "support/pinned_call.h"
#include "support/platform.h"
#include "support/refusal.h"

#include <stdlib.h>

static const char *const pins[] = {
#include "pinned_calls.inc"
};

static void open_pin(pinned_call *call, size_t index) {
  const char *fault = open_pinned_call(call, strchr(pins[index], ' ') + 1);
  cr_assert(!fault, "%s: %s", pins[index], fault);
}

static uint64_t run(samebits_context *context, const samebits_apply_desc *desc, size_t index) {
  const samebits_status status = samebits_apply(context, desc);
  cr_assert(status == SAMEBITS_OK, "%s: %s", pins[index], samebits_status_message(status));
  return hash_of_outputs(desc);
}

Test(apply, every_pinned_call_has_its_hash) {
  require_default_order();
  for (size_t i = 0; i < COUNT_OF(pins); i++) {
    pinned_call call;
    open_pin(&call, i);
    const unsigned long long hash = run(NULL, &call.desc, i);
    cr_assert(hash == strtoull(pins[i], NULL, 16), "%s: the hash is %016llx", pins[i], hash);
    close_pinned_call(&call);
  }
}

/* Moves the tensor to memory that has a guard page at one end. Unless it stays dense, its axes
 * are rotated, and some have gaps or run backwards. */
static buffer move_tensor(samebits_tensor *tensor, rng *rng, bool dense, bool keep_values) {
  const samebits_tensor original = *tensor;
  const size_t bytes = sb_dtype_bytes(tensor->dtype), rotation = dense ? 0 : random_in(rng, 0, 3);
  size_t span = 1, before = 0;
  for (size_t i = 0; i < tensor->rank; i++) {
    const size_t axis = tensor->rank - 1 - (i + rotation) % tensor->rank;
    const size_t stride = span + (!dense && one_in(rng, 2));
    const size_t reach = tensor->shape[axis] ? (tensor->shape[axis] - 1) * stride : 0;
    const bool backwards = !dense && one_in(rng, 3);
    tensor->strides[axis] = backwards ? -(ptrdiff_t)stride : (ptrdiff_t)stride;
    before += backwards ? reach : 0;
    span += reach;
  }
  const bool at_end = !one_in(rng, 3);
  const buffer moved = new_buffer((span * bytes + 7) / 8 * 2, at_end ? BEFORE_GUARD : AFTER_GUARD);
  mark_unwritten(moved.values, moved.count);
  char *lowest =
      at_end ? (char *)(moved.values + moved.count) - span * bytes : (char *)moved.values;
  tensor->data = lowest + before * bytes;
  for (size_t i = 0, count = count_of(tensor); keep_values && i < count; i++)
    memcpy(nth_element(tensor, i), nth_element(&original, i), bytes);
  return moved;
}

static void assert_gaps_unwritten(const samebits_tensor *tensor, buffer moved, size_t index) {
  for (size_t i = 0, count = count_of(tensor); i < count; i++)
    memset(nth_element(tensor, i), 0xff, sb_dtype_bytes(tensor->dtype));
  cr_assert(count_written(moved.values, moved.count) == 0, "%s wrote to a gap", pins[index]);
}

static uint64_t run_moved(samebits_context *context, const pinned_call *call, size_t index,
                          rng *rng, bool dense) {
  samebits_apply_desc desc = call->desc;
  samebits_tensor tensors[OPERANDS];
  buffer moved[OPERANDS];
  for (size_t t = 0; t < OPERANDS; t++) {
    tensors[t] = call->operands[t];
    if (tensors[t].data) {
      moved[t] = move_tensor(&tensors[t], rng, dense, t < SAMEBITS_MAX_INPUTS);
      *(t < SAMEBITS_MAX_INPUTS ? &desc.inputs[t] : &desc.outputs[t - SAMEBITS_MAX_INPUTS]) =
          &tensors[t];
    }
  }
  const uint64_t usual = fp_state();
  uint64_t state = usual;
  set_fp_state(foreign_fp_state(random_in(rng, 0, 5), &state) ? state : usual);
  const uint64_t hash = run(context, &desc, index);
  set_fp_state(usual);
  for (size_t t = 0; t < OPERANDS; t++) {
    if (tensors[t].data) {
      if (t >= SAMEBITS_MAX_INPUTS)
        assert_gaps_unwritten(&tensors[t], moved[t], index);
      free_buffer(moved[t]);
    }
  }
  return hash;
}

Test(apply, no_isa_thread_count_layout_or_floating_point_state_changes_a_bit) {
  rng rng = {1100};
  samebits_context *threaded = new_context(NULL, 3);
  for (size_t i = 0; i < COUNT_OF(pins); i++) {
    pinned_call call;
    open_pin(&call, i);
    const uint64_t expected = run(NULL, &call.desc, i);
    FOR_EACH_ISA(context) {
      for (size_t way = 0; way < 2 + scaled(2); way++) {
        samebits_context forced = *threaded;
        forced.kernels = context->kernels;
        forced.threads = way ? random_in(&rng, 2, 3) : 1;
        forced.least_task_ticks = 1;
        cr_assert(run_moved(&forced, &call, i, &rng, way == 0) == expected,
                  "%s differs on %s with %zu threads, in layout %zu", pins[i],
                  samebits_context_isa(context), forced.threads, way);
      }
    }
    close_pinned_call(&call);
  }
  samebits_context_free(threaded);
}

static bool is_alike(const samebits_tensor *a, const samebits_tensor *b) {
  return a && a->dtype == b->dtype && a->rank == b->rank &&
         memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}

Test(apply, an_output_replaces_an_input_exactly_where_the_record_allows) {
  for (size_t i = 0; i < COUNT_OF(pins); i++) {
    pinned_call call;
    open_pin(&call, i);
    const uint64_t expected = run(NULL, &call.desc, i);
    const samebits_tensor *out = call.desc.outputs[0];
    for (size_t t = 0; t < SAMEBITS_MAX_INPUTS; t++) {
      samebits_apply_desc desc = call.desc;
      if (!is_alike(desc.inputs[t], out) || count_of(out) == 0)
        continue;
      memcpy(out->data, desc.inputs[t]->data, count_of(out) * sb_dtype_bytes(out->dtype));
      desc.inputs[t] = out;
      if (sb_signatures[desc.op].inputs[t].in_place)
        cr_assert(run(NULL, &desc, i) == expected, "%s differs in place of input %zu", pins[i], t);
      else
        assert_refused(samebits_apply(NULL, &desc), INVALID, "overlaps");
    }
    close_pinned_call(&call);
  }
}

/* Applies the assignments to copies of the descriptor, `d`, of its first input, `x`, and of its
 * first output, `out`. */
#define REFUSES_CHANGE(word, ...)                                                                  \
  do {                                                                                             \
    samebits_apply_desc d = call->desc;                                                            \
    samebits_tensor x = call->operands[0], out = *d.outputs[0];                                    \
    d.inputs[0] = d.inputs[0] ? &x : NULL;                                                         \
    d.outputs[0] = &out;                                                                           \
    (void)(__VA_ARGS__);                                                                           \
    assert_refused(samebits_apply(NULL, &d), INVALID, word);                                       \
  } while (0)

static void check_bad_operands(const pinned_call *call) {
  const sb_signature *signature = &sb_signatures[call->desc.op];
  const samebits_tensor *result = call->desc.outputs[0];
  const char *name = signature->outputs->name;
  if (call->desc.op != SAMEBITS_CHAIN) /* which takes them all */
    REFUSES_CHANGE("inputs", d.inputs[SAMEBITS_MAX_INPUTS - 1] = &x);
  REFUSES_CHANGE("dtype", out.dtype = (out.dtype + 1) % 8);
  REFUSES_CHANGE("rank", out.rank++);
  if (!signature->outputs->optional)
    REFUSES_CHANGE(name, d.outputs[0] = NULL);
  if (count_of(result) > 1) {
    REFUSES_CHANGE("shape", out.shape[0]--);
    REFUSES_CHANGE("data", out.data = NULL);
    REFUSES_CHANGE("strides", memset(out.strides, 0, sizeof out.strides));
  }
  if (call->desc.inputs[0] && !signature->inputs->optional) {
    REFUSES_CHANGE(signature->inputs->name, d.inputs[0] = NULL);
    REFUSES_CHANGE("dtype", x.dtype = 99);
    REFUSES_CHANGE("rank", x.rank = SAMEBITS_MAX_RANK + 1);
    REFUSES_CHANGE("large", x.rank = 1, x.shape[0] = SIZE_MAX);
  }
  if (call->desc.inputs[0] && count_of(call->desc.inputs[0]) > 1 && count_of(result) > 1)
    REFUSES_CHANGE("overlaps", x.data = out.data, memset(x.strides, 0, sizeof x.strides));
}

static void check_bad_options(const pinned_call *call) {
  uint64_t read = sb_signatures[call->desc.op].options;
  for (const sb_option *option = sb_options; option->name; option++, read >>= 1) {
    const bool limited =
        option->limit || option->type == SB_OPTION_AXES || option->type == SB_OPTION_MAGNITUDE;
    if (!(read & 1) || limited)
      REFUSES_CHANGE(option->name, ((uint8_t *)&d)[option->offset + option->bytes - 1] = 0xff);
  }
}

Test(apply, a_bad_call_is_refused_by_name_and_writes_nothing) {
  assert_refused(samebits_apply(NULL, NULL), INVALID, "desc");
  for (size_t i = 0; i < COUNT_OF(pins); i++) {
    pinned_call opened, *call = &opened;
    open_pin(call, i);
    const uint64_t before = hash_of_outputs(&call->desc);
    assert_refused(samebits_apply_outputs(&call->desc, NULL), INVALID, "outputs");
    REFUSES_CHANGE("size", d.size = 0);
    REFUSES_CHANGE("op", d.op = NO_OP);
    REFUSES_CHANGE("op", d.op = SIZE_MAX);
    check_bad_operands(call);
    check_bad_options(call);
    cr_assert(hash_of_outputs(&call->desc) == before, "%s wrote an output", pins[i]);
    close_pinned_call(call);
  }
}
