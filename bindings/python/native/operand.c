#include "operand.h"

#include <stdarg.h>
#include <string.h>

#include "options.h"
#include "tensor.h"

static bool has_native_format(const operand *self) {
  const char *format = self->view.format;
  const bool has_prefix = *format == '=' || *format == (PY_LITTLE_ENDIAN ? '<' : '>');
  return strcmp(format + has_prefix, element_format(self)) == 0;
}

static bool is_addressable(const operand *self) {
  const Py_buffer *view = &self->view;
  uintptr_t offsets = (uintptr_t)view->buf;
  for (int axis = 0; axis < view->ndim; axis++) {
    if (view->shape[axis] > 1) {
      if (view->strides[axis] < 0) {
        return false;
      }
      offsets |= (uintptr_t)view->strides[axis];
    }
  }
  return offsets % element_bytes(self) == 0 && has_native_format(self);
}

/* Takes over the reference to `array`: an ndarray, a tensor on a GPU, or NULL after an error. */
static bool hold(operand *self, PyObject *array) {
  close_operand(self);
  const bool held = array && ((PyObject *)Py_TYPE(array) == arrays.ndarray
                                  ? PyObject_GetBuffer(array, &self->view, PyBUF_RECORDS_RO) == 0
                                  : view_on_gpu(self, array));
  Py_XDECREF(array);
  self->addressable = held && is_addressable(self);
  return held;
}

/* Anything else, whether it needs converting or refusing, is for Python to look at. */
static bool hold_if_plain(operand *self, PyObject *given) {
  if ((PyObject *)Py_TYPE(given) != arrays.ndarray) {
    const bool viewed = view_tensor(self, given);
    self->addressable = viewed && is_addressable(self);
    return viewed;
  }
  if (!hold(self, Py_NewRef(given))) {
    PyErr_Clear(); /* some dtypes, such as datetime64, have no buffer format */
    return false;
  }
  return self->addressable;
}

static bool holds_tensor(const operand *self) { return self->view.shape == self->tensor_shape; }

static bool hold_number(operand *self, PyObject *given) {
  self->view = (Py_buffer){.buf = &self->number, .len = sizeof(float), .itemsize = sizeof(float)};
  self->addressable = true;
  return read_number(self->name, given, &self->number);
}

static bool hold_weights(operand *self, PyObject *given) {
  PyObject *found = PyObject_CallFunction(arrays.as_weights, "Os", given, self->name);
  PyObject *array = NULL;
  int dtype = SAMEBITS_FLOAT32;
  const bool parsed = found && PyArg_ParseTuple(found, "Oi", &array, &dtype);
  self->dtype = (samebits_dtype)dtype;
  const bool held = parsed && hold(self, Py_NewRef(array));
  Py_XDECREF(found);
  return held;
}

bool open_input(operand *self, PyObject *given) {
  if (self->kind == FLOATS_OR_NUMBER && is_number(given)) {
    return hold_number(self, given);
  }
  const bool held = hold_if_plain(self, given);
  if (held || PyErr_Occurred()) {
    return held;
  }
  if (self->kind == WEIGHTS) {
    return hold_weights(self, given);
  }
  PyObject *convert = self->kind == BOOLEANS ? arrays.as_mask : arrays.as_input;
  return hold(self, PyObject_CallFunction(convert, "Os", given, self->name));
}

bool open_array(operand *self, PyObject *array) { return hold(self, Py_NewRef(array)); }

bool open_output(operand *self, PyObject *given) {
  if (hold_if_plain(self, given) && !self->view.readonly && has_separate_rows(self)) {
    return !holds_tensor(self) || announce_write(given);
  }
  return !PyErr_Occurred() &&
         hold(self, PyObject_CallFunctionObjArgs(arrays.as_output, given, NULL));
}

bool open_new(operand *self, int rank, const Py_ssize_t *shape) {
  PyObject *sizes = shape_tuple(rank, shape);
  PyObject *type = self->dtype == SAMEBITS_FLOAT32 ? arrays.float32 : arrays.float16;
  const bool opened =
      sizes && hold(self, PyObject_CallFunctionObjArgs(arrays.empty, sizes, type, NULL));
  Py_XDECREF(sizes);
  return opened;
}

