/* Operators that read a shape, or give a new view of their input. */
#include "onnx/operator.h"

static void identity(ox_run *run) { ox_output(run, 0, ox_input(run, 0)); }

static void cast(ox_run *run) {
  const ox_type type = ox_type_of_number(run, (uint64_t)ox_needed_int(run, "to"));
  ox_output(run, 0, ox_cast(run, ox_input(run, 0), type));
}

static void cast_like(ox_run *run) {
  ox_output(run, 0, ox_cast(run, ox_input(run, 0), ox_input(run, 1).type));
}

static void bit_cast(ox_run *run) {
  ox_tensor x = ox_input(run, 0);
  const ox_type type = ox_type_of_number(run, (uint64_t)ox_needed_int(run, "to"));
  OX_REQUIRE(run, ox_bytes(type) == ox_bytes(x.type), "%s and %s differ in size", ox_name(x.type),
             ox_name(type));
  x.type = type;
  ox_output(run, 0, ox_from_outside(run, x));
}

/* Counts from the end if it is negative, and is then clamped. */
static int64_t position(int64_t index, size_t size, int64_t low, int64_t high) {
  return ox_clamp(index < 0 ? index + (int64_t)size : index, low, high);
}

static void shape(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  const int64_t rank = (int64_t)x.rank;
  const size_t start = (size_t)position(ox_int(run, "start", 0), x.rank, 0, rank);
  const size_t end = (size_t)position(ox_int(run, "end", rank), x.rank, (int64_t)start, rank);
  const ox_tensor y = ox_new(run, OX_INT64, OX_SHAPE(end - start));
  for (size_t i = start; i < end; i++) {
    ((int64_t *)y.data)[i - start] = (int64_t)x.shape[i];
  }
  ox_output(run, 0, y);
}

static void size(ox_run *run) {
  ox_output(run, 0, ox_int_tensor(run, (int64_t)ox_count(ox_input(run, 0))));
}

static void reshape(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  const ox_list sizes = ox_input_ints(run, 1);
  OX_SUPPORT(run, sizes.count <= OX_MAX_RANK, "the shape has rank %zu; the limit is %d",
             sizes.count, OX_MAX_RANK);
  size_t wanted[OX_MAX_RANK];
  size_t *inferred = NULL;
  size_t known = 1;
  for (size_t i = 0; i < sizes.count; i++) {
    if (sizes.at[i] == -1 && !inferred) {
      inferred = &wanted[i];
      continue;
    }
    const bool copied = sizes.at[i] == 0 && !ox_int(run, "allowzero", 0);
    wanted[i] = copied ? x.shape[ox_axis(run, (int64_t)i, x.rank)] : ox_size(run, sizes.at[i]);
    known = ox_times(run, known, wanted[i]);
  }
  if (inferred) {
    OX_REQUIRE(run, known, "a size of -1 cannot be inferred beside one of 0");
    *inferred = ox_count(x) / known;
  }
  ox_output(run, 0, ox_reshape(run, x, sizes.count, wanted));
}

static void flatten(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  const int64_t given = ox_int(run, "axis", 1);
  const size_t axis = given == (int64_t)x.rank ? x.rank : ox_axis(run, given, x.rank);
  const size_t rows = ox_count_axes(x, 0, axis);
  ox_output(run, 0, ox_reshape(run, x, OX_SHAPE(rows, ox_count_axes(x, axis, x.rank))));
}

static void squeeze(ox_run *run) {
  ox_tensor x = ox_input(run, 0);
  const ox_list list = ox_ints_or_input(run, "axes", 1);
  const unsigned axes = ox_axes_of_list(run, list, x.rank);
  for (size_t i = x.rank; i-- > 0;) {
    if (list.count ? axes >> i & 1 : x.shape[i] == 1) {
      OX_REQUIRE(run, x.shape[i] == 1, "axis %zu has size %zu, not 1", i, x.shape[i]);
      x = ox_select(x, i, 0);
    }
  }
  ox_output(run, 0, x);
}

static void unsqueeze(ox_run *run) {
  ox_tensor x = ox_input(run, 0);
  const ox_list list = ox_ints_or_input(run, "axes", 1);
  OX_REQUIRE(run, list.at, "the axes are missing");
  const unsigned axes = ox_axes_of_list(run, list, x.rank + list.count);
  for (size_t i = 0; axes >> i; i++) {
    x = axes >> i & 1 ? ox_unsqueeze(run, x, i) : x;
  }
  ox_output(run, 0, x);
}

