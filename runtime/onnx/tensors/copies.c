#include <string.h>

#include "onnx/tensors/arena.h"

ox_tensor ox_new(ox_run *run, ox_type type, size_t rank, const size_t *shape) {
  ox_tensor x = ox_view(run, NULL, type, rank, shape);
  x.data = ox_allocate(run, (uint64_t)ox_count(x) * ox_bytes(type), &x.block);
  return x;
}

ox_tensor ox_new_like(ox_run *run, ox_type type, ox_tensor like) {
  size_t order[OX_MAX_RANK];
  size_t inverse[OX_MAX_RANK] = {0};
  ox_memory_order(like, order);
  for (size_t i = 0; i < like.rank; i++) {
    inverse[order[i]] = i;
  }
  like = ox_permute(like, order);
  return ox_permute(ox_new(run, type, like.rank, like.shape), inverse);
}

ox_tensor ox_new_grown(ox_run *run, ox_tensor x, const size_t *shape) {
  for (size_t i = 0; i < x.rank; i++) {
    x.strides[i] = x.shape[i] > 1 ? x.strides[i] : 0; /* that of a size of 1 means nothing */
    x.shape[i] = shape[i];
  }
  return ox_new_like(run, x.type, x);
}

ox_tensor ox_new_image(ox_run *run, ox_tensor like, bool channels_last) {
  const size_t place = channels_last ? like.rank - 1 : 1;
  return ox_move_axis(ox_new(run, like.type, like.rank, ox_move_axis(like, 1, place).shape), place,
                      1);
}

ox_tensor ox_zeros(ox_run *run, ox_type type, size_t rank, const size_t *shape) {
  const ox_tensor x = ox_new(run, type, rank, shape);
  memset(x.data, 0, ox_count(x) * ox_bytes(type));
  return x;
}

ox_tensor ox_real_tensor(ox_run *run, float value) {
  const ox_tensor x = ox_new(run, OX_FLOAT32, 0, NULL);
  *(float *)x.data = value;
  return x;
}

ox_tensor ox_int_tensor(ox_run *run, int64_t value) {
  const ox_tensor x = ox_new(run, OX_INT64, 0, NULL);
  *(int64_t *)x.data = value;
  return x;
}

void *ox_temporary(ox_run *run, size_t count, size_t bytes_each) {
  ox_block *block;
  void *memory = ox_allocate(run, (uint64_t)count * bytes_each, &block);
  return memset(memory, 0, count * bytes_each);
}

#define COPY(bytes)                                                                                \
  for (size_t i = 0; i < count; i++) {                                                             \
    memcpy(to + (ptrdiff_t)i * to_step, from + (ptrdiff_t)i * from_step, bytes);                   \
  }

static void copy_rows(ox_tensor target, ox_tensor source) {
  const ptrdiff_t bytes = (ptrdiff_t)ox_bytes(target.type);
  for (ox_walk w = ox_walk_of(2, (ox_tensor[]){target, source}, SIZE_MAX); ox_next_row(&w);) {
    char *const to = w.at[0];
    const char *const from = w.at[1];
    const ptrdiff_t to_step = w.step[0];
    const ptrdiff_t from_step = w.step[1];
    const size_t count = w.count;
    if (to_step == bytes && from_step == bytes) {
      memcpy(to, from, count * (size_t)bytes);
    } else if (bytes == 1) {
      COPY(1)
    } else if (bytes == 2) {
      COPY(2)
    } else if (bytes == 4) {
      COPY(4)
    } else {
      COPY(8)
    }
  }
}

/* A transpose goes in strips, so that the cache lines which one row reads serve the next. */
static void copy_part(const ox_tensor *parts) {
  enum { STRIP = 64, LINE = 16 };
  const ox_tensor to = parts[0];
  const ox_tensor from = parts[1];
  for (size_t i = 0; i < to.rank; i++) {
    if (to.strides[i] == 1 && from.strides[i] >= LINE && to.shape[i] > STRIP) {
      for (size_t start = 0; start < to.shape[i]; start += STRIP) {
        const size_t count = ox_min(STRIP, to.shape[i] - start);
        copy_rows(ox_narrow(to, i, start, count), ox_narrow(from, i, start, count));
      }
      return;
    }
  }
  copy_rows(to, from);
}

void ox_copy(ox_run *run, ox_tensor to, ox_tensor from) {
  OX_REQUIRE(run, to.type == from.type, "%s is given where %s is needed", ox_name(from.type),
             ox_name(to.type));
  ox_share(run, 2, (ox_tensor[]){to, ox_expand(run, from, to.rank, to.shape)}, copy_part);
}

ox_tensor ox_clone(ox_run *run, ox_tensor x) {
  const ox_tensor y = ox_new(run, x.type, x.rank, x.shape);
  ox_copy(run, y, x);
  return y;
}

ox_tensor ox_dense(ox_run *run, ox_tensor x) { return ox_is_dense(x) ? x : ox_clone(run, x); }

ox_tensor ox_concat(ox_run *run, const ox_tensor *parts, size_t count, size_t axis) {
  ox_tensor whole = parts[0];
  size_t length = 0;
  for (size_t i = 0; i < count; i++) {
    whole.shape[axis] = parts[i].shape[axis];
    OX_REQUIRE(run, ox_same_shape(whole, parts[i]), "%s and %s cannot be joined along axis %zu",
               ox_describe(run, parts[0]), ox_describe(run, parts[i]), axis);
    length = ox_size(run, (int64_t)length + (int64_t)parts[i].shape[axis]);
  }
  whole.shape[axis] = length;
  whole = ox_new_grown(run, parts[0], whole.shape);
  for (size_t i = 0, start = 0; i < count; start += parts[i++].shape[axis]) {
    ox_copy(run, ox_narrow(whole, axis, start, parts[i].shape[axis]), parts[i]);
  }
  return whole;
}
