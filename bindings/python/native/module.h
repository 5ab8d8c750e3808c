/* samebits._native: turns buffers into descriptors. _native.pyi gives each function's signature.
 * Throughout, false or NULL means that a Python exception is set. */
#ifndef SB_PYTHON_MODULE_H
#define SB_PYTHON_MODULE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>

#include "samebits.h"

/* What is done to an operand in each device's own way: by NumPy, or by PyTorch on a GPU. */
typedef struct {
  PyObject *transpose, *distinct_copy, *expanded_copy, *collapsed_copy, *zero_unless;
} layout_helpers;

/* What samebits/_arrays.py does for this module. Only `empty` is on the path of plain arrays. */
typedef struct {
  PyObject *ndarray, *float32, *float16, *empty, *as_input, *as_weights, *as_mask, *as_output,
      *result_like;
  PyObject *torch_exchange, *tensor_as_array, *bool_scalar, *integer_scalar, *float32_scalar;
  layout_helpers layouts;
} array_helpers;
extern array_helpers arrays;

/* What samebits/_gpu.py does for this module. */
typedef struct {
  PyObject *function_address, *enter, *describe, *empty_beside, *number_beside;
  layout_helpers layouts;
} gpu_helpers;
extern gpu_helpers gpu;

/* What samebits/_tensors.py does for py_apply(). */
typedef struct {
  PyObject *numpy_types, *as_input, *as_output, *result_like;
} tensor_helpers;
extern tensor_helpers tensors;

/* Raises the exception that suits a status other than SAMEBITS_OK. Returns false. */
bool raise_status(samebits_status status, const char *message);
/* For a status from the CPU's library. */
bool succeeded(samebits_status status);
bool has_arguments(Py_ssize_t given, Py_ssize_t expected);
bool add_type(PyObject *module, PyType_Spec *spec);

/* Takes over the reference to `answer`, which is NULL after an error. */
static inline bool is_false(PyObject *answer) {
  const bool denied = answer == Py_False;
  Py_XDECREF(answer);
  return denied;
}

/* Runs a library call with the GIL released. */
#define WITHOUT_GIL(statement)                                                                     \
  do {                                                                                             \
    PyThreadState *thread_state = PyEval_SaveThread();                                             \
    statement;                                                                                     \
    PyEval_RestoreThread(thread_state);                                                            \
  } while (0)

/* The caller's reference to the capsule keeps the context alive while the GIL is released. */
samebits_context *context_of(PyObject *capsule);

typedef PyObject *fast_function(PyObject *module, PyObject *const *args, Py_ssize_t count);
#define FAST(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL
fast_function py_apply, py_converted, py_set_routes;
fast_function py_linear, py_matmul, py_conv, py_sample, py_hash;
fast_function py_unary, py_parametric, py_binary, py_rowwise, py_batch_norm, py_pool, py_attention;
PyObject *py_pack(PyObject *module, PyObject *args);
PyObject *py_unpack(PyObject *module, PyObject *args);
PyObject *py_new_context(PyObject *module, PyObject *args);
PyObject *py_self_test(PyObject *module, PyObject *args);
PyObject *py_isa_name(PyObject *module, PyObject *index);
PyObject *py_replace_loop(PyObject *module, PyObject *args);
bool add_suspension_type(PyObject *module);
bool add_router_type(PyObject *module);

bool make_memory_type(void);
PyObject *py_onnx_load(PyObject *module, PyObject *args);
PyObject *py_onnx_describe(PyObject *module, PyObject *capsule);
PyObject *py_onnx_run(PyObject *module, PyObject *args);
PyObject *py_onnx_hash(PyObject *module, PyObject *args);
PyObject *py_onnx_type_name(PyObject *module, PyObject *number);

#endif
