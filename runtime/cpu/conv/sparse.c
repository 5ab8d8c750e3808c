/* Broadcast tiles on some of a product's terms. The chains then differ in length, so each is a pass
 * of its own: see sb_broadcast_tile. One with no terms gets a product of two zeros. */
#include "cpu/conv/transposed.h"

/* Whatever the tree, the horizontal sum of two chains and some zeros is the sum of the two. A
 * stride often leaves no more, and then only those are run. Says where each chain's terms go. */
static void place_chains(const size_t *counts, size_t *next, sb_sparse_terms *terms) {
  size_t used = 0;
  for (size_t chain = 0; chain < sb_lanes; chain++) {
    used += counts[chain] > 0;
  }
  size_t end = 0;
  terms->chains = 0;
  for (size_t chain = 0, idle = used < 2 ? 2 - used : 0; chain < sb_lanes; chain++) {
    next[chain] = end;
    if (counts[chain] || used > 2 || idle) {
      idle -= !counts[chain] && idle;
      end += sb_max(counts[chain], 1);
      terms->ends[terms->chains++] = end;
    }
  }
}

void sb_list_terms(const sb_flipped *layout, const sb_tap *taps, size_t count, size_t pitch,
                   size_t zeros, sb_sparse_terms *terms) {
  const sb_flipped weights = *layout;
  size_t counts[SB_MOST_LANES] = {0};
  size_t next[SB_MOST_LANES] = {0};
  terms->tail = 0;
  for (size_t first = 0; first < weights.k; first += weights.taps) {
    for (size_t i = 0; i < count; i++) {
      const size_t p = first + taps[i].index;
      ++*(p < weights.body ? &counts[sb_chain_of_term(&weights, p)] : &terms->tail);
    }
  }
  place_chains(counts, next, terms);
  size_t *x_offsets = terms->x_offsets;
  size_t *w_offsets = terms->w_offsets;
  for (size_t chain = 0; chain < terms->chains; chain++) {
    x_offsets[terms->ends[chain] - 1] = zeros;
    w_offsets[terms->ends[chain] - 1] = sb_flipped_offset(&weights, weights.k);
  }
  size_t tail = terms->ends[terms->chains - 1];
  for (size_t first = 0, x = 0; first < weights.k; first += weights.taps, x += pitch) {
    for (size_t i = 0; i < count; i++) {
      const size_t p = first + taps[i].index;
      const size_t entry = p < weights.body ? next[sb_chain_of_term(&weights, p)]++ : tail++;
      x_offsets[entry] = x + taps[i].offset;
      w_offsets[entry] = sb_flipped_offset(&weights, p);
    }
  }
}

static size_t tile_floats(const sb_kernels *isa) {
  return isa->broadcast_rows * isa->broadcast_vectors * isa->width;
}

static size_t level_floats(const sb_kernels *isa) {
  return sb_odd_lines(SB_QUEUED_TILES * tile_floats(isa));
}

/* Each level has a sum for every tile. One holds a chain between its passes. Then come the saved
 * sums for all chains, and those for two, where the first is the earlier chain and the rest zero.
 */
size_t sb_sparse_sums_floats(const sb_kernels *isa) {
  return (1 + 2 * sb_most_saved) * level_floats(isa);
}

/* Entries `first` to `end` of the tables, which are all or part of the chain. */
static void run_pass(sb_tile_queue *queue, size_t chain, size_t first, size_t end) {
  const sb_sparse_terms *terms = queue->terms;
  const size_t level = queue->level_floats;
  const size_t size = tile_floats(queue->isa);
  const bool two = terms->chains == 2;
  const bool last = chain + 1 == terms->chains;
  const bool resumes = first > (chain ? terms->ends[chain - 1] : 0);
  const bool pauses = end < terms->ends[chain] || (two && !last);
  float *saved = queue->sums + (two ? 1 + sb_most_saved : 1) * level;
  float *carried = two && !last ? saved : queue->sums;
  for (size_t i = 0; i < queue->count; i++) {
    sb_broadcast_tile *tile = &queue->tiles[i];
    tile->k = (end - first) * sb_lanes + (last && !pauses ? terms->tail : 0);
    tile->a_offsets = (queue->x_is_a ? terms->x_offsets : terms->w_offsets) + first;
    tile->b_offsets = (queue->x_is_a ? terms->w_offsets : terms->x_offsets) + first;
    tile->a_tail = tile->b_tail = end - first;
    tile->chain = pauses ? 0 : last ? sb_lanes - 1 : chain;
    tile->saved = saved + i * size;
    tile->saved_stride = level;
    tile->resume = resumes ? carried + i * size : NULL;
    tile->pause = pauses ? carried + i * size : NULL;
    queue->kernels[i](tile);
  }
}

void sb_run_queue(sb_tile_queue *queue) {
  const sb_sparse_terms *terms = queue->terms;
  for (size_t chain = 0, first = 0; chain < terms->chains; chain++) {
    while (first < terms->ends[chain]) {
      const size_t end = sb_min(first + queue->most_turns, terms->ends[chain]);
      run_pass(queue, chain, first, end);
      first = end;
    }
  }
  queue->count = 0;
}

void sb_start_queue(sb_tile_queue *queue, const sb_kernels *isa, const sb_sparse_terms *terms,
                    size_t most_turns, float *sums) {
  *queue = (sb_tile_queue){
      .isa = isa, .terms = terms, .most_turns = most_turns, .level_floats = level_floats(isa)};
  queue->sums = sums;
  for (size_t i = 0; i < SB_QUEUED_TILES; i++) {
    queue->tiles[i].ahead.next = (uintptr_t)sums;
  }
}

sb_broadcast_tile *sb_queue_tile(sb_tile_queue *queue, size_t rows, size_t columns) {
  const sb_kernels *isa = queue->isa;
  if (queue->count == SB_QUEUED_TILES) {
    sb_run_queue(queue);
  }
  const size_t vectors = sb_divide_up(columns, isa->width);
  queue->kernels[queue->count] = isa->broadcast[(rows - 1) * isa->broadcast_vectors + vectors - 1];
  sb_broadcast_tile *tile = &queue->tiles[queue->count++];
  tile->last_columns = columns - (vectors - 1) * isa->width;
  tile->row_bias = tile->column_bias = NULL;
  return tile;
}
