#include "module.h"

#include "options.h"

array_helpers arrays;
gpu_helpers gpu;
tensor_helpers tensors;

bool raise_status(samebits_status status, const char *message) {
  const bool refused = status == SAMEBITS_INVALID_ARGUMENT || status == SAMEBITS_UNSUPPORTED;
  PyObject *type = refused                            ? PyExc_ValueError
                   : status == SAMEBITS_OUT_OF_MEMORY ? PyExc_MemoryError
                                                      : PyExc_RuntimeError;
  PyErr_Format(type, "%s", message);
  return false;
}

bool succeeded(samebits_status status) {
  return status == SAMEBITS_OK || raise_status(status, samebits_status_message(status));
}

bool has_arguments(Py_ssize_t given, Py_ssize_t expected) {
  if (given != expected) {
    PyErr_Format(PyExc_TypeError, "expected %zd arguments, not %zd", expected, given);
  }
  return given == expected;
}

bool add_type(PyObject *module, PyType_Spec *spec) {
  PyObject *type = PyType_FromSpec(spec);
  const bool added = type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
  Py_XDECREF(type);
  return added;
}

static bool import_from(const char *module_name, const char *name, PyObject **found) {
  PyObject *module = PyImport_ImportModule(module_name);
  *found = module ? PyObject_GetAttrString(module, name) : NULL;
  Py_XDECREF(module);
  return *found != NULL;
}

static bool import_layouts(const char *module_name, layout_helpers *layouts) {
  return import_from(module_name, "transpose", &layouts->transpose) &&
         import_from(module_name, "distinct_copy", &layouts->distinct_copy) &&
         import_from(module_name, "zero_unless", &layouts->zero_unless) &&
         import_from(module_name, "expanded_copy", &layouts->expanded_copy) &&
         import_from(module_name, "collapsed_copy", &layouts->collapsed_copy);
}

static bool import_gpu_helpers(void) {
  const char *ours = "samebits._gpu";
  return import_from(ours, "function_address", &gpu.function_address) &&
         import_from(ours, "enter", &gpu.enter) && import_from(ours, "describe", &gpu.describe) &&
         import_from(ours, "empty_beside", &gpu.empty_beside) &&
         import_from(ours, "number_beside", &gpu.number_beside) &&
         import_layouts(ours, &gpu.layouts);
}

static bool import_tensor_helpers(void) {
  const char *ours = "samebits._tensors";
  return import_from(ours, "NUMPY_TYPES", &tensors.numpy_types) &&
         import_from(ours, "as_input", &tensors.as_input) &&
         import_from(ours, "as_output", &tensors.as_output) &&
         import_from(ours, "result_like", &tensors.result_like);
}

static bool import_helpers(void) {
  const char *ours = "samebits._arrays";
  return import_from("numpy", "ndarray", &arrays.ndarray) &&
         import_from("numpy", "bool_", &arrays.bool_scalar) &&
         import_from("numpy", "integer", &arrays.integer_scalar) &&
         import_from("numpy", "float32", &arrays.float32_scalar) &&
         import_from("numpy", "empty", &arrays.empty) &&
         import_from(ours, "FLOAT32", &arrays.float32) &&
         import_from(ours, "FLOAT16", &arrays.float16) &&
         import_from(ours, "as_weights", &arrays.as_weights) &&
         import_from(ours, "as_input", &arrays.as_input) &&
         import_from(ours, "as_output", &arrays.as_output) &&
         import_from(ours, "as_mask", &arrays.as_mask) &&
         import_from(ours, "torch_exchange", &arrays.torch_exchange) &&
         import_from(ours, "tensor_as_array", &arrays.tensor_as_array) &&
         import_from(ours, "result_like", &arrays.result_like) &&
         import_layouts(ours, &arrays.layouts) && import_gpu_helpers() && import_tensor_helpers();
}

static PyMethodDef functions[] = {
    {"apply", FAST(py_apply), NULL},
    {"linear", FAST(py_linear), NULL},
    {"matmul", FAST(py_matmul), NULL},
    {"conv", FAST(py_conv), NULL},
    {"unary", FAST(py_unary), NULL},
    {"parametric", FAST(py_parametric), NULL},
    {"binary", FAST(py_binary), NULL},
    {"rowwise", FAST(py_rowwise), NULL},
    {"batch_norm", FAST(py_batch_norm), NULL},
    {"pool", FAST(py_pool), NULL},
    {"attention", FAST(py_attention), NULL},
    {"sample", FAST(py_sample), NULL},
    {"hash", FAST(py_hash), NULL},
    {"converted", FAST(py_converted), NULL},
    {"set_routes", FAST(py_set_routes), NULL},
    {"replace_loop", py_replace_loop, METH_VARARGS, NULL},
    {"pack", py_pack, METH_VARARGS, NULL},
    {"unpack", py_unpack, METH_VARARGS, NULL},
    {"new_context", py_new_context, METH_VARARGS, NULL},
    {"self_test", py_self_test, METH_VARARGS, NULL},
    {"isa_name", py_isa_name, METH_O, NULL},
    {"onnx_load", py_onnx_load, METH_VARARGS, NULL},
    {"onnx_describe", py_onnx_describe, METH_O, NULL},
    {"onnx_run", py_onnx_run, METH_VARARGS, NULL},
    {"onnx_hash", py_onnx_hash, METH_VARARGS, NULL},
    {"onnx_type_name", py_onnx_type_name, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "samebits._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
  PyObject *module = import_helpers() && index_op_names() ? PyModule_Create(&definition) : NULL;
  if (module &&
      (!make_memory_type() || !add_suspension_type(module) || !add_router_type(module) ||
       PyModule_AddStringConstant(module, "VERSION", samebits_version()) ||
       PyModule_AddStringConstant(module, "ORDER", samebits_order()) ||
       PyModule_AddStringConstant(module, "DEFAULT_ISA", samebits_context_isa(NULL)) ||
       PyModule_AddIntConstant(module, "DEFAULT_THREADS", (long)samebits_context_threads(NULL)) ||
       PyModule_AddIntConstant(module, "MAX_THREADS", SAMEBITS_MAX_THREADS))) {
    Py_CLEAR(module);
  }
  return module;
}
