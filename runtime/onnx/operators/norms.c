/* Normalisations, and the losses. */
#include "onnx/operator.h"

static float epsilon(ox_run *run) { return ox_real(run, "epsilon", 1e-5F); }

/* LayerNormalization and RMSNormalization. The statistics are float32, whatever stash_type is. */
static void layer_norm(ox_run *run) {
  const ox_tensor x = ox_float(run, 0);
  const unsigned axes = ox_axes_from(ox_axis(run, ox_int(run, "axis", -1), x.rank), x.rank);
  ox_output(run, 0,
            OX_APPLY(run, (.op = (size_t)ox_variant(run), .axes = axes, .epsilon = epsilon(run)), x,
                     ox_float(run, 1), ox_optional_float(run, 2)));
  if (ox_variant(run) == SAMEBITS_LAYER_NORM && (ox_wants(run, 1) || ox_wants(run, 2))) {
    ox_tensor moments[2];
    ox_apply_all(run, (samebits_apply_desc){.op = SAMEBITS_VARIANCE, .axes = axes, .keepdims = 1},
                 &x, 1, moments, 2);
    const ox_type stash = ox_type_of_number(run, (uint64_t)ox_int(run, "stash_type", OX_FLOAT32));
    run->narrow = stash;
    ox_output(run, 1, moments[1]);
    ox_output(
        run, 2,
        ox_unary(run, SAMEBITS_RSQRT, ox_by_real(run, SAMEBITS_ADD, moments[0], epsilon(run))));
  }
}

static void instance_norm(ox_run *run) {
  ox_output(run, 0,
            OX_APPLY(run, (.op = SAMEBITS_INSTANCE_NORM, .epsilon = epsilon(run)), ox_float(run, 0),
                     ox_float(run, 1), ox_float(run, 2)));
}

static void group_norm(ox_run *run) {
  ox_tensor inputs[] = {ox_float(run, 0), ox_float(run, 1), ox_float(run, 2)};
  const size_t groups = ox_size(run, ox_needed_int(run, "num_groups"));
  ox_require_rank(run, inputs[0], 2, OX_MAX_RANK);
  OX_REQUIRE(run, groups, "num_groups is 0");
  for (size_t i = 1; i < 3 && ox_opset(run) < 21; i++) { /* which had one for each group */
    const ox_tensor column = ox_reshape(run, inputs[i], OX_SHAPE(groups, 1));
    inputs[i] =
        ox_merge(run, ox_expand(run, column, OX_SHAPE(groups, inputs[0].shape[1] / groups)), 0, 2);
  }
  const samebits_apply_desc desc = {
      .op = SAMEBITS_GROUP_NORM, .groups = groups, .epsilon = epsilon(run)};
  ox_output(run, 0, ox_apply(run, desc, inputs, 3));
}

static const float *per_channel(ox_run *run, ox_tensor x, size_t channels) {
  ox_require_shape(run, x, OX_SHAPE(channels));
  return ox_dense(run, x).data;
}

static void batch_norm(ox_run *run) {
  ox_tensor x = ox_float(run, 0);
  ox_require_rank(run, x, 2, OX_MAX_RANK);
  OX_SUPPORT(run, ox_int(run, "spatial", 1), "spatial = 0 is not supported");
  const size_t channels = x.shape[1];
  const bool training = ox_int(run, "training_mode", 0);
  ox_tensor moments[] = {ox_float(run, 4), ox_float(run, 3)};
  if (training) {
    const samebits_apply_desc desc = {.op = SAMEBITS_VARIANCE,
                                      .axes = ox_axes_from(0, x.rank) & ~2U};
    ox_apply_all(run, desc, &x, 1, moments, 2);
  }
  const bool last = ox_is_channels_last(x);
  x = last ? x : ox_dense(run, x);
  const ox_tensor y = ox_new_like(run, OX_FLOAT32, x);
  const size_t pixels = ox_count_axes(x, 2, x.rank);
  const samebits_batch_norm_desc desc = {.batch = last ? x.shape[0] * pixels : x.shape[0],
                                         .channels = channels,
                                         .pixels = last ? 1 : pixels,
                                         .x = x.data,
                                         .mean = per_channel(run, moments[1], channels),
                                         .variance = per_channel(run, moments[0], channels),
                                         .weight = per_channel(run, ox_float(run, 1), channels),
                                         .bias = per_channel(run, ox_float(run, 2), channels),
                                         .out = y.data,
                                         .epsilon = epsilon(run)};
  ox_check(run, samebits_batch_norm(run->context, &desc));
  ox_output(run, 0, y);
  for (size_t i = 1; training && i < 3; i++) {
    const ox_tensor momentum = ox_real_tensor(run, ox_real(run, "momentum", 0.9F));
    const ox_tensor rest = ox_binary(run, SAMEBITS_SUBTRACT, ox_real_tensor(run, 1), momentum);
    ox_output(run, i,
              ox_binary(run, SAMEBITS_ADD,
                        ox_binary(run, SAMEBITS_MULTIPLY, ox_float(run, 2 + i), momentum),
                        ox_binary(run, SAMEBITS_MULTIPLY, moments[2 - i], rest)));
  }
}

