#include "cpu/weights.h"

#include <stdlib.h>

#include "core/checks.h"
#include "core/float_bits.h"

/* Where each term goes in a panel. The caller frees it. NULL if memory runs out. */
static size_t *new_term_offsets(const sb_weights *self) {
  size_t *by_term = calloc(self->shape.k, sizeof *by_term);
  if (by_term) {
    sb_term_slots(self->shape.k, self->isa->width, by_term);
  }
  return by_term;
}

/* Room for weights of this shape. For panels it also gives `by_term`, which the caller frees. */
static samebits_status allocate(const sb_kernels *isa, samebits_weights shape, bool prefers_panels,
                                samebits_weights **weights, size_t **by_term) {
  SB_TRY(sb_check_given(weights, "weights"));
  const bool in_panels = prefers_panels && shape.rows >= SB_LEAST_PANEL_ROWS && shape.k > 0;
  const size_t group_stride =
      in_panels ? sb_panels_floats(isa, shape.rows, shape.k) : shape.rows * shape.k;
  const size_t count = sb_multiply(shape.groups, group_stride);
  SB_TRY(sb_check_count(count, "w", "once packed"));

  sb_weights *self = malloc(sizeof *self + SB_CACHE_LINE + count * sb_dtype_bytes(shape.dtype));
  if (!self) {
    return SAMEBITS_OUT_OF_MEMORY;
  }
  *self = (sb_weights){shape, isa, in_panels, group_stride, sb_align(self + 1)};
  *by_term = in_panels ? new_term_offsets(self) : NULL;
  if (in_panels && !*by_term) {
    free(self);
    return SAMEBITS_OUT_OF_MEMORY;
  }
  *weights = &self->shape;
  return SAMEBITS_OK;
}

samebits_status sb_pack_weights(const sb_kernels *isa, sb_matrix source, size_t groups, size_t rows,
                                size_t k, bool prefers_panels, samebits_weights **weights) {
  size_t *by_term = NULL;
  const samebits_weights shape = {isa->id.name, groups, rows, k, SAMEBITS_FLOAT32, 0};
  SB_TRY(allocate(isa, shape, prefers_panels, weights, &by_term));
  const sb_weights *self = (const sb_weights *)*weights;
  float *data = self->data;
  if (!by_term) {
    sb_copy_rows(isa, source, groups * rows, k, data, k);
  }
  for (size_t group = 0; by_term && group < groups; group++) {
    sb_matrix own = source;
    own.data += group * rows * source.row_stride;
    sb_pack_panels(isa, own, rows, k, by_term, data + group * self->group_stride);
  }
  free(by_term);
  return SAMEBITS_OK;
}

samebits_status sb_pack_halves(const sb_kernels *isa, sb_halves source, size_t rows, size_t k,
                               samebits_weights **weights) {
  size_t *by_term = NULL;
  const samebits_weights shape = {isa->id.name, 1, rows, k, source.dtype, 0};
  SB_TRY(allocate(isa, shape, true, weights, &by_term));
  uint16_t *data = ((const sb_weights *)*weights)->data;
  if (by_term) {
    sb_pack_half_panels(isa, source, rows, k, by_term, data);
  }
  for (size_t i = 0; !by_term && i < rows * k; i++) {
    data[i] = source.data[i / k * source.row_stride + i % k * source.term_stride];
  }
  free(by_term);
  return SAMEBITS_OK;
}

static float weight_at(const sb_weights *self, size_t index) {
  const samebits_dtype dtype = self->shape.dtype;
  return dtype == SAMEBITS_FLOAT32 ? ((const float *)self->data)[index]
                                   : sb_widen(dtype, ((const uint16_t *)self->data)[index]);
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
      const size_t first = group * self->group_stride + row / width * stride + row % width;
      for (size_t p = 0; p < self->shape.k; p++) {
        *w++ = weight_at(self, first + by_term[p]);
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
  if (weights->transposed_taps) {
    sb_unpack_flipped(self, w);
    return SAMEBITS_OK;
  }
  if (self->in_panels) {
    return unpack_panels(self, w);
  }
  for (size_t i = 0; i < count; i++) {
    w[i] = weight_at(self, i);
  }
  return SAMEBITS_OK;
}

void samebits_weights_free(samebits_weights *weights) { free(weights); }
