#include "tensor.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

/* The parts of DLPack's ABI, major version 1, that are read here. */
enum {
  DL_MAJOR = 1,
  DL_CPU = 1,
  DL_CUDA = 2,
  DL_INT = 0,
  DL_UINT = 1,
  DL_FLOAT = 2,
  DL_BFLOAT = 4,
  DL_BOOL = 6
};

typedef struct {
  void *data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} dl_tensor;

typedef struct {
  uint32_t major, minor;
  const void *older_api;
  void (*owning_functions[3])(void);
  int (*view)(void *object, dl_tensor *tensor); /* optional */
} dl_exchange_api;

static struct {
  bool asked;
  const dl_exchange_api *api;
  PyObject *tensor, *parameter, *empty_strided, *dtypes, *is_grad_enabled, *increment_version;
  PyObject *is_neg, *requires_grad;
} torch;

/* The references are kept for good, as PyTorch is never unloaded. */
static void meet_torch(void) {
  PyObject *found = PyObject_CallNoArgs(arrays.torch_exchange), *capsule = NULL;
  torch.asked = found != Py_None;
  if (found && found != Py_None &&
      PyArg_ParseTuple(found, "OOOOOOOOO", &capsule, &torch.tensor, &torch.parameter,
                       &torch.empty_strided, &torch.dtypes, &torch.is_grad_enabled,
                       &torch.increment_version, &torch.is_neg, &torch.requires_grad)) {
    const dl_exchange_api *api = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    torch.api = api && api->major == DL_MAJOR && api->view ? api : NULL;
  } else {
    Py_XDECREF(found);
  }
  PyErr_Clear(); /* an older PyTorch has no such API */
}

static bool has_api(void) {
  if (!torch.asked) {
    meet_torch();
  }
  return torch.api != NULL;
}

bool is_tensor(PyObject *given) {
  return (PyObject *)Py_TYPE(given) != arrays.ndarray && has_api() &&
         PyObject_TypeCheck(given, (PyTypeObject *)torch.tensor);
}

bool is_plain_tensor(PyObject *given) {
  PyObject *type = (PyObject *)Py_TYPE(given);
  return has_api() && (type == torch.tensor || type == torch.parameter);
}

bool tracks_no_gradient(PyObject *tensor) {
  return is_false(PyObject_CallNoArgs(torch.is_grad_enabled)) ||
         (!PyErr_Occurred() && is_false(PyObject_GetAttr(tensor, torch.requires_grad)));
}

/* DLPack does not say whether values are lazily negated, or whether autograd follows them. */
static bool is_only_data(PyObject *given) {
  return is_false(PyObject_CallFunctionObjArgs(torch.is_neg, given, NULL)) &&
         tracks_no_gradient(given);
}

static bool view_on_cpu(PyObject *given, int most_axes, dl_tensor *found) {
  if (!is_plain_tensor(given) || !is_only_data(given)) {
    return false;
  }
  if (torch.api->view(given, found) != 0) {
    PyErr_Clear();
    return false;
  }
  return found->device_type == DL_CPU && found->lanes == 1 && found->ndim <= most_axes &&
         found->data && (found->ndim == 0 || found->strides);
}

static size_t dtype_of(const dl_tensor *found) {
  static const uint8_t types[OTHER_DTYPE][2] = {
      [SAMEBITS_FLOAT32] = {DL_FLOAT, 32}, [SAMEBITS_BFLOAT16] = {DL_BFLOAT, 16},
      [SAMEBITS_FLOAT16] = {DL_FLOAT, 16}, [SAMEBITS_INT64] = {DL_INT, 64},
      [SAMEBITS_FLOAT64] = {DL_FLOAT, 64}, [SAMEBITS_INT32] = {DL_INT, 32},
      [SAMEBITS_INT8] = {DL_INT, 8},       [SAMEBITS_UINT8] = {DL_UINT, 8},
      [BOOL_DTYPE] = {DL_BOOL, 8}};
  size_t dtype = 0;
  while (dtype < OTHER_DTYPE &&
         (types[dtype][0] != found->code || types[dtype][1] != found->bits)) {
    dtype++;
  }
  return dtype;
}

bool glance_at_tensor(PyObject *tensor, glance *seen) {
  dl_tensor found;
  if (torch.api->view(tensor, &found) != 0) {
    PyErr_Clear();
    return false;
  }
  *seen = (glance){dtype_of(&found), found.device_type == DL_CPU, found.device_type == DL_CUDA,
                   (size_t)found.ndim, 1};
  for (int axis = 0; axis < found.ndim; axis++) {
    seen->count *= (size_t)found.shape[axis];
  }
  return true;
}

bool describe_tensor(PyObject *given, samebits_tensor *tensor) {
  dl_tensor found;
  if (!view_on_cpu(given, SAMEBITS_MAX_RANK, &found)) {
    return false;
  }
  tensor->data = (char *)found.data + found.byte_offset;
  tensor->rank = (size_t)found.ndim;
  for (int axis = 0; axis < found.ndim; axis++) {
    tensor->shape[axis] = (size_t)found.shape[axis];
    tensor->strides[axis] = (ptrdiff_t)found.strides[axis];
  }
  tensor->dtype = dtype_of(&found);
  return tensor->dtype < BOOL_DTYPE && (uintptr_t)tensor->data % (found.bits / 8U) == 0;
}

