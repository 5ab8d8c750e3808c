#include "walk.h"

bool broadcast_shape(const call *self, int count, int skipped, int *rank, Py_ssize_t *shape) {
  *rank = 0;
  for (int i = 0; i < count; i++) {
    const int own = self->inputs[i].view.ndim - skipped;
    *rank = own > *rank ? own : *rank;
  }
  for (int axis = 0; axis < *rank; axis++) {
    const operand *widest = NULL;
    size_t size = 1;
    for (const operand *input = self->inputs; input < self->inputs + count; input++) {
      const size_t own = size_along(input, aligned_axis(input, *rank + skipped, axis));
      if (own == 1) {
        continue;
      }
      if (widest && own != size) {
        return shape_error(widest, input,
                           "sizes %zu and %zu do not broadcast: make them equal, or one 1", size,
                           own);
      }
      widest = input;
      size = own;
    }
    shape[axis] = (Py_ssize_t)size;
  }
  return true;
}

static bool continues(const walk_axis *outer, const walk_axis *inner) {
  for (int i = 0; i < MAX_WALKERS; i++) {
    if (outer->steps[i] != inner->steps[i] * inner->size) {
      return false;
    }
  }
  return true;
}

void add_axis(walk *self, walk_axis axis) {
  if (axis.size == 1) {
    return;
  }
  if (self->rank > 0 && continues(&self->axes[self->rank - 1], &axis)) {
    axis.size *= self->axes[--self->rank].size;
  }
  self->axes[self->rank++] = axis;
}

walk_axis take_axis(walk *self, bool (*suits)(const walk_axis *axis, const void *desc),
                    const void *desc) {
  walk_axis best = {.size = 1};
  int place = -1;
  for (int i = 0; i < self->rank; i++) {
    if (self->axes[i].size >= best.size && suits(&self->axes[i], desc)) {
      best = self->axes[i];
      place = i;
    }
  }
  if (place >= 0) {
    self->rank--;
    for (int i = place; i < self->rank; i++) {
      self->axes[i] = self->axes[i + 1];
    }
  }
  return best;
}

static samebits_status visit_from(const walk *self, int depth, const size_t *start, visitor *visit,
                                  const device *where, const void *desc) {
  if (depth == self->rank) {
    return visit(where, desc, start);
  }
  const walk_axis *axis = &self->axes[depth];
  samebits_status status = SAMEBITS_OK;
  for (size_t position = 0; position < axis->size && status == SAMEBITS_OK; position++) {
    size_t offsets[MAX_WALKERS];
    for (int i = 0; i < MAX_WALKERS; i++) {
      offsets[i] = start[i] + position * axis->steps[i];
    }
    status = visit_from(self, depth + 1, offsets, visit, where, desc);
  }
  return status;
}

bool run_walk(const walk *self, visitor *visit, const device *where, const void *desc) {
  static const size_t origin[MAX_WALKERS];
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = visit_from(self, 0, origin, visit, where, desc));
  return ran(where, status);
}