void ox_absorb_batch_norm(ox_run *run, samebits_conv_desc *desc) {
  const ox_node *node = run->node;
  const ox_node *next = ox_follower_of_type(run, "BatchNormalization");
  if (!next || next->input_count != 5 || next->output_count != 1 ||
      next->inputs[0] != node->outputs[0]) {
    return;
  }
  ox_absorb(run);
  bool plain = ox_int(run, "spatial", 1) && !ox_int(run, "training_mode", 0);
  for (size_t i = 1; i < 5; i++) {
    plain &= ox_input(run, i).type == OX_FLOAT32;
  }
  if (!plain) {
    run->node = node;
    return;
  }
  desc->norm_weight = per_channel(run, ox_input(run, 1), desc->out_channels);
  desc->norm_bias = per_channel(run, ox_input(run, 2), desc->out_channels);
  desc->norm_mean = per_channel(run, ox_input(run, 3), desc->out_channels);
  desc->norm_variance = per_channel(run, ox_input(run, 4), desc->out_channels);
  desc->norm_epsilon = epsilon(run);
}

static void mean_variance_norm(ox_run *run) {
  static const int64_t images[] = {0, 2, 3};
  const ox_tensor x = ox_float(run, 0);
  const ox_list list = ox_ints(run, "axes").at ? ox_ints(run, "axes") : (ox_list){images, 3};
  const unsigned axes = list.count ? ox_axes_of_list(run, list, x.rank) : ox_axes_from(0, x.rank);
  const ox_tensor d = ox_binary(run, SAMEBITS_SUBTRACT, x, ox_reduce(run, SAMEBITS_MEAN, x, axes));
  const ox_tensor variance =
      ox_reduce(run, SAMEBITS_MEAN, ox_binary(run, SAMEBITS_MULTIPLY, d, d), axes);
  const ox_tensor spread = ox_by_real(run, SAMEBITS_ADD, ox_unary(run, SAMEBITS_SQRT, variance),
                                      ox_real(run, "epsilon", 1e-9F));
  ox_output(run, 0, ox_binary(run, SAMEBITS_DIVIDE, d, spread));
}

/* LpNormalization, or with variant 1 GlobalLpPool. */
static void lp_norm(ox_run *run) {
  const ox_tensor x = ox_float(run, 0);
  const unsigned axes = ox_variant(run) ? ox_axes_from(2, x.rank)
                                        : 1U << ox_axis(run, ox_int(run, "axis", -1), x.rank);
  const ox_tensor norm = ox_lp_root(run, ox_reduce(run, SAMEBITS_SUM, ox_lp_power(run, x), axes));
  ox_output(run, 0,
            ox_variant(run) ? norm
                            : ox_where(run, ox_by_int(run, OX_EQUAL, norm, 0), norm,
                                       ox_binary(run, SAMEBITS_DIVIDE, x, norm)));
}

