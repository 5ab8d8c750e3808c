/* Brings a tile's operands into shared memory, DEPTH terms at a time, through a ring of stages that
 * asynchronous copies fill ahead of the arithmetic. Nothing here computes.
 *
 * A stage holds x as [row][term], and then w as [column][term] or [term][column]. Terms past the
 * end of the body are zeros in both operands, and change no chain. The tail is a stage of its own,
 * which always lands in the ring's last slot. gen/cuda/proof.py lays its symbols out like this. */
#ifndef SB_STAGES_CUH
#define SB_STAGES_CUH

#include "cuda/patches.cuh"

/* Copies into a box of HEIGHT lines, each WIDTH elements long and PITCH apart. A thread copies the
 * same piece of every few lines: 16 bytes if the lines are aligned, and otherwise one element. */
template <unsigned HEIGHT, unsigned WIDTH, unsigned PITCH, unsigned THREADS, typename Element>
struct sb_copier {
  static constexpr unsigned WHOLE_PIECE = 16 / sizeof(Element);

  template <unsigned PIECE>
  static constexpr unsigned across = WIDTH / PIECE < THREADS ? WIDTH / PIECE : THREADS;

  /* Where this thread's first piece is. */
  static SB_MEMBER unsigned line(bool is_aligned) {
    return is_aligned ? threadIdx.x / across<WHOLE_PIECE> : threadIdx.x / across<1>;
  }
  static SB_MEMBER unsigned element(bool is_aligned) {
    return is_aligned ? threadIdx.x % across<WHOLE_PIECE> * WHOLE_PIECE : threadIdx.x % across<1>;
  }

  /* `source` is that piece. So many lines and elements come from memory, and the rest are zeros. */
  static SB_MEMBER void copy(Element *box, const Element *source, size_t stride, unsigned lines,
                             unsigned elements, bool is_aligned) {
    if (is_aligned && lines == HEIGHT && elements == WIDTH) {
      copy_pieces<WHOLE_PIECE, true>(box, source, stride, lines, elements);
    } else if (is_aligned) {
      copy_pieces<WHOLE_PIECE, false>(box, source, stride, lines, elements);
    } else {
      copy_pieces<1, false>(box, source, stride, lines, elements);
    }
  }

  template <unsigned PIECE, bool IS_FULL>
  static SB_MEMBER void copy_pieces(Element *box, const Element *source, size_t stride,
                                    unsigned lines, unsigned elements) {
    constexpr unsigned ACROSS = across<PIECE>, DOWN = THREADS / ACROSS;
    constexpr unsigned COUNT = (HEIGHT + DOWN - 1) / DOWN, UNROLLED = PIECE > 1 ? COUNT : 2;
    static_assert(THREADS % ACROSS == 0, "every line needs the same threads");
    const unsigned first = threadIdx.x / ACROSS;
#pragma unroll 1
    for (unsigned done = 0; done < WIDTH; done += ACROSS * PIECE) {
      const unsigned own = done + threadIdx.x % ACROSS * PIECE;
      const unsigned bytes = min(max(elements, own) - own, PIECE) * (unsigned)sizeof(Element);
      const Element *from = source + done;
      Element *to = box + first * PITCH + own;
#pragma unroll UNROLLED
      for (unsigned i = 0; i < COUNT; i++, to += DOWN * PITCH, from += DOWN * stride) {
        const unsigned valid = IS_FULL ? 16 : (int)(i * DOWN) < (int)(lines - first) ? bytes : 0;
        if (HEIGHT % DOWN == 0 || first + i * DOWN < HEIGHT) {
          if constexpr (PIECE * sizeof(Element) >= 4) {
            sb_start_copy<PIECE * sizeof(Element)>(to, from, valid);
          } else {
            *to = valid ? *from : Element{};
          }
        }
      }
    }
  }
};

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
  static constexpr unsigned DEPTH = Tile::DEPTH, STAGES = Tile::STAGES, COLUMNS = Tile::COLUMNS;
  static constexpr bool BY_ROW = Tile::LAYOUT == SB_W_BY_ROW;
  using x_copier = sb_copier<Tile::ROWS, DEPTH, Tile::X_PITCH, Tile::THREADS, float>;
  using w_copier = sb_copier<BY_ROW ? COLUMNS : DEPTH, BY_ROW ? DEPTH : COLUMNS, Tile::W_PITCH,
                             Tile::THREADS, Weight>;

  const sb_product &call;
  const float *x_source; /* this thread's next piece */
  const Weight *w_source;
  sb_patch patch;
  unsigned rows, columns;
  unsigned next_term, body_end, end; /* the tail lies between the two ends */
  unsigned slot;                     /* that was handed out last */
  unsigned left;                     /* terms of the body that next() has yet to hand out */

