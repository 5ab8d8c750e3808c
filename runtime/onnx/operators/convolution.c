/* A result is laid out channels last where the next convolution is likely to read that faster.
 * Only its strides say so, and other operators need not know. */
#include <string.h>

#include "onnx/operators/windows.h"

enum { EXPLICIT, SAME_UPPER, SAME_LOWER, VALID };

static int auto_pad(ox_run *run) {
  return ox_choice(run, "auto_pad", "NOTSET SAME_UPPER SAME_LOWER VALID");
}

/* Item `at` of a list of `count`, which is `least` if the list is absent. */
static size_t size_in(ox_run *run, const char *name, size_t at, size_t count, size_t least) {
  const ox_list list = ox_ints(run, name);
  OX_REQUIRE(run, !list.count || (list.count == count && list.at[at] >= (int64_t)least),
             "%s should have %zu values of at least %zu", name, count, least);
  return list.count ? ox_size(run, list.at[at]) : least;
}

size_t ox_window_span(ox_run *run, const ox_window *window, size_t axis) {
  return ox_times(run, window->kernel[axis] - 1, window->dilation[axis]) + 1;
}

static void share_padding(ox_run *run, ox_window *window, size_t axis, size_t total) {
  window->before[axis] = auto_pad(run) == SAME_UPPER ? total / 2 : total - total / 2;
  window->after[axis] = total - window->before[axis];
}

ox_window ox_window_of(ox_run *run, ox_tensor x, const size_t *kernel) {
  ox_require_rank(run, x, 3, OX_MAX_RANK);
  ox_window window = {.rank = x.rank - 2};
  OX_SUPPORT(run, window.rank <= SAMEBITS_MAX_CONV_RANK, "windows of %zu axes are not supported",
             window.rank);
  const bool has_shape = ox_ints(run, "kernel_shape").count;
  for (size_t i = 0; i < window.rank; i++) {
    window.kernel[i] = has_shape ? size_in(run, "kernel_shape", i, window.rank, 1)
                       : kernel  ? kernel[i]
                                 : 0;
    OX_REQUIRE(run, window.kernel[i] && (!kernel || kernel[i] == window.kernel[i]),
               "kernel_shape is missing, empty or not that of the weights");
    window.stride[i] = size_in(run, "strides", i, window.rank, 1);
    window.dilation[i] = size_in(run, "dilations", i, window.rank, 1);
    if (auto_pad(run) == EXPLICIT) {
      window.before[i] = size_in(run, "pads", i, 2 * window.rank, 0);
      window.after[i] = size_in(run, "pads", window.rank + i, 2 * window.rank, 0);
    } else if (auto_pad(run) != VALID) {
      const size_t last_step = (x.shape[2 + i] + window.stride[i] - 1) % window.stride[i] + 1;
      share_padding(run, &window, i,
                    ox_max(ox_window_span(run, &window, i), last_step) - last_step);
    }
  }
  return window;
}

/* The pads that give output_shape, or with auto_pad the input's size times the stride. */
static void fit_transposed(ox_run *run, ox_window *window, samebits_conv_desc *desc, size_t axis) {
  const bool has_shape = ox_ints(run, "output_shape").count;
  desc->output_padding[axis] = size_in(run, "output_padding", axis, window->rank, 0);
  if (has_shape || auto_pad(run) == SAME_UPPER || auto_pad(run) == SAME_LOWER) {
    const size_t skipped = ox_ints(run, "output_shape").count == window->rank + 2 ? 2 : 0;
    const size_t spread = ox_times(run, desc->input[axis], window->stride[axis]);
    const size_t wanted =
        has_shape ? size_in(run, "output_shape", skipped + axis, skipped + window->rank, 1)
                  : spread;
    const size_t full = spread - window->stride[axis] + ox_window_span(run, window, axis) +
                        desc->output_padding[axis];
    desc->output_padding[axis] += ox_max(wanted, full) - full;
    share_padding(run, window, axis, ox_max(wanted, full) - wanted);
  }
}

