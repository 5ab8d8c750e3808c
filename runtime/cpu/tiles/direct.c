/* Covers a block with tiles that read the rows of a as they lie: paired ones if k is short, and
 * otherwise direct ones. */
#include "cpu/tiles/aim.h"

#include "cpu/kernel_support.h"

static void run_paired(const sb_kernels *isa, const sb_broadcast_block *block, size_t a_stride,
                       const sb_fetched *fetched) {
  sb_broadcast_tile tile = sb_first_tile(block);
  tile.a_stride = a_stride;
  const size_t kind = block->extended ? SB_PAIRED_EXTENDED : SB_PAIRED_DIRECT;
  for (size_t done = 0; done < block->rows; done += isa->paired_rows) {
    /* The last tile repeats some rows rather than be short. */
    const size_t row = sb_min(done, block->rows - isa->paired_rows);
    tile.a = block->a.data + row * a_stride;
    const size_t later = row + SB_PAIRED_TILES_AHEAD * isa->paired_rows;
    const size_t rows = later + isa->paired_rows <= block->rows ? isa->paired_rows : 0;
    if (rows && fetched->a) {
      sb_fetch_rows(block->a.data + later * a_stride, a_stride, rows, block->k);
    }
    if (rows && fetched->out) {
      sb_fetch_rows(block->out + later * block->out_stride, block->out_stride, rows,
                    block->columns);
    }
    sb_run_paired_row(isa, kind, block, row, &tile);
  }
}

/* Gives each chain from `chain` on one of the rows, while they last. Returns the next chain. */
static size_t hand_out(sb_far_rows *rows, uintptr_t *by_chain, size_t chain) {
  for (; chain < sb_lanes && rows->count; rows->count--, rows->first += rows->stride) {
    by_chain[chain++] = rows->first;
  }
  return chain;
}

/* The same memory in rows of k floats or fewer, which is what a chain prefetches. */
static sb_far_rows in_rows_of(sb_far_rows rows, size_t k) {
  const size_t bytes = k * sizeof(float);
  return rows.stride > rows.bytes
             ? rows
             : (sb_far_rows){rows.first, rows.count * rows.bytes / bytes, bytes, bytes};
}

/* A tile's rows stay in the first-level cache while the strips come from the second. The tiles
 * prefetch the next rows, and the last of them also the next block's weights. */
static void run_direct(const sb_kernels *isa, const sb_broadcast_block *block, size_t a_stride,
                       const sb_fetched *fetched) {
  const size_t all_vectors = sb_divide_up(block->columns, isa->width);
  const size_t strips = sb_divide_up(all_vectors, isa->direct_vectors);
  const size_t bands = sb_divide_up(block->rows, isa->direct_rows);
  const size_t for_a = fetched->a ? sb_min(isa->direct_rows, strips * sb_lanes - 1) : 0;
  sb_far_rows weights = in_rows_of(fetched->b, block->k);
  const size_t busy = sb_divide_up(weights.count, strips * sb_lanes - for_a);
  uintptr_t ahead[SB_MOST_LANES];
  sb_broadcast_tile tile = sb_first_tile(block);
  tile.a_stride = a_stride;
  tile.ahead_of_chain = ahead;
  const size_t short_band = block->rows / bands, tall_bands = block->rows % bands;
  const size_t narrow = all_vectors / strips, wide_strips = all_vectors % strips;
  for (size_t band = 0, row = 0, rows = 0; band < bands; band++, row += rows) {
    rows = short_band + (band < tall_bands);
    tile.a = block->a.data + row * a_stride;
    const size_t next_row = band + 1 < bands ? row + rows : 0;
    sb_far_rows next = sb_rows_at(block->a.data + next_row * a_stride,
                                  sb_min(for_a, block->rows - next_row), block->k, a_stride);
    sb_broadcast_kernel *const *kernels =
        isa->direct + (rows - isa->least_direct_rows) * isa->direct_vectors;
    for (size_t strip = 0, vector = 0, vectors = 0; strip < strips; strip++, vector += vectors) {
      vectors = narrow + (strip < wide_strips);
      size_t chain = strip + 1 == strips ? hand_out(&next, ahead, 0) : 0;
      chain = band + busy >= bands ? hand_out(&weights, ahead, chain) : chain;
      while (chain < sb_lanes) {
        ahead[chain++] = (uintptr_t)tile.a;
      }
      tile.b = block->b.data + vector * tile.b_stride;
      sb_aim_outputs(&tile, block, isa->width, row, vector, vectors);
      kernels[vectors - 1](&tile);
    }
  }
}

void sb_run_direct(const sb_kernels *isa, const sb_broadcast_block *block, size_t a_stride,
                   const sb_fetched *fetched) {
  (sb_pairs_on_rows(isa, block->k) ? run_paired : run_direct)(isa, block, a_stride, fetched);
}
