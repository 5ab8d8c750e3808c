/* What lies between and after attention's two products. Include the generated order.cuh first. */
#ifndef SB_ATTENTION_CUH
#define SB_ATTENTION_CUH

/* One row of the scores. It starts on a quad, and has room for its last one. */
struct sb_query {
  const sb_cuda_heads &call;
  unsigned batch, head, position;
  unsigned first, end; /* the keys in reach */
  float *scores, *total;
  vec scale;

  SB_MEMBER sb_query(const sb_cuda_heads &heads, unsigned row) : call(heads) {
    const unsigned whole_heads = sb_divide(row, call.queries);
    position = row - whole_heads * call.queries.value;
    batch = sb_divide(whole_heads, call.heads);
    head = whole_heads - batch * call.heads.value;
    first = sb_clamp(position + call.reach.first, (unsigned)call.blocks.n);
    end = sb_clamp(position + call.reach.end, (unsigned)call.blocks.n);
    scores = call.scores + row * call.pitch;
    total = call.totals + row;
    scale = apply_attention_scale(call.scale, (float)call.head_size);
  }

  SB_MEMBER size_t offset(const sb_heads_layout &layout) const {
    return batch * layout.batch + head * layout.head + position * layout.position;
  }

  SB_MEMBER bool reaches(unsigned key) const { return key - first < end - first; }

  SB_MEMBER bool is_near(unsigned key, unsigned margin) const {
    return key + SB_QUAD + margin > first && key < end + margin;
  }

  /* A key is hidden by a bias of -Inf, so its dot product may be anything, or never written. */
  SB_MEMBER sb_quad scores_from(unsigned key, unsigned count) const {
    const vec hidden = vec_bits(0xff800000);
    if (!is_near(key, 0)) {
      return sb_repeat(hidden);
    }
    sb_quad values = sb_load<SB_QUAD>(scores + key);
    sb_quad bias =
        call.bias ? sb_load_first(call.bias + offset(call.shape.bias) + key, count) : sb_repeat(0);
    if (call.mask || key < first || key + SB_QUAD > end) {
      const size_t mask_row = offset(call.shape.mask) + key;
#pragma unroll
      for (unsigned i = 0; i < SB_QUAD; i++) {
        const bool visible = reaches(key + i) && (!call.mask || call.mask[mask_row + i]);
        bias.each[i] = visible ? bias[i] : hidden;
      }
    }
#pragma unroll
    for (unsigned i = 0; i < SB_QUAD; i++) {
      values.each[i] = call.soft_cap > 0
                           ? apply_attention_capped_score(values[i], scale, call.soft_cap, bias[i])
                           : apply_attention_score(values[i], scale, bias[i]);
    }
    return values;
  }

  SB_MEMBER void store_weights(unsigned key, const sb_quad &weights) const {
    if (is_near(key, SB_BAND_MARGIN)) {
      *(sb_quad *)(scores + key) = weights;
    }
  }
};

/* Queries share the rows of v, so the product multiplies a row by a weight of zero after all. That
 * adds a zero unless the row is not finite, and then the NaN shows which sums to do again. */
SB_INLINE void sb_finish_attention(const sb_cuda_heads &call) {
  const size_t row = sb_thread_number() / call.shape.value_size;
  const size_t column = sb_thread_number() % call.shape.value_size;
  sb_await_earlier_kernels();
  if (row >= call.blocks.rows) {
    return;
  }
  const sb_query query(call, (unsigned)row);
  float *out = call.out + query.offset(call.shape.out) + column;
  vec sum = *out;
  if (sum != sum) {
    const sb_heads_layout &layout = call.shape.v;
    const float *v =
        call.v + query.batch * layout.batch + query.head / call.sharing * layout.head + column;
    const size_t keys = call.blocks.n;
    const auto weight = [&](size_t key) {
      return query.reaches((unsigned)key) ? query.scores[key] : 0;
    };
    sum = sb_dot((keys + SB_LANES - 1) / SB_LANES * SB_LANES, weight,
                 [&](size_t key) { return weight(key) == 0 ? 0 : v[key * layout.position]; });
  }
  *out = vec_canonical(apply_attention_output(sum, *query.total));
}

#endif
