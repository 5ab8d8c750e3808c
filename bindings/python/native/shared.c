#include "shared.h"

#include <string.h>

#include "tensor.h"

enum { SHARE_UNIT = 64 }; /* elements, so that threads write no cache line in common */

typedef struct {
  const float *x, *y;
  float *out;
  size_t count, share;
  bool multiplies;
} job;

static void run_share(void *argument, size_t task) {
  const job *self = argument;
  const size_t first = task * self->share, end = Py_MIN(first + self->share, self->count);
  const float *x = self->x, *y = self->y;
  float *out = self->out;
  if (self->multiplies) {
    for (size_t i = first; i < end; i++) {
      out[i] = x[i] * y[i];
    }
  } else {
    for (size_t i = first; i < end; i++) {
      out[i] = x[i] + y[i];
    }
  }
}

/* 0 unless its strides are those of a new tensor. */
static size_t count_if_contiguous(PyObject *given, samebits_tensor *tensor) {
  size_t count = describe_tensor(given, tensor) && tensor->dtype == SAMEBITS_FLOAT32;
  for (size_t axis = count ? tensor->rank : 0; count && axis-- > 0;) {
    count = tensor->strides[axis] == (ptrdiff_t)count ? count * tensor->shape[axis] : 0;
  }
  return count;
}

static bool overlap_in_part(const void *a, const void *b, size_t bytes) {
  return a != b && (uintptr_t)a < (uintptr_t)b + bytes && (uintptr_t)b < (uintptr_t)a + bytes;
}

PyObject *combined(samebits_context *context, PyObject *x, PyObject *y, bool multiplies,
                   bool in_place) {
  const size_t threads = samebits_context_threads(context);
  samebits_tensor left, right, out;
  const size_t count = threads > 1 ? count_if_contiguous(x, &left) : 0;
  if (!count || count_if_contiguous(y, &right) != count || left.rank != right.rank ||
      memcmp(left.shape, right.shape, left.rank * sizeof *left.shape) != 0 ||
      (in_place &&
       (overlap_in_part(left.data, right.data, count * sizeof(float)) || !announce_write(x)))) {
    return NULL;
  }
  PyObject *result =
      in_place ? Py_NewRef(x)
               : new_tensor(SAMEBITS_FLOAT32, (int)left.rank, (const Py_ssize_t *)left.shape, NULL);
  if (!result || !describe_tensor(result, &out)) {
    Py_XDECREF(result);
    return NULL;
  }
  const size_t share = Py_MAX((count + threads - 1) / threads, LEAST_SHARED_ELEMENTS / 2);
  job self = {
      left.data, right.data, out.data, count, (share + SHARE_UNIT - 1) / SHARE_UNIT * SHARE_UNIT,
      multiplies};
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = samebits_context_run(context, (count + self.share - 1) / self.share,
                                            run_share, &self));
  if (!succeeded(status)) {
    Py_CLEAR(result);
  }
  return result;
}
