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

/* Moves `ahead` on by what the tiles prefetched. */
static inline void run_strip(const sb_kernels *isa, const sb_dot_block *block,
                             const sb_dot_strip *strip, size_t column, sb_ahead *ahead) {
  sb_dot_tile tile = {
      .k = block->k,
      .extended = block->extended,
      .w = block->w + column * block->w_stride,
      .bias = block->bias ? block->bias + column : NULL,
      .x_stride = block->x_stride,
      .w_stride = block->w_stride,
      .bias_step = 1,
      .ahead = *ahead,
  };
  const size_t tile_ahead = ahead->step ? ahead->step * block->k / sb_lanes : 0;
  for (size_t row = 0, rows = 0; row < block->rows; row += rows) {
    rows = next_rows(isa, block->rows - row);
    tile.x = interleaves(isa, rows) ? block->interleaved + row * whole(block->k, sb_lanes)
                                    : block->x + row * block->x_stride;
    tile.out = block->out + row * block->out_stride + column;
    tile.out_stride = rows > 1 ? block->out_stride : 1;
    strip->kernels[rows - 1](&tile);
    tile.ahead.next += tile_ahead;
  }
  ahead->next = tile.ahead.next;
}

/* Each strip of w is multiplied by every row of x while it is in the first-level cache. The next
 * strip is prefetched evenly over that time. */
void sb_run_dot_fetching(const sb_kernels *isa, const sb_dot_block *block, sb_ahead *other) {
  if (block->rows == 1) {
    sb_run_lone_row(isa, block, 1, 1);
    return;
  }
  const sb_dot_strip *widest = isa->dot_strips;
  const size_t tiles = sb_divide_up(block->rows, widest->rows);
  const size_t step = sb_divide_up(widest->columns * sb_lanes * sizeof(float), tiles);
  const sb_dot_strip *strip = widest;
  for (size_t column = 0; column < block->columns; column += strip->columns) {
    const size_t left = block->columns - column;
    while (strip->columns > left) {
      strip++;
    }
    if (strip != widest && strip->columns < left && block->columns >= widest->columns) {
      /* One wide strip that repeats a few outputs beats several narrow ones. */
      strip = widest;
      column = block->columns - widest->columns;
    }
    const bool fetches = step <= SB_CACHE_LINE &&
                         column + 2 * strip->columns <= block->columns + block->more_columns;
    const float *next = block->w + (column + (fetches ? strip->columns : 0)) * block->w_stride;
    sb_ahead own = {(uintptr_t)next, fetches ? step : 0};
    run_strip(isa, block, strip, column, other ? other : &own);
  }
}