static samebits_conv_desc describe_weights(ox_run *run, ox_tensor w) {
  ox_require_rank(run, w, 3, OX_MAX_RANK);
  OX_SUPPORT(run, w.rank - 2 <= SAMEBITS_MAX_CONV_RANK, "windows of %zu axes are not supported",
             w.rank - 2);
  const size_t transposed = (size_t)ox_variant(run);
  const size_t groups = ox_size(run, ox_int(run, "group", 1));
  OX_REQUIRE(run, groups, "group is 0");
  const size_t grouped = ox_times(run, w.shape[1], groups);
  samebits_conv_desc desc = {.rank = w.rank - 2,
                             .in_channels = transposed ? w.shape[0] : grouped,
                             .out_channels = transposed ? grouped : w.shape[0],
                             .w = w.packed ? NULL : ox_dense(run, w).data,
                             .packed_w = w.packed,
                             .groups = groups,
                             .transposed = transposed};
  memcpy(desc.kernel, w.shape + 2, desc.rank * sizeof *w.shape);
  return desc;
}

static void pack(ox_run *run) {
  if (ox_is_constant(run, 1)) {
    const samebits_conv_desc desc = describe_weights(run, ox_float(run, 1));
    samebits_weights *weights = NULL;
    ox_check(run, samebits_conv_pack(run->context, &desc, &weights));
    ox_replace_input(run, 1, ox_keep_packed(run, ox_input(run, 1), weights));
  }
}

/* As the residual is, so that the epilogue can add it. */
static bool suits_channels_last(ox_run *run, ox_tensor y) {
  enum { FEWEST_CHANNELS = 16 }; /* which fill a vector */
  const ox_tensor residual = ox_addend(run);
  return ox_same_shape(residual, y) ? ox_is_channels_last(residual) : y.shape[1] >= FEWEST_CHANNELS;
}

/* Conv, or with variant 1 ConvTranspose. */
static void convolve(ox_run *run) {
  ox_require_same_type(run, ox_input(run, 0), ox_input(run, 1));
  ox_tensor x = ox_float(run, 0);
  samebits_conv_desc desc = describe_weights(run, ox_float(run, 1));
  OX_REQUIRE(run, x.rank == desc.rank + 2 && x.shape[1] == desc.in_channels,
             "%s does not fit weights of %s in %zu groups", ox_describe(run, x),
             ox_describe(run, ox_input(run, 1)), desc.groups);
  const ox_tensor bias = ox_optional_float(run, 2);
  ox_require_shape(run, bias, OX_SHAPE(desc.out_channels));
  ox_window window = ox_window_of(run, x, desc.kernel);
  desc.batch = x.shape[0];
  for (size_t i = 0; i < desc.rank; i++) {
    desc.input[i] = x.shape[2 + i];
    if (desc.transposed) {
      fit_transposed(run, &window, &desc, i);
    }
    desc.stride[i] = window.stride[i];
    desc.dilation[i] = window.dilation[i];
    desc.pad_before[i] = window.before[i];
    desc.pad_after[i] = window.after[i];
  }
  ox_tensor y = x;
  y.shape[1] = desc.out_channels;
  ox_check(run, samebits_conv_output_shape(&desc, y.shape + 2));

  desc.x_layout = ox_is_channels_last(x);
  ox_absorb_batch_norm(run, &desc);
  desc.out_layout = suits_channels_last(run, y);
  y = ox_new_image(run, y, desc.out_layout);
  desc.x = desc.x_layout ? x.data : ox_dense(run, x).data;
  desc.bias = bias.type ? ox_dense(run, bias).data : NULL;
  desc.out = y.data;
  desc.residual = ox_absorb_residual(run, y);
  desc.activation = ox_absorb_activation(run);
  ox_check(run, samebits_conv(run->context, &desc));
  ox_output(run, 0, y);
}

const ox_operator ox_convolution_operators[] = {
    OX_OP("Conv", convolve, 3, OX_WINDOW_ATTRIBUTES " group", .prepare = pack),
    OX_OP("ConvTranspose", convolve, 3, OX_WINDOW_ATTRIBUTES " group output_padding output_shape",
          .variant = 1, .prepare = pack),
    OX_END};
