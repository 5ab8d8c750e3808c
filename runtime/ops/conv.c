#include "core/checks.h"
#include "ops/shapes.h"

#define ALL_OR_NONE "give all of groups, stride and dilation (1 changes nothing), or none"

static sb_axis *given_axis(const samebits_conv_desc *desc, sb_conv_geometry *conv, size_t i) {
  return &conv->axes[SB_AXES - desc->rank + i];
}

static samebits_status weights_geometry(const samebits_conv_desc *desc, sb_conv_geometry *conv) {
  SB_CHECK_DESC(desc);
  SB_REFUSE_IF(desc->rank < 1 || desc->rank > SAMEBITS_MAX_CONV_RANK,
               "rank is %zu; it must be 1, 2 or 3", desc->rank);
  SB_TRY(sb_check_rank_covers("rank", desc->rank, "input", desc->input, SAMEBITS_MAX_CONV_RANK));
  SB_TRY(sb_check_rank_covers("rank", desc->rank, "kernel", desc->kernel, SAMEBITS_MAX_CONV_RANK));
  const size_t groups = sb_max(desc->groups, 1);
  SB_REFUSE_IF(desc->in_channels % groups, "in_channels (%zu) is not divisible by groups (%zu)",
               desc->in_channels, groups);
  SB_REFUSE_IF(desc->out_channels % groups, "out_channels (%zu) is not divisible by groups (%zu)",
               desc->out_channels, groups);
  const sb_axis unit = {.input = 1, .kernel = 1, .stride = 1, .dilation = 1, .output = 1};
  *conv = (sb_conv_geometry){
      .groups = groups,
      .group_inputs = desc->in_channels / groups,
      .group_outputs = desc->out_channels / groups,
      .axes = {unit, unit, unit},
      .taps = 1,
  };
  for (size_t i = 0; i < desc->rank; i++) {
    SB_REFUSE_IF(desc->kernel[i] == 0, "kernel[%zu] is 0", i);
    given_axis(desc, conv, i)->kernel = desc->kernel[i];
    conv->taps = sb_multiply(conv->taps, desc->kernel[i]);
  }
  conv->k = sb_multiply(conv->group_inputs, conv->taps);
  conv->w_floats = sb_multiply(desc->out_channels, conv->k);
  return sb_check_count(sb_max(conv->w_floats, conv->taps), "w",
                        "out_channels, in_channels and kernel");
}

samebits_status sb_describe_conv_weights(const samebits_conv_desc *desc, sb_conv_geometry *conv) {
  SB_TRY(weights_geometry(desc, conv));
  return sb_check_span((sb_span){"w", desc->w, conv->w_floats});
}

static bool is_plain(const samebits_conv_desc *desc) {
  size_t any = desc->groups;
  for (size_t i = 0; i < desc->rank; i++) {
    any |= desc->stride[i] | desc->dilation[i];
  }
  return any == 0;
}

static samebits_status fill_axis(const samebits_conv_desc *desc, size_t i, sb_axis *axis) {
  const size_t stride = is_plain(desc) ? 1 : desc->stride[i];
  const size_t dilation = is_plain(desc) ? 1 : desc->dilation[i];
  SB_REFUSE_IF(stride == 0 || dilation == 0, "%s[%zu] is 0; " ALL_OR_NONE,
               stride ? "dilation" : "stride", i);
  const size_t padded = sb_add(desc->input[i], sb_add(desc->pad_before[i], desc->pad_after[i]));
  SB_REFUSE_IF(padded > PTRDIFF_MAX, "input[%zu] with pad_before[%zu] and pad_after[%zu] overflows",
               i, i, i);
  const size_t reach = sb_add(sb_multiply(axis->kernel - 1, dilation), 1);
  SB_REFUSE_IF(reach > padded,
               "kernel[%zu] (%zu, with dilation %zu) is larger than the padded input (%zu)", i,
               axis->kernel, dilation, padded);
  const size_t fitting = (padded - reach) / stride + 1;
  SB_REFUSE_IF(desc->output[i] > fitting, "output[%zu] is %zu, but only %zu positions fit", i,
               desc->output[i], fitting);
  axis->input = desc->input[i];
  axis->pad = desc->pad_before[i];
  axis->output = desc->output[i] ? desc->output[i] : fitting;
  /* A step that is never taken may be of any size, so it must not enter any product. */
  axis->stride = axis->output > 1 ? stride : 1;
  axis->dilation = axis->kernel > 1 ? dilation : 1;
  return SAMEBITS_OK;
}

samebits_status sb_conv_whole_geometry(const samebits_conv_desc *desc, sb_conv_geometry *conv) {
  SB_TRY(weights_geometry(desc, conv));
  SB_REFUSE_IF(desc->groups == 0 && !is_plain(desc), "groups is 0; " ALL_OR_NONE);
  conv->batch = desc->batch;
  conv->input_plane = conv->output_plane = 1;
  for (size_t i = 0; i < desc->rank; i++) {
    sb_axis *axis = given_axis(desc, conv, i);
    SB_TRY(fill_axis(desc, i, axis));
    conv->input_plane = sb_multiply(conv->input_plane, axis->input);
    conv->output_plane = sb_multiply(conv->output_plane, axis->output);
  }
  conv->x_floats = sb_multiply(sb_multiply(desc->batch, desc->in_channels), conv->input_plane);
  conv->out_floats = sb_multiply(sb_multiply(desc->batch, desc->out_channels), conv->output_plane);
  SB_TRY(sb_check_count(conv->x_floats, "x", "batch, in_channels and input"));
  return sb_check_count(conv->out_floats, "out", "batch, out_channels and the padded input");
}

samebits_status sb_describe_conv(const samebits_conv_desc *desc, const char *target,
                                 sb_conv_geometry *conv) {
  SB_TRY(sb_conv_whole_geometry(desc, conv));
  SB_TRY(
      sb_check_packed(desc->packed_w, desc->w, target, conv->groups, conv->group_outputs, conv->k));
  if (desc->packed_w && desc->packed_w->dtype != SAMEBITS_FLOAT32) {
    return SB_FAIL(SAMEBITS_UNSUPPORTED, "packed_w has 16 bits, but a convolution takes float32");
  }
  return sb_check_activation(desc->activation);
}

samebits_status sb_check_conv_memory(const samebits_conv_desc *desc, const sb_conv_geometry *conv) {
  const sb_span spans[] = {
      {"out", desc->out, conv->out_floats},
      {"x", desc->x, conv->x_floats},
      {"w", desc->w, desc->packed_w ? 0 : conv->w_floats},
      {"bias", desc->bias, desc->bias ? desc->out_channels : 0},
      {"residual", desc->residual, desc->residual ? conv->out_floats : 0},
  };
  return conv->out_floats
             ? sb_check_memory(spans, SB_COUNT(spans), desc->scratch, desc->scratch_bytes)
             : SAMEBITS_OK;
}

samebits_status sb_conv_output_sizes(const sb_conv_geometry *conv, size_t rank, size_t *output) {
  SB_TRY(sb_check_given(output, "output"));
  for (size_t i = 0; i < rank; i++) {
    output[i] = conv->axes[SB_AXES - rank + i].output;
  }
  return SAMEBITS_OK;
}
