/* attention(): strided heads and broadcast masks as descriptors. */
#include <string.h>

#include "options.h"
#include "walk.h"

/* The operands. The arguments are the context, the inputs in this order, and then the rest. */
enum { Q, K, V, MASK, BIAS, OUT };
enum { CAUSAL = BIAS + 2, UPPER_LEFT, WINDOW, SCALE, SOFT_CAP, GIVEN_OUT, ARGUMENT_COUNT };
/* Axes, counted back from the end. */
enum { COLUMNS = 1, POSITIONS, HEADS };

static size_t size_of(const operand *self, int back) {
  return size_along(self, self->view.ndim - back);
}

static size_t step_of(const operand *self, int back) {
  return step_along(self, self->view.ndim - back);
}

/* None leaves the 0 that C takes for the default. */
static bool read_nonzero(const char *name, const char *advice, PyObject *given, float *value) {
  if (given == Py_None) {
    return true;
  }
  uint32_t bits = 0; /* comparing floats would depend on the thread's floating-point state */
  if (!read_float(name, given, value)) {
    return false;
  }
  memcpy(&bits, value, sizeof bits);
  if (bits << 1 == 0) {
    PyErr_Format(PyExc_ValueError, "%s is %R, but it must not be 0 in float32; %s", name, given,
                 advice);
    return false;
  }
  return true;
}

static bool read_options(PyObject *const *args, samebits_attention_desc *desc) {
  return read_flag("causal", args[CAUSAL], &desc->causal) &&
         read_flag("upper_left", args[UPPER_LEFT], &desc->upper_left) &&
         (args[WINDOW] == Py_None || read_size("window", args[WINDOW], 1, &desc->window)) &&
         read_nonzero("scale", "for equal scores, pass a q of zeros", args[SCALE], &desc->scale) &&
         read_nonzero("soft_cap", "for no cap, pass None", args[SOFT_CAP], &desc->soft_cap);
}

static bool describe_sizes(const operand *q, const operand *k, const operand *v,
                           samebits_attention_desc *desc) {
  desc->heads = size_of(q, HEADS);
  desc->queries = size_of(q, POSITIONS);
  desc->head_size = size_of(q, COLUMNS);
  desc->kv_heads = size_of(k, HEADS);
  desc->keys = size_of(k, POSITIONS);
  desc->value_size = size_of(v, COLUMNS);
  if (size_of(k, COLUMNS) != desc->head_size || desc->head_size == 0) {
    return shape_error(q, k, "their last axes must be equal, and not empty");
  }
  if (size_of(v, HEADS) != desc->kv_heads || size_of(v, POSITIONS) != desc->keys) {
    return shape_error(k, v, "they must have the same heads and positions");
  }
  if (desc->heads && (desc->kv_heads == 0 || desc->heads % desc->kv_heads)) {
    return shape_error(q, k, "k's heads (%zu) must divide q's (%zu)", desc->kv_heads, desc->heads);
  }
  return true;
}

static bool steps_over_a_row(const operand *self, int back) {
  return size_of(self, back) == 1 || step_of(self, back) >= size_of(self, COLUMNS);
}

static bool make_heads_readable(operand *self, bool one_head) {
  const bool readable = self->addressable && (one_head || steps_over_a_row(self, HEADS)) &&
                        steps_over_a_row(self, POSITIONS) &&
                        (size_of(self, COLUMNS) == 1 || step_of(self, COLUMNS) == 1);
  return readable || copy_distinct(self, one_head ? POSITIONS : HEADS);
}

static bool make_inputs_readable(operand *inputs, samebits_attention_desc *desc) {
  const bool one_head = step_of(&inputs[K], HEADS) == 0 && step_of(&inputs[V], HEADS) == 0;
  desc->kv_heads = one_head ? 1 : desc->kv_heads;
  return make_heads_readable(&inputs[Q], false) && make_heads_readable(&inputs[K], one_head) &&
         make_heads_readable(&inputs[V], one_head);
}

