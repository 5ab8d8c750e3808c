#include "operand.h"

#include <stdarg.h>
#include <string.h>

static bool is_native_float(const char *format) {
  const bool has_prefix = *format == '=' || *format == (PY_LITTLE_ENDIAN ? '<' : '>');
  return strcmp(format + has_prefix, "f") == 0;
}

static bool is_addressable(const Py_buffer *view) {
  uintptr_t offsets = (uintptr_t)view->buf;
  for (int axis = 0; axis < view->ndim; axis++) {
    if (view->shape[axis] > 1) {
      if (view->strides[axis] < 0) {
        return false;
      }
      offsets |= (uintptr_t)view->strides[axis];
    }
  }
  return offsets % sizeof(float) == 0 && is_native_float(view->format);
}

/* Takes over the reference to `array`, a float32 ndarray or NULL after an error. */
static bool hold(operand *self, PyObject *array) {
  close_operand(self);
  const bool held = array && PyObject_GetBuffer(array, &self->view, PyBUF_RECORDS_RO) == 0;
  Py_XDECREF(array);
  self->addressable = held && is_addressable(&self->view);
  return held;
}

/* Anything else, whether it needs converting or refusing, is for Python to look at. */
static bool hold_if_plain(operand *self, PyObject *given) {
  if ((PyObject *)Py_TYPE(given) != arrays.ndarray) {
    return false;
  }
  if (!hold(self, Py_NewRef(given))) {
    PyErr_Clear(); /* some dtypes, such as datetime64, have no buffer format */
    return false;
  }
  return self->addressable;
}

bool open_input(operand *self, PyObject *given) {
  return hold_if_plain(self, given) ||
         hold(self, PyObject_CallFunction(arrays.as_input, "Os", given, self->name));
}

bool open_output(operand *self, PyObject *given) {
  return (hold_if_plain(self, given) && !self->view.readonly && has_dense_rows(self)) ||
         hold(self, PyObject_CallFunctionObjArgs(arrays.as_output, given, NULL));
}

bool open_new(operand *self, int rank, const Py_ssize_t *shape) {
  PyObject *sizes = shape_tuple(rank, shape);
  const bool opened =
      sizes && hold(self, PyObject_CallFunctionObjArgs(arrays.empty, sizes, arrays.float32, NULL));
  Py_XDECREF(sizes);
  return opened;
}

void close_operand(operand *self) {
  if (self->view.obj) {
    PyBuffer_Release(&self->view);
  }
}

bool copy_operand(operand *self) {
  return hold(self, PyObject_CallFunctionObjArgs(arrays.dense_copy, self->view.obj, NULL));
}

bool make_dense(operand *self) { return !self->view.obj || is_dense(self) || copy_operand(self); }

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

static uintptr_t end_of(const operand *self) {
  size_t floats = 1;
  for (int axis = 0; axis < self->view.ndim; axis++) {
    floats += (size_along(self, axis) - 1) * step_along(self, axis);
  }
  return (uintptr_t)self->view.buf + floats * sizeof(float);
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
