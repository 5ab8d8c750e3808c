#include "core/checks.h"
#include "core/float_bits.h"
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
      .transposed = desc->transposed != 0,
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

static samebits_status count_windows(const samebits_conv_desc *desc, size_t i, size_t stride,
                                     size_t reach, size_t *count) {
  SB_REFUSE_IF(desc->output_padding[i], "output_padding[%zu] is %zu, but transposed is 0", i,
               desc->output_padding[i]);
  const size_t padded = sb_add(desc->input[i], sb_add(desc->pad_before[i], desc->pad_after[i]));
  SB_REFUSE_IF(padded > PTRDIFF_MAX, "input[%zu] with pad_before[%zu] and pad_after[%zu] overflows",
               i, i, i);
  SB_REFUSE_IF(reach > padded,
               "kernel[%zu] (%zu, with dilation %zu) is larger than the padded input (%zu)", i,
               desc->kernel[i], sb_max(desc->dilation[i], 1), padded);
  *count = (padded - reach) / stride + 1;
  return SAMEBITS_OK;
}

static samebits_status count_transposed(const samebits_conv_desc *desc, size_t i, size_t stride,
                                        size_t reach, size_t *count) {
  SB_REFUSE_IF(desc->input[i] == 0, "input[%zu] is 0, which a transposed convolution cannot take",
               i);
  const size_t whole =
      sb_add(sb_multiply(desc->input[i] - 1, stride), sb_add(reach, desc->output_padding[i]));
  SB_REFUSE_IF(whole > PTRDIFF_MAX / 2,
               "input[%zu] with stride[%zu], kernel[%zu] and output_padding[%zu] overflows", i, i,
               i, i);
  const size_t cropped = sb_add(desc->pad_before[i], desc->pad_after[i]);
  SB_REFUSE_IF(cropped >= whole, "pad_before[%zu] and pad_after[%zu] crop all %zu outputs", i, i,
               whole);
  *count = whole - cropped;
  return SAMEBITS_OK;
}

static samebits_status fill_axis(const samebits_conv_desc *desc, size_t i, sb_axis *axis) {
  const size_t stride = is_plain(desc) ? 1 : desc->stride[i];
  const size_t dilation = is_plain(desc) ? 1 : desc->dilation[i];
  SB_REFUSE_IF(stride == 0 || dilation == 0, "%s[%zu] is 0; " ALL_OR_NONE,
               stride ? "dilation" : "stride", i);
  const size_t reach = sb_add(sb_multiply(axis->kernel - 1, dilation), 1);
  size_t fitting = 0;
  SB_TRY((desc->transposed ? count_transposed : count_windows)(desc, i, stride, reach, &fitting));
  SB_REFUSE_IF(desc->output[i] > fitting, "output[%zu] is %zu, but only %zu positions fit", i,
               desc->output[i], fitting);
  axis->input = desc->input[i];
  axis->pad = desc->pad_before[i];
  axis->output = desc->output[i] ? desc->output[i] : fitting;
  /* A step that is never taken may be of any size, so it must not enter any product. */
  axis->stride = (desc->transposed ? axis->input : axis->output) > 1 ? stride : 1;
  axis->dilation = axis->kernel > 1 ? dilation : 1;
  return SAMEBITS_OK;
}

static samebits_status read_layout(const char *name, size_t layout, size_t channels, size_t pixels,
                                   sb_image_strides *strides) {
  SB_REFUSE_IF(layout > SAMEBITS_CHANNELS_LAST,
               "%s is %zu; it must be SAMEBITS_CHANNELS_FIRST or SAMEBITS_CHANNELS_LAST", name,
               layout);
  const bool last = layout == SAMEBITS_CHANNELS_LAST && channels > 1 && pixels > 1;
  *strides = last ? (sb_image_strides){1, channels} : (sb_image_strides){pixels, 1};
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
  SB_TRY(read_layout("x_layout", desc->x_layout, desc->in_channels, conv->input_plane, &conv->x));
  SB_TRY(read_layout("out_layout", desc->out_layout, desc->out_channels, conv->output_plane,
                     &conv->out));
  conv->x_floats = sb_multiply(sb_multiply(desc->batch, desc->in_channels), conv->input_plane);
  conv->out_floats = sb_multiply(sb_multiply(desc->batch, desc->out_channels), conv->output_plane);
  SB_TRY(sb_check_count(conv->x_floats, "x", "batch, in_channels and input"));
  return sb_check_count(conv->out_floats, "out", "batch, out_channels and the padded input");
}

bool sb_is_pointwise(const sb_conv_geometry *conv) {
  for (size_t a = 0; a < SB_AXES; a++) {
    const sb_axis *axis = &conv->axes[a];
    if (axis->kernel > 1 || axis->stride > 1 || axis->pad || axis->output != axis->input) {
      return false;
    }
  }
  return true;
}

samebits_status sb_describe_conv(const samebits_conv_desc *desc, const char *target,
                                 sb_conv_geometry *conv) {
  SB_TRY(sb_conv_whole_geometry(desc, conv));
  SB_TRY(sb_check_packed(desc->packed_w, desc->w, target, conv->groups, conv->group_outputs,
                         conv->k, conv->transposed ? conv->taps : 0));
  if (desc->packed_w && desc->packed_w->dtype != SAMEBITS_FLOAT32) {
    return SB_FAIL(SAMEBITS_UNSUPPORTED, "packed_w has 16 bits, but a convolution takes float32");
  }
  SB_REFUSE_IF(sb_check_epsilon(&desc->norm_epsilon) != SAMEBITS_OK,
               "norm_epsilon is negative or not finite");
  return sb_check_activation(desc->activation);
}

static bool normalizes(const samebits_conv_desc *desc) {
  return desc->norm_mean || desc->norm_variance || desc->norm_weight || desc->norm_bias ||
         sb_bits(desc->norm_epsilon);
}

samebits_status sb_check_conv_memory(const samebits_conv_desc *desc, const sb_conv_geometry *conv) {
  const size_t channels = desc->out_channels;
  const sb_span spans[] = {
      {"out", desc->out, conv->out_floats},
      {"x", desc->x, conv->x_floats},
      {"w", desc->w, desc->packed_w ? 0 : conv->w_floats},
      {"bias", desc->bias, desc->bias ? channels : 0},
      {"residual", desc->residual, desc->residual ? conv->out_floats : 0},
      {"norm_mean", desc->norm_mean, normalizes(desc) ? channels : 0},
      {"norm_variance", desc->norm_variance, normalizes(desc) ? channels : 0},
      {"norm_weight", desc->norm_weight, desc->norm_weight ? channels : 0},
      {"norm_bias", desc->norm_bias, desc->norm_bias ? channels : 0},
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
