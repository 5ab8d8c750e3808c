/* Attention through the core's, and ONNX's own operator for it. */
#include "onnx/operators/attention.h"

ox_tensor ox_split_heads(ox_run *run, ox_tensor x, int64_t heads) {
  ox_require_rank(run, x, 3, 3);
  const size_t count = ox_size(run, heads);
  OX_REQUIRE(run, count && x.shape[2] % count == 0, "%s does not split into %zu heads",
             ox_describe(run, x), count);
  x = ox_reshape(run, x, OX_SHAPE(x.shape[0], x.shape[1], count, x.shape[2] / count));
  return ox_move_axis(x, 2, 1);
}

ox_tensor ox_join_heads(ox_run *run, ox_tensor x) {
  return ox_merge(run, ox_move_axis(x, 1, 2), 2, 4);
}

ox_tensor ox_cached(ox_run *run, ox_tensor past, ox_tensor x) {
  ox_require_rank(run, x, 4, 4);
  x = run->narrow ? ox_cast(run, ox_cast(run, x, run->narrow), OX_FLOAT32) : x;
  if (!past.type) {
    return x;
  }
  ox_require_rank(run, past, 4, 4);
  return ox_concat(run, (ox_tensor[]){past, x}, 2, 2);
}

static ox_tensor like_scores(ox_run *run, const ox_attention *a, ox_tensor x) {
  return ox_expand(run, x, OX_SHAPE(a->q.shape[0], a->q.shape[1], a->q.shape[2], a->k.shape[2]));
}

/* The mask, with the windows and the lengths written into it. */
static ox_tensor whole_mask(ox_run *run, const ox_attention *a) {
  const size_t batch = a->positions || a->lengths ? a->q.shape[0] : 1;
  const size_t queries = a->q.shape[2], keys = a->k.shape[2];
  const ox_tensor seen = ox_new(run, OX_BOOL, OX_SHAPE(batch, 1, queries, keys));
  uint8_t *next = seen.data;
  for (size_t row = 0; row < batch * queries; row++) {
    const size_t sequence = row / queries;
    const int64_t query =
        (a->positions ? a->positions[sequence] : a->position) + (int64_t)(row % queries);
    for (int64_t key = 0; key < (int64_t)keys; key++) {
      *next++ = (a->before < 0 || query - key <= a->before) &&
                (a->after < 0 || key - query <= a->after) &&
                (!a->lengths || key < a->lengths[sequence]);
    }
  }
  return a->mask.type ? ox_binary(run, OX_AND, seen, a->mask) : seen;
}

/* The core is faster with its own windows, where they say the same. The bits do not change. */
static void hide_keys(ox_run *run, ox_attention *a, samebits_attention_desc *desc) {
  const bool at_end = a->position == (int64_t)desc->keys - (int64_t)desc->queries;
  if (!a->positions && !a->lengths && a->before < 0 && a->after < 0) {
    return;
  }
  if (a->positions || a->lengths || a->after != 0 || !(at_end || a->position == 0)) {
    a->mask = whole_mask(run, a);
    return;
  }
  desc->causal = 1;
  desc->upper_left = !at_end;
  desc->window = a->before < 0 || a->before >= INT32_MAX ? 0 : (size_t)a->before + 1;
}

static void *with_dense_rows(ox_run *run, ox_tensor x, size_t *strides) {
  bool suits = x.strides[3] == 1;
  for (size_t axis = 0; axis < 3; axis++) {
    suits &= x.shape[axis] == 1 || x.strides[axis] >= (ptrdiff_t)x.shape[3];
  }
  x = suits ? x : ox_clone(run, x);
  for (size_t axis = 0; axis < 3; axis++) {
    strides[axis] = x.shape[axis] == 1 ? x.shape[3] : (size_t)x.strides[axis];
  }
  return x.data;
}

/* Dense, but with a size of 1 along the leading axes on which it repeats. */
static const void *collapsed(ox_run *run, const ox_attention *a, ox_tensor x, size_t *shape) {
  if (!x.type) {
    return NULL;
  }
  x = like_scores(run, a, x);
  for (size_t axis = 0; axis < 3; axis++) {
    shape[axis] = x.shape[axis] = x.strides[axis] ? x.shape[axis] : 1;
  }
  return ox_dense(run, x).data;
}

