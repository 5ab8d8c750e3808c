#include "onnx/operators/windows.h"

ox_tensor ox_windows_of(ox_run *run, ox_tensor x, const ox_window *window,
                        const size_t *positions) {
  for (size_t i = 0; i < window->rank; i++) {
    x = ox_unsqueeze(run, x, x.rank);
    x.shape[x.rank - 1] = window->kernel[i];
    x.strides[x.rank - 1] =
        window->kernel[i] > 1 ? x.strides[2 + i] * (ptrdiff_t)window->dilation[i] : 1;
    x.shape[2 + i] = positions[i];
    x.strides[2 + i] *= positions[i] > 1 ? (ptrdiff_t)window->stride[i] : 1;
  }
  ox_view(run, NULL, x.type, x.rank, x.shape); /* checks its size */
  return x;
}

/* Far enough for a last window that overhangs. */
static ox_tensor padded_windows(ox_run *run, ox_tensor x, const ox_window *window,
                                const size_t *positions, ox_tensor fill) {
  size_t before[OX_MAX_RANK] = {0};
  size_t after[OX_MAX_RANK] = {0};
  for (size_t i = 0; i < window->rank; i++) {
    const size_t reach = ox_times(run, ox_max(positions[i], 1) - 1, window->stride[i]) +
                         ox_window_span(run, window, i);
    before[2 + i] = window->before[i];
    after[2 + i] = reach - ox_min(reach, window->before[i] + x.shape[2 + i]);
  }
  return ox_windows_of(run, ox_pad(run, x, before, after, fill), window, positions);
}

static ox_tensor reduce_taps(ox_run *run, samebits_op op, ox_tensor windows, ox_tensor like) {
  return ox_reshape(run, ox_reduce(run, op, windows, ox_axes_from(like.rank, windows.rank)),
                    like.rank, like.shape);
}

/* Sets y's shape. */
static samebits_pooling_desc describe(ox_run *run, size_t op, ox_tensor *y,
                                      const ox_window *window) {
  samebits_pooling_desc desc = {.op = op,
                                .rank = window->rank,
                                .planes = ox_count_axes(*y, 0, 2),
                                .ceil_mode = ox_int(run, "ceil_mode", 0) != 0};
  for (size_t i = 0; i < window->rank; i++) {
    desc.input[i] = y->shape[2 + i];
    desc.kernel[i] = window->kernel[i];
    desc.stride[i] = window->stride[i];
    desc.dilation[i] = window->dilation[i];
    desc.pad_before[i] = window->before[i];
    desc.pad_after[i] = window->after[i];
  }
  ox_check(run, samebits_pooling_output_shape(&desc, y->shape + 2));
  return desc;
}

static ox_tensor pool(ox_run *run, size_t op, ox_tensor x, const ox_window *window) {
  ox_tensor y = x;
  samebits_pooling_desc desc = describe(run, op, &y, window);
  desc.x_layout = desc.out_layout = ox_is_channels_last(x);
  desc.channels = desc.x_layout ? x.shape[1] : 0;
  y = ox_new_image(run, y, desc.out_layout);
  desc.x = desc.x_layout ? x.data : ox_dense(run, x).data;
  desc.out = y.data;
  ox_check(run, samebits_pooling(run->context, &desc));
  return y;
}

static void average_pool(ox_run *run) {
  const ox_tensor x = ox_float(run, 0);
  const ox_window window = ox_window_of(run, x, NULL);
  const bool counts_padding = ox_int(run, "count_include_pad", 0);
  /* PyTorch and ONNX Runtime do not count a last window's overhang. The standard's tests agree,
   * except where there are dilations. */
  for (size_t i = 0; i < window.rank && counts_padding && ox_int(run, "ceil_mode", 0); i++) {
    OX_SUPPORT(run, window.dilation[i] == 1,
               "dilations with both ceil_mode and count_include_pad "
               "are not supported, because implementations disagree on the divisor");
  }
  ox_output(
      run, 0,
      pool(run, counts_padding ? SAMEBITS_AVERAGE_POOL : SAMEBITS_AVERAGE_POOL_INSIDE, x, &window));
}

/* The place in x of each window's first largest value, or first NaN. */
static ox_tensor places_of_largest(ox_run *run, ox_tensor x, ox_tensor y, const ox_window *window) {
  const ox_tensor nowhere = ox_int_tensor(run, INT64_MAX);
  const ox_tensor all = ox_iota(run, ox_count(x));
  const ox_tensor values = padded_windows(run, x, window, y.shape + 2, ox_real_tensor(run, 0));
  const ox_tensor places =
      padded_windows(run, ox_reshape(run, all, x.rank, x.shape), window, y.shape + 2, nowhere);
  ox_tensor largest = y;
  while (largest.rank < values.rank) {
    largest = ox_unsqueeze(run, largest, largest.rank);
  }
  const ox_tensor nan = ox_unary(run, OX_NOT, ox_binary(run, OX_EQUAL, values, values));
  const ox_tensor found = ox_binary(run, OX_OR, nan, ox_binary(run, OX_EQUAL, values, largest));
  y = reduce_taps(run, SAMEBITS_AMIN, ox_where(run, found, places, nowhere), y);
  if (!ox_int(run, "storage_order", 0)) {
    return y;
  }
  size_t order[OX_MAX_RANK] = {0, 1}; /* columns first */
  for (size_t i = 2; i < x.rank; i++) {
    order[i] = x.rank + 1 - i;
  }
  const ox_tensor renumbered =
      ox_permute(ox_reshape(run, all, x.rank, ox_permute(x, order).shape), order);
  return ox_take(run, ox_merge(run, renumbered, 0, x.rank), 0, y);
}

