/* Products of matrices. All are zero-extended, so that masked padding changes nothing. */
#include "onnx/operator.h"

/* Whether the core's strides, which are positive, can describe x with its last axis dense. */
static bool has_plain_rows(ox_tensor x) {
  const size_t last = x.rank - 1;
  bool plain = x.shape[last] == 1 || x.strides[last] == 1;
  for (size_t i = 0; i < last; i++) {
    plain &= x.shape[i] == 1 || x.strides[i] >= (ptrdiff_t)ox_max(x.shape[last], 1);
  }
  return plain;
}

static size_t stride_of(ox_tensor x, size_t axis) {
  return x.shape[axis] > 1 && ox_count(x) ? (size_t)x.strides[axis] : 0;
}

/* Sets n, k and all that describes w's matrices. Returns w, which may have been copied. */
static ox_tensor describe_weights(ox_run *run, ox_tensor w, samebits_matmul_desc *desc) {
  desc->k = w.shape[w.rank - 2];
  desc->n = w.shape[w.rank - 1];
  desc->packed_w = w.packed;
  if (w.packed) {
    return w;
  }
  const bool transposed = has_plain_rows(ox_transpose(w));
  w = transposed || has_plain_rows(w) ? w : ox_clone(run, w);
  desc->w_layout = transposed ? SAMEBITS_W_NK : SAMEBITS_W_KN;
  desc->w_stride = stride_of(w, w.rank - 2 + transposed);
  desc->w_dtype = (size_t)ox_types[w.type].dtype;
  desc->w = w.type == OX_FLOAT32 ? w.data : NULL;
  desc->w_data = desc->w ? NULL : w.data;
  return w;
}

ox_tensor ox_pack_matrix(ox_run *run, ox_tensor w) {
  samebits_matmul_desc desc = {0};
  samebits_weights *weights = NULL;
  describe_weights(run, w, &desc);
  ox_check(run, samebits_matmul_pack(run->context, &desc, &weights));
  return ox_keep_packed(run, w, weights);
}

/* Both have the same rank, and out has their broadcast shape. */
static void multiply(ox_run *run, ox_tensor x, ox_tensor w, ox_tensor out,
                     samebits_matmul_desc desc) {
  if (x.rank > 2 + SAMEBITS_MAX_BATCH_RANK) {
    for (size_t i = 0; i < out.shape[0]; i++) {
      multiply(run, ox_select(x, 0, i % x.shape[0]), ox_select(w, 0, i % w.shape[0]),
               ox_select(out, 0, i), desc);
    }
    return;
  }
  x = has_plain_rows(x) ? x : ox_clone(run, x);
  w = describe_weights(run, w, &desc);
  desc.batch_rank = x.rank - 2;
  for (size_t i = 0; i < desc.batch_rank; i++) {
    desc.x_batch[i] = x.shape[i];
    desc.w_batch[i] = w.shape[i];
    desc.x_batch_stride[i] = stride_of(x, i);
    desc.w_batch_stride[i] = stride_of(w, i);
    desc.out_batch_stride[i] = stride_of(out, i);
  }
  desc.m = x.shape[x.rank - 2];
  desc.x = x.data;
  desc.x_stride = stride_of(x, x.rank - 2);
  desc.out = out.data;
  desc.out_stride = stride_of(out, x.rank - 2);
  desc.zero_extended = 1;
  ox_check(run, samebits_matmul(run->context, &desc));
}

/* Integers wrap, in any order. */
static void multiply_integers(ox_run *run, ox_tensor x, ox_tensor w, ox_tensor out) {
  ox_copy(run, out, ox_zeros(run, out.type, 0, NULL));
  for (size_t p = 0; p < x.shape[x.rank - 1]; p++) {
    const ox_block *mark = ox_mark(run);
    const ox_tensor terms = ox_binary(run, SAMEBITS_MULTIPLY, ox_narrow(x, x.rank - 1, p, 1),
                                      ox_narrow(w, w.rank - 2, p, 1));
    ox_copy(run, out, ox_binary(run, SAMEBITS_ADD, out, terms));
    ox_release(run, mark);
  }
}

static bool is_bias(ox_tensor bias, ox_tensor out) {
  const size_t n = out.shape[out.rank - 1];
  return bias.type == OX_FLOAT32 && bias.rank && bias.rank <= out.rank &&
         bias.shape[bias.rank - 1] == n && ox_count(bias) == n;
}

/* If the follower swaps the last batch axis with the rows, as attention does when it joins its
 * heads, the result is laid out so that this leaves it dense. */
ox_tensor ox_new_product(ox_run *run, ox_tensor like) {
  const ox_node *next = ox_follower_of_type(run, "Transpose");
  const ox_attribute *order = next && next->attribute_count ? next->attributes : NULL;
  const int64_t *axes = order && order->kind == OX_INTS && order->count == 4 ? order->items : NULL;
  if (!axes || like.rank != 4 || axes[1] != 2 || axes[2] != 1) {
    return ox_new(run, like.type, like.rank, like.shape);
  }
  return ox_move_axis(ox_new(run, like.type, 4, ox_move_axis(like, 1, 2).shape), 1, 2);
}

