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

/* Whole tiles divide a panel, so they never straddle two. Other rows are shared evenly. */
static inline size_t sb_tile_rows(const sb_kernels *isa, const sb_operand *a, size_t left) {
  return sb_in_panels(isa, a) || left <= isa->broadcast_rows
             ? sb_min(left, isa->broadcast_rows)
             : sb_even_part(left, isa->broadcast_rows);
}

static inline size_t sb_tile_vectors(const sb_kernels *isa, size_t rows, size_t left) {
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
  if (b_in_panels && rows == isa->broadcast_rows && vectors == isa->broadcast_vectors) {
    const size_t both = block->passes.turns ? SB_PASS_BOTH_IN_PANELS : SB_TILE_BOTH_IN_PANELS;
    return isa->special[both + !sb_in_panels(isa, &block->a)];
  }
  return isa->broadcast[(rows - 1) * isa->broadcast_vectors + vectors - 1];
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

void sb_run_passes(const sb_kernels *isa, const sb_broadcast_block *block, sb_ahead *ahead);

#endif