static void local_response_norm(ox_run *run) {
  const ox_tensor x = ox_float(run, 0);
  const size_t size = ox_size(run, ox_needed_int(run, "size"));
  ox_require_rank(run, x, 2, OX_MAX_RANK);
  OX_REQUIRE(run, size, "size is 0");
  const size_t channels = x.shape[1];
  const size_t before[OX_MAX_RANK] = {0, ox_min((size - 1) / 2, channels)};
  const size_t after[OX_MAX_RANK] = {0, ox_min(size / 2, channels)};
  const ox_tensor squares =
      ox_pad(run, ox_binary(run, SAMEBITS_MULTIPLY, x, x), before, after, ox_real_tensor(run, 0));
  ox_tensor windows = ox_unsqueeze(run, ox_narrow(squares, 1, 0, channels), 0);
  windows.shape[0] = before[1] + 1 + after[1];
  windows.strides[0] = squares.strides[1];
  ox_tensor y = ox_select(ox_reduce(run, SAMEBITS_SUM, windows, 1), 0, 0);
  const ox_tensor alpha = ox_real_tensor(run, ox_real(run, "alpha", 1e-4F));
  y = ox_binary(run, SAMEBITS_MULTIPLY, y, ox_by_int(run, SAMEBITS_DIVIDE, alpha, (int64_t)size));
  y = ox_by_real(run, SAMEBITS_ADD, y, ox_real(run, "bias", 1));
  y = ox_by_real(run, SAMEBITS_SCALAR_POWER, y, ox_real(run, "beta", 0.75F));
  ox_output(run, 0, ox_binary(run, SAMEBITS_DIVIDE, x, y));
}

/* NegativeLogLikelihoodLoss, or with variant 1 SoftmaxCrossEntropyLoss. */
static void loss(ox_run *run) {
  enum { MEAN, SUM, NONE };
  ox_tensor x = ox_float(run, 0);
  ox_require_rank(run, x, 2, OX_MAX_RANK);
  if (ox_variant(run)) {
    x = ox_log_softmax(run, x, 1);
    ox_output(run, 1, x);
  }
  ox_tensor labels = ox_cast(run, ox_input(run, 1), OX_INT64);
  const ox_tensor zero = ox_real_tensor(run, 0);
  const ox_tensor ignored =
      ox_by_int(run, OX_EQUAL, labels, ox_int(run, "ignore_index", INT64_MIN));
  labels = ox_where(run, ignored, ox_int_tensor(run, 0), labels);
  ox_tensor weights = ox_optional_float(run, 2);
  ox_require_shape(run, weights, OX_SHAPE(x.shape[1]));
  weights = ox_where(run, ignored, zero,
                     weights.type ? ox_take(run, weights, 0, labels) : ox_real_tensor(run, 1));
  ox_tensor y = ox_select(
      ox_take_elements(run, x, 1, ox_unsqueeze(run, labels, ox_min(1, labels.rank))), 1, 0);
  y = ox_binary(run, SAMEBITS_MULTIPLY,
                ox_where(run, ignored, zero, ox_unary(run, SAMEBITS_NEGATE, y)), weights);
  const int reduction = ox_choice(run, "reduction", "mean sum none");
  const unsigned all = ox_axes_from(0, y.rank);
  y = reduction == NONE ? y : ox_reduce(run, SAMEBITS_SUM, y, all);
  y = reduction == MEAN
          ? ox_binary(run, SAMEBITS_DIVIDE, y, ox_reduce(run, SAMEBITS_SUM, weights, all))
          : y;
  ox_output(run, 0, reduction == NONE ? y : ox_reshape(run, y, 0, NULL));
}

const ox_operator ox_norms_operators[] = {
    OX_OP("BatchNormalization", batch_norm, 5, "epsilon momentum spatial training_mode",
          .follows = true),
    OX_OP("GlobalLpPool", lp_norm, 1, "p", .variant = 1),
    OX_OP("GroupNormalization", group_norm, 3, "epsilon num_groups stash_type"),
    OX_OP("InstanceNormalization", instance_norm, 3, "epsilon"),
    OX_OP("LayerNormalization", layer_norm, 3, "axis epsilon stash_type", SAMEBITS_LAYER_NORM),
    OX_OP("LpNormalization", lp_norm, 1, "axis p"),
    OX_OP("LRN", local_response_norm, 1, "alpha beta bias size"),
    OX_OP("MeanVarianceNormalization", mean_variance_norm, 1, "axes epsilon"),
    OX_OP("NegativeLogLikelihoodLoss", loss, 3, "ignore_index reduction"),
    OX_OP("RMSNormalization", layer_norm, 2, "axis epsilon stash_type", SAMEBITS_RMS_NORM),
    OX_OP("SimplifiedLayerNormalization", layer_norm, 2, "axis epsilon stash_type",
          .variant = SAMEBITS_RMS_NORM),
    OX_OP("SoftmaxCrossEntropyLoss", loss, 3, "ignore_index reduction", .variant = 1),
    OX_END};