bool open_new_tensor(operand *self, int rank, const Py_ssize_t *shape) {
  close_operand(self);
  PyObject *tensor = new_tensor(SAMEBITS_FLOAT32, rank, shape, NULL);
  const bool held = tensor && hold_if_plain(self, tensor);
  Py_XDECREF(tensor);
  return held || (!PyErr_Occurred() && open_new(self, rank, shape));
}

bool open_new_beside(operand *self, const operand *other, int rank, const Py_ssize_t *shape) {
  return other->on_gpu ? hold(self, PyObject_CallFunction(gpu.empty_beside, "ON", other->view.obj,
                                                          shape_tuple(rank, shape)))
                       : open_new(self, rank, shape);
}

bool move_number(operand *self, const operand *other) {
  if (!other->on_gpu || self->view.buf != &self->number) {
    return true;
  }
  int bits = 0; /* a conversion would depend on the thread's floating-point state */
  memcpy(&bits, &self->number, sizeof bits);
  return hold(self, PyObject_CallFunction(gpu.number_beside, "Oi", other->view.obj, bits));
}

void close_operand(operand *self) {
  if (self->on_gpu) {
    PyMem_Free(self->view.shape);
    self->on_gpu = false;
  }
  if (self->view.obj) {
    PyBuffer_Release(&self->view);
  }
}

static const layout_helpers *layouts_of(const operand *self) {
  return self->on_gpu ? &gpu.layouts : &arrays.layouts;
}

/* A new reference to what its layout helpers take in the operand's place. */
static PyObject *array_of(const operand *self) {
  if (holds_tensor(self)) {
    return PyObject_CallFunctionObjArgs(arrays.tensor_as_array, self->view.obj, NULL);
  }
  if (self->view.obj) {
    return Py_NewRef(self->view.obj);
  }
  operand scalar = {0};
  if (!open_new(&scalar, 0, NULL)) {
    return NULL;
  }
  memcpy(scalar.view.buf, &self->number, sizeof(float));
  PyObject *array = Py_NewRef(scalar.view.obj);
  close_operand(&scalar);
  return array;
}

bool is_only_misaligned(const operand *self, char order) {
  return self->view.obj && !self->addressable && !self->on_gpu && has_native_format(self) &&
         PyBuffer_IsContiguous(&self->view, order);
}

/* A mapped checkpoint's parameters may need this on every call, so it does without Python. */
static bool copy_bytes(operand *self) {
  operand copy = {.dtype = self->dtype};
  const bool opened = open_new(&copy, self->view.ndim, self->view.shape);
  if (opened) {
    memcpy(copy.view.buf, self->view.buf, (size_t)self->view.len);
  }
  const bool held = opened && open_array(self, copy.view.obj);
  close_operand(&copy);
  return held;
}

bool copy_distinct(operand *self, int dense_axes) {
  if (is_only_misaligned(self, 'C')) {
    return copy_bytes(self);
  }
  return hold(self, PyObject_CallFunction(layouts_of(self)->distinct_copy, "Ni", array_of(self),
                                          self->view.ndim - dense_axes));
}

bool expand_operand(operand *self, int rank, const Py_ssize_t *shape) {
  return hold(self, PyObject_CallFunction(layouts_of(self)->expanded_copy, "NN", array_of(self),
                                          shape_tuple(rank, shape)));
}

bool collapse_operand(operand *self, Py_ssize_t columns) {
  return hold(
      self, PyObject_CallFunction(layouts_of(self)->collapsed_copy, "Nn", array_of(self), columns));
}

static PyObject *transposed(const operand *self, const int *order) {
  Py_ssize_t axes[PyBUF_MAX_NDIM];
  for (int axis = 0; axis < self->view.ndim; axis++) {
    axes[axis] = order[axis];
  }
  return PyObject_CallFunction(layouts_of(self)->transpose, "NN", array_of(self),
                               shape_tuple(self->view.ndim, axes));
}

bool transpose_operand(operand *self, const int *order) {
  return hold(self, transposed(self, order));
}

/* Takes over the reference to `target`, which is NULL after an error. */
static bool fill(PyObject *target, const operand *values) {
  PyObject *source = target ? array_of(values) : NULL;
  const bool filled = source && PyObject_SetItem(target, Py_Ellipsis, source) == 0;
  Py_XDECREF(source);
  Py_XDECREF(target);
  return filled;
}

bool assign(const operand *self, const operand *values) { return fill(array_of(self), values); }

