/* The attention operators that ONNX Runtime's optimiser and model builder write. */
#include "onnx/operators/attention.h"
#include "onnx/operators/quantization.h"

/* Each sequence's end, and then perhaps each one's start, as a mask [batch, keys]. */
static ox_tensor mask_of_ends(ox_run *run, ox_list bounds, size_t batch, size_t keys) {
  OX_SUPPORT(run, bounds.count == batch || bounds.count == 2 * batch,
             "a mask of %zu values for a batch of %zu is not supported", bounds.count, batch);
  const ox_tensor mask = ox_new(run, OX_BOOL, OX_SHAPE(batch, keys));
  for (size_t i = 0; i < batch * keys; i++) {
    const int64_t key = (int64_t)(i % keys);
    ((uint8_t *)mask.data)[i] =
        key < bounds.at[i / keys] && (bounds.count == batch || key >= bounds.at[batch + i / keys]);
  }
  return mask;
}

/* These operators do not hide padding, but add a large negative number to its scores. */
static ox_tensor padding_bias(ox_run *run, const ox_attention *a, size_t input) {
  ox_tensor mask = ox_input(run, input);
  OX_SUPPORT(run, mask.rank >= 1 && mask.rank <= 3, "a mask of rank %zu is not supported",
             mask.rank);
  mask = mask.rank == 1 ? mask_of_ends(run, ox_input_ints(run, input), a->q.shape[0], a->k.shape[2])
                        : ox_cast(run, mask, OX_BOOL);
  while (mask.rank < 4) {
    mask = ox_unsqueeze(run, mask, 1);
  }
  const float filter = ox_real(run, "mask_filter_value", -10000);
  return ox_where(run, mask, ox_real_tensor(run, 0), ox_real_tensor(run, filter));
}

/* a has q, k, v and perhaps a bias. The last `new_keys` of its keys are this run's own. */
static void attend_with_padding(ox_run *run, ox_attention a, size_t new_keys, size_t mask_input) {
  a.scale = ox_real(run, "scale", 0);
  a.before = OX_UNBOUNDED;
  a.after = ox_int(run, "unidirectional", 0) ? 0 : OX_UNBOUNDED;
  a.position = (int64_t)(a.k.shape[2] - new_keys);
  OX_SUPPORT(run, a.after != 0 || new_keys == a.q.shape[2],
             "unidirectional needs as many new keys as queries");
  if (ox_has(run, mask_input)) {
    const ox_tensor padding = padding_bias(run, &a, mask_input);
    a.bias = a.bias.type ? ox_binary(run, SAMEBITS_ADD, a.bias, padding) : padding;
  }
  ox_output(run, 0, ox_join_heads(run, ox_attend(run, a)));
}

/* Cuts the last axis into three, which leave nothing over. */
static void split_in_three(ox_run *run, ox_tensor x, const size_t *sizes, ox_tensor *parts) {
  OX_REQUIRE(run, x.rank && (uint64_t)sizes[0] + sizes[1] + sizes[2] == x.shape[x.rank - 1],
             "%s does not split into %zu, %zu and %zu", ox_describe(run, x), sizes[0], sizes[1],
             sizes[2]);
  for (size_t i = 0, start = 0; i < 3; start += sizes[i++]) {
    parts[i] = ox_narrow(x, x.rank - 1, start, sizes[i]);
  }
}

/* ---- Attention and QAttention, which make their own queries, keys and values ---- */

