/* Quantisation to 8 bits, and products of such integers. */
#include "onnx/operators/quantization.h"

#include <string.h>

static ox_tensor of_8_bits(ox_run *run, ox_tensor x) {
  OX_SUPPORT(run, !x.type || x.type == OX_UINT8 || x.type == OX_INT8, "type %s is not supported",
             ox_name(x.type));
  return x;
}

static samebits_apply_desc along_axis(ox_run *run, samebits_op op) {
  return (samebits_apply_desc){.op = op,
                               .axis = ox_int(run, "axis", 1),
                               .block_size = ox_size(run, ox_int(run, "block_size", 0))};
}

static ox_type type_asked(ox_run *run, const char *attribute, ox_type absent) {
  const int64_t number = ox_int(run, attribute, 0);
  return number ? ox_type_of_number(run, (uint64_t)number) : absent;
}

static void quantize_linear(ox_run *run) {
  OX_SUPPORT(run, type_asked(run, "precision", OX_FLOAT32) == OX_FLOAT32,
             "only a precision of float32 is supported");
  const ox_tensor zero = ox_has(run, 2)
                             ? ox_input(run, 2)
                             : ox_zeros(run, type_asked(run, "output_dtype", OX_UINT8), 0, NULL);
  const ox_tensor inputs[] = {ox_cast(run, ox_input(run, 0), OX_FLOAT32),
                              ox_cast(run, ox_input(run, 1), OX_FLOAT32), of_8_bits(run, zero)};
  ox_output(run, 0, ox_apply(run, along_axis(run, SAMEBITS_QUANTIZE), inputs, 3));
}

static void dequantize_linear(ox_run *run) {
  const ox_tensor x = ox_input(run, 0), scale = ox_input(run, 1), zero = ox_optional(run, 2);
  ox_require_same_type(run, x, zero);
  const ox_type stored = ox_bytes(x.type) == 2 && !ox_is_float(x.type) ? OX_INT32 : x.type;
  const ox_tensor inputs[] = {ox_cast(run, x, stored), ox_cast(run, scale, OX_FLOAT32),
                              ox_cast(run, zero, stored)};
  const ox_tensor y = ox_apply(run, along_axis(run, SAMEBITS_DEQUANTIZE), inputs, 3);
  ox_output(run, 0, ox_cast(run, y, type_asked(run, "output_dtype", scale.type)));
}

/* The integers, their scale and their zero point. */
static void quantize_dynamically(ox_run *run, ox_tensor x, ox_tensor *results) {
  const samebits_apply_desc desc = {.op = SAMEBITS_DYNAMIC_QUANTIZE,
                                    .per_row = run->model->quantize_by_row && x.rank > 1};
  ox_apply_all(run, desc, &x, 1, results, 3);
}

static void dynamic_quantize_linear(ox_run *run) {
  const ox_tensor x = ox_float(run, 0);
  /* A convolution's sums run across the last axis, so its rows are whole images. */
  const ox_node *reader = run->node->output_count ? run->node->outputs[0]->last_reader : NULL;
  const bool images = run->model->quantize_by_row && x.rank > 2 && reader &&
                      strcmp(reader->op->name, "ConvInteger") == 0;
  ox_tensor results[3];
  quantize_dynamically(run, images ? ox_merge(run, x, 1, x.rank) : x, results);
  for (size_t i = 0; i < 3; i++) {
    while (images && results[i].rank < x.rank) {
      results[i] = ox_unsqueeze(run, results[i], 2);
    }
    ox_output(run, i, i == 0 && images ? ox_reshape(run, results[i], x.rank, x.shape) : results[i]);
  }
}

/* ---- Products ---- */

void ox_pack_integers(ox_run *run, size_t input) {
  if (ox_is_constant(run, input) && ox_input(run, input).rank == 2) {
    const ox_tensor b = ox_input(run, input);
    ox_replace_input(run, input, OX_APPLY(run, (.op = SAMEBITS_INTEGER_PACK), b));
  }
}

ox_tensor ox_integer_matmul(ox_run *run, ox_tensor a, ox_tensor a_zero, size_t input,
                            ox_tensor b_zero) {
  const ox_tensor b = of_8_bits(run, ox_input(run, input));
  ox_require_rank(run, a, 1, OX_MAX_RANK);
  ox_require_rank(run, b, 1, OX_MAX_RANK);
  ox_tensor y = OX_APPLY(run, (.op = SAMEBITS_INTEGER_MATMUL, .packed = ox_is_replaced(run, input)),
                         a.rank == 1 ? ox_unsqueeze(run, a, 0) : of_8_bits(run, a),
                         b.rank == 1 ? ox_unsqueeze(run, b, 1) : b, a_zero, b_zero);
  y = a.rank == 1 ? ox_select(y, y.rank - 2, 0) : y;
  return b.rank == 1 ? ox_select(y, y.rank - 1, 0) : y;
}

