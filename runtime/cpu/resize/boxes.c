#include "cpu/resize/boxes.h"

#include <string.h>

#include "cpu/transpose.h"
#include "cpu/walk.h"
#include "ops/shapes.h"

static ptrdiff_t element_bytes(const samebits_tensor *box) {
  return (ptrdiff_t)sb_dtype_bytes((samebits_dtype)box->dtype);
}

void sb_narrow_box(samebits_tensor *box, size_t axis, size_t first, size_t count) {
  box->data = (char *)box->data + (ptrdiff_t)first * box->strides[axis] * element_bytes(box);
  box->shape[axis] = count;
}

/* Steps to the next index of `rank` axes. After the last it returns false. */
static bool advance(size_t *index, const size_t *shape, size_t rank) {
  while (rank-- > 0) {
    if (++index[rank] < shape[rank]) {
      return true;
    }
    index[rank] = 0;
  }
  return false;
}

/* Inlined with a constant size, each memcpy is one load and one store. */
static inline void pick_row(char *target, ptrdiff_t target_step, const char *source,
                            ptrdiff_t source_step, const size_t *places, size_t count,
                            size_t bytes) {
  for (size_t i = 0; i < count; i++) {
    memcpy(target + (ptrdiff_t)i * target_step, source + (ptrdiff_t)places[i] * source_step, bytes);
  }
}

void sb_pick_box(const samebits_tensor *x, const size_t *const *places,
                 const samebits_tensor *out) {
  const size_t last = out->rank - 1, count = out->shape[last];
  const ptrdiff_t size = element_bytes(out);
  const ptrdiff_t x_step = x->strides[last] * size, out_step = out->strides[last] * size;
  size_t index[SAMEBITS_MAX_RANK] = {0};
  const char *last_source = NULL, *last_target = NULL;
  do {
    const char *source = x->data;
    char *target = out->data;
    for (size_t axis = 0; axis < last; axis++) {
      const size_t place = places[axis] ? places[axis][index[axis]] : index[axis];
      source += (ptrdiff_t)place * x->strides[axis] * size;
      target += (ptrdiff_t)index[axis] * out->strides[axis] * size;
    }
    if (!places[last]) {
      sb_copy_elements(target, out_step, source, x_step, count, (size_t)size);
    } else if (source == last_source) {
      sb_copy_elements(target, out_step, last_target, out_step, count, (size_t)size);
    } else if (size == 4) {
      pick_row(target, out_step, source, x_step, places[last], count, 4);
    } else if (size == 1) {
      pick_row(target, out_step, source, x_step, places[last], count, 1);
    } else {
      pick_row(target, out_step, source, x_step, places[last], count, (size_t)size);
    }
    last_source = source;
    last_target = target;
  } while (advance(index, out->shape, last));
}

/* The axes that are not resized, with neighbours merged where both boxes allow. There is always
 * one, and a vector runs along the last. */
typedef struct {
  size_t rank, shape[SAMEBITS_MAX_RANK];
  ptrdiff_t x[SAMEBITS_MAX_RANK], out[SAMEBITS_MAX_RANK];
} others;

static others other_axes(const samebits_tensor *x, const samebits_tensor *out, size_t resized) {
  others found = {.rank = 1, .shape = {1}, .x = {1}, .out = {1}};
  for (size_t axis = 0; axis < out->rank; axis++) {
    const size_t size = out->shape[axis];
    if (axis == resized || size == 1) {
      continue;
    }
    size_t last = found.rank - 1;
    const bool continues = (size_t)found.x[last] == (size_t)x->strides[axis] * size &&
                           (size_t)found.out[last] == (size_t)out->strides[axis] * size;
    if (found.shape[last] > 1 && !continues) {
      last = found.rank++;
      found.shape[last] = 1;
    }
    found.shape[last] *= size;
    found.x[last] = x->strides[axis];
    found.out[last] = out->strides[axis];
  }
  return found;
}

/* For a resized axis that is contiguous: a vector's worth of lines are set side by side. */
static void blend_lines(const sb_kernels *isa, const sb_taps *table, const float *x, size_t x_line,
                        float *out, size_t out_line, size_t count, float *lines) {
  const size_t width = isa->width;
  float *results = lines + table->span * width;
  for (size_t done = 0; done < count; done += width) {
    const size_t rows = sb_min(width, count - done);
    sb_transpose_rows(isa, x + done * x_line, x_line, rows, table->span, lines, width, width);
    isa->blend(table, lines, (ptrdiff_t)width, results, (ptrdiff_t)width, width);
    sb_transpose_rows(isa, results, width, table->outputs, rows, out + done * out_line, out_line,
                      0);
  }
}

void sb_blend_box(const sb_kernels *isa, const samebits_tensor *x, size_t axis,
                  const sb_taps *table, const samebits_tensor *out, float *lines) {
  const others rest = other_axes(x, out, axis);
  const size_t last = rest.rank - 1, count = rest.shape[last];
  const ptrdiff_t x_line = rest.x[last], x_step = x->strides[axis];
  const ptrdiff_t out_line = rest.out[last], out_step = out->strides[axis];
  size_t index[SAMEBITS_MAX_RANK] = {0};
  do {
    const float *source = x->data;
    float *target = out->data;
    for (size_t i = 0; i < last; i++) {
      source += (ptrdiff_t)index[i] * rest.x[i];
      target += (ptrdiff_t)index[i] * rest.out[i];
    }
    if (x_line == 1 && out_line == 1) {
      isa->blend(table, source, x_step, target, out_step, count);
    } else if (x_step == 1 && out_step == 1 && x_line >= 0 && out_line > 0 && isa->width > 1) {
      blend_lines(isa, table, source, (size_t)x_line, target, (size_t)out_line, count, lines);
    } else {
      for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++) {
        isa->blend(table, source + i * x_line, x_step, target + i * out_line, out_step, 1);
      }
    }
  } while (advance(index, rest.shape, last));
}
