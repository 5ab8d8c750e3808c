#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "onnx/tensors/tensor.h"

size_t ox_count_axes(ox_tensor x, size_t first, size_t end) {
  size_t count = 1;
  for (size_t i = first; i < end; i++) {
    count *= x.shape[i];
  }
  return count;
}

size_t ox_count(ox_tensor x) { return ox_count_axes(x, 0, x.rank); }

bool ox_same_shape(ox_tensor a, ox_tensor b) {
  return a.rank == b.rank && memcmp(a.shape, b.shape, a.rank * sizeof *a.shape) == 0;
}

bool ox_is_dense(ox_tensor x) {
  size_t count = 1;
  bool dense = true;
  for (size_t i = x.rank; i-- > 0; count *= x.shape[i]) {
    dense &= x.shape[i] == 1 || x.strides[i] == (ptrdiff_t)count;
  }
  return dense || count == 0;
}

bool ox_is_channels_last(ox_tensor x) {
  return x.rank > 2 && !ox_is_dense(x) && ox_is_dense(ox_move_axis(x, 1, x.rank - 1));
}

const char *ox_describe(ox_run *run, ox_tensor x) {
  enum { room = 256 };
  char *text = ox_temporary(run, room, 1);
  size_t length = (size_t)snprintf(text, room, "%s [", ox_name(x.type));
  for (size_t i = 0; i < x.rank; i++) {
    length += (size_t)snprintf(text + length, room - length, i ? ", %zu" : "%zu", x.shape[i]);
  }
  text[length] = ']';
  return text;
}

size_t ox_size(ox_run *run, int64_t size) {
  OX_REQUIRE(run, size >= 0, "a size is negative (%lld)", (long long)size);
  OX_SUPPORT(run, (uint64_t)size <= OX_MAX_ELEMENTS, "a size of %lld is above the limit of %llu",
             (long long)size, (unsigned long long)OX_MAX_ELEMENTS);
  return (size_t)size;
}

size_t ox_axis(ox_run *run, int64_t axis, size_t rank) {
  OX_REQUIRE(run, axis >= -(int64_t)rank && axis < (int64_t)rank,
             "axis %lld is out of range for rank %zu", (long long)axis, rank);
  return (size_t)(axis < 0 ? axis + (int64_t)rank : axis);
}

size_t ox_times(ox_run *run, size_t a, size_t b) {
  const bool small = (uint64_t)(a | b) >> 32 == 0; /* which spares a division */
  OX_SUPPORT(run, small ? (uint64_t)a * b <= OX_MAX_ELEMENTS : !b || a <= OX_MAX_ELEMENTS / b,
             "a tensor would have more than the limit of %llu elements",
             (unsigned long long)OX_MAX_ELEMENTS);
  return a * b;
}

static void check_rank(ox_run *run, size_t rank) {
  OX_SUPPORT(run, rank <= OX_MAX_RANK, "a tensor would have rank %zu; the limit is %d", rank,
             OX_MAX_RANK);
}

ox_tensor ox_view(ox_run *run, const void *data, ox_type type, size_t rank, const size_t *shape) {
  check_rank(run, rank);
  ox_tensor x = {.data = (void *)data, .type = type, .rank = rank};
  size_t stride = 1;
  for (size_t i = rank; i-- > 0;) {
    x.shape[i] = shape[i];
    x.strides[i] = (ptrdiff_t)stride;
    stride = ox_times(run, stride, ox_max(shape[i], 1));
  }
  return x;
}

ox_tensor ox_permute(ox_tensor x, const size_t *order) {
  ox_tensor y = x;
  for (size_t i = 0; i < x.rank; i++) {
    y.shape[i] = x.shape[order[i]];
    y.strides[i] = x.strides[order[i]];
  }
  return y;
}

ox_tensor ox_move_axis(ox_tensor x, size_t from, size_t to) {
  size_t order[OX_MAX_RANK] = {0};
  for (size_t i = 0; i < x.rank; i++) {
    const size_t other = i - (i > to);
    order[i] = i == to ? from : other + (other >= from);
  }
  return ox_permute(x, order);
}

ox_tensor ox_transpose(ox_tensor x) { return ox_move_axis(x, x.rank - 1, x.rank - 2); }

ox_tensor ox_stride(ox_tensor x, size_t axis, size_t start, size_t count, ptrdiff_t step) {
  x.shape[axis] = count;
  if (ox_count(x)) {
    const ptrdiff_t offset = (ptrdiff_t)(start * ox_bytes(x.type)) * x.strides[axis];
    x.data = x.packed ? NULL : (char *)x.data + offset;
    x.strides[axis] *= count > 1 ? step : 1;
  }
  return x;
}

