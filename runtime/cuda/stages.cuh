/* Brings a tile's operands into shared memory, DEPTH terms at a time, through a ring of stages that
 * asynchronous copies fill ahead of the arithmetic. Nothing here computes.
 *
 * A stage holds x as [row][term], and then w as [column][term] or [term][column]. Terms past the
 * end of the body are zeros in both operands, and change no chain. The tail is a stage of its own,
 * which always lands in the ring's last slot. gen/cuda/proof.py lays its symbols out like this. */
#ifndef SB_STAGES_CUH
#define SB_STAGES_CUH

#include "cuda/patches.cuh"

/* Fills a box of HEIGHT lines, each WIDTH elements long and PITCH apart, of which `lines` come from
 * memory and the rest are zeros. A thread keeps to one place across the lines, and copies PIECE
 * elements there. `valid` of those come from `source`, which is where they start in line 0. */
template <unsigned HEIGHT, unsigned WIDTH, unsigned PITCH, unsigned THREADS, unsigned PIECE,
          typename Element>
SB_INLINE void sb_copy_down(Element *box, const Element *source, size_t stride, unsigned lines,
                            unsigned valid) {
  constexpr unsigned ACROSS = WIDTH / PIECE, DOWN = THREADS / ACROSS;
  constexpr unsigned BYTES = PIECE * sizeof(Element), COUNT = (HEIGHT + DOWN - 1) / DOWN;
  constexpr unsigned UNROLLED = BYTES == 16 ? COUNT : 4;
  static_assert(THREADS % ACROSS == 0, "every line needs the same threads");
  const unsigned first = threadIdx.x / ACROSS;
  Element *target = box + first * PITCH + threadIdx.x % ACROSS * PIECE;
  source += first * stride;
#pragma unroll UNROLLED
  for (unsigned i = 0; i < COUNT; i++, target += DOWN * PITCH, source += DOWN * stride) {
    const unsigned line = first + i * DOWN;
    if (HEIGHT % DOWN == 0 || line < HEIGHT) {
      if constexpr (BYTES >= 4) {
        sb_start_copy<BYTES>(target, source, line < lines ? valid * sizeof(Element) : 0);
      } else {
        *target = line < lines && valid ? *source : Element{};
      }
    }
  }
}

/* The same for rows of terms, of which `terms` are valid. */
template <unsigned ROWS, unsigned DEPTH, unsigned PITCH, unsigned THREADS, unsigned PIECE,
          typename Element>
SB_INLINE void sb_copy_pieces(Element *box, const Element *source, size_t stride, unsigned rows,
                              unsigned terms) {
  constexpr unsigned WIDTH = DEPTH < THREADS * PIECE ? DEPTH : THREADS * PIECE;
#pragma unroll 1
  for (unsigned done = 0; done < DEPTH; done += WIDTH) {
    const unsigned term = done + threadIdx.x % (WIDTH / PIECE) * PIECE;
    const unsigned valid = term < terms ? min(terms - term, PIECE) : 0;
    sb_copy_down<ROWS, WIDTH, PITCH, THREADS, PIECE>(box + done, source + term, stride, rows,
                                                     valid);
  }
}

template <unsigned ROWS, unsigned DEPTH, unsigned PITCH, unsigned THREADS, typename Element>
SB_INLINE void sb_copy_rows(Element *box, const Element *source, size_t stride, unsigned rows,
                            unsigned terms, bool is_aligned) {
  if (is_aligned) {
    sb_copy_pieces<ROWS, DEPTH, PITCH, THREADS, 16 / sizeof(Element)>(box, source, stride, rows,
                                                                      terms);
  } else {
    sb_copy_pieces<ROWS, DEPTH, PITCH, THREADS, 1>(box, source, stride, rows, terms);
  }
}

/* Which outputs a block computes. */
struct sb_place {
  size_t item, row, column;
  size_t x, w, out; /* the item's offsets */
};

/* Blocks that run together take a few rows of tiles, column by column, and so share operands. */
template <unsigned ROWS, unsigned COLUMNS> SB_INLINE sb_place sb_locate(const sb_product &call) {
  constexpr unsigned TOGETHER = 16;
  const unsigned row_tiles = call.row_tiles.value, column_tiles = call.column_tiles.value;
  const unsigned strip = sb_divide(blockIdx.x, call.column_tiles);
  const unsigned item = sb_divide(strip, call.row_tiles);
  const unsigned top = (strip - item * row_tiles) / TOGETHER * TOGETHER;
  const unsigned tall = min(TOGETHER, row_tiles - top);
  const unsigned index = blockIdx.x - (item * row_tiles + top) * column_tiles;
  const unsigned across = tall == 1 ? index : index / tall;
  sb_place at = {item, (size_t)(top + index - across * tall) * ROWS, (size_t)across * COLUMNS, 0, 0,
                 0};
#pragma unroll 1
  for (unsigned axis = 0, rest = item; rest; axis++) {
    const sb_matmul_axis &along = call.batch[axis];
    const unsigned position = rest % (unsigned)along.size;
    at.x += position * along.x;
    at.w += position * along.w;
    at.out += position * along.out;
    rest /= (unsigned)along.size;
  }
  return at;
}

/* Where a column is, in an operand whose runs are `run_stride` apart. */
SB_INLINE size_t sb_column_offset(const sb_product &call, size_t column, size_t run_stride) {
  return column < call.run ? column : column / call.run * run_stride + column % call.run;
}