/* Whether heads, queries and keys are dense, but for heads or queries that stand still. */
static bool is_dense_mask(const operand *mask, size_t keys) {
  const size_t query_step = step_of(mask, POSITIONS), head_step = step_of(mask, HEADS);
  const size_t head = query_step ? size_of(mask, POSITIONS) * keys : keys;
  return mask->addressable && (keys == 1 || step_of(mask, COLUMNS) == 1) &&
         (query_step == 0 || query_step == keys) && (head_step == 0 || head_step == head);
}

/* A mask that is the same for every key hides whole queries. The descriptor cannot say so, and
 * spelling it out would take a byte for each score, so their results are zeroed afterwards. */
static bool hides_queries(const operand *mask, size_t keys) {
  return mask->kind == BOOLEANS && mask->view.len > 0 && keys > 1 && step_of(mask, COLUMNS) == 0;
}

static bool open_mask(operand *mask, PyObject *given, int rank, const Py_ssize_t *scores,
                      size_t shape[3]) {
  if (given == Py_None) {
    return true;
  }
  if (!open_input(mask, given)) {
    return false;
  }
  bool broadcasts = mask->view.ndim <= rank;
  for (int back = 1; broadcasts && back <= rank; back++) {
    broadcasts = size_of(mask, back) == 1 || size_of(mask, back) == (size_t)scores[rank - back];
  }
  if (!broadcasts) {
    return needs_shape(mask, "it must broadcast to the scores' shape, %R", rank, scores);
  }
  const Py_ssize_t keys = scores[rank - 1];
  if (hides_queries(mask, (size_t)keys)) {
    return collapse_operand(mask, 1);
  }
  if (!is_dense_mask(mask, (size_t)keys) && !collapse_operand(mask, keys)) {
    return false;
  }
  shape[1] = step_of(mask, HEADS) ? size_of(mask, HEADS) : 1;
  shape[2] = step_of(mask, POSITIONS) ? size_of(mask, POSITIONS) : 1;
  return true;
}

static bool suits_batch(const walk_axis *axis, const void *described) {
  const samebits_attention_desc *desc = described;
  const size_t *steps = axis->steps;
  return steps[Q] >= desc->head_size && steps[K] >= desc->head_size &&
         steps[V] >= desc->value_size &&
         (!steps[MASK] || steps[MASK] == desc->mask_shape[1] * desc->mask_shape[2] * desc->keys) &&
         (!steps[BIAS] || steps[BIAS] == desc->bias_shape[1] * desc->bias_shape[2] * desc->keys);
}

/* Gives the descriptor one of the leading axes, and leaves the others in `loops`. */
static void describe_batch(const call *self, const operand *out, int rank, const Py_ssize_t *shape,
                           samebits_attention_desc *desc, walk *loops) {
  loops->rank = 0;
  for (int back = rank; back > HEADS; back--) {
    walk_axis axis = {.size = (size_t)shape[rank - back], .steps[OUT] = step_of(out, back)};
    for (int i = Q; i <= BIAS; i++) {
      axis.steps[i] = step_of(&self->inputs[i], back);
    }
    axis.steps[MASK] *= !hides_queries(&self->inputs[MASK], desc->keys);
    add_axis(loops, axis);
  }
  const walk_axis batch = take_axis(loops, suits_batch, desc);
  desc->batch = batch.size;
  desc->q_stride[0] = batch.steps[Q];
  desc->k_stride[0] = batch.steps[K];
  desc->v_stride[0] = batch.steps[V];
  desc->out_stride[0] = batch.steps[OUT];
  desc->mask_shape[0] = batch.steps[MASK] ? batch.size : 1;
  desc->bias_shape[0] = batch.steps[BIAS] ? batch.size : 1;
}

static float *describe_heads(const operand *self, size_t stride[3]) {
  stride[1] = step_of(self, HEADS);
  stride[2] = step_of(self, POSITIONS);
  return self->view.buf;
}

static samebits_status attend_batch(const device *where, const void *desc, const size_t *offsets) {
  samebits_attention_desc part = *(const samebits_attention_desc *)desc;
  part.q += offsets[Q];
  part.k = part.k ? part.k + offsets[K] : NULL;
  part.v = part.v ? part.v + offsets[V] : NULL;
  part.mask = part.mask ? part.mask + offsets[MASK] : NULL;
  part.bias = part.bias ? part.bias + offsets[BIAS] : NULL;
  part.out += offsets[OUT];
  return RUN(where, attention, &part);
}

