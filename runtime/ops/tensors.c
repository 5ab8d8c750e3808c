#include "ops/tensors.h"

#include "core/checks.h"
#include "ops/shapes.h"

enum { MOST_DESC_BYTES = 4096 };

samebits_status sb_check_sized_desc(const void *desc, size_t known) {
  SB_TRY(sb_check_given(desc, "desc"));
  const size_t size = *(const size_t *)desc;
  SB_REFUSE_IF(size < known || size > MOST_DESC_BYTES,
               "size is %zu, but it must be the descriptor's sizeof", size);
  for (size_t i = known; i < size; i++) {
    if (((const char *)desc)[i]) {
      return SB_FAIL(SAMEBITS_UNSUPPORTED,
                     "size is %zu, and an option newer than samebits " SAMEBITS_VERSION " is set",
                     size);
    }
  }
  return SAMEBITS_OK;
}

/* From the lowest element to the end of the highest, and how much of that lies before `data`. */
typedef struct {
  size_t bytes, before;
} extent;

static extent extent_of(const samebits_tensor *tensor) {
  const size_t element = sb_dtype_bytes((samebits_dtype)tensor->dtype);
  extent found = {element, 0};
  for (size_t axis = 0; axis < tensor->rank; axis++) {
    if (tensor->shape[axis] == 0) {
      return (extent){0, 0};
    }
    const bool backwards = tensor->strides[axis] < 0;
    const size_t stride = (size_t)tensor->strides[axis];
    const size_t reach =
        sb_multiply(sb_multiply(tensor->shape[axis] - 1, backwards ? 0 - stride : stride), element);
    found.bytes = sb_add(found.bytes, reach);
    found.before += backwards ? reach : 0;
  }
  return found;
}

samebits_status sb_check_tensor(const char *name, const samebits_tensor *tensor, size_t rank,
                                samebits_dtype dtype) {
  SB_TRY(sb_check_given(tensor, name));
  SB_REFUSE_IF(tensor->rank != rank, "%s has rank %zu, but it must have rank %zu", name,
               tensor->rank, rank);
  SB_REFUSE_IF(tensor->dtype != dtype, "%s has dtype %zu (%s), but it must be %s", name,
               tensor->dtype, sb_dtype_name(tensor->dtype), sb_dtype_name(dtype));
  const size_t bytes = extent_of(tensor).bytes;
  if (bytes == 0) {
    return SAMEBITS_OK;
  }
  SB_TRY(sb_check_count(sb_divide_up(bytes, sizeof(float)), name, "shape and strides"));
  const size_t alignment = sb_min(sb_dtype_bytes(dtype), _Alignof(int64_t));
  SB_REFUSE_IF((uintptr_t)tensor->data % alignment, "%s is not aligned to %zu bytes", name,
               alignment);
  SB_REFUSE_IF(!tensor->data, "%s has elements, but its data is NULL", name);
  return SAMEBITS_OK;
}

bool sb_tensors_overlap(const samebits_tensor *a, const samebits_tensor *b) {
  const extent of_a = extent_of(a), of_b = extent_of(b);
  return of_a.bytes && of_b.bytes &&
         sb_overlap((const char *)a->data - of_a.before, of_a.bytes,
                    (const char *)b->data - of_b.before, of_b.bytes);
}

samebits_status sb_check_apart(const samebits_tensor *out, const char *name,
                               const samebits_tensor *input) {
  SB_REFUSE_IF(sb_tensors_overlap(out, input), "out overlaps %s, gaps included", name);
  return SAMEBITS_OK;
}

samebits_status sb_check_distinct(const char *name, const samebits_tensor *tensor) {
  sb_step axes[SAMEBITS_MAX_RANK];
  for (size_t axis = 0; axis < tensor->rank; axis++) {
    axes[axis] = (sb_step){tensor->shape[axis], sb_magnitude(tensor->strides[axis])};
  }
  SB_REFUSE_IF(sb_elements(tensor) && sb_rows_collide(axes, tensor->rank, 1),
               "%s's strides make its elements overlap or interleave", name);
  return SAMEBITS_OK;
}

size_t sb_elements(const samebits_tensor *tensor) {
  size_t count = 1;
  for (size_t axis = 0; axis < tensor->rank; axis++) {
    count = sb_multiply(count, tensor->shape[axis]);
  }
  return count;
}
