#include "cpu/weights.h"

#include <stdlib.h>

#include "core/checks.h"
#include "core/sizes.h"

/* Fewer rows than this gain nothing from broadcast tiles, and would be mostly padding. */
#define LEAST_PANEL_ROWS 4

/* Returns the by-term table, which the caller frees, or NULL. */
static size_t *new_term_offsets(const sb_kernels *isa, size_t k) {
  size_t *by_term = calloc(k, sizeof *by_term);
  if (by_term) {
    sb_term_slots(k, isa->width, by_term);
  }
  return by_term;
}

static samebits_status fill(samebits_weights *self, sb_matrix source) {
  if (!self->in_panels) {
    sb_copy_dense(self->isa, source, self->groups * self->rows, self->k, self->data);
    return SAMEBITS_OK;
  }
  size_t *by_term = new_term_offsets(self->isa, self->k);
  if (!by_term) {
    return SAMEBITS_OUT_OF_MEMORY;
  }
  for (size_t group = 0; group < self->groups; group++) {
    sb_matrix rows = source;
    rows.data += group * self->rows * source.row_stride;
    sb_pack_panels(self->isa, rows, self->rows, self->k, by_term,
                   self->data + group * self->group_stride);
  }
  free(by_term);
  return SAMEBITS_OK;
}

samebits_status sb_pack_weights(const sb_kernels *isa, sb_matrix source, size_t groups, size_t rows,
                                size_t k, samebits_weights **weights) {
  SB_TRY(sb_check_given(weights, "weights"));
  const bool in_panels = rows >= LEAST_PANEL_ROWS && k > 0;
  const size_t group_stride = in_panels ? sb_panels_floats(isa, rows, k) : rows * k;
  const size_t floats = sb_multiply(groups, group_stride);
  SB_TRY(sb_check_count(floats, "w", "once packed"));

  samebits_weights *self = malloc(sizeof *self + SB_CACHE_LINE + floats * sizeof(float));
  if (!self) {
    return SAMEBITS_OUT_OF_MEMORY;
  }
  *self = (samebits_weights){
      isa, groups, rows, k, in_panels, group_stride, (float *)sb_align(self + 1)};
  const samebits_status status = fill(self, source);
  if (status == SAMEBITS_OK) {
    *weights = self;
  } else {
    free(self);
  }
  return status;
}

static samebits_status unpack_panels(const samebits_weights *self, float *w) {
  size_t *by_term = new_term_offsets(self->isa, self->k);
  if (!by_term) {
    return SAMEBITS_OUT_OF_MEMORY;
  }
  const size_t width = self->isa->width;
  const size_t stride = sb_panel_stride(self->isa, self->k);
  for (size_t group = 0; group < self->groups; group++) {
    for (size_t row = 0; row < self->rows; row++) {
      const float *terms =
          self->data + group * self->group_stride + row / width * stride + row % width;
      for (size_t p = 0; p < self->k; p++) {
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
  if (count != rows * weights->k) {
    return SB_INVALID("count is %zu, but the weights hold %zu floats", count, rows * weights->k);
  }
  SB_TRY(sb_check_span((sb_span){"w", w, count}));
  if (weights->in_panels) {
    return unpack_panels(weights, w);
  }
  sb_copy_dense(weights->isa, (sb_matrix){weights->data, weights->k, 1}, rows, weights->k, w);
  return SAMEBITS_OK;
}

void samebits_weights_free(samebits_weights *weights) { free(weights); }

samebits_status sb_check_packed(const samebits_weights *packed, const float *w,
                                const sb_kernels *isa, size_t groups, size_t rows, size_t k) {
  if (!packed) {
    return SAMEBITS_OK;
  }
  if (w) {
    return SB_INVALID("w and packed_w are both set; give one");
  }
  if (packed->isa != isa) {
    return SB_INVALID("packed_w was packed for %s, but the context's ISA is %s", packed->isa->name,
                      isa->name);
  }
  if (packed->groups != groups || packed->rows != rows || packed->k != k) {
    return SB_INVALID("packed_w holds %zu x %zu weights in %zu group(s), but the call needs %zu x "
                      "%zu in %zu",
                      packed->groups * packed->rows, packed->k, packed->groups, groups * rows, k,
                      groups);
  }
  return SAMEBITS_OK;
}
