/* Covers a block with broadcast or paired tiles, each of which runs the whole of k. */
#include "cpu/tiles/aim.h"

#include "cpu/kernel_support.h"

size_t sb_next_strip(const sb_kernels *isa, size_t left) {
  const size_t vectors = sb_next_share(sb_divide_up(left, isa->width), isa->broadcast_vectors);
  return sb_min(left, vectors * isa->width);
}

sb_ahead sb_spread_prefetch(const void *start, size_t bytes, size_t turns) {
  const size_t step = bytes / sb_max(turns, 1);
  return (sb_ahead){(uintptr_t)start, step <= SB_MOST_PREFETCH_LINES * SB_CACHE_LINE
                                          ? sb_min(step, SB_CACHE_LINE)
                                          : 0};
}

/* At the weights as well as the outputs. */
static void aim(sb_broadcast_tile *tile, const sb_broadcast_block *block, size_t width, size_t row,
                size_t vector, size_t vectors) {
  tile->b = block->b.data + vector * tile->b_stride;
  sb_aim_outputs(tile, block, width, row, vector, vectors);
}

/* One row of paired tiles: a run of whole strips, and then one or two to finish. */
static void run_paired_row(const sb_kernels *isa, sb_broadcast_kernel *const *kernels,
                           const sb_broadcast_block *block, size_t all_vectors, size_t row,
                           sb_broadcast_tile *tile) {
  const size_t most = isa->paired_vectors;
  for (size_t vector = 0; vector < all_vectors;) {
    const size_t left = all_vectors - vector;
    const size_t vectors = sb_next_share(left, most);
    const size_t whole = (block->columns - vector * isa->width) / (most * isa->width);
    tile->strips = vectors == most && whole > 1 ? whole - (left % most == 1 && most > 2) : 1;
    aim(tile, block, isa->width, row, vector, vectors);
    kernels[vectors - 1](tile);
    vector += tile->strips * vectors;
  }
}

void sb_run_direct(const sb_kernels *isa, const sb_broadcast_block *block, size_t a_stride,
                   sb_fetched fetched) {
  const size_t all_vectors = sb_divide_up(block->columns, isa->width);
  sb_broadcast_tile tile = sb_first_tile(block);
  tile.a_stride = a_stride;
  const size_t kind = block->extended ? SB_PAIRED_EXTENDED : SB_PAIRED_DIRECT;
  for (size_t done = 0; done < block->rows; done += isa->paired_rows) {
    /* The last tile repeats some rows rather than be short. */
    const size_t row = sb_min(done, block->rows - isa->paired_rows);
    tile.a = block->a.data + row * a_stride;
    const size_t later = row + SB_PAIRED_TILES_AHEAD * isa->paired_rows;
    const size_t rows = later + isa->paired_rows <= block->rows ? isa->paired_rows : 0;
    if (rows && fetched.a) {
      sb_fetch_rows(block->a.data + later * a_stride, a_stride, rows, block->k);
    }
    if (rows && fetched.out) {
      sb_fetch_rows(block->out + later * block->out_stride, block->out_stride, rows,
                    block->columns);
    }
    run_paired_row(isa, isa->paired + kind * isa->paired_vectors, block, all_vectors, row, &tile);
  }
}

void sb_run_broadcast(const sb_kernels *isa, const sb_broadcast_block *block, sb_ahead *ahead) {
  if (block->passes.turns) {
    sb_run_passes(isa, block, ahead);
    return;
  }
  const size_t width = isa->width;
  const size_t all_vectors = sb_divide_up(block->columns, width);
  const bool pairs =
      sb_in_panels(isa, &block->a) && !block->extended && sb_pairs_chains(isa, block->k);
  sb_broadcast_tile tile = sb_first_tile(block);
  tile.ahead = *ahead;
  for (size_t row = 0, rows = 0; row < block->rows; row += rows) {
    const size_t left = block->rows - row;
    tile.a = sb_row_of(&block->a, width, row);
    if (pairs && left >= isa->paired_rows) {
      rows = isa->paired_rows;
      run_paired_row(isa, isa->paired, block, all_vectors, row, &tile);
      continue;
    }
    rows = sb_tile_rows(isa, &block->a, left);
    for (size_t vector = 0, vectors = 0; vector < all_vectors; vector += vectors) {
      vectors = sb_tile_vectors(isa, rows, all_vectors - vector);
      aim(&tile, block, width, row, vector, vectors);
      sb_tile_kernel(isa, block, rows, vectors)(&tile);
      tile.ahead.next += tile.ahead.step * tile.k;
    }
  }
  *ahead = tile.ahead;
}

void sb_run_half_panels(const sb_kernels *isa, samebits_dtype dtype,
                        const sb_broadcast_block *block, const uint16_t *b16) {
  const size_t all_vectors = sb_divide_up(block->columns, isa->width);
  sb_broadcast_tile tile = sb_first_tile(block);
  for (size_t vector = 0, vectors = 0; vector < all_vectors; vector += vectors) {
    const bool whole = all_vectors - vector >= isa->lone_row_vectors;
    vectors = whole ? isa->lone_row_vectors : 1;
    tile.b16 = b16 + vector * tile.b_stride;
    for (size_t row = 0; row < block->rows; row++) {
      tile.a = block->a.data + row;
      sb_aim_outputs(&tile, block, isa->width, row, vector, vectors);
      isa->halves[dtype].lone_row[whole](&tile);
    }
  }
}
