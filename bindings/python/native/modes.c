/* What the PyTorch mode needs on every call, and Python cannot do safely or quickly. */
#include "module.h"

/* ---- Suspension(pop, push). Python can raise KeyboardInterrupt between any two of its own
 * steps, so only here is a pop sure to be followed by its push. ---- */

typedef struct {
  PyObject base;
  PyObject *pop, *push, *popped;
} suspension;

static PyObject *new_suspension(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(options)) {
  suspension *self =
      has_arguments(PyTuple_Size(args), 2) ? (suspension *)PyType_GenericAlloc(type, 0) : NULL;
  if (self) {
    self->pop = Py_NewRef(PyTuple_GetItem(args, 0));
    self->push = Py_NewRef(PyTuple_GetItem(args, 1));
  }
  return (PyObject *)self;
}

static void free_suspension(PyObject *object) {
  suspension *self = (suspension *)object;
  PyObject *type = (PyObject *)Py_TYPE(object);
  Py_DECREF(self->pop);
  Py_DECREF(self->push);
  Py_XDECREF(self->popped);
  PyObject_Free(self);
  Py_DECREF(type);
}

static PyObject *suspend(PyObject *object, PyObject *Py_UNUSED(args)) {
  suspension *self = (suspension *)object;
  Py_CLEAR(self->popped);
  self->popped = PyObject_CallNoArgs(self->pop);
  return Py_XNewRef(self->popped);
}

static PyObject *resume(PyObject *object, PyObject *const *Py_UNUSED(args),
                        Py_ssize_t Py_UNUSED(count)) {
  const suspension *self = (suspension *)object;
  return PyObject_CallFunctionObjArgs(self->push, self->popped, NULL);
}

bool add_suspension_type(PyObject *module) {
  static PyMethodDef methods[] = {{"__enter__", suspend, METH_NOARGS, NULL},
                                  {"__exit__", FAST(resume), NULL},
                                  {NULL, NULL, 0, NULL}};
  static PyType_Slot slots[] = {{Py_tp_new, (void *)new_suspension},
                                {Py_tp_dealloc, (void *)free_suspension},
                                {Py_tp_methods, methods},
                                {0, NULL}};
  static PyType_Spec spec = {"samebits._native.Suspension", sizeof(suspension), 0,
                             Py_TPFLAGS_DEFAULT, slots};
  PyObject *type = PyType_FromSpec(&spec);
  const bool added = type && PyModule_AddObjectRef(module, "Suspension", type) == 0;
  Py_XDECREF(type);
  return added;
}

/* ---- The types of a call's arguments ---- */

/* The arguments, a list among them, and one more level, as in an index. */
enum { MOST_NESTING = 3 };

/* NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it. */
static bool has_only(PyObject *types, PyObject *value, int levels) {
  const bool is_tuple = PyTuple_CheckExact(value);
  bool only = levels > 0;
  if (is_tuple || PyList_CheckExact(value)) {
    const Py_ssize_t count = is_tuple ? PyTuple_Size(value) : PyList_Size(value);
    for (Py_ssize_t i = 0; only && i < count; i++) {
      only = has_only(types, (is_tuple ? PyTuple_GetItem : PyList_GetItem)(value, i), levels - 1);
    }
    return only;
  }
  if (PyDict_CheckExact(value)) {
    PyObject *item = NULL;
    for (Py_ssize_t position = 0; only && PyDict_Next(value, &position, NULL, &item);) {
      only = has_only(types, item, levels - 1);
    }
    return only;
  }
  return PySet_Contains(types, (PyObject *)Py_TYPE(value)) == 1;
}

PyObject *py_has_only(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  const bool only = has_arguments(count, 3) && has_only(args[0], args[1], MOST_NESTING) &&
                    has_only(args[0], args[2], MOST_NESTING);
  return PyErr_Occurred() ? NULL : PyBool_FromLong(only);
}