public:
  unsigned terms; /* in the stage that it handed out last */

  SB_MEMBER sb_stages(const sb_product &product, const sb_place &at) : call(product) {
    rows = (unsigned)min(call.rows - at.row, (size_t)Tile::ROWS);
    columns = (unsigned)min(call.columns - at.column, (size_t)COLUMNS);
    next_term = 0;
    body_end = (unsigned)call.body;
    end = (unsigned)call.k;
    if (call.band.kind == SB_BAND_OF_TERMS) {
      end = body_end = sb_clamp((ptrdiff_t)(at.row + rows - 1) + call.band.end, body_end);
      next_term = sb_clamp((ptrdiff_t)at.row + call.band.first, end) / Tile::LANES * Tile::LANES;
    }
    left = body_end - next_term;
    slot = (2 * STAGES - 2 - (left + DEPTH - 1) / DEPTH % STAGES) % STAGES;

    x_source = call.x + at.x + (at.row + x_copier::line(call.x_is_aligned)) * call.x_stride +
               next_term + x_copier::element(call.x_is_aligned);
    w_source = (const Weight *)call.w + at.w;
    const bool in_pieces = Tile::LAYOUT != SB_W_PATCHES && call.w_is_aligned;
    const unsigned line = w_copier::line(in_pieces), element = w_copier::element(in_pieces);
    const size_t column = at.column + (element < columns ? element : 0);
    if constexpr (BY_ROW) {
      w_source += (at.column + line) * call.w_stride + next_term + element;
    } else if constexpr (Tile::LAYOUT == SB_W_BY_TERM) {
      w_source +=
          (next_term + line) * call.w_stride + sb_column_offset(call, column, call.w_run_stride);
    } else {
      w_source += column / call.run * call.w_run_stride;
      patch = sb_find_patch(call.patches, column % call.run);
    }
  }

  /* Starts the first copies. */
  SB_MEMBER void start() {
#pragma unroll 1
    for (unsigned ahead = 1; ahead < STAGES; ahead++) {
      fill((slot + ahead) % STAGES);
    }
  }

  /* Waits for the next stage. It returns false at the tail, when all other slots are free. */
  SB_MEMBER bool next() {
    sb_await_copies<STAGES - 2>();
    __syncthreads();
    if (left == 0) {
      return false;
    }
    fill(slot);
    slot = slot + 1 == STAGES ? 0 : slot + 1;
    terms = min(left, DEPTH);
    left -= terms;
    return true;
  }

  SB_MEMBER float *current() const { return slot_at(slot); }
  static SB_MEMBER float *tail() { return slot_at(STAGES - 1); }
  static SB_MEMBER Weight *weights(float *stage) {
    return (Weight *)(stage + Tile::ROWS * Tile::X_PITCH);
  }

private:
  static SB_MEMBER float *slot_at(unsigned index) {
    return sb_shared() + index * Tile::STAGE_FLOATS;
  }

  SB_MEMBER void fill(unsigned index) {
    const unsigned count = min((next_term < body_end ? body_end : end) - next_term, DEPTH);
    if (count) {
      float *stage = slot_at(index);
      x_copier::copy(stage, x_source, call.x_stride, rows, count, call.x_is_aligned);
      x_source += count;
      if constexpr (Tile::LAYOUT == SB_W_PATCHES) {
        sb_gather<DEPTH, COLUMNS, Tile::W_PITCH, Tile::THREADS>(
            weights(stage), w_source, call.patches, patch, next_term, count);
      } else {
        w_copier::copy(weights(stage), w_source, call.w_stride, BY_ROW ? columns : count,
                       BY_ROW ? count : columns, call.w_is_aligned);
        w_source += BY_ROW ? count : count * call.w_stride;
      }
      next_term += count;
    }
    sb_group_copies();
  }
};

#endif
