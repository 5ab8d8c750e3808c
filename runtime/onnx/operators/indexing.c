/* Gathers and scatters. Each turns its indices into places in a dense tensor, which count runs of
 * elements, and then moves those runs. */
#include <string.h>

#include "onnx/operator.h"

/* A dense int64 copy. */
static ox_tensor writable_indices(ox_run *run, ox_tensor indices) {
  OX_REQUIRE(run, !ox_is_float(indices.type), "the indices are %s", ox_name(indices.type));
  return ox_clone(run, ox_cast(run, indices, OX_INT64));
}

static int64_t checked_index(ox_run *run, int64_t index, size_t size) {
  OX_REQUIRE(run, index >= -(int64_t)size && index < (int64_t)size,
             "index %lld is out of range for a size of %zu", (long long)index, size);
  return index < 0 ? index + (int64_t)size : index;
}

static void gather_runs(char *to, const char *from, const int64_t *places, size_t count,
                        size_t bytes) {
  for (size_t i = 0; i < count; i++) {
    if (bytes == sizeof(float)) { /* a known size needs no call */
      memcpy(to + i * sizeof(float), from + (size_t)places[i] * sizeof(float), sizeof(float));
    } else {
      memcpy(to + i * bytes, from + (size_t)places[i] * bytes, bytes);
    }
  }
}

/* x's axes before `first`, the places', and x's from `end`. */
static ox_tensor gathered_shape(ox_run *run, ox_tensor x, size_t first, size_t end,
                                ox_tensor places) {
  size_t shape[3 * OX_MAX_RANK];
  memcpy(shape, x.shape, first * sizeof *shape);
  memcpy(shape + first, places.shape, places.rank * sizeof *shape);
  memcpy(shape + first + places.rank, x.shape + end, (x.rank - end) * sizeof *shape);
  return ox_view(run, NULL, x.type, first + places.rank + x.rank - end, shape);
}

/* The places count through axes [first, end). */
static ox_tensor gather_places(ox_run *run, ox_tensor x, size_t first, size_t end,
                               ox_tensor places) {
  ox_tensor y = gathered_shape(run, x, first, end, places);
  y = ox_new(run, y.type, y.rank, y.shape);
  x = ox_dense(run, x);
  const size_t bytes = ox_count_axes(x, end, x.rank) * ox_bytes(x.type);
  const size_t count = ox_count(places);
  const size_t length = ox_count_axes(x, first, end);
  const size_t outer = ox_count(y) ? ox_count_axes(x, 0, first) : 0;
  for (size_t i = 0; i < outer; i++) {
    gather_runs((char *)y.data + i * count * bytes, (const char *)x.data + i * length * bytes,
                places.data, count, bytes);
  }
  return y;
}

ox_tensor ox_take(ox_run *run, ox_tensor x, size_t axis, ox_tensor indices) {
  const ox_tensor places = writable_indices(run, indices);
  int64_t *at = places.data;
  for (size_t i = ox_count(places); i-- > 0;) {
    at[i] = checked_index(run, at[i], x.shape[axis]);
  }
  return places.rank ? gather_places(run, x, axis, axis + 1, places)
                     : ox_select(x, axis, (size_t)*at);
}

/* Each index stands for its own position, with the index put in along the axis. */
static ox_tensor element_places(ox_run *run, ox_tensor x, ox_tensor indices, size_t axis) {
  ox_require_rank(run, indices, x.rank, x.rank);
  x = ox_view(run, NULL, x.type, x.rank, x.shape);
  const int64_t stride = x.strides[axis];
  x.strides[axis] = 0;
  for (size_t i = 0; i < x.rank; i++) {
    OX_REQUIRE(run, i == axis || indices.shape[i] <= x.shape[i], "indices of %s exceed data of %s",
               ox_describe(run, indices), ox_describe(run, x));
  }
  const ox_tensor places = writable_indices(run, indices);
  size_t position[OX_MAX_RANK] = {0};
  int64_t base = 0;
  for (int64_t *at = places.data, *end = at + ox_count(places); at < end; at++) {
    *at = base + checked_index(run, *at, x.shape[axis]) * stride;
    for (size_t i = x.rank; i-- > 0; position[i] = 0) {
      base += x.strides[i];
      if (++position[i] < places.shape[i]) {
        break;
      }
      base -= (int64_t)position[i] * x.strides[i];
    }
  }
  return places;
}

