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
  const size_t strip = context->kernels->dot_strips->columns;
  const size_t most = sb_max(sb_rows_in(SB_X_PIECE_BYTES(cache), rows), SB_DOT_PIECE);
  if (rows == 1 || k <= most || rows <= sb_rows_in(SB_X_BLOCK_BYTES(cache), k)) {
    return (sb_pieces){0};
  }
  const size_t strips = sb_rows_in(SB_CHAINS_BYTES(cache), rows * sb_lanes) / strip;
  return (sb_pieces){sb_round_up(sb_even_part(k, most), SB_DOT_PIECE), strip * sb_max(strips, 1)};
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
  /* The tiles prefetch from `ahead`. With `shares`, that many take each row of a piece of w. */
  sb_ahead ahead;
  size_t shares;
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
  size_t share = 0;
  size_t fetched_rows = 0;
  for (size_t row = 0, rows = 0; row < block->rows; row += rows) {
    rows = next_rows(isa, block->rows - row);
    tile.x = interleaves(isa, rows) ? block->interleaved + row * whole(block->k, sb_lanes) +
                                          at->first_term * whole(rows, isa->dot_group)
                                    : block->x + row * block->x_stride + at->first_term;
    tile.out = block->out + row * block->out_stride + at->column;
    tile.out_stride = rows > 1 ? block->out_stride : 1;
    if (at->carried) {
      tile.resume = at->first_term ? at->carried : NULL;
      tile.pause = pauses ? at->carried : NULL;
      at->carried += paused_floats(isa, rows, at->strip->columns);
    }
    at->strip->kernels[rows - 1](&tile);
    tile.ahead.next += tile_ahead;
    if (++share == at->shares) {
      share = 0;
      const bool more = ++fetched_rows < at->strip->columns;
      tile.ahead.next = at->ahead.next + more * fetched_rows * block->w_stride * sizeof(float);
    }
  }
  at->ahead.next = tile.ahead.next;
}

static void run_pieces(const sb_kernels *isa, const sb_dot_block *block) {
  const size_t widest = isa->dot_strips->columns;
  const size_t shares = sb_max(row_tiles(isa, block->rows) / widest, 1);
  const size_t step = sb_divide_up(sb_lanes * sizeof(float), shares);
  for (size_t first = 0; first < block->columns; first += block->pieces.columns) {
    const size_t end = sb_min(first + block->pieces.columns, block->columns);
    for (size_t term = 0; term < block->k; term += block->pieces.terms) {
      piece at = {.first_term = term, .carried = block->carried, .shares = shares};
      at.terms = sb_min(block->pieces.terms, block->k - term);
      for (at.column = first; at.column < end; at.column += at.strip->columns) {
        at.strip = choose_strip(isa, block, &at.column);
        /* The next strip's share of these terms, or the first's of the next terms, or so on. */
        const bool turns_back = at.column + widest >= end && term + at.terms < block->k;
        const size_t column = turns_back ? first : at.column + widest;
        const size_t next_term = turns_back ? term + at.terms : column < end ? term : 0;
        const bool exists = column + widest <= block->columns + block->more_columns;
        const float *next = block->w + (exists ? column * block->w_stride + next_term : 0);
        at.ahead = (sb_ahead){(uintptr_t)next, exists ? step : 0};
        run_strip(isa, block, &at);
      }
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