bool assign_transposed(const operand *self, const int *order, const operand *values) {
  return fill(transposed(self, order), values);
}

bool zero_unless(const operand *self, const operand *kept) {
  PyObject *target = array_of(self);
  PyObject *done =
      target ? PyObject_CallFunction(layouts_of(self)->zero_unless, "NN", target, array_of(kept))
             : NULL;
  Py_XDECREF(done);
  return done != NULL;
}

bool make_dense(operand *self) {
  return !self->view.obj || is_dense(self) || copy_distinct(self, self->view.ndim);
}

bool is_dense(const operand *self) {
  return self->addressable && PyBuffer_IsContiguous(&self->view, 'C');
}

bool has_dense_rows(const operand *self) {
  const int last = self->view.ndim - 1;
  size_t covered = 1;
  for (int axis = last; axis >= 0; axis--) {
    if (size_along(self, axis) > 1) {
      const size_t step = step_along(self, axis);
      if (step < covered || (axis == last && step != 1)) {
        return false;
      }
      covered += (size_along(self, axis) - 1) * step;
    }
  }
  return self->addressable;
}

bool has_separate_rows(const operand *self) {
  const int last = self->view.ndim - 1;
  if (size_along(self, last) > 1 && step_along(self, last) != 1) {
    return false;
  }
  /* Each axis must step over everything that the axes of no greater step cover. */
  for (int axis = 0; axis < last; axis++) {
    const size_t step = step_along(self, axis);
    size_t covered = 1;
    for (int other = 0; other <= last; other++) {
      if (other != axis && step_along(self, other) <= step) {
        covered += (size_along(self, other) - 1) * step_along(self, other);
      }
    }
    if (size_along(self, axis) > 1 && step < covered) {
      return false;
    }
  }
  return self->addressable;
}

bool is_same_view(const operand *a, const operand *b) {
  bool same = a->view.buf == b->view.buf && a->view.ndim == b->view.ndim;
  for (int axis = 0; same && axis < a->view.ndim; axis++) {
    same = size_along(a, axis) == size_along(b, axis) && step_along(a, axis) == step_along(b, axis);
  }
  return same;
}

static uintptr_t end_of(const operand *self) {
  size_t elements = 1;
  for (int axis = 0; axis < self->view.ndim; axis++) {
    elements += (size_along(self, axis) - 1) * step_along(self, axis);
  }
  return (uintptr_t)self->view.buf + elements * element_bytes(self);
}

bool may_overlap(const operand *a, const operand *b) {
  return a->view.len > 0 && b->view.len > 0 && (uintptr_t)a->view.buf < end_of(b) &&
         (uintptr_t)b->view.buf < end_of(a);
}

PyObject *shape_tuple(int rank, const Py_ssize_t *shape) {
  PyObject *tuple = PyTuple_New(rank);
  for (int axis = 0; tuple && axis < rank; axis++) {
    PyObject *size = PyLong_FromSsize_t(shape[axis]);
    if (!size || PyTuple_SetItem(tuple, axis, size) < 0) {
      Py_CLEAR(tuple);
    }
  }
  return tuple;
}

static PyObject *describe(const operand *self) {
  PyObject *shape = shape_tuple(self->view.ndim, self->view.shape);
  PyObject *text = shape ? PyUnicode_FromFormat("%s has shape %R", self->name, shape) : NULL;
  Py_XDECREF(shape);
  return text;
}

bool shape_error(const operand *a, const operand *b, const char *reason, ...) {
  va_list values;
  va_start(values, reason);
  PyObject *why = PyUnicode_FromFormatV(reason, values);
  va_end(values);
  PyObject *first = why ? describe(a) : NULL;
  PyObject *second = first && b ? describe(b) : NULL;
  if (second) {
    PyErr_Format(PyExc_ValueError, "%U and %U, but %U", first, second, why);
  } else if (first && !b) {
    PyErr_Format(PyExc_ValueError, "%U, but %U", first, why);
  }
  Py_XDECREF(why);
  Py_XDECREF(first);
  Py_XDECREF(second);
  return false;
}

bool needs_shape(const operand *self, const char *reason, int rank, const Py_ssize_t *shape) {
  PyObject *wanted = shape_tuple(rank, shape);
  if (wanted) {
    shape_error(self, NULL, reason, wanted);
    Py_DECREF(wanted);
  }
  return false;
}
