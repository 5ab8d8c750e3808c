#include "dot.h"

#include "sizes.h"

/* The spare cache line keeps groups a power of two long from sharing cache sets. */
static size_t group_stride(const sb_kernels *isa, size_t k) {
  const size_t line = SB_CACHE_LINE / sizeof(float);
  return sb_add(sb_multiply(sb_round_up(k, line), isa->dot_group), line);
}

static bool interleaves(const sb_kernels *isa, size_t rows) {
  return isa->dot_group > 1 && rows > 1;
}

size_t sb_interleaved_floats(const sb_kernels *isa, size_t rows, size_t k) {
  if (!interleaves(isa, rows)) {
    return 0;
  }
  return sb_multiply(sb_divide_up(rows, isa->dot_group), group_stride(isa, k));
}

void sb_interleave(const sb_kernels *isa, const float *x, size_t stride, size_t rows, size_t k,
                   float *target) {
  if (!interleaves(isa, rows)) {
    return;
  }
  for (size_t row = 0; row < rows; row += isa->dot_group, target += group_stride(isa, k)) {
    isa->interleave(x + row * stride, stride, sb_min(isa->dot_group, rows - row), k, target);
  }
}

/* The last two tiles share their rows evenly, since a very short tile waits on FMA latency. */
static size_t next_rows(size_t left, size_t tallest, size_t group) {
  if (left <= tallest) {
    return left;
  }
  return left >= 2 * tallest ? tallest : ((left + 1) / 2 + group - 1) & ~(group - 1);
}

static void run_strip(const sb_kernels *isa, const sb_dot_block *block, const sb_dot_strip *strip,
                      size_t column, size_t prefetch_step) {
  sb_dot_tile tile = {
      .k = block->k,
      .w = block->w + column * block->w_stride,
      .bias = block->bias ? block->bias + column : NULL,
      .w_stride = block->w_stride,
      .out_stride = block->out_stride,
      .x_stride = isa->dot_group > 1 ? group_stride(isa, block->k) : block->x_stride,
  };
  const size_t strip_bytes = strip->columns * block->w_stride * sizeof(float);
  tile.ahead = (sb_ahead){(uintptr_t)tile.w + strip_bytes, prefetch_step};
  const size_t tile_ahead = prefetch_step * (block->k / sb_lanes);
  for (size_t row = 0, rows = 0; row < block->rows; row += rows) {
    rows = next_rows(block->rows - row, strip->rows, isa->dot_group);
    tile.x = interleaves(isa, rows) ? block->interleaved + row / isa->dot_group * tile.x_stride
                                    : block->x + row * block->x_stride;
    tile.out = block->out + row * block->out_stride + column;
    strip->kernels[rows - 1](&tile);
    tile.ahead.next += tile_ahead;
  }
}

/* A strip of w meets every row of x while it is in the nearest cache, and fetches the next strip
 * evenly over that time. */
void sb_run_dot(const sb_kernels *isa, const sb_dot_block *block) {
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
    run_strip(isa, block, strip, column, step <= SB_CACHE_LINE ? step : 0);
  }
}
