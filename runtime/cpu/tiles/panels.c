#include "cpu/tiles/tiles.h"

/* The spare cache line keeps a tile's panels from sharing cache sets. */
size_t sb_panel_stride(const sb_kernels *isa, size_t k) {
  return sb_add(sb_multiply(k, isa->width), SB_CACHE_LINE / sizeof(float));
}

size_t sb_panels_floats(const sb_kernels *isa, size_t rows, size_t k) {
  return sb_multiply(sb_divide_up(rows, isa->width), sb_panel_stride(isa, k));
}

void sb_panel_offsets(const sb_kernels *isa, size_t k, size_t *by_slot) {
  const size_t width = isa->width;
  for (size_t slot = 0; slot < k; slot++) {
    by_slot[slot] = slot * width;
  }
}

void sb_pack_panels(const sb_kernels *isa, sb_matrix source, size_t rows, size_t k,
                    const size_t *by_term, float *panels) {
  if (source.term_stride != 1) {
    isa->spread(source.data, source.term_stride, k, rows, panels, by_term, sb_panel_stride(isa, k));
    return;
  }
  for (size_t row = 0; row < rows; row += isa->width, panels += sb_panel_stride(isa, k)) {
    isa->transpose(source.data + row * source.row_stride, source.row_stride,
                   sb_min(isa->width, rows - row), k, panels, by_term, isa->width);
  }
}

void sb_copy_rows(const sb_kernels *isa, sb_matrix source, size_t rows, size_t k, float *target,
                  size_t stride) {
  if (rows && k) {
    isa->copy(&(sb_copy_box){.planes = 1,
                             .rows = rows,
                             .columns = k,
                             .source = source.data,
                             .source_row = source.row_stride,
                             .source_column = source.term_stride,
                             .target = target,
                             .target_row = stride});
  }
}
