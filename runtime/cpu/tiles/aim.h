/* Chooses a broadcast tile and points it at a part of a block, for broadcast.c and passes.c. */
#ifndef SB_AIM_H
#define SB_AIM_H

#include "cpu/tiles/tiles.h"

/* The last two tiles share their units evenly, since a very small tile waits on loads. */
static inline size_t sb_next_share(size_t left, size_t most) {
  if (left <= most) {
    return left;
  }
  return left >= 2 * most ? most : (left + 1) / 2;
}

static inline bool sb_in_panels(const sb_kernels *isa, const sb_operand *operand) {
  return operand->panel_stride != isa->width;
}

/* The rows that lie side by side from this one on, of so many that are left. */
static inline size_t sb_neighbours(const sb_kernels *isa, const sb_broadcast_block *block,
                                   size_t row, size_t left) {
  return block->wide && sb_in_panels(isa, &block->a)
             ? sb_min(left, isa->width - (row & (isa->width - 1)))
             : left;
}

/* Whole tiles divide a panel, so they never straddle two. Other rows are shared evenly. */
static inline size_t sb_tile_rows(const sb_kernels *isa, const sb_broadcast_block *block,
                                  size_t left) {
  const size_t tallest = sb_tallest_tile(isa, block->wide);
  return (sb_in_panels(isa, &block->a) && !block->wide) || left <= tallest
             ? sb_min(left, tallest)
             : sb_even_part(left, tallest);
}

static inline size_t sb_tile_vectors(const sb_kernels *isa, const sb_broadcast_block *block,
                                     size_t rows, size_t left) {
  if (block->wide) {
    return sb_next_share(left, isa->wide_vectors);
  }
  return rows == 1 && left >= isa->lone_row_vectors ? isa->lone_row_vectors
                                                    : sb_next_share(left, isa->broadcast_vectors);
}

static inline sb_broadcast_kernel *sb_tile_kernel(const sb_kernels *isa,
                                                  const sb_broadcast_block *block, size_t rows,
                                                  size_t vectors) {
  const bool b_in_panels = sb_in_panels(isa, &block->b);
  if (rows == 1 && vectors == isa->lone_row_vectors) {
    return isa->special[b_in_panels ? SB_TILE_LONE_ROW_B_IN_PANELS : SB_TILE_LONE_ROW];
  }
  if (rows == isa->broadcast_rows && vectors == isa->broadcast_vectors) {
    const bool a_in_panels = sb_in_panels(isa, &block->a);
    if (b_in_panels && block->passes.turns) {
      return isa->special[a_in_panels ? SB_PASS_BOTH_IN_PANELS : SB_PASS_B_IN_PANELS];
    }
    if (a_in_panels) {
      return isa->special[b_in_panels ? SB_TILE_BOTH_IN_PANELS : SB_TILE_A_IN_PANELS];
    }
  }
  sb_broadcast_kernel *kernel =
      b_in_panels ? isa->b_in_panels[(rows - 1) * isa->wide_vectors + vectors - 1] : NULL;
  return kernel ? kernel : isa->broadcast[(rows - 1) * isa->broadcast_vectors + vectors - 1];
}

static inline sb_broadcast_tile sb_first_tile(const sb_broadcast_block *block) {
  return (sb_broadcast_tile){
      .k = block->k,
      .extended = block->extended,
      .relu = block->finish.relu,
      .relu6 = block->finish.relu6,
      .a_offsets = block->a.offsets,
      .b_offsets = block->b.offsets,
      .b_stride = block->b.panel_stride,
      .out_stride = block->out_stride,
  };
}

/* Where the tile that starts at `row` finds a. The width is a power of two. */
static inline const float *sb_row_of(const sb_operand *a, size_t width, size_t row) {
  return a->data + row / width * a->panel_stride + (row & (width - 1));
}

/* Points the tile at these vectors of this row's outputs. */
static inline void sb_aim_outputs(sb_broadcast_tile *tile, const sb_broadcast_block *block,
                                  size_t width, size_t row, size_t vector, size_t vectors) {
  const size_t column = vector * width;
  tile->row_bias = block->row_bias ? block->row_bias + row : NULL;
  tile->column_bias = block->column_bias ? block->column_bias + column : NULL;
  tile->out = block->out + row * block->out_stride + column;
  const sb_finish *finish = &block->finish;
  tile->residual = finish->residual ? finish->residual + (tile->out - finish->out) : NULL;
  tile->last_columns = sb_min(width, block->columns - column - (vectors - 1) * width);
}

/* `kind` is an SB_PAIRED_*, and the tile already points at the row's a. */
void sb_run_paired_row(const sb_kernels *isa, size_t kind, const sb_broadcast_block *block,
                       size_t row, sb_broadcast_tile *tile);

void sb_run_passes(const sb_kernels *isa, const sb_broadcast_block *block, sb_fetches *fetches);

#endif
