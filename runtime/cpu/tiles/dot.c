#include "cpu/tiles/tiles.h"

static bool interleaves(const sb_kernels *isa, size_t rows) {
  return isa->dot_group > 1 && rows > 1;
}

/* Groups and lanes are powers of two. */
static size_t whole(size_t count, size_t size) { return (count + size - 1) & ~(size - 1); }

/* The last two tiles share their rows evenly, since a very short tile waits on FMA latency. */
static size_t next_rows(const sb_kernels *isa, size_t left) {
  const size_t tallest = isa->dot_strips->rows;
  if (left <= tallest) {
    return left;
  }
  return left >= 2 * tallest ? tallest : whole((left + 1) / 2, isa->dot_group);
}

size_t sb_interleaved_floats(const sb_kernels *isa, size_t rows, size_t k) {
  return interleaves(isa, rows) ? sb_multiply(whole(rows, isa->dot_group), whole(k, sb_lanes)) : 0;
}

void sb_interleave(const sb_kernels *isa, const float *x, size_t stride, size_t rows, size_t k,
                   float *target) {
  if (!interleaves(isa, rows)) {
    return;
  }
  const size_t group = isa->dot_group;
  for (size_t row = 0, count = 0; row < rows; row += count) {
    count = next_rows(isa, rows - row);
    for (size_t i = 0; i < count; i += group) {
      isa->interleave(x + (row + i) * stride, stride, sb_min(group, count - i), k,
                      target + row * whole(k, sb_lanes) + i * sb_lanes, whole(count, group));
    }
  }
}

/* By `strip` and the narrower ones after it. The weights are the block's, unless `w16` is set. */
static void run_lone_row(const sb_dot_strip *strip, const sb_dot_block *block, const uint16_t *w16,
                         size_t out_step, size_t bias_step) {
  sb_dot_tile tile = {.k = block->k, .extended = block->extended, .x = block->x};
  for (size_t first = 0; first < block->columns; strip++) {
    /* A tile's weight rows are this far apart, so each continues where the last tile's ended. */
    const size_t tiles = (block->columns - first) / strip->columns;
    tile.w_stride = tiles * block->w_stride;
    tile.out_stride = tiles * out_step;
    tile.bias_step = tiles * bias_step;
    for (size_t column = first; column < first + tiles; column++) {
      if (w16) {
        tile.w16 = w16 + column * block->w_stride;
      } else {
        tile.w = block->w + column * block->w_stride;
      }
      tile.bias = block->bias ? block->bias + column * bias_step : NULL;
      tile.out = block->out + column * out_step;
      strip->kernels[0](&tile);
    }
    first += tiles * strip->columns;
  }
}

void sb_run_lone_row(const sb_kernels *isa, const sb_dot_block *block, size_t out_step,
                     size_t bias_step) {
  const bool streams = block->k >= SB_LONE_ROW_LEAST_K;
  const sb_dot_strip *strip = streams ? isa->lone_row_strips : isa->dot_strips;
  while (streams && strip->columns > SB_LONE_ROW_STREAMS) {
    strip++;
  }
  run_lone_row(strip, block, NULL, out_step, bias_step);
}

void sb_run_half_row(const sb_half_kernels *kernels, const sb_dot_block *block,
                     const uint16_t *w16) {
  run_lone_row(kernels->lone_row_strips, block, w16, 1, 1);
}

static size_t row_tiles(const sb_kernels *isa, size_t rows) {
  return sb_divide_up(rows, isa->dot_strips->rows);
}

sb_pieces sb_plan_pieces(const samebits_context *context, size_t rows, size_t k) {
  const size_t cache = context->cache_bytes;
  const sb_dot_strip *strip = context->kernels->dot_strips;
  const size_t most =
      sb_max(sb_rows_in(SB_DOT_PIECE_BYTES(context->l1_bytes), strip->columns + strip->rows),
             SB_DOT_PIECE);
  /* Where x needs no interleaving, pieces cost so little that it is worth keeping w's in the first
   * level, if enough tiles share them. */
  const bool keeps_w = context->kernels->dot_group == 1 && k > most + most / 2 &&
                       rows >= SB_TILES_FOR_A_PIECE * strip->rows;
  if (rows == 1 || k <= most || (!keeps_w && rows <= sb_rows_in(SB_X_BLOCK_BYTES(cache), k))) {
    return (sb_pieces){0};
  }
  const size_t strips = sb_rows_in(SB_CHAINS_BYTES(cache), rows * sb_lanes) / strip->columns;
  return (sb_pieces){sb_round_up(sb_even_part(k, most), SB_DOT_PIECE),
                     strip->columns * sb_max(strips, 1)};
}

/* What a tile stores when it pauses. A lone row has vectors to itself. */
static size_t paused_floats(const sb_kernels *isa, size_t rows, size_t columns) {
  return whole(rows, isa->dot_group) * columns * sb_lanes;
}

size_t sb_pieces_floats(const sb_kernels *isa, size_t rows, const sb_pieces *pieces) {
  return paused_floats(isa, rows, pieces->columns);
}

/* One strip's share of some terms. */
typedef struct {
  const sb_dot_strip *strip;
  size_t column, first_term, terms;
  float *carried;
  /* The tiles prefetch from `ahead`; or in pieces, the next of w and then the next of x. */
  sb_ahead ahead;
  sb_fetches *w, *x;
} piece;

/* The strip for the columns from `*column` on, which it may move back. */
static const sb_dot_strip *choose_strip(const sb_kernels *isa, const sb_dot_block *block,
                                        size_t *column) {
  const sb_dot_strip *strip = isa->dot_strips;
  const size_t left = block->columns - *column;
  while (strip->columns > left) {
    strip++;
  }
  if (strip != isa->dot_strips && strip->columns < left &&
      block->columns >= isa->dot_strips->columns) {
    /* One wide strip that repeats a few outputs beats several narrow ones. */
    *column = block->columns - isa->dot_strips->columns;
    return isa->dot_strips;
  }
  return strip;
}