static void attend_to_projection(ox_run *run, ox_tensor projected, ox_tensor past, ox_tensor bias) {
  enum { MASK = 3, QUANTIZED_MASK = 5 };
  ox_require_default(run, "do_rotary", 0);
  ox_require_default(run, "past_present_share_buffer", 0);
  ox_require_rank(run, projected, 3, 3);
  const size_t third = projected.shape[2] / 3;
  size_t sizes[OX_MAX_RANK] = {third, third, third};
  ox_shape_of_list(run, ox_ints(run, "qkv_hidden_sizes"), sizes);
  ox_tensor parts[3];
  split_in_three(run, projected, sizes, parts);
  OX_REQUIRE(run, !past.type || (past.rank == 5 && past.shape[0] == 2),
             "the past, %s, does not hold keys and values", ox_describe(run, past));
  for (size_t i = 0; i < 3; i++) {
    parts[i] = ox_split_heads(run, parts[i], ox_needed_int(run, "num_heads"));
    parts[i] =
        i ? ox_cached(run, past.type ? ox_select(past, 0, i - 1) : past, parts[i]) : parts[i];
  }
  const ox_attention a = {.q = parts[0], .k = parts[1], .v = parts[2], .bias = bias};
  attend_with_padding(run, a, a.q.shape[2], ox_variant(run) ? QUANTIZED_MASK : MASK);
  if (ox_wants(run, 1)) {
    const ox_tensor both[] = {ox_unsqueeze(run, a.k, 0), ox_unsqueeze(run, a.v, 0)};
    ox_output(run, 1, ox_concat(run, both, 2, 0));
  }
}

static void pack_weights(ox_run *run) { ox_pack_input(run, 1, false); }

static void attention(ox_run *run) {
  enum { X, WEIGHTS, BIAS, PAST = 4, ATTENTION_BIAS, PAST_LENGTH };
  ox_require_absent(run, PAST_LENGTH, "past_sequence_length");
  const ox_tensor x = ox_float(run, X);
  const ox_tensor projected =
      ox_matmul(run, x, ox_float(run, WEIGHTS), ox_optional_float(run, BIAS));
  attend_to_projection(run, projected, ox_optional_float(run, PAST),
                       ox_optional_float(run, ATTENTION_BIAS));
}

static void pack_integer_weights(ox_run *run) { ox_pack_integers(run, 1); }

static void quantized_attention(ox_run *run) {
  enum { X, WEIGHTS, BIAS, X_SCALE, WEIGHTS_SCALE, X_ZERO = 6, WEIGHTS_ZERO, PAST };
  const ox_tensor sums = ox_integer_matmul(run, ox_input(run, X), ox_optional(run, X_ZERO), WEIGHTS,
                                           ox_optional(run, WEIGHTS_ZERO));
  const ox_tensor scaled =
      ox_scaled(run, sums, ox_float(run, X_SCALE), ox_float(run, WEIGHTS_SCALE));
  attend_to_projection(run, ox_binary(run, SAMEBITS_ADD, scaled, ox_float(run, BIAS)),
                       ox_optional_float(run, PAST), OX_NONE);
}

/* ---- MultiHeadAttention ---- */

/* Packed ones are [batch, positions, heads, which, size]. */
static void read_heads(ox_run *run, ox_tensor *parts) {
  for (size_t i = 0; i < 3;) {
    const ox_tensor x = ox_float(run, i);
    ox_require_rank(run, x, 3, 5);
    if (x.rank < 5) {
      parts[i++] = x.rank == 4 ? x : ox_split_heads(run, x, ox_needed_int(run, "num_heads"));
      continue;
    }
    OX_REQUIRE(run, i + x.shape[3] == 3, "%s cannot be unpacked", ox_describe(run, x));
    for (size_t which = 0; i < 3; which++) {
      parts[i++] = ox_move_axis(ox_select(x, 3, which), 2, 1);
    }
  }
}

static void add_biases(ox_run *run, ox_tensor *parts, ox_tensor bias) {
  size_t sizes[3];
  ox_tensor biases[3];
  for (size_t i = 0; i < 3; i++) {
    sizes[i] = parts[i].shape[1] * parts[i].shape[3];
  }
  split_in_three(run, bias, sizes, biases);
  /* Keys and values that come in heads are from a cache, and have their biases. */
  for (size_t i = 0; i < (ox_optional(run, 1).rank == 4 ? 1 : 3); i++) {
    bias = ox_reshape(run, biases[i], OX_SHAPE(parts[i].shape[1], 1, parts[i].shape[3]));
    parts[i] = ox_binary(run, SAMEBITS_ADD, parts[i], bias);
  }
}

