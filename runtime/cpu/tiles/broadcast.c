#include "cpu/tiles/tiles.h"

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

sb_ahead sb_spread_prefetch(const void *start, size_t bytes, size_t turns) {
  const size_t step = bytes / sb_max(turns, 1);
  return (sb_ahead){(uintptr_t)start, step <= SB_MOST_PREFETCH_LINES * SB_CACHE_LINE
                                          ? sb_min(step, SB_CACHE_LINE)
                                          : 0};
}

static sb_broadcast_tile first_tile(const sb_broadcast_block *block) {
  return (sb_broadcast_tile){
      .k = block->k,
      .extended = block->extended,
      .a_offsets = block->a.offsets,
      .b_offsets = block->b.offsets,
      .b_stride = block->b.panel_stride,
      .out_stride = block->out_stride,
  };
}

/* Points the tile at these vectors of this row's outputs. */
static void aim_outputs(sb_broadcast_tile *tile, const sb_broadcast_block *block, size_t width,
                        size_t row, size_t vector, size_t vectors) {
  const size_t column = vector * width;
  tile->row_bias = block->row_bias ? block->row_bias + row : NULL;
  tile->column_bias = block->column_bias ? block->column_bias + column : NULL;
  tile->out = block->out + row * block->out_stride + column;
  tile->last_columns = sb_min(width, block->columns - column - (vectors - 1) * width);
}

/* The same, and at their weights. */
static void aim(sb_broadcast_tile *tile, const sb_broadcast_block *block, size_t width, size_t row,
                size_t vector, size_t vectors) {
  tile->b = block->b.data + vector * tile->b_stride;
  aim_outputs(tile, block, width, row, vector, vectors);
}

/* One row of paired tiles: a run of whole strips, and then one or two to finish. */
static void run_paired_row(const sb_kernels *isa, sb_broadcast_kernel *const *kernels,
                           const sb_broadcast_block *block, size_t all_vectors, size_t row,
                           sb_broadcast_tile *tile) {
  const size_t most = isa->paired_vectors;
  for (size_t vector = 0; vector < all_vectors;) {
    const size_t left = all_vectors - vector;
    const size_t vectors = next_share(left, most);
    const size_t whole = (block->columns - vector * isa->width) / (most * isa->width);
    tile->strips = vectors == most && whole > 1 ? whole - (left % most == 1 && most > 2) : 1;
    aim(tile, block, isa->width, row, vector, vectors);
    kernels[vectors - 1](tile);
    vector += tile->strips * vectors;
  }
}

void sb_run_direct(const sb_kernels *isa, const sb_broadcast_block *block, size_t a_stride) {
  const size_t all_vectors = sb_divide_up(block->columns, isa->width);
  sb_broadcast_tile tile = first_tile(block);
  tile.a_stride = a_stride;
  const size_t kind = block->extended ? SB_PAIRED_EXTENDED : SB_PAIRED_DIRECT;
  for (size_t done = 0; done < block->rows; done += isa->paired_rows) {
    /* The last tile repeats some rows rather than be short. */
    const size_t row = sb_min(done, block->rows - isa->paired_rows);
    tile.a = block->a.data + row * a_stride;
    run_paired_row(isa, isa->paired + kind * isa->paired_vectors, block, all_vectors, row, &tile);
  }
}

static bool in_panels(const sb_kernels *isa, const sb_operand *operand) {
  return operand->panel_stride != isa->width;
}

/* For this many rows, with `left` vectors to go. */
static sb_broadcast_kernel *choose_tile(const sb_kernels *isa, const sb_broadcast_block *block,
                                        size_t rows, size_t left, size_t *vectors) {
  const bool b_in_panels = in_panels(isa, &block->b);
  if (rows == 1 && left >= isa->lone_row_vectors) {
    *vectors = isa->lone_row_vectors;
    return isa->special[b_in_panels ? SB_TILE_LONE_ROW_B_IN_PANELS : SB_TILE_LONE_ROW];
  }
  *vectors = next_share(left, isa->broadcast_vectors);
  if (b_in_panels && rows == isa->broadcast_rows && *vectors == isa->broadcast_vectors) {
    return isa->special[in_panels(isa, &block->a) ? SB_TILE_BOTH_IN_PANELS : SB_TILE_B_IN_PANELS];
  }
  return isa->broadcast[(rows - 1) * isa->broadcast_vectors + *vectors - 1];
}

void sb_run_broadcast(const sb_kernels *isa, const sb_broadcast_block *block, sb_ahead *ahead) {
  const size_t width = isa->width;
  const size_t all_vectors = sb_divide_up(block->columns, width);
  const bool a_in_panels = in_panels(isa, &block->a);
  const bool pairs = a_in_panels && !block->extended && sb_pairs_chains(isa, block->k);
  sb_broadcast_tile tile = first_tile(block);
  tile.ahead = *ahead;
  for (size_t row = 0, rows = 0; row < block->rows; row += rows) {
    const size_t left = block->rows - row;
    tile.a = block->a.data + row / width * block->a.panel_stride + row % width;
    if (pairs && left >= isa->paired_rows) {
      rows = isa->paired_rows;
      run_paired_row(isa, isa->paired, block, all_vectors, row, &tile);
      continue;
    }
    /* Whole tiles divide a panel, so they never straddle two. Other rows are shared evenly. */
    rows = a_in_panels ? sb_min(left, isa->broadcast_rows)
                       : sb_divide_up(left, sb_divide_up(left, isa->broadcast_rows));
    for (size_t vector = 0, vectors = 0; vector < all_vectors; vector += vectors) {
      sb_broadcast_kernel *kernel = choose_tile(isa, block, rows, all_vectors - vector, &vectors);
      aim(&tile, block, width, row, vector, vectors);
      kernel(&tile);
      tile.ahead.next += tile.ahead.step * tile.k;
    }
  }
  *ahead = tile.ahead;
}

void sb_run_half_panels(const sb_kernels *isa, samebits_dtype dtype,
                        const sb_broadcast_block *block, const uint16_t *b16) {
  const size_t all_vectors = sb_divide_up(block->columns, isa->width);
  sb_broadcast_tile tile = first_tile(block);
  for (size_t vector = 0, vectors = 0; vector < all_vectors; vector += vectors) {
    const bool whole = all_vectors - vector >= isa->lone_row_vectors;
    vectors = whole ? isa->lone_row_vectors : 1;
    tile.b16 = b16 + vector * tile.b_stride;
    for (size_t row = 0; row < block->rows; row++) {
      tile.a = block->a.data + row;
      aim_outputs(&tile, block, isa->width, row, vector, vectors);
      isa->halves[dtype].lone_row[whole](&tile);
    }
  }
}
