#include <string.h>

#include "core/checks.h"
#include "ops/operations.h"
#include "ops/shapes.h"

/* An average's divisor is a float, which counts exactly only this far. */
#define MOST_WINDOW ((size_t)1 << 24)

static size_t reach_of(const samebits_conv_desc *conv, size_t i) {
  return sb_add(sb_multiply(conv->kernel[i] - 1, conv->dilation[i]), 1);
}

/* The padding that lets one more window overhang, if it would start before the input ends. */
static size_t overhang(const samebits_conv_desc *conv, size_t i) {
  const size_t end = sb_add(conv->pad_before[i], conv->input[i]);
  const size_t padded = sb_add(end, conv->pad_after[i]);
  const size_t reach = reach_of(conv, i);
  if (padded < reach) {
    return reach - padded < conv->stride[i] && end > 0 ? reach - padded : 0;
  }
  const size_t start = sb_round_up(padded - reach, conv->stride[i]);
  return start < end ? start - (padded - reach) : 0;
}

/* The convolution's checks would refuse these too, but name fields that pooling does not have. */
static samebits_status check_counts(const samebits_conv_desc *conv, size_t rank) {
  size_t inputs = conv->batch * conv->in_channels;
  size_t outputs = inputs;
  size_t taps = conv->groups;
  for (size_t i = 0; i < rank; i++) {
    const size_t padded = sb_add(conv->input[i], sb_add(conv->pad_before[i], conv->pad_after[i]));
    const size_t reach = reach_of(conv, i);
    const bool fits = reach <= padded && padded <= PTRDIFF_MAX;
    inputs = sb_multiply(inputs, conv->input[i]);
    outputs = sb_multiply(outputs, fits ? (padded - reach) / conv->stride[i] + 1 : 0);
    taps = sb_multiply(taps, conv->kernel[i]);
  }
  SB_TRY(sb_check_count(inputs, "x", "planes and input"));
  SB_TRY(sb_check_count(outputs, "out", "planes and the padded input"));
  return sb_check_count(taps, "kernel", "over all planes");
}

samebits_status sb_describe_pooling(const samebits_pooling_desc *desc, sb_pooling_shape *shape) {
  SB_CHECK_DESC(desc);
  SB_REFUSE_IF(!sb_op_is(desc->op, SB_POOLING), "op is %zu, which is not a pooling op", desc->op);
  const bool by_image = desc->planes && (desc->x_layout || desc->out_layout);
  SB_REFUSE_IF(desc->channels ? desc->planes % desc->channels : by_image,
               "channels is %zu, but it must divide planes (%zu); only x_layout and out_layout of "
               "channels first need none",
               desc->channels, desc->planes);
  const size_t channels = by_image ? desc->channels : desc->planes;
  samebits_conv_desc conv = {.rank = desc->rank,
                             .batch = by_image ? desc->planes / channels : 1,
                             .in_channels = channels,
                             .out_channels = channels,
                             .groups = sb_max(channels, 1),
                             .x_layout = desc->x_layout,
                             .out_layout = desc->out_layout};
  memcpy(conv.input, desc->input, sizeof conv.input);
  memcpy(conv.kernel, desc->kernel, sizeof conv.kernel);
  size_t window = 1;
  size_t any_stride = 0;
  size_t any_dilation = 0;
  /* A bad rank is left for the convolution's checks to name. */
  const size_t rank = desc->rank <= SAMEBITS_MAX_CONV_RANK ? desc->rank : 0;
  for (size_t i = 0; i < rank; i++) {
    any_stride |= desc->stride[i];
    any_dilation |= desc->dilation[i];
  }
  for (size_t i = 0; i < rank; i++) {
    window = sb_multiply(window, desc->kernel[i]);
    conv.stride[i] = any_stride ? desc->stride[i] : desc->kernel[i];
    conv.dilation[i] = any_dilation ? desc->dilation[i] : 1;
    conv.pad_before[i] = desc->pad_before[i];
    conv.pad_after[i] = desc->pad_after[i];
    SB_REFUSE_IF(conv.kernel[i] == 0 || conv.stride[i] == 0 || conv.dilation[i] == 0,
                 "%s[%zu] is 0",
                 !conv.kernel[i]  ? "kernel"
                 : conv.stride[i] ? "dilation"
                                  : "stride",
                 i);
    conv.pad_after[i] = sb_add(conv.pad_after[i], desc->ceil_mode ? overhang(&conv, i) : 0);
  }
  SB_REFUSE_IF(window > MOST_WINDOW, "kernel has more than 2^24 positions");
  SB_TRY(check_counts(&conv, rank));
  SB_TRY(sb_conv_whole_geometry(&conv, &shape->windows));
  const bool counts_padding = sb_operations[desc->op].counted == SB_COUNT_INPUT_AND_PADDING;
  for (size_t a = 0; a < SB_AXES; a++) {
    const sb_axis *axis = &shape->windows.axes[a];
    const size_t after = a + rank >= SB_AXES ? desc->pad_after[a + rank - SB_AXES] : 0;
    shape->first_counted[a] = counts_padding ? 0 : axis->pad;
    shape->counted[a] = counts_padding ? axis->pad + axis->input + after : axis->input;
  }
  return SAMEBITS_OK;
}

samebits_status sb_check_pooling_memory(const samebits_pooling_desc *desc,
                                        const sb_pooling_shape *shape) {
  const sb_span spans[] = {{"out", desc->out, shape->windows.out_floats},
                           {"x", desc->x, shape->windows.x_floats}};
  return sb_check_memory(spans, SB_COUNT(spans), desc->scratch, desc->scratch_bytes);
}