/* Moves the piece's `ahead` and `carried` on. */
static inline void run_strip(const sb_kernels *isa, const sb_dot_block *block, piece *at) {
  const bool pauses = at->first_term + at->terms < block->k;
  sb_dot_tile tile = {
      .k = at->terms,
      .extended = pauses ? 0 : block->extended,
      .w = block->w + at->column * block->w_stride + at->first_term,
      .bias = block->bias ? block->bias + at->column : NULL,
      .x_stride = block->x_stride,
      .w_stride = block->w_stride,
      .bias_step = 1,
      .ahead = at->ahead,
  };
  const size_t tile_ahead = at->ahead.step ? at->ahead.step * at->terms / sb_lanes : 0;
  for (size_t row = 0, rows = 0; row < block->rows; row += rows) {
    rows = next_rows(isa, block->rows - row);
    tile.x = interleaves(isa, rows) ? block->interleaved + row * whole(at->terms, sb_lanes)
                                    : block->x + row * block->x_stride + at->first_term;
    tile.out = pauses ? NULL : block->out + row * block->out_stride + at->column;
    tile.out_stride = rows > 1 ? block->out_stride : 1;
    if (at->carried) {
      tile.resume = at->first_term ? at->carried : NULL;
      tile.pause = pauses ? at->carried : NULL;
      at->carried += paused_floats(isa, rows, at->strip->columns);
      tile.ahead = sb_next_fetch(at->w->left ? at->w : at->x, at->terms / sb_lanes, tile.x);
    }
    at->strip->kernels[rows - 1](&tile);
    tile.ahead.next += tile_ahead;
  }
  at->ahead.next = tile.ahead.next;
}

/* The strip's rows of w from that column and term on, if they exist. */
static sb_far_rows weights_at(const sb_kernels *isa, const sb_dot_block *block, size_t column,
                              size_t term) {
  const size_t rows = isa->dot_strips->columns;
  if (column + rows > block->columns + block->more_columns) {
    return (sb_far_rows){0};
  }
  return sb_rows_at(block->w + column * block->w_stride + term, rows,
                    sb_min(block->pieces.terms, block->k - term), block->w_stride);
}

/* Some terms of the columns from `first` to `end`. That piece of x stays in the core's cache. */
static void run_piece(const sb_kernels *isa, const sb_dot_block *block, size_t first, size_t end,
                      size_t term) {
  const size_t widest = isa->dot_strips->columns, tiles = row_tiles(isa, block->rows);
  const size_t for_w = sb_min(sb_max(tiles * 3 / 4, widest), tiles);
  const size_t terms = sb_min(block->pieces.terms, block->k - term);
  const size_t next_term = term + terms < block->k ? term + terms : 0;
  sb_fetches w, x = {0};
  sb_add_fetch(&x, sb_rows_at(block->x + next_term, block->rows,
                              sb_min(block->pieces.terms, block->k - next_term), block->x_stride));
  sb_pace_fetches(&x, (tiles - for_w) * sb_divide_up(end - first, widest), terms / sb_lanes);
  sb_interleave(isa, block->x + term, block->x_stride, block->rows, terms, block->interleaved);
  piece at = {.first_term = term, .terms = terms, .carried = block->carried, .w = &w, .x = &x};
  for (at.column = first; at.column < end; at.column += at.strip->columns) {
    at.strip = choose_strip(isa, block, &at.column);
    w = (sb_fetches){0};
    sb_add_fetch(&w, at.column + widest < end
                         ? weights_at(isa, block, at.column + widest, term)
                         : weights_at(isa, block, next_term ? first : end, next_term));
    sb_pace_fetches(&w, for_w, terms / sb_lanes);
    run_strip(isa, block, &at);
  }
}

static void run_pieces(const sb_kernels *isa, const sb_dot_block *block) {
  const size_t widest = isa->dot_strips->columns;
  const size_t most =
      widest * sb_even_part(sb_divide_up(block->columns, widest), block->pieces.columns / widest);
  for (size_t first = 0; first < block->columns; first += most) {
    for (size_t term = 0; term < block->k; term += block->pieces.terms) {
      run_piece(isa, block, first, sb_min(first + most, block->columns), term);
    }
  }
}

/* Each strip of w is multiplied by every row of x while it is in the first-level cache. The next
 * strip is prefetched evenly over that time. */
void sb_run_dot_fetching(const sb_kernels *isa, const sb_dot_block *block, sb_ahead *other) {
  if (block->rows == 1) {
    sb_run_lone_row(isa, block, 1, 1);
    return;
  }
  if (block->pieces.terms) {
    run_pieces(isa, block);
    return;
  }
  const size_t turn_bytes = isa->dot_strips->columns * sb_lanes * sizeof(float);
  const size_t step = sb_divide_up(turn_bytes, row_tiles(isa, block->rows));
  piece at = {.terms = block->k};
  for (; at.column < block->columns; at.column += at.strip->columns) {
    at.strip = choose_strip(isa, block, &at.column);
    const size_t wide = at.strip->columns;
    const bool fetches =
        step <= SB_CACHE_LINE && at.column + 2 * wide <= block->columns + block->more_columns;
    const float *next = block->w + (at.column + (fetches ? wide : 0)) * block->w_stride;
    at.ahead = other ? *other : (sb_ahead){(uintptr_t)next, fetches ? step : 0};
    run_strip(isa, block, &at);
    if (other) {
      *other = at.ahead;
    }
  }
}
