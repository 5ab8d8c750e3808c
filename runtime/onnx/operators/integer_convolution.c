/* Convolutions of 8-bit integers, as products of each window with the weights. */
#include "onnx/operators/quantization.h"
#include "onnx/operators/windows.h"

/* One value, or one for each image. */
static ox_tensor per_image(ox_run *run, ox_tensor zero, size_t rank) {
  return ox_reshape(run, zero, rank, (size_t[]){ox_count(zero), 1, 1, 1, 1});
}

/* [batch, channels, positions..., taps...]. The padding holds the zero point. */
static ox_tensor padded_windows(ox_run *run, ox_tensor x, ox_tensor zero, const size_t *kernel) {
  const ox_window window = ox_window_of(run, x, kernel);
  size_t positions[SAMEBITS_MAX_CONV_RANK];
  ox_tensor padded = x;
  for (size_t i = 0; i < window.rank; i++) {
    const size_t span = ox_window_span(run, &window, i);
    const size_t size =
        ox_size(run, (int64_t)(window.before[i] + x.shape[2 + i] + window.after[i]));
    OX_REQUIRE(run, span <= size, "the kernel is larger than the padded input");
    padded.shape[2 + i] = size;
    positions[i] = (size - span) / window.stride[i] + 1;
  }
  ox_tensor inside = padded = ox_new(run, x.type, x.rank, padded.shape);
  ox_copy(run, padded, per_image(run, zero, x.rank));
  for (size_t i = 0; i < window.rank; i++) {
    inside = ox_narrow(inside, 2 + i, window.before[i], x.shape[2 + i]);
  }
  ox_copy(run, inside, x);
  return ox_windows_of(run, padded, &window, positions);
}

/* int32 [batch, positions..., channels] */
static ox_tensor sums_of(ox_run *run, ox_tensor x, ox_tensor x_zero, ox_tensor w,
                         ox_tensor w_zero) {
  ox_require_rank(run, w, x.rank, x.rank);
  x_zero = x_zero.type ? x_zero : ox_zeros(run, x.type, 0, NULL);
  const ox_tensor windows = padded_windows(run, x, x_zero, w.shape + 2);
  const size_t batch = x.shape[0], groups = ox_size(run, ox_int(run, "group", 1));
  OX_REQUIRE(run,
             groups && w.shape[0] % groups == 0 && ox_times(run, w.shape[1], groups) == x.shape[1],
             "%s does not fit weights of %s in %zu groups", ox_describe(run, x),
             ox_describe(run, w), groups);
  const size_t m = ox_count_axes(windows, 2, x.rank), n = w.shape[0] / groups;
  const size_t k = ox_count_axes(w, 1, w.rank);
  ox_tensor y = ox_move_axis(windows, 1, x.rank - 1);
  const ox_tensor rows = ox_move_axis(ox_reshape(run, y, OX_SHAPE(batch, m, groups, k)), 1, 2);
  const ox_tensor columns = ox_transpose(ox_reshape(run, w, OX_SHAPE(groups, n, k)));
  w_zero = ox_count(w_zero) == 1 ? w_zero : ox_reshape(run, w_zero, OX_SHAPE(groups, 1, n));
  const ox_tensor sums = OX_APPLY(run, (.op = SAMEBITS_INTEGER_MATMUL), rows, columns,
                                  per_image(run, x_zero, 4), w_zero);
  y.shape[x.rank - 1] = w.shape[0];
  return ox_reshape(run, ox_move_axis(sums, 1, 2), x.rank, y.shape);
}

static void give_channels_first(ox_run *run, ox_tensor y) {
  ox_output(run, 0, ox_move_axis(y, y.rank - 1, 1));
}

static void conv_integer(ox_run *run) {
  enum { X, W, X_ZERO, W_ZERO };
  give_channels_first(run, sums_of(run, ox_input(run, X), ox_optional(run, X_ZERO),
                                   ox_input(run, W), ox_optional(run, W_ZERO)));
}

static void quantized_conv(ox_run *run) {
  enum { X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, BIAS = 8 };
  ox_tensor sums = sums_of(run, ox_input(run, X), ox_optional(run, X_ZERO), ox_input(run, W),
                           ox_optional(run, W_ZERO));
  if (ox_has(run, BIAS)) {
    sums = ox_binary(run, SAMEBITS_ADD, sums,
                     ox_expand(run, ox_input(run, BIAS), sums.rank, sums.shape));
  }
  give_channels_first(run,
                      ox_requantized(run, sums, ox_float(run, X_SCALE), ox_float(run, W_SCALE)));
}

const ox_operator ox_integer_convolution_operators[] = {
    OX_OP("ConvInteger", conv_integer, 4, OX_WINDOW_ATTRIBUTES " group"),
    OX_OP("QLinearConv", quantized_conv, 9, OX_WINDOW_ATTRIBUTES " group"), OX_END};