static void multi_head_attention(ox_run *run) {
  enum { BIAS = 3, MASK, ATTENTION_BIAS, PAST_K, PAST_V, PAST_LENGTH, INDIRECTION };
  ox_require_absent(run, PAST_LENGTH, "past_sequence_length");
  ox_require_absent(run, INDIRECTION, "cache_indirection");
  ox_tensor parts[3];
  read_heads(run, parts);
  if (ox_has(run, BIAS)) {
    add_biases(run, parts, ox_float(run, BIAS));
  }
  const ox_attention a = {.q = parts[0],
                          .k = ox_cached(run, ox_optional_float(run, PAST_K), parts[1]),
                          .v = ox_cached(run, ox_optional_float(run, PAST_V), parts[2]),
                          .bias = ox_optional_float(run, ATTENTION_BIAS)};
  attend_with_padding(run, a, parts[1].shape[2], MASK);
  ox_output(run, 1, a.k);
  ox_output(run, 2, a.v);
}

/* ---- GroupQueryAttention ---- */

enum { PAST_KEYS = 3, LAST_KEYS = 5, TOTAL, COSINES, POSITIONS = 9, SCORE_BIAS, FIRST_REFUSED };

static void read_groups(ox_run *run, ox_tensor *parts) {
  const size_t shared = ox_size(run, ox_needed_int(run, "kv_num_heads"));
  const size_t heads[] = {ox_size(run, ox_needed_int(run, "num_heads")), shared, shared};
  const bool packed = !ox_has(run, 1);
  const int64_t all = (int64_t)heads[0] + 2 * (int64_t)shared;
  const ox_tensor whole = ox_split_heads(run, ox_float(run, 0), packed ? all : (int64_t)heads[0]);
  for (size_t i = 0, start = 0; i < 3; start += heads[i++]) {
    parts[i] = packed || i == 0 ? ox_narrow(whole, 1, start, heads[i])
                                : ox_split_heads(run, ox_float(run, i), (int64_t)shared);
    ox_require_shape(run, parts[i],
                     OX_SHAPE(whole.shape[0], heads[i], whole.shape[2], whole.shape[3]));
  }
}

/* A first prompt starts at 0, and may be padded on the right. Later tokens end their sequences. */
static void place_sequences(ox_run *run, ox_attention *a, size_t total) {
  const ox_list last = ox_input_ints(run, LAST_KEYS);
  const int64_t queries = (int64_t)a->q.shape[2];
  OX_REQUIRE(run, last.count == a->q.shape[0], "seqlens_k has %zu values for a batch of %zu",
             last.count, a->q.shape[0]);
  int64_t *positions = ox_temporary(run, 2 * last.count, sizeof *positions);
  int64_t *lengths = positions + last.count;
  for (size_t i = 0; i < last.count; i++) {
    lengths[i] = (int64_t)ox_size(run, last.at[i]) + 1;
    positions[i] = queries == (int64_t)total ? 0 : lengths[i] - queries;
    OX_REQUIRE(run, positions[i] >= 0 && lengths[i] <= (int64_t)total,
               "seqlens_k has %lld, for %lld new tokens of %zu in all", (long long)last.at[i],
               (long long)queries, total);
  }
  a->positions = positions;
  a->lengths = lengths;
}

/* The cache, which never shrinks, with each sequence's new rows at its position. */
static ox_tensor appended(ox_run *run, const ox_attention *a, size_t past_input, ox_tensor x,
                          size_t total) {
  const ox_tensor past = ox_optional_float(run, past_input);
  ox_require_shape(run, past, OX_SHAPE(x.shape[0], x.shape[1], past.shape[2], x.shape[3]));
  const size_t room = ox_max(total, past.shape[2]);
  const ox_tensor cache =
      ox_new(run, OX_FLOAT32, OX_SHAPE(x.shape[0], x.shape[1], room, x.shape[3]));
  const ox_tensor zero = ox_real_tensor(run, 0);
  x = ox_cached(run, OX_NONE, x);
  for (size_t i = 0; i < x.shape[0]; i++) {
    const ox_tensor rows = ox_select(cache, 0, i);
    const size_t kept = (size_t)a->positions[i], end = kept + x.shape[2];
    OX_REQUIRE(run, kept <= past.shape[2], "the cache has %zu positions, but %zu are needed",
               past.shape[2], kept);
    if (kept) {
      ox_copy(run, ox_narrow(rows, 1, 0, kept), ox_narrow(ox_select(past, 0, i), 1, 0, kept));
    }
    ox_copy(run, ox_narrow(rows, 1, kept, x.shape[2]), ox_select(x, 0, i));
    ox_copy(run, ox_narrow(rows, 1, end, room - end), zero);
  }
  return cache;
}

