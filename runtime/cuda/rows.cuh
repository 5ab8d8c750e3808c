/* A thread's view of one row, on which a generated recipe makes its passes. Every thread of the
 * block must make the same calls. Include the generated order.cuh first. */
#ifndef SB_ROWS_CUH
#define SB_ROWS_CUH

/* Threads past the last row have an index that is not below blocks.rows. */
SB_INLINE size_t sb_row_index(const sb_row_blocks &blocks) {
  const unsigned local = threadIdx.x / blocks.threads;
  return local < blocks.block_rows ? (size_t)blockIdx.x * blocks.block_rows + local : blocks.rows;
}

/* `Source` gives element p. A HELD row is read once, and any other once in each pass. */
template <bool HELD, typename Source> class sb_row {
  const sb_row_blocks &blocks;
  const Source source;
  const unsigned local, place; /* the row within the block, and this thread within the row */
  const size_t n;              /* 0 for a thread that has no row */
  vec items[SB_ROW_ITEMS];

public:
  SB_MEMBER sb_row(const sb_row_blocks &layout, Source elements)
      : blocks(layout), source(elements), local(threadIdx.x / layout.threads),
        place(threadIdx.x % layout.threads), n(sb_row_index(layout) < layout.rows ? layout.n : 0) {
    if (HELD) {
      load(0);
    }
  }

  /* Whether this is the thread to store what a row has one of. */
  SB_MEMBER bool leads() const { return place == 0 && sb_row_index(blocks) < blocks.rows; }

  template <typename Formula> SB_MEMBER vec sum(Formula formula) {
    return chains(formula, [](vec total, const float *at) { return sb_add_values(total, at); });
  }

  template <typename Formula> SB_MEMBER vec sum_of_squares(Formula formula) {
    return chains(formula, [](vec total, const float *at) { return sb_add_squares(total, at); });
  }

  template <typename Formula> SB_MEMBER vec largest(Formula formula) {
    vec top = vec_bits(0xff800000);
    each([&](vec x, size_t p) { top = apply_larger(top, formula(x, p)); });
    if (local < blocks.block_rows) {
      *own_slot() = top;
    }
    __syncthreads();
    if (in_chain_warp()) {
      top = chain_terms()[0];
      for (unsigned turn = 1; turn < blocks.threads / SB_LANES; turn++) {
        top = apply_larger(top, chain_terms()[turn]);
      }
#pragma unroll
      for (int mask = 1; mask < (int)SB_LANES; mask *= 2) {
        top = apply_larger(top, sb_exchange(top, mask));
      }
    }
    return share(top);
  }

  /* Calls visit(x, p) for each of this thread's elements. */
  template <typename Visit> SB_MEMBER void each(Visit visit) {
    by_chunks([&](size_t first, unsigned count) {
#pragma unroll
      for (unsigned i = 0; i < SB_ROW_ITEMS; i++) {
        if (offset(i) < count) {
          visit(items[i], first + offset(i));
        }
      }
    });
  }

private:
  SB_MEMBER unsigned offset(unsigned item) const { return place + item * blocks.threads; }
  SB_MEMBER unsigned chunk() const { return blocks.threads * SB_ROW_ITEMS; }

  SB_MEMBER unsigned count_from(size_t first, size_t end) const {
    return HELD ? (unsigned)end : first < end ? (unsigned)min(end - first, (size_t)chunk()) : 0;
  }

  SB_MEMBER void load(size_t first) {
    const unsigned count = count_from(first, n);
#pragma unroll
    for (unsigned i = 0; i < SB_ROW_ITEMS; i++) {
      items[i] = offset(i) < count ? source(first + offset(i)) : 0;
    }
  }

  template <typename Visit> SB_MEMBER void by_chunks(Visit visit) {
    if constexpr (HELD) {
      visit(0, count_from(0, n));
    } else {
#pragma unroll 1
      for (size_t first = 0; first < blocks.n; first += chunk()) {
        load(first);
        visit(first, count_from(first, n));
      }
    }
  }

  SB_MEMBER float *own_slot() const {
    return sb_shared() + local * SB_LANES * blocks.pitch + sb_row_slot(place, blocks.pitch);
  }

  /* The block's first threads have one lane of one row each, so that their warps are full. */
  SB_MEMBER unsigned chain_count() const { return blocks.block_rows * SB_LANES; }
  SB_MEMBER bool in_chain_warp() const { return threadIdx.x / SB_WARP * SB_WARP < chain_count(); }
  SB_MEMBER const float *chain_terms() const {
    return sb_shared() + min((unsigned)threadIdx.x, chain_count() - 1) * blocks.pitch;
  }

  /* Gives a row's threads the value that the thread with its lane 0 has. */
  SB_MEMBER vec share(vec value) const {
    float *values = sb_shared() + chain_count() * blocks.pitch;
    if (threadIdx.x < chain_count() && threadIdx.x % SB_LANES == 0) {
      values[threadIdx.x / SB_LANES] = value;
    }
    __syncthreads();
    return values[min(local, blocks.block_rows - 1)];
  }

  /* Zeros stand in for the elements past the end. */
  template <typename Formula, typename Add> SB_MEMBER vec chains(Formula formula, Add add) {
    vec total = vec_zero();
    by_chunks([&](size_t first, unsigned count) {
#pragma unroll
      for (unsigned i = 0; i < SB_ROW_ITEMS; i++) {
        const vec term = formula(items[i], first + offset(i));
        if (local < blocks.block_rows) {
          own_slot()[i * (blocks.threads / SB_LANES)] = offset(i) < count ? term : 0;
        }
      }
      __syncthreads();
      const unsigned turns =
          in_chain_warp() ? (count_from(first, blocks.n) + SB_LANES - 1) / SB_LANES : 0;
#pragma unroll 2
      for (unsigned turn = 0; turn < turns; turn += SB_ROW_TURNS) {
        total = add(total, chain_terms() + turn);
      }
      if (!HELD) {
        __syncthreads();
      }
    });
    return share(in_chain_warp() ? sb_join_lanes(total) : total);
  }
};

#endif