static void transpose(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  const ox_list list = ox_ints(run, "perm");
  OX_REQUIRE(run, !list.at || ox_axes_of_list(run, list, x.rank) == (1U << x.rank) - 1,
             "perm does not name each axis of %s", ox_describe(run, x));
  size_t order[OX_MAX_RANK] = {0};
  for (size_t i = 0; i < x.rank; i++) {
    order[i] = list.at ? ox_axis(run, list.at[i], x.rank) : x.rank - 1 - i;
  }
  ox_output(run, 0, ox_permute(x, order));
}

static void expand(ox_run *run) {
  size_t sizes[OX_MAX_RANK];
  const size_t rank = ox_shape_of_list(run, ox_input_ints(run, 1), sizes);
  ox_tensor both[] = {ox_input(run, 0), ox_view(run, NULL, OX_BOOL, rank, sizes)};
  ox_broadcast(run, both, 2);
  ox_output(run, 0, both[0]);
}

static void slice(ox_run *run) {
  ox_tensor x = ox_input(run, 0);
  const ox_list starts = ox_ints_or_input(run, "starts", 1);
  const ox_list ends = ox_ints_or_input(run, "ends", 2);
  const ox_list axes = ox_ints_or_input(run, "axes", 3);
  const ox_list steps = ox_ints_or_input(run, "steps", 4);
  OX_REQUIRE(run,
             starts.at && ends.count == starts.count && (!axes.at || axes.count == starts.count) &&
                 (!steps.at || steps.count == starts.count),
             "starts, ends, axes and steps should have one length");
  ox_axes_of_list(run, axes, x.rank);
  for (size_t i = 0; i < starts.count; i++) {
    const size_t axis = ox_axis(run, axes.at ? axes.at[i] : (int64_t)i, x.rank);
    const int64_t length = (int64_t)x.shape[axis];
    const int64_t step = steps.at ? ox_clamp(steps.at[i], -length - 1, length + 1) : 1;
    OX_REQUIRE(run, step, "a step is 0");
    const int64_t back = step < 0;
    const int64_t start = position(starts.at[i], x.shape[axis], 0, length - back);
    const int64_t end = position(ends.at[i], x.shape[axis], -back, length - back);
    const int64_t count = ox_clamp((end - start + step + (back ? 1 : -1)) / step, 0, length);
    x = ox_stride(x, axis, (size_t)start, (size_t)count, (ptrdiff_t)step);
  }
  ox_output(run, 0, x);
}

static void split(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  const size_t axis = ox_axis(run, ox_int(run, "axis", 0), x.rank);
  const ox_list sizes = ox_ints_or_input(run, "split", 1);
  const size_t parts = run->node->output_count;
  const size_t length = x.shape[axis];
  OX_REQUIRE(run,
             parts && (!sizes.count || sizes.count == parts) &&
                 ox_int(run, "num_outputs", (int64_t)parts) == (int64_t)parts,
             "the number of parts is not that of the outputs, %zu", parts);
  OX_REQUIRE(run, sizes.count || ox_opset(run) >= 18 || length % parts == 0,
             "%zu does not split into %zu equal parts", length, parts);
  for (size_t i = 0, start = 0; i < parts; i++) {
    const size_t left = length - start;
    const size_t count =
        sizes.count ? ox_size(run, sizes.at[i]) : ox_min((length + parts - 1) / parts, left);
    OX_REQUIRE(run, i + 1 < parts ? count <= left : count == left, "the parts do not add up to %zu",
               length);
    ox_output(run, i, ox_narrow(x, axis, start, count));
    start += count;
  }
}

const ox_operator ox_shapes_operators[] = {
    OX_OP("BitCast", bit_cast, 1, "to"),
    OX_OP("Cast", cast, 1, "to saturate round_mode"), /* the last two are for 8-bit floats */
    OX_OP("CastLike", cast_like, 2, "saturate round_mode"),
    OX_OP("Expand", expand, 2),
    OX_OP("Flatten", flatten, 1, "axis"),
    OX_OP("Identity", identity, 1, .takes_sequences = true),
    OX_OP("Reshape", reshape, 2, "allowzero"),
    OX_OP("Shape", shape, 1, "start end"),
    OX_OP("Size", size, 1),
    OX_OP("Slice", slice, 5, "starts ends axes"),
    OX_OP("Split", split, 2, "axis split num_outputs"),
    OX_OP("Squeeze", squeeze, 2, "axes"),
    OX_OP("Transpose", transpose, 1, "perm", .follows = true),
    OX_OP("Unsqueeze", unsqueeze, 2, "axes"),
    OX_END};
