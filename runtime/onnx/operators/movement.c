/* Operators that copy their input into a new arrangement. */
#include "onnx/operator.h"

static void concat(ox_run *run) {
  const ox_tensor *parts = ox_all_inputs(run);
  const size_t axis = ox_axis(run, ox_needed_int(run, "axis"), parts->rank);
  ox_output(run, 0, ox_concat(run, parts, run->node->input_count, axis));
}

/* Along one axis, position i of the result is position i mod its size. */
static void tile(ox_run *run) {
  ox_tensor x = ox_input(run, 0);
  const ox_list repeats = ox_input_ints(run, 1);
  OX_REQUIRE(run, repeats.count == x.rank, "there are %zu repeats for %s", repeats.count,
             ox_describe(run, x));
  for (size_t i = x.rank; i-- > 0;) {
    if (repeats.at[i] != 1) {
      ox_tensor repeated = x = ox_unsqueeze(run, x, i);
      repeated.shape[i] = ox_size(run, repeats.at[i]);
      x = ox_merge(run, ox_expand(run, x, x.rank, repeated.shape), i, i + 2);
    }
  }
  ox_output(run, 0, x);
}

ox_tensor ox_pad(ox_run *run, ox_tensor x, const size_t *before, const size_t *after,
                 ox_tensor fill) {
  ox_tensor y = x;
  for (size_t i = 0; i < x.rank; i++) {
    y.shape[i] = ox_size(run, (int64_t)before[i] + (int64_t)x.shape[i] + (int64_t)after[i]);
  }
  if (ox_same_shape(x, y)) {
    return x;
  }
  ox_tensor inside = y = ox_new_grown(run, x, y.shape);
  for (size_t i = 0; i < x.rank; i++) {
    ox_copy(run, ox_narrow(inside, i, 0, before[i]), fill);
    ox_copy(run, ox_narrow(inside, i, before[i] + x.shape[i], after[i]), fill);
    inside = ox_narrow(inside, i, before[i], x.shape[i]);
  }
  ox_copy(run, inside, x);
  return y;
}

enum { CONSTANT, REFLECT, EDGE, WRAP };

static ox_tensor pad_from_itself(ox_run *run, ox_tensor x, size_t axis, size_t before, size_t after,
                                 int mode) {
  const int64_t length = (int64_t)x.shape[axis];
  OX_REQUIRE(run, length, "an empty axis can only be padded with a constant");
  const int64_t period = mode == WRAP || length == 1 ? length : 2 * length - 2;
  const ox_tensor sources = ox_iota(run, ox_size(run, (int64_t)before + length + (int64_t)after));
  for (int64_t *at = sources.data, *end = at + sources.shape[0]; at < end; at++) {
    const int64_t place = *at - (int64_t)before;
    const int64_t phase = (place % period + period) % period;
    *at = mode == EDGE ? ox_clamp(place, 0, length - 1) : phase < length ? phase : period - phase;
  }
  return ox_take(run, x, axis, sources);
}

/* A negative amount crops, which comes first. */
static void crop_and_pad(ox_run *run, ox_tensor x, int64_t amounts[2][OX_MAX_RANK], int mode,
                         ox_tensor fill) {
  size_t pads[2][OX_MAX_RANK] = {{0}};
  for (size_t i = 0; i < x.rank; i++) {
    const int64_t length = (int64_t)x.shape[i];
    const int64_t before = ox_clamp(amounts[0][i], INT64_MIN / 4, INT64_MAX / 4);
    const int64_t total = (int64_t)ox_size(
        run, before + length + ox_clamp(amounts[1][i], INT64_MIN / 4, INT64_MAX / 4));
    const int64_t start = ox_clamp(before, 0, total); /* of what is left of x, in the result */
    const int64_t end = ox_clamp(before + length, 0, total);
    x = ox_narrow(x, i, (size_t)ox_clamp(-before, 0, length), (size_t)(end - start));
    pads[0][i] = (size_t)start;
    pads[1][i] = (size_t)(total - end);
    if (mode != CONSTANT && (pads[0][i] || pads[1][i])) {
      x = pad_from_itself(run, x, i, pads[0][i], pads[1][i], mode);
    }
  }
  fill = ox_reshape(run, ox_cast(run, fill, x.type), 0, NULL);
  ox_output(run, 0, mode == CONSTANT ? ox_pad(run, x, pads[0], pads[1], fill) : x);
}