/* On a GPU the scratch is the caller's to give. PyTorch reuses it in the stream's order. */
static bool give_scratch(const call *self, samebits_attention_desc *desc, operand *scratch) {
  if (!ran(&self->device, cuda.attention_scratch_bytes(desc, &desc->scratch_bytes))) {
    return false;
  }
  const Py_ssize_t floats = (Py_ssize_t)(desc->scratch_bytes / sizeof(float) + 1);
  const bool opened = open_new_beside(scratch, &self->inputs[Q], 1, &floats);
  desc->scratch = scratch->view.buf;
  return opened;
}

static bool run(call *self, int rank, const Py_ssize_t *shape, samebits_attention_desc *desc) {
  walk loops;
  const operand *out = place_result(self, rank, shape, has_separate_rows);
  if (!out || out->view.len == 0) {
    return out != NULL;
  }
  describe_batch(self, out, rank, shape, desc, &loops);
  /* A later call of several could run out of memory, and leave the caller's `out` half written. */
  if (loops.rank > 0 && out == &self->out) {
    out = &self->fresh;
    if (!open_new_beside(&self->fresh, &self->out, rank, shape)) {
      return false;
    }
    describe_batch(self, out, rank, shape, desc, &loops);
  }
  desc->q = describe_heads(&self->inputs[Q], desc->q_stride);
  desc->k = describe_heads(&self->inputs[K], desc->k_stride);
  desc->v = describe_heads(&self->inputs[V], desc->v_stride);
  desc->out = describe_heads(out, desc->out_stride);
  const operand *mask = &self->inputs[MASK];
  const bool by_query = hides_queries(mask, desc->keys);
  desc->mask = by_query ? NULL : mask->view.buf;
  desc->bias = self->inputs[BIAS].view.buf;
  operand scratch = {0};
  const bool computed = (!out->on_gpu || give_scratch(self, desc, &scratch)) &&
                        run_walk(&loops, attend_batch, &self->device, desc) &&
                        (!by_query || zero_unless(out, mask));
  close_operand(&scratch);
  return computed;
}

static bool attend(call *self, PyObject *const *args) {
  operand *inputs = self->inputs;
  bool has_heads = false;
  for (int i = Q; i <= V; i++) {
    if (i != Q && !open_input(&inputs[i], args[1 + i])) {
      return false;
    }
    if (inputs[i].view.ndim < POSITIONS) {
      return shape_error(&inputs[i], NULL, "attention needs [..., heads, positions, size]");
    }
    has_heads |= inputs[i].view.ndim >= HEADS;
  }
  samebits_attention_desc desc = {0};
  Py_ssize_t shape[PyBUF_MAX_NDIM];
  int rank = 0;
  if (!read_options(args, &desc) || !describe_sizes(&inputs[Q], &inputs[K], &inputs[V], &desc) ||
      !broadcast_shape(self, V + 1, HEADS, &rank, shape) || !make_inputs_readable(inputs, &desc)) {
    return false;
  }
  if (has_heads) {
    shape[rank++] = (Py_ssize_t)desc.heads;
  }
  shape[rank++] = (Py_ssize_t)desc.queries;
  shape[rank++] = (Py_ssize_t)desc.keys;
  if (!open_mask(&inputs[MASK], args[1 + MASK], rank, shape, desc.mask_shape) ||
      !open_mask(&inputs[BIAS], args[1 + BIAS], rank, shape, desc.bias_shape)) {
    return false;
  }
  shape[rank - 1] = (Py_ssize_t)desc.value_size;
  return run(self, rank, shape, &desc);
}

PyObject *py_attention(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  call self = {.inputs = {{.name = "q"},
                          {.name = "k"},
                          {.name = "v"},
                          {.name = "mask", .kind = BOOLEANS},
                          {.name = "bias"}}};
  return end_call(&self, has_arguments(count, ARGUMENT_COUNT) &&
                             begin_call(&self, args[0], args[1 + Q], args[GIVEN_OUT]) &&
                             attend(&self, args));
}
