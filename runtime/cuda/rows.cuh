/* A thread's view of one row, on which a generated recipe makes its passes. Every thread of the
 * block must make the same calls. Include the generated order.cuh first. */
#ifndef SB_ROWS_CUH
#define SB_ROWS_CUH

/* Threads past the last row have an index that is not below blocks.rows. */
SB_INLINE size_t sb_row_index(const sb_row_blocks &blocks) {
  const unsigned local = threadIdx.x / blocks.threads;
  return local < blocks.block_rows ? (size_t)blockIdx.x * blocks.block_rows + local : blocks.rows;
}

/* source(p, count) gives the quad at element p, of which `count` or all exist. A HELD row is read
 * once, and any other once in each pass, a chunk at a time. */
template <bool HELD, typename Source> class sb_row {
  /* A team of threads takes a stretch of the row, and each of its loads is one cache line. */
  static constexpr unsigned QUADS = SB_ROW_ITEMS / SB_QUAD, APART = SB_TEAM * SB_QUAD;

  const sb_row_blocks &blocks;
  const Source source;
  const unsigned local, place; /* the row within the block, and this thread within the row */
  const bool exists;
  sb_quad quads[QUADS];
  int left; /* elements of the chunk from this thread's first on; it may be negative */

public:
  SB_MEMBER sb_row(const sb_row_blocks &layout, Source elements)
      : blocks(layout), source(elements), local(threadIdx.x / layout.threads),
        place(threadIdx.x % layout.threads), exists(sb_row_index(layout) < layout.rows) {
    if (HELD) {
      load(0);
    }
  }

  /* Whether this is the thread to store what a row has one of. */
  SB_MEMBER bool leads() const { return exists && place == 0; }

  /* Whether any of the block's rows has a condition that is not 0. */
  SB_MEMBER bool any(vec condition) const { return __syncthreads_or(exists && condition != 0); }

  template <typename Formula> SB_MEMBER vec sum(Formula formula) {
    return chains<false, !HELD>(formula);
  }

  template <typename Formula> SB_MEMBER vec unbroken_sum(Formula formula) {
    return chains<false, false>(formula);
  }

  template <typename Formula> SB_MEMBER vec sum_of_squares(Formula formula) {
    return chains<true, !HELD>(formula);
  }

  template <typename Formula> SB_MEMBER vec largest(Formula formula) {
    const vec lowest = vec_bits(0xff800000);
    vec top = lowest;
    by_chunks([&](size_t) {
#pragma unroll
      for (unsigned q = 0; q < QUADS; q++) {
        const sb_quad terms = terms_of(q, formula, lowest);
        top = apply_larger(
            top, apply_larger(apply_larger(terms[0], terms[1]), apply_larger(terms[2], terms[3])));
      }
    });
    if (local < blocks.block_rows) {
      own_row()[place] = top;
    }
    __syncthreads();
    if (in_chain_warp()) {
      top = lowest;
      for (unsigned at = 0; at < blocks.threads; at += SB_LANES) {
        top = apply_larger(top, chain_terms()[at]);
      }
#pragma unroll
      for (int mask = 1; mask < (int)SB_LANES; mask *= 2) {
        top = apply_larger(top, sb_exchange(top, mask));
      }
    }
    return share(top);
  }

  /* Calls visit(quad, p, count) for each of this thread's quads. */
  template <typename Visit> SB_MEMBER void each(Visit visit) {
    by_chunks([&](size_t first) {
#pragma unroll
      for (unsigned q = 0; q < QUADS; q++) {
        if (count(q) > 0) {
          visit(quads[q], first + start() + q * APART, (unsigned)count(q));
        }
      }
    });
  }

private:
  SB_MEMBER unsigned start() const {
    return place / SB_TEAM * SB_TEAM * SB_ROW_ITEMS + place % SB_TEAM * SB_QUAD;
  }
  SB_MEMBER int count(unsigned quad) const { return left - (int)(quad * APART); }
  SB_MEMBER unsigned chunk() const { return blocks.threads * SB_ROW_ITEMS; }
  SB_MEMBER unsigned length(size_t first) const {
    return (unsigned)(HELD ? blocks.n : min(blocks.n - first, (size_t)chunk()));
  }

  SB_MEMBER void load(size_t first) {
    left = exists ? (int)length(first) - (int)start() : 0;
#pragma unroll
    for (unsigned q = 0; q < QUADS; q++) {
      quads[q] =
          count(q) > 0 ? source(first + start() + q * APART, (unsigned)count(q)) : sb_repeat(0);
    }
  }

  template <typename Visit> SB_MEMBER void by_chunks(Visit visit) {
    if constexpr (HELD) {
      visit(0);
    } else {
#pragma unroll 1
      for (size_t first = 0; first < blocks.n; first += chunk()) {
        load(first);
        visit(first);
      }
    }
  }

  /* The formula of each element, and `absent` past the end of the row. */
  template <typename Formula>
  SB_MEMBER sb_quad terms_of(unsigned quad, Formula formula, vec absent) const {
    sb_quad terms;
#pragma unroll
    for (unsigned i = 0; i < SB_QUAD; i++) {
      const vec term = formula(quads[quad][i]);
      terms.each[i] = (int)i < count(quad) ? term : absent;
    }
    return terms;
  }

  SB_MEMBER float *own_row() const { return sb_shared() + local * blocks.pitch; }

  /* The block's first threads have one lane of one row each, so that their warps are full. */
  SB_MEMBER unsigned chain_count() const { return blocks.block_rows * SB_LANES; }
  SB_MEMBER bool in_chain_warp() const { return threadIdx.x / SB_WARP * SB_WARP < chain_count(); }
  SB_MEMBER const float *chain_terms() const {
    const unsigned row = min(threadIdx.x / SB_LANES, blocks.block_rows - 1);
    return sb_shared() + row * blocks.pitch + threadIdx.x % SB_LANES;
  }

  /* Gives a row's threads the value that the thread with its lane 0 has. */
  SB_MEMBER vec share(vec value) const {
    float *values = sb_shared() + blocks.block_rows * blocks.pitch;
    if (threadIdx.x < chain_count() && threadIdx.x % SB_LANES == 0) {
      values[threadIdx.x / SB_LANES] = value;
    }
    __syncthreads();
    return values[min(local, blocks.block_rows - 1)];
  }

  static_assert(SB_BLOCK_TERMS % (SB_MOST_ROW_THREADS * SB_ROW_ITEMS) == 0,
                "a held row is one block of terms, and a block is whole chunks");

  template <bool SQUARES, bool IN_BLOCKS, typename Formula> SB_MEMBER vec chains(Formula formula) {
    vec total = vec_zero();
    double earlier_blocks = 0;
    by_chunks([&](size_t first) {
      float *own = own_row() + start();
#pragma unroll
      for (unsigned q = 0; q < QUADS; q++) {
        const sb_quad terms = terms_of(q, formula, vec_zero());
        if (local < blocks.block_rows) {
          *(sb_quad *)(own + q * APART) = terms;
        }
      }
      __syncthreads();
      const float *terms = chain_terms();
      const unsigned end = in_chain_warp() ? length(first) : 0;
#pragma unroll 2
      for (unsigned done = 0; done < end; done += SB_ROW_TURNS * SB_LANES) {
        total = SQUARES ? sb_add_squares(total, terms + done) : sb_add_values(total, terms + done);
      }
      if (IN_BLOCKS && in_chain_warp() && (first + chunk()) % SB_BLOCK_TERMS == 0) {
        earlier_blocks = __dadd_rn(earlier_blocks, sb_join_lanes(total));
        total = vec_zero();
      }
      if (!HELD) {
        __syncthreads();
      }
    });
    total = in_chain_warp() ? sb_join_lanes(total) : total;
    return share(IN_BLOCKS ? __double2float_rn(__dadd_rn(earlier_blocks, total)) : total);
  }
};

#endif