static ox_tensor joint_scale(ox_run *run, ox_tensor a_scale, ox_tensor b_scale) {
  const bool by_row = a_scale.rank == 1 && a_scale.shape[0] > 1;
  return ox_binary(run, SAMEBITS_MULTIPLY, by_row ? ox_unsqueeze(run, a_scale, 1) : a_scale,
                   b_scale);
}

ox_tensor ox_scaled(ox_run *run, ox_tensor sums, ox_tensor a_scale, ox_tensor b_scale) {
  return OX_APPLY(run, (.op = SAMEBITS_DEQUANTIZE, .axis = -1), sums,
                  joint_scale(run, a_scale, b_scale));
}

ox_tensor ox_requantized(ox_run *run, ox_tensor sums, ox_tensor a_scale, ox_tensor b_scale) {
  enum { SCALE = 6, ZERO };
  const ox_tensor ratio =
      ox_binary(run, SAMEBITS_DIVIDE, joint_scale(run, a_scale, b_scale), ox_float(run, SCALE));
  const ox_tensor x = OX_APPLY(run, (.op = SAMEBITS_DEQUANTIZE, .axis = -1), sums, ratio);
  return OX_APPLY(run, (.op = SAMEBITS_QUANTIZE, .axis = -2), x, ox_real_tensor(run, 1),
                  of_8_bits(run, ox_input(run, ZERO)));
}

static void matmul_integer(ox_run *run) {
  ox_output(run, 0,
            ox_integer_matmul(run, ox_input(run, 0), ox_optional(run, 2), 1, ox_optional(run, 3)));
}

static void quantized_matmul(ox_run *run) {
  enum { A, A_SCALE, A_ZERO, B, B_SCALE, B_ZERO };
  const ox_tensor sums = ox_integer_matmul(run, ox_input(run, A), ox_optional(run, A_ZERO), B,
                                           ox_optional(run, B_ZERO));
  ox_output(run, 0, ox_requantized(run, sums, ox_float(run, A_SCALE), ox_float(run, B_SCALE)));
}

static void give_with_bias(ox_run *run, ox_tensor y, size_t input) {
  const ox_tensor bias = ox_expand(run, ox_optional_float(run, input), y.rank, y.shape);
  ox_output(run, 0, bias.type ? ox_binary(run, SAMEBITS_ADD, y, bias) : y);
}

static void matmul_integer_to_float(ox_run *run) {
  enum { A, B, A_SCALE, B_SCALE, A_ZERO, B_ZERO, BIAS };
  const ox_tensor sums = ox_integer_matmul(run, ox_input(run, A), ox_optional(run, A_ZERO), B,
                                           ox_optional(run, B_ZERO));
  give_with_bias(run, ox_scaled(run, sums, ox_float(run, A_SCALE), ox_float(run, B_SCALE)), BIAS);
}

static void dynamic_quantize_matmul(ox_run *run) {
  enum { A, B, B_SCALE, B_ZERO, BIAS };
  ox_tensor a[3];
  quantize_dynamically(run, ox_float(run, A), a);
  const ox_tensor sums = ox_integer_matmul(run, a[0], a[2], B, ox_optional(run, B_ZERO));
  give_with_bias(run, ox_scaled(run, sums, a[1], ox_float(run, B_SCALE)), BIAS);
}

/* The variant is the place of the right-hand matrix. */
static void pack(ox_run *run) { ox_pack_integers(run, (size_t)ox_variant(run)); }

const ox_operator ox_quantization_operators[] = {
    OX_OP("QuantizeLinear", quantize_linear, 3, "axis block_size output_dtype precision saturate"),
    OX_OP("DequantizeLinear", dequantize_linear, 3, "axis block_size output_dtype"),
    OX_OP("DynamicQuantizeLinear", dynamic_quantize_linear, 1, ""),
    OX_OP("MatMulInteger", matmul_integer, 4, "", .variant = 1, .prepare = pack),
    OX_OP("QLinearMatMul", quantized_matmul, 8, "", .variant = 3, .prepare = pack),
    OX_OP("com.microsoft.QuantizeLinear", quantize_linear, 3, "axis"),
    OX_OP("com.microsoft.DequantizeLinear", dequantize_linear, 3, "axis"),
    OX_OP("com.microsoft.MatMulIntegerToFloat", matmul_integer_to_float, 7, "", .variant = 1,
          .prepare = pack),
    OX_OP("com.microsoft.DynamicQuantizeMatMul", dynamic_quantize_matmul, 5, "", .variant = 1,
          .prepare = pack),
    OX_END};
