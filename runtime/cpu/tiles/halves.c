#include <string.h>

#include "core/float_bits.h"
#include "cpu/tiles/tiles.h"
#include "platform/cpu_features.h"

const sb_kernels *sb_isa_for_halves(const sb_kernels *isa) {
  if ((isa->half_features & ~sb_this_cpu()->features) == 0) {
    return isa;
  }
  const sb_kernels *const *other = sb_isas;
  while ((*other)->id.cpu_features || (*other)->half_features) {
    other++;
  }
  return *other;
}

void sb_widen_rows(const sb_kernels *isa, sb_halves source, size_t rows, size_t k, float *target) {
  if (source.term_stride == 1) {
    sb_isa_for_halves(isa)->halves[source.dtype].widen(source.data, source.row_stride, rows, k,
                                                       target, k);
    return;
  }
  for (size_t p = 0; p < k; p++) {
    for (size_t row = 0; row < rows; row++) {
      const uint16_t half = source.data[row * source.row_stride + p * source.term_stride];
      target[row * k + p] = sb_widen(source.dtype, half);
    }
  }
}

/* For a [k, rows] source: reads it in order, and widens each term into every panel. */
static void widen_by_term(const sb_kernels *isa, sb_widen_kernel *widen, sb_halves source,
                          size_t rows, size_t k, const size_t *by_term, float *panels) {
  const size_t width = isa->width;
  const size_t stride = sb_panel_stride(isa, k);
  const size_t whole = rows / width;
  for (size_t p = 0; p < k; p++) {
    const uint16_t *terms = source.data + p * source.term_stride;
    widen(terms, width, whole, width, panels + by_term[p], stride);
    if (rows % width) {
      float *edge = panels + by_term[p] + whole * stride;
      memset(edge, 0, width * sizeof(float));
      widen(terms + whole * width, 0, 1, rows % width, edge, 0);
    }
  }
}

void sb_widen_to_panels(const sb_kernels *isa, sb_halves source, size_t rows, size_t k,
                        const size_t *by_term, float *panels) {
  sb_widen_kernel *widen = sb_isa_for_halves(isa)->halves[source.dtype].widen;
  if (source.term_stride != 1) {
    widen_by_term(isa, widen, source, rows, k, by_term, panels);
    return;
  }
  _Alignas(SB_CACHE_LINE) float piece[SB_MOST_WIDTH * SB_WIDENED_TERMS];
  for (size_t row = 0; row < rows; row += isa->width, panels += sb_panel_stride(isa, k)) {
    const size_t tall = sb_min(isa->width, rows - row);
    for (size_t p = 0; p < k; p += SB_WIDENED_TERMS) {
      const size_t terms = sb_min(SB_WIDENED_TERMS, k - p);
      widen(source.data + row * source.row_stride + p, source.row_stride, tall, terms, piece,
            SB_WIDENED_TERMS);
      isa->transpose(piece, SB_WIDENED_TERMS, tall, terms, panels, by_term + p, isa->width);
    }
  }
}

void sb_widen_panels(const sb_kernels *isa, sb_halves source, size_t rows, const sb_terms *span,
                     float *panels) {
  sb_widen_kernel *widen = sb_isa_for_halves(isa)->halves[source.dtype].widen;
  const size_t width = isa->width;
  const size_t count = sb_divide_up(rows, width);
  const size_t stride = sb_panel_stride(isa, span->k);
  const size_t turns = span->end_turn - span->first_turn;
  const size_t tail = span->end_turn == span->k / sb_lanes ? span->k % sb_lanes : 0;
  const size_t target_stride = sb_panel_stride(isa, turns * sb_lanes + tail);
  if (stride == target_stride) {
    widen(source.data, 0, 1, count * stride, panels, 0);
    return;
  }
  for (sb_pass pass = {0}; sb_next_pass(span, turns, &pass);) {
    const size_t slots = turns + (pass.chain + 1 == sb_lanes ? tail : 0);
    widen(source.data + pass.in_all.first * width, stride, count, slots * width,
          panels + pass.in_span.first * width, target_stride);
  }
}

void sb_pack_half_panels(const sb_kernels *isa, sb_halves source, size_t rows, size_t k,
                         const size_t *by_term, uint16_t *panels) {
  const size_t width = isa->width;
  const size_t stride = sb_panel_stride(isa, k);
  for (size_t first = 0; first < rows; first += width, panels += stride) {
    const size_t tall = sb_min(width, rows - first);
    const size_t written = tall == width ? k * width : 0;
    memset(panels + written, 0, (stride - written) * sizeof *panels);
    for (size_t p = 0; p < k; p++) {
      const uint16_t *terms = source.data + first * source.row_stride + p * source.term_stride;
      for (size_t row = 0; row < tall; row++) {
        panels[by_term[p] + row] = terms[row * source.row_stride];
      }
    }
  }
}
