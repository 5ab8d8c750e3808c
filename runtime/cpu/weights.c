#include "cpu/weights.h"

#include <stdlib.h>

#include "core/checks.h"

/* Where each term goes in a panel. The caller frees it. NULL if memory runs out. */
static size_t *new_term_offsets(const sb_weights *self) {
  size_t *by_term = calloc(self->shape.k, sizeof *by_term);
  if (by_term) {
    sb_term_slots(self->shape.k, self->isa->width, by_term);
  }
  return by_term;
}

static samebits_status fill(sb_weights *self, sb_matrix source) {
  const samebits_weights *shape = &self->shape;
  if (!self->in_panels) {
    sb_copy_rows(self->isa, source, shape->groups * shape->rows, shape->k, self->data, shape->k);
    return SAMEBITS_OK;
  }
  size_t *by_term = new_term_offsets(self);
  if (!by_term) {
    return SAMEBITS_OUT_OF_MEMORY;
  }
  for (size_t group = 0; group < shape->groups; group++) {
    sb_matrix rows = source;
    rows.data += group * shape->rows * source.row_stride;
    sb_pack_panels(self->isa, rows, shape->rows, shape->k, by_term,
                   self->data + group * self->group_stride);
  }
  free(by_term);
  return SAMEBITS_OK;
}

samebits_status sb_pack_weights(const sb_kernels *isa, sb_matrix source, size_t groups, size_t rows,
                                size_t k, samebits_weights **weights) {
  SB_TRY(sb_check_given(weights, "weights"));
  const bool in_panels = rows >= SB_LEAST_PANEL_ROWS && k > 0;
  const size_t group_stride = in_panels ? sb_panels_floats(isa, rows, k) : rows * k;
  const size_t floats = sb_multiply(groups, group_stride);
  SB_TRY(sb_check_count(floats, "w", "once packed"));

  sb_weights *self = malloc(sizeof *self + SB_CACHE_LINE + floats * sizeof(float));
  if (!self) {
    return SAMEBITS_OUT_OF_MEMORY;
  }
  *self = (sb_weights){{isa->id.name, groups, rows, k, SAMEBITS_FLOAT32},
                       isa,
                       in_panels,
                       group_stride,
                       (float *)sb_align(self + 1)};
  const samebits_status status = fill(self, source);
  if (status == SAMEBITS_OK) {
    *weights = &self->shape;
  } else {
    free(self);
  }
  return status;
}

static samebits_status unpack_panels(const sb_weights *self, float *w) {
  size_t *by_term = new_term_offsets(self);
  if (!by_term) {
    return SAMEBITS_OUT_OF_MEMORY;
  }
  const size_t width = self->isa->width;
  const size_t stride = sb_panel_stride(self->isa, self->shape.k);
  for (size_t group = 0; group < self->shape.groups; group++) {
    for (size_t row = 0; row < self->shape.rows; row++) {
      const float *terms =
          self->data + group * self->group_stride + row / width * stride + row % width;
      for (size_t p = 0; p < self->shape.k; p++) {
        *w++ = terms[by_term[p]];
      }
    }
  }
  free(by_term);
  return SAMEBITS_OK;
}

samebits_status samebits_weights_unpack(const samebits_weights *weights, float *w, size_t count) {
  SB_TRY(sb_check_given(weights, "weights"));
  const size_t rows = weights->groups * weights->rows;
  SB_REFUSE_IF(count != rows * weights->k, "count is %zu, but the weights hold %zu floats", count,
               rows * weights->k);
  SB_TRY(sb_check_span((sb_span){"w", w, count}));
  const sb_weights *self = (const sb_weights *)weights;
  if (self->in_panels) {
    return unpack_panels(self, w);
  }
  sb_copy_rows(self->isa, (sb_matrix){self->data, weights->k, 1}, rows, weights->k, w, weights->k);
  return SAMEBITS_OK;
}

void samebits_weights_free(samebits_weights *weights) { free(weights); }
