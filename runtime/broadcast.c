#include "broadcast.h"

#include "sizes.h"

/* The last two tiles share their units evenly, since a very small tile waits on loads. */
static size_t next_share(size_t left, size_t most) {
  if (left <= most) {
    return left;
  }
  return left >= 2 * most ? most : (left + 1) / 2;
}

size_t sb_next_strip(const sb_kernels *isa, size_t left) {
  const size_t vectors = next_share(sb_divide_up(left, isa->width), isa->broadcast_vectors);
  return sb_min(left, vectors * isa->width);
}

sb_ahead sb_spread_prefetch(uintptr_t start, size_t bytes, size_t tiles, size_t k) {
  return (sb_ahead){start, sb_min(sb_divide_up(bytes, sb_max(tiles * k, 1)), SB_CACHE_LINE)};
}

void sb_run_broadcast(const sb_kernels *isa, const sb_broadcast_block *block, sb_ahead *ahead) {
  const size_t width = isa->width;
  const size_t all_vectors = sb_divide_up(block->columns, width);
  const bool in_panels = block->a.panel_stride != width;
  sb_broadcast_tile tile = {
      .k = block->k,
      .a_offsets = block->a.offsets,
      .b_offsets = block->b.offsets,
      .b_stride = block->b.panel_stride,
      .out_stride = block->out_stride,
      .ahead = *ahead,
  };
  for (size_t row = 0, rows = 0; row < block->rows; row += rows) {
    const size_t left = block->rows - row;
    /* Whole tiles divide a panel, so they never straddle two. */
    rows = in_panels ? sb_min(left, isa->broadcast_rows) : next_share(left, isa->broadcast_rows);
    sb_broadcast_kernel *const *kernels = isa->broadcast + (rows - 1) * isa->broadcast_vectors;
    tile.a = block->a.data + row / width * block->a.panel_stride + row % width;
    tile.row_bias = block->row_bias ? block->row_bias + row : NULL;
    for (size_t vector = 0, vectors = 0; vector < all_vectors; vector += vectors) {
      const size_t column = vector * width;
      vectors = next_share(all_vectors - vector, isa->broadcast_vectors);
      tile.b = block->b.data + vector * tile.b_stride;
      tile.column_bias = block->column_bias ? block->column_bias + column : NULL;
      tile.out = block->out + row * block->out_stride + column;
      tile.last_columns = sb_min(width, block->columns - column - (vectors - 1) * width);
      kernels[vectors - 1](&tile);
      tile.ahead.next += tile.ahead.step * tile.k;
    }
  }
  *ahead = tile.ahead;
}