static ox_tensor product(ox_run *run, ox_tensor x, ox_tensor w, ox_tensor bias, bool may_absorb) {
  ox_require_rank(run, x, 1, OX_MAX_RANK);
  ox_require_rank(run, w, 1, OX_MAX_RANK);
  if (x.rank == 1 || w.rank == 1) {
    ox_tensor y = product(run, x.rank == 1 ? ox_unsqueeze(run, x, 0) : x,
                          w.rank == 1 ? ox_unsqueeze(run, w, 1) : w, bias, false);
    y = x.rank == 1 ? ox_select(y, y.rank - 2, 0) : y;
    return w.rank == 1 ? ox_select(y, y.rank - 1, 0) : y;
  }
  OX_SUPPORT(run, x.type != OX_FLOAT64, "type float64 is not supported");
  ox_require_same_type(run, x, x.type == OX_FLOAT32 && ox_is_half(w.type) ? x : w);
  OX_REQUIRE(run, x.shape[x.rank - 1] == w.shape[w.rank - 2], "%s cannot be multiplied by %s",
             ox_describe(run, x), ox_describe(run, w));
  while (x.rank != w.rank) {
    ox_tensor *lower = x.rank < w.rank ? &x : &w;
    *lower = ox_unsqueeze(run, *lower, 0);
  }
  ox_tensor both[] = {x, w};
  both[0].shape[x.rank - 1] = both[1].shape[x.rank - 2] = 1;
  ox_broadcast(run, both, 2);
  const ox_tensor out = ox_new_product(run, both[0]);
  samebits_matmul_desc desc = {0};
  if (is_bias(bias, out)) {
    desc.bias = ox_dense(run, bias).data;
    bias = OX_NONE;
  }
  may_absorb &= x.type == OX_FLOAT32 && !bias.type && out.rank <= 2 + SAMEBITS_MAX_BATCH_RANK;
  if (may_absorb && !desc.bias && is_bias(ox_addend(run), out)) {
    desc.bias = ox_dense(run, ox_addend(run)).data;
    ox_absorb(run);
  }
  if (may_absorb) {
    desc.residual = ox_absorb_residual(run, out);
    desc.activation = ox_absorb_activation(run);
  }
  if (ox_count(out) && x.type == OX_FLOAT32) {
    multiply(run, x, w, out, desc);
  } else if (ox_count(out)) {
    multiply_integers(run, x, w, out);
  }
  return bias.type ? ox_binary(run, SAMEBITS_ADD, out, ox_expand(run, bias, out.rank, out.shape))
                   : out;
}

ox_tensor ox_matmul(ox_run *run, ox_tensor x, ox_tensor w, ox_tensor bias) {
  return product(run, x, w, bias, false);
}

static void matmul(ox_run *run) {
  ox_require_same_type(run, ox_input(run, 0), ox_input(run, 1));
  if (!ox_run_in_slices(run)) {
    ox_output(run, 0, product(run, ox_widened(run, 0), ox_input(run, 1), OX_NONE, true));
  }
}

/* By its bits, which flush-to-zero cannot change. */
static bool is_real(ox_run *run, const char *name, float value) {
  return *(const uint8_t *)ox_by_real(run, OX_EQUAL, ox_real_tensor(run, ox_real(run, name, 1)),
                                      value)
              .data;
}

/* (a·b) alpha + c beta, where a factor of 1 is left out, and so is c if beta is 0. */
static void gemm(ox_run *run) {
  ox_require_same_type(run, ox_input(run, 0), ox_input(run, 1));
  ox_tensor a = ox_widened(run, 0);
  ox_tensor b = ox_input(run, 1);
  ox_tensor c = ox_has(run, 2) && !is_real(run, "beta", 0) ? ox_widened(run, 2) : OX_NONE;
  ox_require_rank(run, a, ox_opset(run) < 29 ? 2 : 1, ox_opset(run) < 29 ? 2 : OX_MAX_RANK);
  ox_require_rank(run, b, 2, 2);
  a = ox_int(run, "transA", 0) && a.rank > 1 ? ox_transpose(a) : a;
  b = ox_int(run, "transB", 0) ? ox_transpose(b) : b;
  const bool scales_c = c.type && !is_real(run, "beta", 1);
  const bool scales = !is_real(run, "alpha", 1);
  OX_SUPPORT(run, ox_is_float(a.type) || !(scales || scales_c), "integers cannot be scaled");
  c = scales_c ? ox_by_real(run, SAMEBITS_MULTIPLY, c, ox_real(run, "beta", 1)) : c;
  ox_tensor y = product(run, a, b, scales ? OX_NONE : c, !scales);
  if (scales) {
    y = ox_by_real(run, SAMEBITS_MULTIPLY, y, ox_real(run, "alpha", 1));
    y = c.type ? ox_binary(run, SAMEBITS_ADD, y, ox_expand(run, c, y.rank, y.shape)) : y;
  }
  ox_output(run, 0, y);
}

static void pack(ox_run *run) { ox_pack_input(run, 1, ox_int(run, "transB", 0) != 0); }

const ox_operator ox_matmul_operators[] = {
    OX_OP("Gemm", gemm, 3, "alpha beta transA transB", .prepare = pack),
    OX_OP("MatMul", matmul, 2, .follows = true, .prepare = pack), OX_END};
