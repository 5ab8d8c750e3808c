#include "options.h"

#include <fenv.h>

static PyObject *ops_by_name;

bool index_op_names(void) {
  ops_by_name = PyDict_New();
  bool indexed = ops_by_name != NULL;
  for (size_t op = 0; indexed && op < sb_op_limit; op++) {
    if (sb_operations[op].name) {
      PyObject *number = PyLong_FromSize_t(op);
      indexed = number && PyDict_SetItemString(ops_by_name, sb_operations[op].name, number) == 0;
      Py_XDECREF(number);
    }
  }
  return indexed;
}

static PyObject *listed_names(unsigned kinds) {
  PyObject *text = PyUnicode_FromString("");
  for (size_t op = 0; text && op < sb_op_limit; op++) {
    if (sb_op_is(op, kinds)) {
      const char *comma = PyUnicode_GetLength(text) ? ", " : "";
      PyUnicode_AppendAndDel(&text, PyUnicode_FromFormat("%s'%s'", comma, sb_operations[op].name));
    }
  }
  return text;
}

bool read_op(const char *name, PyObject *given, unsigned kinds, size_t *op) {
  const bool is_text = PyUnicode_Check(given);
  PyObject *number = is_text ? PyDict_GetItem(ops_by_name, given) : NULL;
  *op = number ? PyLong_AsSize_t(number) : SIZE_MAX;
  if (sb_op_is(*op, kinds)) {
    return true;
  }
  PyObject *names = listed_names(kinds);
  if (names) {
    PyErr_Format(is_text ? PyExc_ValueError : PyExc_TypeError, "%s is %R, but it must be one of %U",
                 name, given, names);
    Py_DECREF(names);
  }
  return false;
}

bool read_activation(PyObject *given, size_t *op) {
  *op = SAMEBITS_IDENTITY;
  return given == Py_None || read_op("activation", given, SB_UNARY, op);
}

bool read_flag(const char *name, PyObject *given, size_t *flag) {
  if (PyUnicode_Check(given)) { /* "false" would be true */
    PyErr_Format(PyExc_TypeError, "%s is %R, but it must be a bool", name, given);
    return false;
  }
  const int truth = PyObject_IsTrue(given);
  *flag = truth > 0;
  return truth >= 0;
}

static bool refuse_as_number(const char *name, PyObject *given) {
  PyErr_Format(PyExc_TypeError, "%s is %R, but it must be a number", name, given);
  return false;
}

bool read_number(const char *name, PyObject *given, float *value) {
  fenv_t callers;
  fegetenv(&callers);
  fesetenv(FE_DFL_ENV);
  const double wide = PyFloat_AsDouble(given);
  const volatile float rounded = (float)wide; /* volatile keeps it before the state's return */
  fesetenv(&callers);
  *value = rounded;
  if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_TypeError)) {
    return refuse_as_number(name, given);
  }
  return !PyErr_Occurred();
}

bool read_float(const char *name, PyObject *given, float *value) {
  const bool is_flag = PyBool_Check(given) || (PyObject *)Py_TYPE(given) == arrays.bool_scalar;
  return is_flag ? refuse_as_number(name, given) : read_number(name, given, value);
}

bool read_integer(const char *name, PyObject *given, PyObject *item, Py_ssize_t *value) {
  if (!PyBool_Check(item)) { /* it would be a flag in the wrong position */
    *value = PyNumber_AsSsize_t(item, NULL);
    if (*value != -1 || !PyErr_Occurred()) {
      return true;
    }
    if (!PyErr_ExceptionMatches(PyExc_TypeError)) {
      return false;
    }
    PyErr_Clear();
  }
  PyErr_Format(PyExc_TypeError, "%s is %R, but it takes only integers", name, given);
  return false;
}

static bool read_item(const char *name, PyObject *given, PyObject *item, Py_ssize_t least,
                      size_t *size) {
  Py_ssize_t value = 0;
  if (!read_integer(name, given, item, &value)) {
    return false;
  }
  if (value < least) {
    PyErr_Format(PyExc_ValueError, "%s is %R, but it must be at least %zd", name, given, least);
    return false;
  }
  *size = (size_t)value;
  return true;
}

bool read_size(const char *name, PyObject *given, Py_ssize_t least, size_t *size) {
  return read_item(name, given, given, least, size);
}

bool read_rank(PyObject *given, size_t *rank) {
  *rank = PyLong_AsSize_t(given);
  if (*rank < 1 || *rank > SAMEBITS_MAX_CONV_RANK) {
    PyErr_SetString(PyExc_ValueError, "rank must be 1, 2 or 3");
    return false;
  }
  return true;
}

Py_ssize_t count_items(PyObject *given) {
  if (PyLong_Check(given) || !PySequence_Check(given) || PyUnicode_Check(given)) {
    return -1;
  }
  const Py_ssize_t length = PySequence_Size(given);
  PyErr_Clear(); /* a 0-d array is a sequence with no length */
  return length;
}

bool read_sizes(const char *name, PyObject *given, Py_ssize_t least, size_t rank, size_t *sizes) {
  const Py_ssize_t length = count_items(given);
  const bool listed = length >= 0;
  if (listed && length != 1 && length != (Py_ssize_t)rank) {
    PyErr_Format(PyExc_ValueError, "%s is %R, but it takes one integer or a sequence of %zu", name,
                 given, rank);
    return false;
  }
  for (size_t i = 0; i < rank; i++) {
    PyObject *item =
        listed ? PySequence_GetItem(given, length == 1 ? 0 : (Py_ssize_t)i) : Py_NewRef(given);
    const bool read = item && read_item(name, given, item, least, &sizes[i]);
    Py_XDECREF(item);
    if (!read) {
      return false;
    }
  }
  return true;
}

bool read_layouts(PyObject *given, size_t *x_layout, size_t *out_layout) {
  const bool pair = PyTuple_Check(given) && PyTuple_Size(given) == 2;
  PyObject *x = pair ? PyTuple_GetItem(given, 0) : given;
  PyObject *out = pair ? PyTuple_GetItem(given, 1) : given;
  if (!PyBool_Check(x) || !PyBool_Check(out)) {
    PyErr_Format(PyExc_TypeError,
                 "channels_last is %R, but it must be a bool, or a tuple of x's and the result's",
                 given);
    return false;
  }
  *x_layout = x == Py_True ? SAMEBITS_CHANNELS_LAST : SAMEBITS_CHANNELS_FIRST;
  *out_layout = out == Py_True ? SAMEBITS_CHANNELS_LAST : SAMEBITS_CHANNELS_FIRST;
  return true;
}