/* `Tile` is a generated struct of constants. */
template <typename Tile> class sb_stages {
  using Weight = typename Tile::Weight;
  static constexpr unsigned PIECE = 16 / sizeof(Weight);

  const sb_product &call;
  const float *x_source;
  const Weight *w_source;
  sb_patch patch;
  unsigned rows, columns; /* for w by term, the columns of this thread's piece */
  size_t next_term;       /* to be copied */
  size_t body_end;
  unsigned slot; /* that was handed out last */

public:
  size_t left;    /* terms of the body that next() has yet to hand out */
  unsigned terms; /* those of the stage that it handed out last */

  SB_MEMBER sb_stages(const sb_product &product, const sb_place &at) : call(product) {
    rows = (unsigned)min(call.rows - at.row, (size_t)Tile::ROWS);
    columns = (unsigned)min(call.columns - at.column, (size_t)Tile::COLUMNS);
    x_source = call.x + at.x + at.row * call.x_stride;
    w_source = (const Weight *)call.w + at.w;
    if constexpr (Tile::LAYOUT == SB_W_BY_ROW) {
      w_source += at.column * call.w_stride;
    } else {
      const bool in_pieces = Tile::LAYOUT == SB_W_BY_TERM && call.w_is_aligned;
      const unsigned piece = in_pieces ? PIECE : 1, own = threadIdx.x * piece % Tile::COLUMNS;
      columns = own < columns ? min(columns - own, piece) : 0;
      const size_t column = at.column + (columns ? own : 0);
      if constexpr (Tile::LAYOUT == SB_W_BY_TERM) {
        w_source += sb_column_offset(call, column, call.w_run_stride);
      } else {
        w_source += column / call.run * call.w_run_stride;
        patch = sb_find_patch(call.patches, column % call.run);
      }
    }
    next_term = 0;
    body_end = call.body;
    if (call.band.kind == SB_BAND_OF_TERMS) {
      const ptrdiff_t first = (ptrdiff_t)at.row + call.band.first;
      const ptrdiff_t end = (ptrdiff_t)(at.row + rows - 1) + call.band.end;
      body_end = min(body_end, end > 0 ? (size_t)end : 0);
      next_term = min(body_end, first > 0 ? (size_t)first : 0) / Tile::LANES * Tile::LANES;
    }
    left = body_end - next_term;
    const unsigned used = (unsigned)((left + Tile::DEPTH - 1) / Tile::DEPTH % Tile::STAGES);
    slot = (2 * Tile::STAGES - 2 - used) % Tile::STAGES;
  }

  /* Starts the first copies. */
  SB_MEMBER void start() {
#pragma unroll 1
    for (unsigned ahead = 1; ahead < Tile::STAGES; ahead++) {
      fill((slot + ahead) % Tile::STAGES);
    }
  }

  /* Waits for the next stage. It returns false at the tail, when all other slots are free. */
  SB_MEMBER bool next() {
    sb_await_copies<Tile::STAGES - 2>();
    __syncthreads();
    if (left == 0) {
      return false;
    }
    fill(slot);
    slot = slot + 1 == Tile::STAGES ? 0 : slot + 1;
    terms = (unsigned)min(left, (size_t)Tile::DEPTH);
    left -= terms;
    return true;
  }

  SB_MEMBER float *current() const { return slot_at(slot); }
  static SB_MEMBER float *tail() { return slot_at(Tile::STAGES - 1); }
  static SB_MEMBER Weight *weights(float *stage) {
    return (Weight *)(stage + Tile::ROWS * Tile::X_PITCH);
  }

private:
  static SB_MEMBER float *slot_at(unsigned index) {
    return sb_shared() + index * Tile::STAGE_FLOATS;
  }

  SB_MEMBER void fill(unsigned index) {
    const bool in_body = next_term < body_end;
    const size_t first = in_body ? next_term : call.body;
    const unsigned count =
        (unsigned)min((in_body ? body_end : call.k) - first, (size_t)Tile::DEPTH);
    if (count && (in_body || index == Tile::STAGES - 1)) {
      copy(slot_at(index), first, count);
    }
    next_term += Tile::DEPTH;
    sb_group_copies();
  }

  SB_MEMBER void copy(float *stage, size_t first, unsigned count) const {
    constexpr unsigned DEPTH = Tile::DEPTH, COLUMNS = Tile::COLUMNS, THREADS = Tile::THREADS;
    /* With four lanes a tail of 16-bit weights can start within a piece. */
    const bool whole_pieces = Tile::LANES % PIECE == 0 || first % PIECE == 0;
    Weight *box = weights(stage);
    sb_copy_rows<Tile::ROWS, DEPTH, Tile::X_PITCH, THREADS>(stage, x_source + first, call.x_stride,
                                                            rows, count, call.x_is_aligned);
    if constexpr (Tile::LAYOUT == SB_W_BY_ROW) {
      sb_copy_rows<COLUMNS, DEPTH, Tile::W_PITCH, THREADS>(
          box, w_source + first, call.w_stride, columns, count, call.w_is_aligned && whole_pieces);
    } else if constexpr (Tile::LAYOUT == SB_W_PATCHES) {
      sb_gather<DEPTH, COLUMNS, Tile::W_PITCH, THREADS>(box, w_source, call.patches, patch, first,
                                                        count);
    } else if (call.w_is_aligned) {
      sb_copy_down<DEPTH, COLUMNS, Tile::W_PITCH, THREADS, PIECE>(
          box, w_source + first * call.w_stride, call.w_stride, count, columns);
    } else {
      sb_copy_down<DEPTH, COLUMNS, Tile::W_PITCH, THREADS, 1>(box, w_source + first * call.w_stride,
                                                              call.w_stride, count, columns);
    }
  }
};

#endif