static void refuse_rare_options(ox_run *run) {
  for (size_t i = FIRST_REFUSED; i < run->node->input_count; i++) {
    ox_require_absent(run, i, "which is head_sink or a later one");
  }
  ox_require_default(run, "qk_output", 0);
  ox_require_default(run, "sliding_window_cache", 0);
  OX_SUPPORT(run, ox_int(run, "smooth_softmax", 0) != 1, "smooth_softmax is not supported");
  ox_choice(run, "k_quant_type", "NONE");
  ox_choice(run, "v_quant_type", "NONE");
}

static void group_query_attention(ox_run *run) {
  refuse_rare_options(run);
  ox_tensor parts[3];
  read_groups(run, parts);
  const int64_t window = ox_int(run, "local_window_size", -1);
  OX_REQUIRE(run, window > 0 || window == -1, "local_window_size is neither positive nor -1");
  ox_attention a = {.q = parts[0],
                    .bias = ox_optional_float(run, SCORE_BIAS),
                    .scale = ox_real(run, "scale", 0),
                    .soft_cap = ox_real(run, "softcap", 0),
                    .before = window > 0 ? window - 1 : OX_UNBOUNDED,
                    .after = ox_int(run, "causal", 1) ? 0 : OX_UNBOUNDED};
  const size_t total = ox_size(run, ox_input_int(run, TOTAL, -1)), batch = a.q.shape[0];
  place_sequences(run, &a, total);
  if (ox_int(run, "do_rotary", 0)) {
    const ox_tensor positions =
        ox_has(run, POSITIONS)
            ? ox_input(run, POSITIONS)
            : ox_positions_from(run, (ox_list){a.positions, batch}, a.q.shape[2]);
    a.q = ox_rotate(run, a.q, COSINES, positions, ox_int(run, "rotary_interleaved", 0));
    parts[1] = ox_rotate(run, parts[1], COSINES, positions, ox_int(run, "rotary_interleaved", 0));
  }
  for (size_t i = 1; i < 3; i++) {
    parts[i] = appended(run, &a, PAST_KEYS + i - 1, parts[i], total);
    ox_output(run, i, parts[i]);
  }
  a.k = ox_narrow(parts[1], 2, 0, total);
  a.v = ox_narrow(parts[2], 2, 0, total);
  if (batch == 1 && a.lengths[0] == (int64_t)total) { /* which needs no mask */
    a.position = a.positions[0];
    a.positions = a.lengths = NULL;
  }
  ox_output(run, 0, ox_join_heads(run, ox_attend(run, a)));
}

#define PADDED "num_heads scale unidirectional mask_filter_value"
#define PROJECTED                                                                                  \
  PADDED " do_rotary rotary_embedding_dim past_present_share_buffer qkv_hidden_sizes"

const ox_operator ox_microsoft_attention_operators[] = {
    OX_OP("com.microsoft.Attention", attention, 7, PROJECTED, .prepare = pack_weights),
    OX_OP("com.microsoft.QAttention", quantized_attention, 9, PROJECTED, .variant = 1,
          .prepare = pack_integer_weights),
    OX_OP("com.microsoft.MultiHeadAttention", multi_head_attention, 10, PADDED),
    OX_OP("com.microsoft.GroupQueryAttention", group_query_attention, 17,
          "num_heads kv_num_heads scale softcap causal local_window_size do_rotary "
          "rotary_interleaved smooth_softmax qk_output sliding_window_cache k_quant_type "
          "v_quant_type qk_norm_epsilon"),
    OX_END};
