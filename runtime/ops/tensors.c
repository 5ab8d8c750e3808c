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
  SB_REFUSE_IF(tensor->dtype != dtype, "%s has dtype %zu, but it must be %s", name, tensor->dtype,
               dtype == SAMEBITS_INT64 ? "SAMEBITS_INT64" : "SAMEBITS_FLOAT32");
  const size_t bytes = extent_of(tensor).bytes;
  if (bytes == 0) {
    return SAMEBITS_OK;
  }
  SB_TRY(sb_check_count(sb_divide_up(bytes, sizeof(float)), name, "shape and strides"));
  const size_t alignment = dtype == SAMEBITS_INT64 ? _Alignof(int64_t) : sb_dtype_bytes(dtype);
  SB_REFUSE_IF((uintptr_t)tensor->data % alignment, "%s is not aligned to %zu bytes", name,
               alignment);
  SB_REFUSE_IF(!tensor->data, "%s has elements, but its data is NULL", name);
  return SAMEBITS_OK;
}

samebits_status sb_check_apart(const samebits_tensor *out, const char *name,
                               const samebits_tensor *input) {
  const extent written = extent_of(out), read = extent_of(input);
  SB_REFUSE_IF(written.bytes && read.bytes &&
                   sb_overlap((const char *)out->data - written.before, written.bytes,
                              (const char *)input->data - read.before, read.bytes),
               "out overlaps %s, gaps included", name);
  return SAMEBITS_OK;
}