ox_tensor ox_attend(ox_run *run, ox_attention a) {
  ox_require_rank(run, a.q, 4, 4);
  samebits_attention_desc desc = {.batch = a.q.shape[0],
                                  .heads = a.q.shape[1],
                                  .queries = a.q.shape[2],
                                  .head_size = a.q.shape[3],
                                  .kv_heads = a.k.shape[1],
                                  .keys = a.k.shape[2],
                                  .value_size = a.v.shape[3],
                                  .scale = a.scale,
                                  .soft_cap = a.soft_cap};
  ox_require_shape(run, a.k, OX_SHAPE(desc.batch, desc.kv_heads, desc.keys, desc.head_size));
  ox_require_shape(run, a.v, OX_SHAPE(desc.batch, desc.kv_heads, desc.keys, desc.value_size));
  OX_REQUIRE(run, desc.kv_heads && desc.heads % desc.kv_heads == 0,
             "%zu heads of queries cannot share %zu of keys", desc.heads, desc.kv_heads);
  /* The heads lie side by side, which is how the next product reads them. */
  const ox_tensor out = ox_move_axis(
      ox_new(run, OX_FLOAT32, OX_SHAPE(desc.batch, desc.queries, desc.heads, desc.value_size)), 2,
      1);
  if (ox_count(out)) {
    hide_keys(run, &a, &desc);
    desc.q = with_dense_rows(run, a.q, desc.q_stride);
    desc.k = with_dense_rows(run, a.k, desc.k_stride);
    desc.v = with_dense_rows(run, a.v, desc.v_stride);
    desc.out = with_dense_rows(run, out, desc.out_stride);
    desc.mask = collapsed(run, &a, a.mask, desc.mask_shape);
    desc.bias = collapsed(run, &a, a.bias, desc.bias_shape);
    ox_check(run, samebits_attention(run->context, &desc));
  }
  return out;
}

/* ---- The Attention operator ---- */

static ox_tensor minus_infinity(ox_run *run) {
  const ox_tensor x = ox_new(run, OX_FLOAT32, 0, NULL);
  *(uint32_t *)x.data = (uint32_t)(ox_sign_bit(OX_FLOAT32) | ox_infinity(OX_FLOAT32));
  return x;
}

/* A row of -Inf gives zeros. */
static ox_tensor probabilities(ox_run *run, ox_tensor scores) {
  const ox_tensor largest = OX_APPLY(run, (.op = SAMEBITS_AMAX, .keepdims = 1), scores);
  const ox_tensor unseen = ox_binary(run, OX_EQUAL, largest, minus_infinity(run));
  return ox_where(run, unseen, ox_real_tensor(run, 0),
                  OX_APPLY(run, (.op = SAMEBITS_SOFTMAX), scores));
}

enum { SCALED, CAPPED, MASKED, NORMALIZED };

/* The core does not keep the scores, so they are computed again for a node that gives them out. */
static ox_tensor scores_at(ox_run *run, const ox_attention *a, int64_t stage) {
  OX_REQUIRE(run, stage >= SCALED && stage <= NORMALIZED, "qk_matmul_output_mode is not 0 to 3");
  const size_t *q = a->q.shape, groups = a->k.shape[1];
  const ox_tensor grouped =
      ox_reshape(run, a->q, OX_SHAPE(q[0], groups, q[1] / groups, q[2], q[3]));
  ox_tensor x = ox_matmul(run, grouped, ox_unsqueeze(run, ox_transpose(a->k), 2), OX_NONE);
  const ox_tensor size = ox_cast(run, ox_int_tensor(run, (int64_t)q[3]), OX_FLOAT32);
  const ox_tensor scale = ox_find_attribute(run, "scale", OX_REAL)
                              ? ox_real_tensor(run, a->scale)
                              : ox_unary(run, SAMEBITS_RSQRT, size);
  x = ox_binary(run, SAMEBITS_MULTIPLY, ox_merge(run, x, 1, 3), scale);
  if (stage >= CAPPED && a->soft_cap > 0) {
    const ox_tensor cap = ox_real_tensor(run, a->soft_cap);
    x = ox_unary(run, SAMEBITS_TANH, ox_binary(run, SAMEBITS_DIVIDE, x, cap));
    x = ox_binary(run, SAMEBITS_MULTIPLY, x, cap);
  }
  if (stage >= MASKED) {
    x = a->bias.type ? ox_binary(run, SAMEBITS_ADD, x, like_scores(run, a, a->bias)) : x;
    x = ox_where(run, like_scores(run, a, whole_mask(run, a)), x, minus_infinity(run));
  }
  return stage == NORMALIZED ? probabilities(run, x) : x;
}

