/* The norms, activations and products that ONNX Runtime's optimiser fuses. Each is its steps. */
#include "onnx/operator.h"

static ox_tensor plus(ox_run *run, ox_tensor x, ox_tensor y) {
  return y.type ? ox_binary(run, SAMEBITS_ADD, x, ox_expand(run, y, x.rank, x.shape)) : x;
}

static ox_tensor normalized(ox_run *run, samebits_op op, ox_tensor x, ox_tensor weight,
                            ox_tensor bias) {
  return OX_APPLY(run, (.op = op, .epsilon = ox_real(run, "epsilon", 1e-12F)), x, weight, bias);
}

static void skip_norm(ox_run *run) {
  const samebits_op op = (samebits_op)ox_variant(run);
  const bool shifts = op == SAMEBITS_LAYER_NORM;
  ox_tensor sum = ox_float(run, 0);
  sum = plus(run, plus(run, sum, ox_float(run, 1)), ox_optional_float(run, shifts ? 4 : 3));
  const ox_tensor shift = shifts ? ox_optional_float(run, 3) : OX_NONE;
  ox_output(run, 0, normalized(run, op, sum, ox_float(run, 2), shift));
  ox_output(run, 3, sum);
}

static ox_tensor embedding(ox_run *run, size_t table, ox_tensor ids) {
  ox_require_rank(run, ox_input(run, table), 2, 2);
  return ox_cast(run, ox_take(run, ox_input(run, table), 0, ids), OX_FLOAT32);
}

/* How many of each sequence's tokens are not padding. */
static ox_tensor lengths_of(ox_run *run, size_t input, ox_tensor ids) {
  const ox_tensor lengths = ox_zeros(run, OX_INT32, 1, ids.shape);
  ox_require_shape(run, ox_optional(run, input), 2, ids.shape);
  const ox_list mask = ox_has(run, input) ? ox_input_ints(run, input) : (ox_list){NULL, 0};
  for (size_t i = 0; i < mask.count; i++) {
    ((uint32_t *)lengths.data)[i / ids.shape[1]] += mask.at[i] == 1;
  }
  return lengths;
}

static void embed_layer_norm(ox_run *run) {
  enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, WEIGHT, BIAS, MASK, POSITION_IDS };
  const ox_tensor ids = ox_input(run, IDS);
  ox_require_rank(run, ids, 2, 2);
  const ox_tensor positions =
      ox_has(run, POSITION_IDS) ? ox_input(run, POSITION_IDS) : ox_iota(run, ids.shape[1]);
  ox_tensor sum = plus(run, embedding(run, WORDS, ids), embedding(run, POSITIONS, positions));
  if (ox_has(run, SEGMENT_IDS)) {
    sum = plus(run, sum, embedding(run, SEGMENTS, ox_input(run, SEGMENT_IDS)));
  }
  const ox_tensor weight = ox_float(run, WEIGHT);
  ox_output(run, 0, normalized(run, SAMEBITS_LAYER_NORM, sum, weight, ox_float(run, BIAS)));
  ox_output(run, 1, lengths_of(run, MASK, ids));
  ox_output(run, 2, sum);
}

static void biased_activation(ox_run *run) {
  const ox_tensor x = ox_float(run, 0);
  ox_output(run, 0, ox_unary(run, ox_variant(run), plus(run, x, ox_optional_float(run, 1))));
}

static ox_tensor times_alpha(ox_run *run, ox_tensor x, float absent) {
  return ox_by_real(run, SAMEBITS_MULTIPLY, x, ox_real(run, "alpha", absent));
}

static void quick_gelu(ox_run *run) {
  const ox_tensor x = ox_float(run, 0);
  const ox_tensor gate = ox_unary(run, SAMEBITS_SIGMOID, times_alpha(run, x, 1.702F));
  ox_output(run, 0, ox_binary(run, SAMEBITS_MULTIPLY, x, gate));
}

static ox_tensor factor(ox_run *run, size_t input, const char *transposed, const char *rotated) {
  ox_tensor x = ox_float(run, input);
  x = x.rank > 2 && ox_int(run, rotated, 0) ? ox_move_axis(x, 0, x.rank - 2) : x;
  return x.rank > 1 && ox_int(run, transposed, 0) ? ox_transpose(x) : x;
}

static void fused_matmul(ox_run *run) {
  const ox_tensor a = factor(run, 0, "transA", "transBatchA");
  const ox_tensor product = ox_matmul(run, a, factor(run, 1, "transB", "transBatchB"), OX_NONE);
  ox_output(run, 0, times_alpha(run, product, 1));
}

static void pack_factor(ox_run *run) { ox_pack_input(run, 1, ox_int(run, "transB", 0)); }

const ox_operator ox_microsoft_layers_operators[] = {
    OX_OP("com.microsoft.SkipLayerNormalization", skip_norm, 5, "epsilon",
          .variant = SAMEBITS_LAYER_NORM),
    OX_OP("com.microsoft.SkipSimplifiedLayerNormalization", skip_norm, 4, "epsilon",
          .variant = SAMEBITS_RMS_NORM),
    OX_OP("com.microsoft.EmbedLayerNormalization", embed_layer_norm, 9, "epsilon mask_index_type"),
    OX_OP("com.microsoft.Gelu", biased_activation, 1, "", .variant = SAMEBITS_GELU),
    OX_OP("com.microsoft.BiasGelu", biased_activation, 2, "", .variant = SAMEBITS_GELU),
    OX_OP("com.microsoft.FastGelu", biased_activation, 2, "", .variant = SAMEBITS_GELU_TANH),
    OX_OP("com.microsoft.QuickGelu", quick_gelu, 1, "alpha"),
    OX_OP("com.microsoft.FusedMatMul", fused_matmul, 2,
          "alpha transA transB transBatchA transBatchB", .prepare = pack_factor),
    OX_END};