bool view_tensor(operand *self, PyObject *given) {
  dl_tensor found;
  if (!view_on_cpu(given, MAX_TENSOR_RANK, &found)) {
    return false;
  }
  if (self->kind == WEIGHTS && found.bits == 16) {
    self->dtype = found.code == DL_BFLOAT ? SAMEBITS_BFLOAT16 : SAMEBITS_FLOAT16;
  }
  const Py_ssize_t bytes = (Py_ssize_t)element_bytes(self);
  const int number_code = self->dtype == SAMEBITS_BFLOAT16 ? DL_BFLOAT : DL_FLOAT;
  if (found.code != (self->kind == BOOLEANS ? DL_BOOL : number_code) || found.bits != 8 * bytes) {
    return false;
  }
  self->view = (Py_buffer){.obj = Py_NewRef(given),
                           .buf = (char *)found.data + found.byte_offset,
                           .len = bytes,
                           .itemsize = bytes,
                           .format = element_format(self),
                           .ndim = found.ndim,
                           .shape = self->tensor_shape,
                           .strides = self->tensor_strides};
  for (int axis = 0; axis < found.ndim; axis++) {
    self->tensor_shape[axis] = (Py_ssize_t)found.shape[axis];
    self->tensor_strides[axis] = (Py_ssize_t)found.strides[axis] * bytes;
    self->view.len *= self->tensor_shape[axis];
  }
  return true;
}

bool view_on_gpu(operand *self, PyObject *tensor) {
  PyObject *facts = PyObject_CallFunctionObjArgs(gpu.describe, tensor, NULL);
  PyObject *address = NULL, *shape = NULL, *steps = NULL;
  const bool described =
      facts && PyArg_ParseTuple(facts, "iOOO", &self->gpu_index, &address, &shape, &steps);
  const int rank = described ? (int)PyTuple_Size(shape) : 0;
  Py_ssize_t *sizes = described ? PyMem_Calloc(2 * (size_t)rank, sizeof *sizes) : NULL;
  if (sizes) {
    const Py_ssize_t bytes = (Py_ssize_t)element_bytes(self);
    self->on_gpu = true;
    self->view = (Py_buffer){.obj = Py_NewRef(tensor),
                             .buf = PyLong_AsVoidPtr(address),
                             .len = bytes,
                             .itemsize = bytes,
                             .format = element_format(self),
                             .ndim = rank,
                             .shape = sizes,
                             .strides = sizes + rank};
    for (int axis = 0; axis < rank; axis++) {
      sizes[axis] = PyLong_AsSsize_t(PyTuple_GetItem(shape, axis));
      sizes[rank + axis] = PyLong_AsSsize_t(PyTuple_GetItem(steps, axis)) * bytes;
      self->view.len *= sizes[axis];
    }
  } else if (described) {
    PyErr_NoMemory();
  }
  Py_XDECREF(facts);
  return sizes != NULL;
}

/* As NumPy does, since malloc() may map a large block afresh, and each new page is a fault. */
static void ask_for_huge_pages(const dl_tensor *dense) {
#ifdef MADV_HUGEPAGE
  enum { HUGE_PAGE = 2 << 20 };
  size_t bytes = dense->bits / 8U;
  for (int axis = 0; axis < dense->ndim; axis++) {
    bytes *= (size_t)dense->shape[axis];
  }
  if (bytes / HUGE_PAGE >= 2) {
    const size_t before = -(uintptr_t)dense->data % HUGE_PAGE;
    madvise((char *)dense->data + before, (bytes - before) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
  }
#else
  (void)dense;
#endif
}

PyObject *new_tensor(size_t dtype, int rank, const Py_ssize_t *shape, const Py_ssize_t *strides) {
  Py_ssize_t dense[PyBUF_MAX_NDIM];
  size_t step = 1; /* PyTorch refuses a shape that makes this wrap around */
  for (int axis = rank - 1; axis >= 0; axis--) {
    dense[axis] = (Py_ssize_t)step;
    step *= shape[axis] ? (size_t)shape[axis] : 1;
  }
  PyObject *sizes = shape_tuple(rank, shape);
  PyObject *steps = sizes ? shape_tuple(rank, strides ? strides : dense) : NULL;
  PyObject *type = PyTuple_GetItem(torch.dtypes, (Py_ssize_t)dtype);
  PyObject *tensor =
      steps ? PyObject_CallFunctionObjArgs(torch.empty_strided, sizes, steps, type, NULL) : NULL;
  Py_XDECREF(sizes);
  Py_XDECREF(steps);
  dl_tensor found;
  if (tensor && torch.api->view(tensor, &found) == 0) {
    ask_for_huge_pages(&found);
    return tensor;
  }
  if (tensor || PyErr_ExceptionMatches(PyExc_RuntimeError)) { /* NumPy's errors are clearer */
    PyErr_Clear();
  }
  Py_XDECREF(tensor);
  return NULL;
}

bool announce_write(PyObject *tensor) {
  PyObject *done = PyObject_CallFunctionObjArgs(torch.increment_version, tensor, NULL);
  Py_XDECREF(done);
  return done != NULL;
}
