/* Covers a block with broadcast or paired tiles, each of which runs the whole of k. */
#include "cpu/tiles/aim.h"

size_t sb_next_strip(const sb_kernels *isa, size_t most, size_t left) {
  const size_t vectors = sb_even_part(sb_divide_up(left, isa->width), most / isa->width);
  return sb_min(left, vectors * isa->width);
}

void sb_pace_for(const sb_kernels *isa, const sb_broadcast_block *block, size_t blocks,
                 sb_fetches *fetches) {
  if (!fetches->left) {
    return;
  }
  const size_t strips = sb_divide_up(block->columns, sb_widest_tile(isa, block->wide));
  const size_t tiles =
      blocks * strips * sb_divide_up(block->rows, sb_tallest_tile(isa, block->wide));
  const size_t turns = block->passes.turns;
  if (!turns) {
    sb_pace_fetches(fetches, tiles, block->k);
    return;
  }
  const size_t steps =
      block->carried ? block->span.end_turn - block->span.first_turn : block->k / sb_lanes;
  const size_t calls = tiles * sb_lanes * sb_divide_up(steps, turns);
  sb_pace_fetches(fetches, block->b_is_far ? calls / 2 : calls, turns);
}

/* At the weights as well as the outputs. */
static void aim(sb_broadcast_tile *tile, const sb_broadcast_block *block, size_t width, size_t row,
                size_t vector, size_t vectors) {
  tile->b = block->b.data + vector * tile->b_stride;
  sb_aim_outputs(tile, block, width, row, vector, vectors);
}

/* A run of whole strips, and then one or two to finish. */
void sb_run_paired_row(const sb_kernels *isa, size_t kind, const sb_broadcast_block *block,
                       size_t row, sb_broadcast_tile *tile) {
  const size_t most = sb_paired_vectors(isa, block->k);
  const size_t all_vectors = sb_divide_up(block->columns, isa->width);
  sb_broadcast_kernel *const *kernels = isa->paired + kind * isa->paired_vectors;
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

void sb_run_broadcast(const sb_kernels *isa, const sb_broadcast_block *block, sb_fetches *fetches) {
  if (block->passes.turns) {
    sb_run_passes(isa, block, fetches);
    return;
  }
  const size_t width = isa->width;
  const size_t all_vectors = sb_divide_up(block->columns, width);
  const bool pairs = sb_in_panels(isa, &block->a) && !block->extended && !block->wide &&
                     sb_pairs_chains(isa, block->k);
  sb_broadcast_tile tile = sb_first_tile(block);
  for (size_t row = 0, rows = 0; row < block->rows; row += rows) {
    const size_t left = block->rows - row;
    tile.a = sb_row_of(&block->a, width, row);
    if (pairs && left >= isa->paired_rows) {
      rows = isa->paired_rows;
      sb_run_paired_row(isa, SB_PAIRED_TABLES, block, row, &tile);
      continue;
    }
    rows = sb_tile_rows(isa, block, sb_neighbours(isa, block, row, left));
    for (size_t vector = 0, vectors = 0; vector < all_vectors; vector += vectors) {
      vectors = sb_tile_vectors(isa, block, rows, all_vectors - vector);
      aim(&tile, block, width, row, vector, vectors);
      tile.ahead = sb_next_fetch(fetches, tile.k, tile.a);
      sb_tile_kernel(isa, block, rows, vectors)(&tile);
    }
  }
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