/* The indices' last axis holds positions along x's axes from `batch` on. Sets the end of those. */
static ox_tensor tuple_places(ox_run *run, ox_tensor x, ox_tensor indices, size_t batch,
                              size_t *end) {
  OX_REQUIRE(run,
             batch < indices.rank && batch <= x.rank &&
                 indices.shape[indices.rank - 1] <= x.rank - batch &&
                 memcmp(x.shape, indices.shape, batch * sizeof *x.shape) == 0,
             "indices of %s do not fit data of %s", ox_describe(run, indices), ox_describe(run, x));
  const int64_t *tuple = writable_indices(run, indices).data;
  const ox_tensor places = ox_new(run, OX_INT64, indices.rank - 1, indices.shape);
  const size_t per_batch = ox_count_axes(places, batch, places.rank);
  *end = batch + indices.shape[places.rank];
  for (size_t i = 0, count = ox_count(places); i < count; i++) {
    int64_t place = (int64_t)(i / per_batch);
    for (size_t axis = batch; axis < *end; axis++) {
      place = place * (int64_t)x.shape[axis] + checked_index(run, *tuple++, x.shape[axis]);
    }
    ((int64_t *)places.data)[i] = place;
  }
  return places;
}

static void gather(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  ox_output(run, 0,
            ox_take(run, x, ox_axis(run, ox_int(run, "axis", 0), x.rank), ox_input(run, 1)));
}

ox_tensor ox_take_elements(ox_run *run, ox_tensor x, size_t axis, ox_tensor indices) {
  return gather_places(run, x, 0, x.rank, element_places(run, x, indices, axis));
}

static void gather_elements(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  const size_t axis = ox_axis(run, ox_int(run, "axis", 0), x.rank);
  ox_output(run, 0, ox_take_elements(run, x, axis, ox_input(run, 1)));
}

static void gather_nd(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  const size_t batch = ox_size(run, ox_int(run, "batch_dims", 0));
  size_t end;
  const ox_tensor places = tuple_places(run, x, ox_input(run, 1), batch, &end);
  ox_output(run, 0, gather_places(run, x, 0, end, places));
}

/* Updates take effect in their order. A reduction does together those that have no place twice. */
static ox_tensor scatter_places(ox_run *run, ox_tensor x, size_t end, ox_tensor places,
                                ox_tensor updates, int op) {
  const ox_tensor wanted = gathered_shape(run, x, 0, end, places);
  ox_require_shape(run, updates, wanted.rank, wanted.shape);
  ox_require_same_type(run, x, updates);
  const size_t count = ox_count(updates) ? ox_count(places) : 0;
  const size_t width = ox_count_axes(x, end, x.rank);
  const size_t bytes = width * ox_bytes(x.type);
  const ox_tensor y = ox_reshape(run, ox_clone(run, x), OX_SHAPE(ox_count_axes(x, 0, end), width));
  updates = ox_reshape(run, ox_dense(run, updates), OX_SHAPE(count, width));
  const int64_t *at = places.data;
  bool *taken = ox_temporary(run, op ? y.shape[0] : 0, sizeof *taken);
  for (size_t first = 0, last = op ? 0 : count; first < count; first = last) {
    const ox_block *mark = ox_mark(run);
    for (; last < count && !taken[at[last]]; last++) {
      taken[at[last]] = true;
    }
    ox_tensor values = ox_narrow(updates, 0, first, last - first);
    if (op) {
      const ox_tensor some = ox_view(run, at + first, OX_INT64, OX_SHAPE(last - first));
      values = ox_dense(run, ox_binary(run, op, gather_places(run, y, 0, 1, some), values));
    }
    for (size_t i = first; i < last; i++) {
      memcpy((char *)y.data + (size_t)at[i] * bytes, (char *)values.data + (i - first) * bytes,
             bytes);
      if (op) {
        taken[at[i]] = false;
      }
    }
    ox_release(run, mark);
  }
  return ox_reshape(run, y, x.rank, x.shape);
}

