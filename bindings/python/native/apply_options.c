#include "ops/signatures.h"
#include "options.h"

static bool refuse(PyObject *type, const sb_option *option, PyObject *given, const char *reason) {
  PyErr_Format(type, "%s is %R, but %s", option->name, given, reason);
  return false;
}

static bool read_choice(const sb_option *option, PyObject *given, size_t *choice) {
  for (*choice = 0; PyUnicode_Check(given) && option->names[*choice]; ++*choice) {
    if (PyUnicode_CompareWithASCIIString(given, option->names[*choice]) == 0) {
      return true;
    }
  }
  PyObject *names = PyUnicode_FromFormat("'%s'", option->names[0]);
  for (size_t i = 1; names && option->names[i]; i++) {
    PyUnicode_AppendAndDel(&names, PyUnicode_FromFormat(", '%s'", option->names[i]));
  }
  if (names) {
    PyErr_Format(PyExc_ValueError, "%s is %R, but it must be one of %U", option->name, given,
                 names);
    Py_DECREF(names);
  }
  return false;
}

/* "bits" may be written with or without a sign. */
static bool read_64_bits(const sb_option *option, PyObject *given, uint64_t *value) {
  if (PyBool_Check(given) || !PyIndex_Check(given)) {
    return refuse(PyExc_TypeError, option, given, "it takes only integers");
  }
  PyObject *integer = PyNumber_Index(given);
  int overflow = 0;
  *value = integer ? (uint64_t)PyLong_AsLongLongAndOverflow(integer, &overflow) : 0;
  if (overflow > 0 && option->type == SB_OPTION_BITS) {
    *value = PyLong_AsUnsignedLongLong(integer);
    overflow = PyErr_Occurred() != NULL;
    PyErr_Clear();
  }
  Py_XDECREF(integer);
  return overflow ? refuse(PyExc_ValueError, option, given, "that does not fit 64 bits")
                  : !PyErr_Occurred();
}

static bool read_real(const sb_option *option, PyObject *given, void *field) {
  float narrow = 0;
  if (option->type != SB_OPTION_DOUBLE) {
    return read_float(option->name, given, field);
  }
  if (!PyFloat_Check(given) && !read_float(option->name, given, &narrow)) {
    return false;
  }
  *(double *)field = PyFloat_AsDouble(given);
  return !PyErr_Occurred();
}

static bool read_value(const sb_option *option, PyObject *given, void *field) {
  switch (option->type) {
  case SB_OPTION_SIZE:
    return read_size(option->name, given, 0, field);
  case SB_OPTION_FLAG:
    return read_flag(option->name, given, field);
  case SB_OPTION_CHOICE:
    return read_choice(option, given, field);
  case SB_OPTION_INTEGER:
  case SB_OPTION_BITS:
    return read_64_bits(option, given, field);
  default:
    return read_real(option, given, field);
  }
}

static bool add_axis(const sb_option *option, PyObject *given, PyObject *item, Py_ssize_t rank,
                     size_t *axes) {
  Py_ssize_t axis = 0;
  if (!item || !read_integer(option->name, given, item, &axis)) {
    return false;
  }
  if (axis < -rank || axis >= rank) {
    PyErr_Format(PyExc_ValueError, "%s is %R, but the input has %zd axes", option->name, given,
                 rank);
    return false;
  }
  const size_t bit = (size_t)1 << (axis < 0 ? axis + rank : axis);
  const bool repeated = *axes & bit;
  *axes |= bit;
  return !repeated || refuse(PyExc_ValueError, option, given, "that repeats an axis");
}

static bool read_axes(const sb_option *option, PyObject *given, const samebits_apply_desc *desc,
                      size_t *axes) {
  const size_t rank = desc->inputs[0] ? desc->inputs[0]->rank : 0;
  if (given == Py_None) {
    *axes = ((size_t)1 << rank) - 1;
    return true;
  }
  const Py_ssize_t length = count_items(given);
  if (length < 0) {
    return add_axis(option, given, given, (Py_ssize_t)rank, axes);
  }
  bool read = length > 0 || sb_signatures[desc->op].axes_have_lists ||
              refuse(PyExc_ValueError, option, given, "it needs an axis");
  for (Py_ssize_t i = 0; read && i < length; i++) {
    PyObject *item = PySequence_GetItem(given, i);
    const size_t before = *axes;
    read = add_axis(option, given, item, (Py_ssize_t)rank, axes) &&
           (!sb_signatures[desc->op].axes_have_lists || *axes - before > before ||
            refuse(PyExc_ValueError, option, given, "they must be in ascending order"));
    Py_XDECREF(item);
  }
  return read;
}

static bool read_array(const sb_option *option, PyObject *given, char *field, size_t *count) {
  const Py_ssize_t length = count_items(given);
  if (length < 0 || length > (Py_ssize_t)option->length) {
    PyErr_Format(length < 0 ? PyExc_TypeError : PyExc_ValueError,
                 "%s is %R, but it must be a sequence of at most %u", option->name, given,
                 option->length);
    return false;
  }
  bool read = true;
  for (Py_ssize_t i = 0; read && i < length; i++, field += option->bytes / option->length) {
    PyObject *item = PySequence_GetItem(given, i);
    read = item && read_value(option, item, field);
    Py_XDECREF(item);
  }
  if (count) {
    *count = (size_t)length;
  }
  return read;
}

static bool read_option(const sb_option *option, PyObject *given, samebits_apply_desc *desc) {
  void *field = (char *)desc + option->offset;
  if (option->type == SB_OPTION_AXES) {
    return read_axes(option, given, desc, field);
  }
  if (given == Py_None && option->length) {
    return true;
  }
  const bool counted = option > sb_options && option[-1].type == SB_OPTION_COUNT;
  void *count = counted ? (char *)desc + option[-1].offset : NULL;
  return option->length ? read_array(option, given, field, count)
                        : read_value(option, given, field);
}

bool read_op_options(PyObject *given, samebits_apply_desc *desc) {
  Py_ssize_t next = 0;
  const sb_option *option = sb_options;
  for (uint64_t left = sb_signatures[desc->op].options; left; left >>= 1, option++) {
    if (left & 1 && option->type != SB_OPTION_COUNT) {
      PyObject *value = PyTuple_GetItem(given, next++);
      if (!value || !read_option(option, value, desc)) {
        return false;
      }
    }
  }
  return true;
}