static void max_pool(ox_run *run) {
  const ox_type type = ox_input(run, 0).type;
  const ox_tensor x =
      ox_bytes(type) == 1 ? ox_cast(run, ox_input(run, 0), OX_FLOAT32) : ox_float(run, 0);
  const ox_window window = ox_window_of(run, x, NULL);
  const ox_tensor y = pool(run, SAMEBITS_MAX_POOL, x, &window);
  ox_output(run, 0, ox_cast(run, y, type));
  if (ox_wants(run, 1)) {
    ox_output(run, 1, places_of_largest(run, x, y, &window));
  }
}

ox_tensor ox_lp_power(ox_run *run, ox_tensor x) {
  return ox_by_int(run, SAMEBITS_SCALAR_POWER, ox_unary(run, SAMEBITS_ABS, x), ox_int(run, "p", 2));
}

ox_tensor ox_lp_root(ox_run *run, ox_tensor x) {
  const ox_tensor exponent =
      ox_by_int(run, SAMEBITS_DIVIDE, ox_real_tensor(run, 1), ox_int(run, "p", 2));
  return ox_binary(run, SAMEBITS_SCALAR_POWER, x, exponent);
}

static void lp_pool(ox_run *run) {
  const ox_tensor x = ox_float(run, 0);
  const ox_window window = ox_window_of(run, x, NULL);
  ox_tensor y = x;
  describe(run, SAMEBITS_AVERAGE_POOL, &y, &window);
  const ox_tensor powers =
      padded_windows(run, ox_lp_power(run, x), &window, y.shape + 2, ox_real_tensor(run, 0));
  ox_output(run, 0, ox_lp_root(run, reduce_taps(run, SAMEBITS_SUM, powers, y)));
}

static void max_unpool(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  const ox_window window = ox_window_of(run, x, NULL);
  ox_tensor y = x;
  for (size_t i = 0; i < window.rank; i++) {
    const size_t full = ox_times(run, x.shape[2 + i], window.stride[i]) + window.kernel[i];
    y.shape[2 + i] = ox_size(
        run, (int64_t)full - (int64_t)(window.stride[i] + window.before[i] + window.after[i]));
  }
  y.rank = ox_has(run, 2) ? ox_shape_of_list(run, ox_input_ints(run, 2), y.shape) : y.rank;
  y = ox_zeros(run, y.type, y.rank, y.shape);
  const ox_tensor places = ox_input(run, 1);
  const ox_tensor flat =
      ox_put_elements(run, ox_merge(run, y, 0, y.rank), 0, ox_merge(run, places, 0, places.rank),
                      ox_merge(run, x, 0, x.rank));
  ox_output(run, 0, ox_reshape(run, flat, y.rank, y.shape));
}

/* Adds each tap's columns to the image, in the taps' order. */
static void col2im(ox_run *run) {
  ox_tensor columns = ox_widened(run, 0);
  size_t sizes[OX_MAX_RANK];
  size_t kernel[OX_MAX_RANK];
  const size_t rank = ox_shape_of_list(run, ox_input_ints(run, 1), sizes);
  OX_REQUIRE(run, ox_shape_of_list(run, ox_input_ints(run, 2), kernel) == rank,
             "block_shape has another rank");
  ox_require_rank(run, columns, 3, 3);
  const ox_window window = ox_window_of(
      run, ox_unsqueeze(run, ox_unsqueeze(run, ox_view(run, NULL, OX_BOOL, rank, sizes), 0), 0),
      kernel);
  const size_t taps = ox_count(ox_view(run, NULL, OX_BOOL, rank, kernel));
  size_t shape[OX_MAX_RANK] = {columns.shape[0], columns.shape[1] / taps};
  size_t positions[SAMEBITS_MAX_CONV_RANK] = {0};
  for (size_t i = 0; i < rank; i++) {
    shape[2 + i] = window.before[i] + sizes[i] + window.after[i];
    OX_REQUIRE(run, ox_window_span(run, &window, i) <= shape[2 + i],
               "a block is larger than the image");
    positions[i] = (shape[2 + i] - ox_window_span(run, &window, i)) / window.stride[i] + 1;
  }
  ox_tensor image = ox_zeros(run, columns.type, 2 + rank, shape);
  const ox_tensor windows = ox_windows_of(run, image, &window, positions);
  columns = ox_reshape(run, columns, OX_SHAPE(shape[0], shape[1], taps, columns.shape[2]));
  for (size_t tap = 0; tap < taps && ox_count(image); tap++) {
    const ox_block *mark = ox_mark(run);
    ox_tensor to = windows;
    for (size_t i = rank, rest = tap; i-- > 0; rest /= kernel[i]) {
      to = ox_select(to, to.rank - 1, rest % kernel[i]);
    }
    ox_copy(run, to,
            ox_binary(run, SAMEBITS_ADD, to,
                      ox_reshape(run, ox_select(columns, 2, tap), to.rank, to.shape)));
    ox_release(run, mark);
  }
  for (size_t i = 0; i < rank; i++) {
    image = ox_narrow(image, 2 + i, window.before[i], sizes[i]);
  }
  ox_output(run, 0, image);
}

const ox_operator ox_pooling_operators[] = {
    OX_OP("AveragePool", average_pool, 1, OX_WINDOW_ATTRIBUTES " ceil_mode count_include_pad"),
    OX_OP("Col2Im", col2im, 3, "dilations pads strides"),
    OX_OP("LpPool", lp_pool, 1, OX_WINDOW_ATTRIBUTES " ceil_mode p"),
    OX_OP("MaxPool", max_pool, 1, OX_WINDOW_ATTRIBUTES " ceil_mode storage_order"),
    OX_OP("MaxUnpool", max_unpool, 3, "kernel_shape pads strides"),
    OX_END};
