#include "device.h"

#include <string.h>

cuda_library cuda;

/* ISO C has no cast from an address to a function. */
static bool find_function(const char *name, void *function) {
  PyObject *number = PyObject_CallFunction(gpu.function_address, "s", name);
  void *address = number ? PyLong_AsVoidPtr(number) : NULL;
  Py_XDECREF(number);
  if (address) {
    memcpy(function, (const void *)&address, sizeof address);
  }
  return address != NULL;
}

#define FIND(name) find_function(#name, (void *)&cuda.name)

static bool load_cuda(void) {
  static bool loaded;
  if (!loaded && FIND(status_message) && FIND(matmul) && FIND(conv) && FIND(elementwise) &&
      FIND(rowwise) && FIND(batch_norm) && FIND(pooling) && FIND(attention) &&
      FIND(attention_scratch_bytes) && FIND(sample) && FIND(self_test)) {
    loaded = true;
  }
  return !PyErr_Occurred();
}

bool enter_gpu(device *self, int index) {
  PyObject *entered = load_cuda() ? PyObject_CallFunction(gpu.enter, "i", index) : NULL;
  if (!entered) {
    return false;
  }
  self->guard = Py_NewRef(PyTuple_GetItem(entered, 0));
  self->stream = PyLong_AsVoidPtr(PyTuple_GetItem(entered, 1));
  Py_DECREF(entered);
  return true;
}

void leave_gpu(device *self) {
  if (!self->guard) {
    return;
  }
  PyObject *type = NULL, *error = NULL, *traceback = NULL;
  PyErr_Fetch(&type, &error, &traceback);
  PyObject *left = PyObject_CallMethod(self->guard, "__exit__", "OOO", Py_None, Py_None, Py_None);
  if (!left) {
    PyErr_WriteUnraisable(self->guard);
  }
  Py_XDECREF(left);
  Py_CLEAR(self->guard);
  PyErr_Restore(type, error, traceback);
}

bool ran(const device *self, samebits_status status) {
  return !self->guard || status == SAMEBITS_OK ? succeeded(status)
                                               : raise_status(status, cuda.status_message(status));
}
