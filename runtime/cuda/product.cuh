/* A product kernel, around a generated tile: stages in, the tile's arithmetic, and results out.
 * Include the generated order.cuh first. */
#ifndef SB_PRODUCT_CUH
#define SB_PRODUCT_CUH

#include "cuda/stages.cuh"

/* A thread finishes every DOWN-th output of one column, so that a warp's stores are neighbours. */
template <typename Tile> SB_INLINE void sb_finish(const sb_product &call, const sb_place &at) {
  constexpr unsigned DOWN = Tile::THREADS / Tile::COLUMNS, EACH = (Tile::ROWS + DOWN - 1) / DOWN;
  const unsigned top = threadIdx.x / Tile::COLUMNS, column = threadIdx.x % Tile::COLUMNS;
  const unsigned rows = (unsigned)min(call.rows - at.row, (size_t)Tile::ROWS);
  if (top >= rows || at.column + column >= call.columns) {
    return;
  }
  const unsigned count = (rows - top + DOWN - 1) / DOWN;
  float *const results = sb_shared() + top * Tile::RESULT_PITCH + column;
  const auto result = [&](unsigned i) -> float & { return results[i * DOWN * Tile::RESULT_PITCH]; };

  if (call.body < call.k) {
    constexpr bool BY_ROW = Tile::LAYOUT == SB_W_BY_ROW;
    float *const tail = sb_stages<Tile>::tail();
    const auto *w = sb_stages<Tile>::weights(tail) + column * (BY_ROW ? Tile::W_PITCH : 1);
#pragma unroll 1
    for (unsigned i = 0; i < count; i++) {
      const float *x = tail + (top + i * DOWN) * Tile::X_PITCH;
      result(i) = sb_add_tail(
          result(i), 0, (call.k - call.body) % Tile::LANES, [&](size_t p) { return x[p]; },
          [&](size_t p) { return sb_widen(w[p * (BY_ROW ? 1 : Tile::W_PITCH)]); });
    }
  }

  const size_t step = DOWN * call.out_stride;
  const size_t first = at.out + (at.row + top) * call.out_stride +
                       sb_column_offset(call, at.column + column, call.out_run_stride);
  float *out = call.out + first;
  const float column_bias = call.column_bias ? call.column_bias[at.column + column] : 0;
  const size_t first_bias = at.item * call.rows + at.row + top;
  const auto stored = [&](unsigned i) {
    return sb_stored(result(i), call.row_bias ? call.row_bias[first_bias + i * DOWN] : column_bias);
  };
  if (call.epilogue.ops[0] == SAMEBITS_IDENTITY) {
#pragma unroll
    for (unsigned i = 0; i < EACH; i++) {
      if (i < count) {
        out[i * step] = stored(i);
      }
    }
    return;
  }
#pragma unroll 1
  for (unsigned done = 0; done < count; done += SB_QUAD) {
    sb_quad values, residuals;
#pragma unroll
    for (unsigned i = 0; i < SB_QUAD; i++) {
      const unsigned own = min(done + i, count - 1);
      values.each[i] = stored(own);
      residuals.each[i] = call.epilogue.residual ? call.epilogue.residual[first + own * step] : 0;
    }
    values = sb_run_epilogue(call.epilogue, values, residuals);
#pragma unroll
    for (unsigned i = 0; i < SB_QUAD; i++) {
      if (done + i < count) {
        out[(done + i) * step] = values[i];
      }
    }
  }
}

template <typename Shape, typename Element, sb_w_layout W_LAYOUT> struct sb_tile : Shape {
  using Weight = Element;
  static constexpr sb_w_layout LAYOUT = W_LAYOUT;
  static_assert(Shape::ROWS + Shape::LANES <= SB_BAND_MARGIN, "a band's margin covers any tile");
};

template <typename Tile> SB_INLINE void sb_multiply(const sb_product &call) {
  const sb_place at = sb_locate<Tile::ROWS, Tile::COLUMNS>(call);
  sb_stages<Tile> stages(call, at);
  sb_await_earlier_kernels();
  if (call.band.kind == SB_BAND_OF_COLUMNS) {
    const ptrdiff_t diagonal = (ptrdiff_t)at.column - (ptrdiff_t)at.row;
    if (diagonal + Tile::COLUMNS <= call.band.first || diagonal - Tile::ROWS + 1 >= call.band.end) {
      return;
    }
  }
  stages.start();
  Tile::template sum_chains<typename Tile::Weight>(stages, sb_shared());
  __syncthreads();
  sb_finish<Tile>(call, at);
}

#endif
