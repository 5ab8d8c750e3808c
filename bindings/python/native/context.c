/* Contexts, and what identifies this build and this machine. */
#include "device.h"
#include "operand.h"

#define CAPSULE_NAME "samebits.context"

samebits_context *context_of(PyObject *capsule) {
  return PyCapsule_GetPointer(capsule, CAPSULE_NAME);
}

static void free_context(PyObject *capsule) { samebits_context_free(context_of(capsule)); }

PyObject *py_new_context(PyObject *Py_UNUSED(module), PyObject *args) {
  Py_ssize_t threads = 0;
  const char *isa = NULL;
  if (!PyArg_ParseTuple(args, "ns", &threads, &isa)) {
    return NULL;
  }
  const samebits_context_options options = {.threads = (size_t)threads, .isa = isa};
  samebits_context *context = NULL;
  if (!succeeded(samebits_context_create(&options, &context))) {
    return NULL;
  }
  PyObject *capsule = PyCapsule_New(context, CAPSULE_NAME, free_context);
  if (!capsule) {
    samebits_context_free(context);
    return NULL;
  }
  return Py_BuildValue("Ns", capsule, samebits_context_isa(context));
}

PyObject *py_isa_name(PyObject *Py_UNUSED(module), PyObject *index) {
  const size_t position = PyLong_AsSize_t(index);
  return PyErr_Occurred() ? NULL : Py_BuildValue("z", samebits_isa_name(position));
}

PyObject *py_self_test(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *capsule = NULL;
  int index = -1;
  if (!PyArg_ParseTuple(args, "O|i", &capsule, &index)) {
    return NULL;
  }
  device where = {.context = context_of(capsule)};
  if (!where.context || (index >= 0 && !enter_gpu(&where, index))) {
    return NULL;
  }
  uint64_t hash = 0;
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = RUN(&where, self_test, &hash));
  const bool passed = ran(&where, status);
  leave_gpu(&where);
  return passed ? PyLong_FromUnsignedLongLong(hash) : NULL;
}

PyObject *py_hash(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  operand values = {.name = "values"};
  PyObject *result = NULL;
  if (has_arguments(count, 1) && open_input(&values, args[0]) && make_dense(&values)) {
    uint64_t hash = 0;
    WITHOUT_GIL(hash = samebits_hash(values.view.buf, float_count(&values)));
    result = PyLong_FromUnsignedLongLong(hash);
  }
  close_operand(&values);
  return result;
}
