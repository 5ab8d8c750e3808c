/* Suspension(pop, push): a block without one of PyTorch's modes. Python can raise KeyboardInterrupt
 * between any two of its own steps, so only here is a pop sure to be followed by its push. */
#include "module.h"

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
  return add_type(module, &spec);
}
