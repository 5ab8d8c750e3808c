/* Attention that a file writes out is a MatMul, nodes that work on each row of its scores, and
 * another MatMul. The scores can be far larger than the cache, so these nodes run on one slice of
 * the rows after another. No row's result depends on the others, so the bits are the same. */
#include <string.h>

#include "onnx/operator.h"

enum {
  SLICE_BYTES = 256 << 10, /* of scores for each thread, so that two copies stay in its cache */
  FEWEST_ROWS = 128,       /* which repay packing the keys and values again */
  MOST_NODES = 12
};

typedef struct {
  const ox_node *first;
  ox_tensor scores; /* only its shape */
  size_t elements;  /* of a slice's scores */
  bool has_rows[OX_SLICED_INPUTS];
} plan;

static bool is_inside(const plan *self, const ox_node *end, const ox_value *value) {
  const ox_node *node = self->first;
  while (node != end && node->outputs[0] != value) {
    node = node->next;
  }
  return node != end;
}

/* Whether x broadcasts to the scores, apart from its last `own` axes. */
static bool add_input(ox_run *run, plan *self, ox_slice *slice, const ox_value *value, size_t own) {
  const ox_tensor x = ox_value_of(run, value);
  bool fits = slice->count < OX_SLICED_INPUTS && x.type != OX_SEQUENCE && x.rank >= own &&
              x.rank <= self->scores.rank;
  for (size_t i = own + 1; fits && i <= x.rank; i++) {
    const size_t size = x.shape[x.rank - i];
    fits = size == 1 || size == self->scores.shape[self->scores.rank - i];
  }
  for (size_t i = 0; i < slice->count; i++) {
    fits &= slice->values[i] != value;
  }
  if (fits) {
    self->has_rows[slice->count] = own < 2;
    slice->values[slice->count] = value;
    slice->parts[slice->count] = x;
    slice->parts[slice->count++].block = NULL; /* so that nothing overwrites it */
  }
  return fits;
}

static bool is_softmax_of_rows(ox_run *run, const ox_node *node, size_t rank) {
  const ox_node *running = run->node;
  run->node = node;
  const int64_t axis = ox_int(run, "axis", node->opset < 13 ? 1 : -1);
  run->node = running;
  return axis == -1 || axis == (int64_t)rank - 1;
}

/* Finds the last node, such that nothing outside reads what the others give. */
static bool find_nodes(ox_run *run, plan *self, ox_slice *slice) {
  const ox_node *node = self->first;
  bool fits = add_input(run, self, slice, node->inputs[0], 1) &&
              add_input(run, self, slice, node->inputs[1], 2);
  bool has_softmax = false;
  size_t unread = 0;
  for (size_t count = 0; fits && count < MOST_NODES; count++) {
    unread += node->outputs[0]->last_reader ? node->outputs[0]->readers : SIZE_MAX / 2 / MOST_NODES;
    node = node->next;
    if (!node || node->output_count != 1 || !node->input_count) {
      return false;
    }
    if (node->op == self->first->op) {
      slice->last = node;
      return has_softmax && unread == 1 && node->input_count == 2 &&
             is_inside(self, node, node->inputs[0]) &&
             add_input(run, self, slice, node->inputs[1], 2);
    }
    const bool is_softmax = strcmp(node->op->name, "Softmax") == 0;
    const size_t before = unread;
    has_softmax |= is_softmax;
    fits =
        node->op->row_by_row && (!is_softmax || is_softmax_of_rows(run, node, self->scores.rank));
    for (size_t i = 0; fits && i < node->input_count; i++) {
      if (is_inside(self, node, node->inputs[i])) {
        unread--;
      } else {
        fits = node->inputs[i] && add_input(run, self, slice, node->inputs[i], 0);
      }
    }
    fits &= unread < before;
  }
  return false;
}

static void run_slice(ox_run *run, const plan *self, const ox_slice *slice, ox_tensor out) {
  const ox_node *end = slice->last->next;
  run->slice = slice;
  for (const ox_node *node = self->first; node != end;) {
    node = ox_run_node(run, node)->next;
  }
  run->slice = NULL;
  ox_copy(run, out, ox_value_of(run, slice->last->outputs[0]));
  for (const ox_node *node = self->first; node != end; node = node->next) {
    ox_assign(run->arena, node->outputs[0]->slot, OX_NONE);
  }
}

/* Cuts along one axis, and along the next too if one position of this is still too large. */
static void cut(ox_run *run, const plan *self, const ox_slice *whole, ox_tensor out, size_t axis) {
  const size_t rank = self->scores.rank;
  const size_t size = self->scores.shape[axis];
  const size_t fit = self->elements / ox_count_axes(self->scores, axis + 1, rank);
  const bool along_rows = axis == rank - 2;
  const size_t parts = ox_max(size / ox_max(fit, along_rows ? FEWEST_ROWS : 1), 1);
  ox_slice *slice = ox_temporary(run, 1, sizeof *slice);
  for (size_t part = 0; part < parts; part++) {
    const ox_block *mark = ox_mark(run);
    const size_t start = (size_t)((uint64_t)size * part / parts);
    const size_t count = (size_t)((uint64_t)size * (part + 1) / parts) - start;
    *slice = *whole;
    for (size_t i = 0; i < slice->count; i++) {
      ox_tensor *x = &slice->parts[i];
      const size_t own = axis + x->rank - rank;
      if (own < x->rank && x->shape[own] > 1 && (!along_rows || self->has_rows[i])) {
        *x = ox_narrow(*x, own, start, count);
      }
    }
    if (fit || along_rows) {
      run_slice(run, self, slice, ox_narrow(out, axis, start, count));
    } else {
      cut(run, self, slice, ox_narrow(out, axis, start, count), axis + 1);
    }
    ox_release(run, mark);
  }
}

bool ox_run_in_slices(ox_run *run) {
  const ox_tensor w = ox_input(run, 1);
  plan self = {.first = run->node, .scores = ox_input(run, 0)};
  const size_t rank = self.scores.rank;
  if (run->slice || !ox_follower(run) || rank < 3 || w.rank != rank) {
    return false;
  }
  self.scores.shape[rank - 1] = w.shape[rank - 1];
  self.scores = ox_view(run, NULL, self.scores.type, rank, self.scores.shape);
  self.elements = SLICE_BYTES / sizeof(float) * samebits_context_threads(run->context);
  ox_slice *whole =
      ox_count(self.scores) >= 4 * self.elements ? ox_temporary(run, 1, sizeof *whole) : NULL;
  if (!whole || !find_nodes(run, &self, whole)) {
    return false;
  }
  const ox_tensor values = whole->parts[whole->count - 1];
  ox_tensor out = self.scores;
  out.type = values.type;
  out.shape[rank - 1] = values.shape[values.rank - 1];
  run->node = whole->last;
  out = ox_new_product(run, out);
  cut(run, &self, whole, out, 0);
  run->step = self.first;
  run->node = whole->last;
  ox_output(run, 0, out);
  return true;
}