static void pad(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  const ox_list pads = ox_ints_or_input(run, "pads", 1);
  const ox_list axes = ox_ints_or_input(run, "axes", 3);
  const size_t count = axes.at ? axes.count : x.rank;
  OX_REQUIRE(run, pads.count == 2 * count, "there are %zu pads for %zu axes", pads.count, count);
  ox_axes_of_list(run, axes, x.rank);
  int64_t amounts[2][OX_MAX_RANK] = {{0}};
  for (size_t i = 0; i < pads.count; i++) {
    amounts[i / count][axes.at ? ox_axis(run, axes.at[i % count], x.rank) : i % count] = pads.at[i];
  }
  const bool has_fill = ox_has(run, 2) && ox_count(ox_input(run, 2));
  crop_and_pad(run, x, amounts, ox_choice(run, "mode", "constant reflect edge wrap"),
               has_fill ? ox_input(run, 2) : ox_real_tensor(run, ox_real(run, "value", 0)));
}

static void center_crop_pad(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  const ox_list sizes = ox_input_ints(run, 1);
  const ox_list axes = ox_ints(run, "axes");
  OX_REQUIRE(run, sizes.count == (axes.at ? axes.count : x.rank),
             "there is not a size for each axis");
  int64_t amounts[2][OX_MAX_RANK] = {{0}};
  for (size_t i = 0; i < sizes.count; i++) {
    const size_t axis = axes.at ? ox_axis(run, axes.at[i], x.rank) : i;
    const int64_t growth = (int64_t)ox_size(run, sizes.at[i]) - (int64_t)x.shape[axis];
    amounts[0][axis] = growth / 2;
    amounts[1][axis] = growth - growth / 2;
  }
  crop_and_pad(run, x, amounts, CONSTANT, ox_int_tensor(run, 0));
}

/* DepthToSpace, or with variant 1 its inverse. */
static void move_blocks(ox_run *run) {
  /* By mode, where each axis of [n, c, h, block, w, block] lies among those of the deep tensor. */
  static const size_t to_space[2][6] = {{0, 3, 4, 1, 5, 2}, {0, 1, 4, 2, 5, 3}};
  static const size_t to_depth[2][6] = {{0, 3, 5, 1, 2, 4}, {0, 1, 3, 5, 2, 4}};
  ox_tensor x = ox_input(run, 0);
  ox_require_rank(run, x, 4, 4);
  const size_t block = ox_size(run, ox_needed_int(run, "blocksize"));
  const int mode = ox_choice(run, "mode", "DCR CRD");
  OX_REQUIRE(run, block, "blocksize is 0");
  const size_t n = x.shape[0];
  if (ox_variant(run)) {
    x = ox_reshape(run, x,
                   OX_SHAPE(n, x.shape[1], x.shape[2] / block, block, x.shape[3] / block, block));
    x = ox_merge(run, ox_permute(x, to_depth[mode]), 1, 4);
  } else {
    const size_t c = x.shape[1] / block / block;
    x = ox_reshape(run, x,
                   OX_SHAPE(n, mode ? c : block, block, mode ? block : c, x.shape[2], x.shape[3]));
    x = ox_merge(run, ox_merge(run, ox_permute(x, to_space[mode]), 4, 6), 2, 4);
  }
  ox_output(run, 0, x);
}

static void reverse_sequence(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  const ox_list lengths = ox_input_ints(run, 1);
  ox_require_rank(run, x, 2, OX_MAX_RANK);
  const size_t batch = ox_axis(run, ox_int(run, "batch_axis", 1), 2);
  OX_REQUIRE(run, ox_axis(run, ox_int(run, "time_axis", 0), 2) != batch,
             "batch_axis and time_axis are the same");
  ox_require_shape(run, ox_input(run, 1), OX_SHAPE(x.shape[batch]));
  const ox_tensor y = ox_clone(run, x);
  for (size_t i = 0; i < lengths.count; i++) {
    const size_t length = ox_size(run, lengths.at[i]);
    OX_REQUIRE(run, length <= x.shape[!batch], "a length is above %zu", x.shape[!batch]);
    ox_copy(run, ox_narrow(ox_select(y, batch, i), 0, 0, length),
            ox_reverse(ox_narrow(ox_select(x, batch, i), 0, 0, length), 0));
  }
  ox_output(run, 0, y);
}

