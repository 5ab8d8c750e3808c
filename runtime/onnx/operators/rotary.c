/* Rotary position embeddings. */
#include "onnx/operators/attention.h"

ox_tensor ox_positions_from(ox_run *run, ox_list firsts, size_t count) {
  const ox_tensor all = ox_new(run, OX_INT64, OX_SHAPE(firsts.count, count));
  for (size_t i = 0; i < firsts.count * count; i++) {
    ((int64_t *)all.data)[i] = (int64_t)ox_size(run, firsts.at[i / count]) + (int64_t)(i % count);
  }
  return all;
}

/* [batch, 1, positions, pairs]. Only the rows that are needed are widened. */
static ox_tensor table_rows(ox_run *run, size_t input, ox_tensor positions) {
  const ox_tensor table = ox_input(run, input);
  ox_require_rank(run, table, 2, 3);
  const ox_tensor rows = positions.type ? ox_take(run, table, 0, positions) : table;
  ox_require_rank(run, rows, 3, 3);
  return ox_unsqueeze(run, ox_cast(run, rows, OX_FLOAT32), 1);
}

static ox_tensor half_of(ox_tensor x, size_t which, size_t pairs, bool interleaved) {
  return interleaved ? ox_stride(x, 3, which, pairs, 2) : ox_narrow(x, 3, which * pairs, pairs);
}

ox_tensor ox_rotate(ox_run *run, ox_tensor x, size_t cosines, ox_tensor positions,
                    bool interleaved) {
  ox_tensor cosine = table_rows(run, cosines, positions);
  ox_tensor sine = table_rows(run, cosines + 1, positions);
  const size_t pairs = cosine.shape[3];
  OX_REQUIRE(run, pairs <= x.shape[3] / 2, "a head of size %zu does not have %zu pairs", x.shape[3],
             pairs);
  const ox_tensor real = half_of(x, 0, pairs, interleaved);
  const ox_tensor imaginary = half_of(x, 1, pairs, interleaved);
  cosine = ox_expand(run, cosine, 4, real.shape);
  sine = ox_expand(run, sine, 4, real.shape);
  const ox_tensor y = ox_new_like(run, OX_FLOAT32, x);
  ox_copy(run, half_of(y, 0, pairs, interleaved),
          ox_binary(run, SAMEBITS_SUBTRACT, ox_binary(run, SAMEBITS_MULTIPLY, real, cosine),
                    ox_binary(run, SAMEBITS_MULTIPLY, imaginary, sine)));
  ox_copy(run, half_of(y, 1, pairs, interleaved),
          ox_binary(run, SAMEBITS_ADD, ox_binary(run, SAMEBITS_MULTIPLY, real, sine),
                    ox_binary(run, SAMEBITS_MULTIPLY, imaginary, cosine)));
  const size_t rest = x.shape[3] - 2 * pairs;
  ox_copy(run, ox_narrow(y, 3, 2 * pairs, rest), ox_narrow(x, 3, 2 * pairs, rest));
  return y;
}

enum { STANDARD, MICROSOFT };

static void rotary_embedding(ox_run *run) {
  const bool microsoft = ox_variant(run) == MICROSOFT;
  const size_t cosines = microsoft ? 2 : 1;
  const ox_tensor given = ox_float(run, 0), table = ox_input(run, cosines);
  ox_require_rank(run, given, 3, 4);
  ox_require_rank(run, table, 2, 3);
  ox_require_default(run, "is_packed_batching", 0);
  OX_SUPPORT(run, ox_real(run, "scale", 1) == 1, "a scale is not supported");

  const size_t turned = 2 * table.shape[table.rank - 1];
  const int64_t implied = microsoft && turned ? (int64_t)(given.shape[2] / turned) : 0;
  const int64_t heads = ox_int(run, "num_heads", 0) ? ox_int(run, "num_heads", 0) : implied;
  const ox_tensor x = given.rank == 4 ? given : ox_split_heads(run, given, heads);
  const size_t asked = ox_size(run, ox_int(run, "rotary_embedding_dim", 0));
  OX_REQUIRE(run, turned == (asked ? asked : x.shape[3]),
             "the tables turn %zu values of each head, but should turn %zu", turned,
             asked ? asked : x.shape[3]);

  ox_tensor positions = ox_optional(run, microsoft ? 1 : 3);
  if (microsoft && positions.rank < 2 && ox_count(positions) == 1) {
    positions = ox_positions_from(run, ox_input_ints(run, 1), x.shape[2]);
  }
  const ox_tensor y = ox_rotate(run, x, cosines, positions, ox_int(run, "interleaved", 0));
  ox_output(run, 0, given.rank == 4 ? y : ox_join_heads(run, y));
}

const ox_operator ox_rotary_operators[] = {
    OX_OP("RotaryEmbedding", rotary_embedding, 4, "interleaved num_heads rotary_embedding_dim",
          .variant = STANDARD),
    OX_OP("com.microsoft.RotaryEmbedding", rotary_embedding, 4,
          "interleaved num_heads rotary_embedding_dim is_packed_batching scale",
          .variant = MICROSOFT),
    OX_END};