ox_tensor ox_narrow(ox_tensor x, size_t axis, size_t start, size_t count) {
  return ox_stride(x, axis, start, count, 1);
}

ox_tensor ox_reverse(ox_tensor x, size_t axis) {
  return ox_stride(x, axis, x.shape[axis] - 1, x.shape[axis], -1);
}

ox_tensor ox_select(ox_tensor x, size_t axis, size_t index) {
  x = ox_move_axis(ox_narrow(x, axis, index, 1), axis, x.rank - 1);
  x.rank--;
  return x;
}

ox_tensor ox_unsqueeze(ox_run *run, ox_tensor x, size_t axis) {
  check_rank(run, x.rank + 1);
  x.shape[x.rank] = 1;
  x.strides[x.rank++] = 1;
  return ox_move_axis(x, x.rank - 1, axis);
}

ox_tensor ox_along(ox_run *run, ox_tensor list, size_t axis, size_t rank) {
  while (list.rank < rank) {
    list = ox_unsqueeze(run, list, list.rank);
  }
  return ox_move_axis(list, 0, axis);
}

ox_tensor ox_expand(ox_run *run, ox_tensor x, size_t rank, const size_t *shape) {
  if (!x.type) {
    return x;
  }
  ox_tensor y = ox_view(run, x.data, x.type, rank, shape);
  y.block = x.block;
  bool fits = x.rank <= rank;
  for (size_t i = 1; fits && i <= rank; i++) {
    const size_t size = i <= x.rank ? x.shape[x.rank - i] : 1;
    fits = size == 1 || size == shape[rank - i];
    y.strides[rank - i] = size == 1 ? 0 : x.strides[x.rank - i];
  }
  OX_REQUIRE(run, fits, "%s does not broadcast to %s", ox_describe(run, x), ox_describe(run, y));
  return y;
}

void ox_broadcast(ox_run *run, ox_tensor *tensors, size_t count) {
  size_t rank = 0;
  size_t shape[OX_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1}; /* its last `rank` sizes */
  for (const ox_tensor *x = tensors; x < tensors + count; x++) {
    rank = ox_max(rank, x->rank);
    for (size_t i = 0; i < x->rank; i++) {
      size_t *size = &shape[OX_MAX_RANK - x->rank + i];
      *size = *size == 1 ? x->shape[i] : *size;
    }
  }
  for (size_t i = 0; i < count; i++) {
    tensors[i] = ox_expand(run, tensors[i], rank, shape + OX_MAX_RANK - rank);
  }
}

/* From the innermost outwards, cuts y's axes from runs of x's that have one even stride. */
static bool find_strides(ox_tensor x, ox_tensor *y) {
  size_t next = x.rank;
  size_t left = 1;
  ptrdiff_t stride = 1;
  for (size_t i = y->rank; i-- > 0;) {
    while (left % y->shape[i]) {
      if (next == 0) {
        return false;
      }
      next--;
      if (left == 1) {
        stride = x.strides[next];
      } else if (x.shape[next] > 1 && x.strides[next] != stride * (ptrdiff_t)left) {
        return false;
      }
      left *= x.shape[next];
    }
    y->strides[i] = stride;
    stride *= (ptrdiff_t)y->shape[i];
    left /= y->shape[i];
  }
  return true;
}

ox_tensor ox_reshape(ox_run *run, ox_tensor x, size_t rank, const size_t *shape) {
  ox_tensor y = ox_view(run, NULL, x.type, rank, shape);
  OX_REQUIRE(run, ox_count(x) == ox_count(y), "%s cannot be reshaped to %s", ox_describe(run, x),
             ox_describe(run, y));
  ox_tensor strided = y;
  if (!ox_is_dense(x) && find_strides(x, &strided)) {
    y = strided;
  } else {
    x = ox_dense(run, x);
  }
  y.data = x.data;
  y.block = x.block;
  return y;
}

ox_tensor ox_merge(ox_run *run, ox_tensor x, size_t first, size_t end) {
  size_t shape[OX_MAX_RANK + 1];
  memcpy(shape, x.shape, first * sizeof *shape);
  shape[first] = ox_count_axes(x, first, end);
  memcpy(shape + first + 1, x.shape + end, (x.rank - end) * sizeof *shape);
  return ox_reshape(run, x, x.rank + 1 - (end - first), shape);
}

void ox_memory_order(ox_tensor x, size_t *order) {
  for (size_t i = 0; i < x.rank; i++) {
    order[i] = i;
    for (size_t j = i, hole = i; x.shape[i] > 1 && x.strides[i] && j-- > 0;) {
      const size_t other = order[j];
      if (x.shape[other] > 1 && x.strides[other] && llabs(x.strides[other]) < llabs(x.strides[i])) {
        order[hole] = other;
        order[j] = i;
        hole = j;
      }
    }
  }
}
