#include "converted.h"

#include "tensor.h"

/* Below this many elements, other threads would gain less than the GIL's release costs. */
enum { LEAST_WITHOUT_GIL = 4096 };

static bool describe_distinct(PyObject *given, samebits_tensor *tensor) {
  bool distinct = describe_tensor(given, tensor) && tensor->dtype <= SAMEBITS_FLOAT16;
  for (size_t axis = 0; distinct && axis < tensor->rank; axis++) {
    distinct = tensor->strides[axis] > 0 || tensor->shape[axis] == 1;
  }
  return distinct;
}

static bool convert(samebits_context *context, const samebits_tensor *x, PyObject *target) {
  samebits_tensor out;
  if (!describe_distinct(target, &out)) {
    return false;
  }
  size_t count = 1;
  for (size_t axis = 0; axis < x->rank; axis++) {
    count *= x->shape[axis];
  }
  const samebits_convert_desc desc = {sizeof desc, x, &out};
  samebits_status status = SAMEBITS_OK;
  if (count < LEAST_WITHOUT_GIL) {
    status = samebits_convert(context, &desc);
  } else {
    WITHOUT_GIL(status = samebits_convert(context, &desc));
  }
  return status == SAMEBITS_OK;
}

static bool lies_within(const samebits_tensor *x, size_t inner, size_t outer) {
  if (x->strides[inner] != x->strides[outer]) {
    return x->strides[inner] < x->strides[outer];
  }
  return x->shape[inner] != x->shape[outer] ? x->shape[inner] < x->shape[outer] : inner > outer;
}

/* x's own strides if it has no gaps, and otherwise dense ones in the same order. */
static void lay_out_like(const samebits_tensor *x, Py_ssize_t *strides) {
  bool has_gaps = false;
  for (size_t axis = 0; axis < x->rank; axis++) {
    strides[axis] = 1;
    for (size_t other = 0; other < x->rank; other++) {
      strides[axis] *= lies_within(x, other, axis) ? (Py_ssize_t)x->shape[other] : 1;
    }
    has_gaps |= x->shape[axis] > 1 && strides[axis] != x->strides[axis];
  }
  for (size_t axis = 0; !has_gaps && axis < x->rank; axis++) {
    strides[axis] = x->strides[axis];
  }
}

PyObject *converted(samebits_context *context, PyObject *tensor, size_t dtype) {
  samebits_tensor x;
  if (!describe_distinct(tensor, &x)) {
    return NULL;
  }
  Py_ssize_t strides[SAMEBITS_MAX_RANK];
  lay_out_like(&x, strides);
  PyObject *result = new_tensor(dtype, (int)x.rank, (const Py_ssize_t *)x.shape, strides);
  if (result && !convert(context, &x, result)) {
    Py_CLEAR(result);
  }
  return result;
}

bool convert_into(samebits_context *context, PyObject *tensor, PyObject *target) {
  samebits_tensor x;
  return describe_distinct(tensor, &x) && convert(context, &x, target);
}

/* converted(context, tensor, dtype) gives None if it declines. */
PyObject *py_converted(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  samebits_context *context = has_arguments(count, 3) ? context_of(args[0]) : NULL;
  const size_t dtype = context ? PyLong_AsSize_t(args[2]) : 0;
  if (PyErr_Occurred()) {
    return NULL;
  }
  PyObject *result = dtype <= SAMEBITS_FLOAT16 ? converted(context, args[1], dtype) : NULL;
  return result || PyErr_Occurred() ? result : Py_NewRef(Py_None);
}