/* Compares each place's column, less its row, with k. */
static ox_tensor diagonal_mask(ox_run *run, ox_tensor x, int comparison, int64_t k) {
  const ox_tensor rows = ox_unsqueeze(run, ox_iota(run, x.shape[x.rank - 2]), 1);
  const ox_tensor diagonal =
      ox_by_int(run, SAMEBITS_ADD, rows, ox_clamp(k, INT64_MIN / 2, INT64_MAX / 2));
  return ox_binary(run, comparison, ox_iota(run, x.shape[x.rank - 1]), diagonal);
}

static void trilu(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  ox_require_rank(run, x, 2, OX_MAX_RANK);
  const int comparison = ox_int(run, "upper", 1) ? OX_GREATER_OR_EQUAL : OX_LESS_OR_EQUAL;
  const ox_tensor kept = diagonal_mask(run, x, comparison, ox_input_int(run, 1, 0));
  ox_output(run, 0, ox_where(run, kept, x, ox_zeros(run, x.type, 0, NULL)));
}

static void eye_like(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  ox_require_rank(run, x, 2, 2);
  const ox_type type = ox_type_of_number(run, (uint64_t)ox_int(run, "dtype", x.type));
  ox_output(run, 0, ox_cast(run, diagonal_mask(run, x, OX_EQUAL, ox_int(run, "k", 0)), type));
}

static void tensor_scatter(ox_run *run) {
  const ox_tensor cache = ox_clone(run, ox_input(run, 0));
  const ox_tensor update = ox_input(run, 1);
  const ox_list starts = ox_ints_or_input(run, "", 2);
  const size_t axis = ox_axis(run, ox_int(run, "axis", -2), cache.rank);
  const bool circular = ox_choice(run, "mode", "linear circular");
  const size_t room = cache.shape[axis];
  const size_t count = update.shape[axis];
  OX_REQUIRE(run, axis && count <= room && (!starts.at || starts.count == cache.shape[0]),
             "the update or its indices do not fit the cache");
  ox_require_shape(run, update, cache.rank, ox_narrow(cache, axis, 0, count).shape);
  for (size_t i = 0; count && i < cache.shape[0]; i++) {
    size_t start = starts.at ? ox_size(run, starts.at[i]) : 0;
    OX_REQUIRE(run, circular || start <= room - count, "the update runs past the cache's end");
    start %= room;
    const size_t first = ox_min(count, room - start);
    const ox_tensor to = ox_narrow(cache, 0, i, 1);
    const ox_tensor from = ox_narrow(update, 0, i, 1);
    ox_copy(run, ox_narrow(to, axis, start, first), ox_narrow(from, axis, 0, first));
    ox_copy(run, ox_narrow(to, axis, 0, count - first),
            ox_narrow(from, axis, first, count - first));
  }
  ox_output(run, 0, cache);
}

const ox_operator ox_movement_operators[] = {
    OX_OP("CenterCropPad", center_crop_pad, 2, "axes"),
    OX_OP("Concat", concat, OX_ANY, "axis"),
    OX_OP("DepthToSpace", move_blocks, 1, "blocksize mode"),
    OX_OP("EyeLike", eye_like, 1, "dtype k"),
    OX_OP("Pad", pad, 4, "mode pads value"),
    OX_OP("ReverseSequence", reverse_sequence, 2, "batch_axis time_axis"),
    OX_OP("SpaceToDepth", move_blocks, 1, "blocksize mode", .variant = 1),
    OX_OP("TensorScatter", tensor_scatter, 3, "axis mode"),
    OX_OP("Tile", tile, 2),
    OX_OP("Trilu", trilu, 2, "upper"),
    OX_END};
