/* What lies between and after attention's two products. Include the generated order.cuh first. */
#ifndef SB_ATTENTION_CUH
#define SB_ATTENTION_CUH

/* One row of the scores. `Key` is an unsigned type that can count its keys. */
template <typename Key> struct sb_query {
  size_t batch, head, position;
  Key first, reach;         /* the keys that the query may see */
  Key first_stored, stored; /* the same with the margins */
  float *scores, *total;
  const float *bias;
  const uint8_t *mask;
  vec scale;

  SB_MEMBER sb_query(const sb_cuda_heads &call, size_t row) {
    position = row % call.queries;
    head = row / call.queries % call.heads;
    batch = row / call.queries / call.heads;
    const auto key = [&](ptrdiff_t distance) {
      return (Key)min((size_t)max((ptrdiff_t)position + distance, (ptrdiff_t)0), call.blocks.n);
    };
    first = key(call.reach.first);
    reach = key(call.reach.end) - first;
    first_stored = key(call.reach.first - SB_BAND_MARGIN);
    stored = key(call.reach.end + SB_BAND_MARGIN) - first_stored;
    scores = call.scores + row * call.pitch;
    total = call.totals + row;
    bias = call.bias ? call.bias + offset(call.shape.bias) : nullptr;
    mask = call.mask ? call.mask + offset(call.shape.mask) : nullptr;
    scale = apply_attention_scale(call.scale, (float)call.head_size);
  }

  SB_MEMBER size_t offset(const sb_heads_layout &layout) const {
    return batch * layout.batch + head * layout.head + position * layout.position;
  }

  SB_MEMBER bool reaches(size_t key) const { return (Key)key - first < reach; }

  /* The dot products of keys out of reach may never have been written. */
  SB_MEMBER vec score(size_t key) const {
    const vec hidden = vec_bits(0xff800000);
    const bool visible = reaches(key);
    const vec added = !visible || (mask && !mask[key]) ? hidden : bias ? bias[key] : 0;
    return apply_attention_score(visible ? scores[key] : 0, scale, added);
  }

  SB_MEMBER void store_weight(size_t key, vec weight) const {
    if ((Key)key - first_stored < stored) {
      scores[key] = weight;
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
  const sb_query<size_t> query(call, row);
  float *out = call.out + query.offset(call.shape.out) + column;
  vec sum = *out;
  if (sum != sum) {
    const sb_heads_layout &layout = call.shape.v;
    const float *v =
        call.v + query.batch * layout.batch + query.head / call.sharing * layout.head + column;
    const size_t keys = call.blocks.n;
    const auto weight = [&](size_t key) { return query.reaches(key) ? query.scores[key] : 0; };
    sum = sb_dot((keys + SB_LANES - 1) / SB_LANES * SB_LANES, weight,
                 [&](size_t key) { return weight(key) == 0 ? 0 : v[key * layout.position]; });
  }
  *out = vec_canonical(apply_attention_output(sum, *query.total));
}

#endif