/* A mask that is shorter than the keys hides the rest. */
static void read_mask(ox_run *run, ox_attention *a, size_t input) {
  const bool is_bool = ox_input(run, input).type == OX_BOOL;
  ox_tensor x = is_bool ? ox_input(run, input) : ox_cast(run, ox_input(run, input), OX_FLOAT32);
  ox_require_rank(run, x, 0, 4);
  if (x.rank && x.shape[x.rank - 1] < a->k.shape[2]) {
    size_t before[4] = {0}, after[4] = {0};
    after[x.rank - 1] = a->k.shape[2] - x.shape[x.rank - 1];
    x = ox_pad(run, x, before, after,
               is_bool ? ox_zeros(run, OX_BOOL, 0, NULL) : minus_infinity(run));
  }
  *(is_bool ? &a->mask : &a->bias) = x;
}

/* The queries are the last of each sequence's keys that are not padding. */
static void read_lengths(ox_run *run, ox_attention *a, size_t input) {
  const ox_list lengths = ox_input_ints(run, input);
  OX_REQUIRE(run, lengths.count == a->q.shape[0], "there are %zu lengths for a batch of %zu",
             lengths.count, a->q.shape[0]);
  int64_t *positions = ox_temporary(run, lengths.count, sizeof *positions);
  for (size_t i = 0; i < lengths.count; i++) {
    positions[i] = (int64_t)ox_size(run, lengths.at[i]) - (int64_t)a->q.shape[2];
  }
  a->lengths = lengths.at;
  a->positions = positions;
}

static ox_tensor in_heads(ox_run *run, size_t input, const char *heads) {
  const ox_tensor x = ox_float(run, input);
  ox_require_rank(run, x, 3, 4);
  return x.rank == 4 ? x : ox_split_heads(run, x, ox_needed_int(run, heads));
}

static void attention(ox_run *run) {
  enum { Q, K, V, MASK, PAST_K, PAST_V, LENGTHS };
  const ox_tensor past = ox_optional_float(run, PAST_K);
  ox_attention a = {.q = in_heads(run, Q, "q_num_heads"),
                    .scale = ox_real(run, "scale", 0),
                    .soft_cap = ox_real(run, "softcap", 0),
                    .before = ox_int(run, "left_window_size", OX_UNBOUNDED),
                    .after = ox_int(run, "right_window_size", OX_UNBOUNDED),
                    .position = (int64_t)past.shape[2]};
  OX_SUPPORT(run, ox_real(run, "scale", 1) != 0, "a scale of 0 is not supported");
  OX_REQUIRE(run, !(past.type && ox_has(run, LENGTHS)), "nonpad_kv_seqlen comes with a past");
  a.after = ox_int(run, "is_causal", 0) ? 0 : a.after;
  a.k = ox_cached(run, past, in_heads(run, K, "kv_num_heads"));
  a.v = ox_cached(run, ox_optional_float(run, PAST_V), in_heads(run, V, "kv_num_heads"));
  if (ox_has(run, MASK)) {
    read_mask(run, &a, MASK);
  }
  if (ox_has(run, LENGTHS)) {
    read_lengths(run, &a, LENGTHS);
  }
  const ox_tensor y = ox_attend(run, a);
  ox_output(run, 0, ox_input(run, Q).rank == 3 ? ox_join_heads(run, y) : y);
  ox_output(run, 1, a.k);
  ox_output(run, 2, a.v);
  if (ox_wants(run, 3)) {
    ox_output(run, 3, scores_at(run, &a, ox_int(run, "qk_matmul_output_mode", SCALED)));
  }
}

const ox_operator ox_attention_operators[] = {
    OX_OP("Attention", attention, 7,
          "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap "
          "softmax_precision left_window_size right_window_size"),
    OX_END};