ox_tensor ox_put_elements(ox_run *run, ox_tensor x, size_t axis, ox_tensor indices,
                          ox_tensor updates) {
  return scatter_places(run, x, x.rank, element_places(run, x, indices, axis), updates, 0);
}

/* ScatterElements, or with variant 1 ScatterND. */
static void scatter(ox_run *run) {
  static const int ops[] = {0, SAMEBITS_ADD, SAMEBITS_MULTIPLY, SAMEBITS_MAXIMUM, SAMEBITS_MINIMUM};
  const int op = ops[ox_choice(run, "reduction", "none add mul max min")];
  const ox_tensor x = (op ? ox_widened : ox_input)(run, 0);
  const ox_tensor indices = ox_input(run, 1);
  size_t end = x.rank;
  const ox_tensor places =
      ox_variant(run)
          ? tuple_places(run, x, indices, 0, &end)
          : element_places(run, x, indices, ox_axis(run, ox_int(run, "axis", 0), x.rank));
  ox_output(run, 0, scatter_places(run, x, end, places, (op ? ox_widened : ox_input)(run, 2), op));
}

ox_tensor ox_true_places(ox_run *run, ox_tensor x) {
  const uint8_t *truths = ox_dense(run, ox_cast(run, x, OX_BOOL)).data;
  const ox_tensor places = ox_new(run, OX_INT64, OX_SHAPE(ox_count(x)));
  size_t count = 0;
  for (size_t i = 0; i < places.shape[0]; count += truths[i++]) {
    ((int64_t *)places.data)[count] = (int64_t)i;
  }
  return ox_narrow(places, 0, 0, count);
}

static void non_zero(ox_run *run) {
  const ox_tensor x = ox_input(run, 0);
  const ox_tensor places = ox_true_places(run, x);
  const size_t count = places.shape[0];
  const ox_tensor y = ox_new(run, OX_INT64, OX_SHAPE(x.rank, count));
  int64_t *rest = places.data;
  for (size_t axis = x.rank; axis-- > 0;) {
    for (size_t i = 0; i < count; i++) {
      ((int64_t *)y.data)[axis * count + i] = rest[i] % (int64_t)x.shape[axis];
      rest[i] /= (int64_t)x.shape[axis];
    }
  }
  ox_output(run, 0, y);
}

static void compress(ox_run *run) {
  ox_tensor x = ox_input(run, 0);
  x = ox_find_attribute(run, "axis", OX_INT) ? x : ox_merge(run, x, 0, x.rank);
  const size_t axis = ox_axis(run, ox_int(run, "axis", 0), x.rank);
  ox_output(run, 0, ox_take(run, x, axis, ox_true_places(run, ox_input(run, 1))));
}

static void one_hot(ox_run *run) {
  ox_tensor indices = ox_cast(run, ox_input(run, 0), OX_INT64);
  const size_t depth = ox_size(run, ox_input_int(run, 1, -1));
  const ox_tensor values = ox_input(run, 2);
  const size_t axis = ox_axis(run, ox_int(run, "axis", -1), indices.rank + 1);
  ox_require_shape(run, values, OX_SHAPE(2));
  indices = ox_where(run, ox_by_int(run, OX_LESS, indices, 0),
                     ox_by_int(run, SAMEBITS_ADD, indices, (int64_t)depth), indices);
  const ox_tensor hot =
      ox_binary(run, OX_EQUAL, ox_unsqueeze(run, indices, indices.rank), ox_iota(run, depth));
  ox_output(run, 0,
            ox_where(run, ox_move_axis(hot, indices.rank, axis), ox_select(values, 0, 1),
                     ox_select(values, 0, 0)));
}

const ox_operator ox_indexing_operators[] = {
    OX_OP("Compress", compress, 2, "axis"),
    OX_OP("Gather", gather, 2, "axis"),
    OX_OP("GatherElements", gather_elements, 2, "axis"),
    OX_OP("GatherND", gather_nd, 2, "batch_dims"),
    OX_OP("NonZero", non_zero, 1),
    OX_OP("OneHot", one_hot, 3, "axis"),
    OX_OP("Scatter", scatter, 3, "axis"),
    OX_OP("ScatterElements", scatter, 3, "axis reduction"),
    OX_OP("ScatterND", scatter, 3, "reduction", .variant = 1),
    OX_END};
