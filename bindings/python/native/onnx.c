/* Loads and runs ONNX models for samebits/onnx, which checks and converts the arguments. */
#include "operand.h"
#include "samebits_onnx.h"

#define CAPSULE_NAME "samebits.onnx.model"

static bool engine_succeeded(samebits_status status) {
  if (status == SAMEBITS_UNSUPPORTED) {
    PyErr_Format(PyExc_NotImplementedError, "%s", samebits_onnx_message());
    return false;
  }
  return status == SAMEBITS_OK || raise_status(status, samebits_onnx_message());
}

/* ---- An output's memory, which NumPy views without a copy ---- */

typedef struct {
  PyObject head;
  void *data;
  Py_ssize_t bytes;
} memory;

static PyObject *memory_type;

static int view_memory(PyObject *self, Py_buffer *view, int flags) {
  return PyBuffer_FillInfo(view, self, ((memory *)self)->data, ((memory *)self)->bytes, 0, flags);
}

static void free_memory(PyObject *self) {
  samebits_onnx_free(((memory *)self)->data);
  PyObject_Free(self);
  Py_DECREF(memory_type);
}

bool make_memory_type(void) {
  static PyType_Slot slots[] = {
      {Py_bf_getbuffer, (void *)view_memory}, {Py_tp_dealloc, (void *)free_memory}, {0, NULL}};
  static PyType_Spec spec = {.name = "samebits._native.Memory",
                             .basicsize = sizeof(memory),
                             .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                             .slots = slots};
  memory_type = PyType_FromSpec(&spec);
  return memory_type != NULL;
}

/* Takes over the tensor's data, unless it fails. */
static PyObject *as_result(samebits_onnx_tensor *tensor) {
  Py_ssize_t shape[SAMEBITS_MAX_RANK];
  size_t bytes = samebits_onnx_type_bytes(tensor->type);
  for (size_t axis = 0; axis < tensor->rank; axis++) {
    shape[axis] = (Py_ssize_t)tensor->shape[axis];
    bytes *= tensor->shape[axis];
  }
  memory *owner = PyObject_New(memory, (PyTypeObject *)memory_type);
  if (!owner) {
    return NULL;
  }
  owner->data = tensor->data;
  owner->bytes = (Py_ssize_t)bytes;
  tensor->data = NULL;
  return Py_BuildValue("NnN", shape_tuple((int)tensor->rank, shape), (Py_ssize_t)tensor->type,
                       owner);
}

/* ---- Loading ---- */

static samebits_onnx_model *model_of(PyObject *capsule) {
  return PyCapsule_GetPointer(capsule, CAPSULE_NAME);
}

/* The model holds its context's capsule, so they are freed in the right order. */
static void free_model(PyObject *capsule) {
  samebits_onnx_model_free(model_of(capsule));
  Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

/* Appends a new reference, or empties *list if that fails. */
static void append(PyObject **list, PyObject *item) {
  if (!item || PyList_Append(*list, item)) {
    Py_CLEAR(*list);
  }
  Py_XDECREF(item);
}

static PyObject *declared_shape(const samebits_onnx_port *port) {
  PyObject *shape = PyList_New(0);
  for (ptrdiff_t axis = 0; shape && axis < port->rank; axis++) {
    append(&shape, port->shape[axis] < 0 ? Py_BuildValue("z", port->symbols[axis])
                                         : PyLong_FromLongLong(port->shape[axis]));
  }
  return shape;
}

static PyObject *ports(const samebits_onnx_model *model,
                       const samebits_onnx_port *(*port_at)(const samebits_onnx_model *, size_t)) {
  PyObject *list = PyList_New(0);
  for (size_t i = 0; list && port_at(model, i); i++) {
    const samebits_onnx_port *port = port_at(model, i);
    append(&list, Py_BuildValue("snN", port->name, (Py_ssize_t)port->type, declared_shape(port)));
  }
  return list;
}

static PyObject *metadata(const samebits_onnx_model *model) {
  PyObject *list = PyList_New(0);
  const char *key = NULL, *value = NULL;
  for (size_t i = 0; list && (key = samebits_onnx_metadata(model, i, &value)); i++) {
    append(&list, Py_BuildValue("yy", key, value));
  }
  return list;
}

PyObject *py_onnx_describe(PyObject *Py_UNUSED(module), PyObject *capsule) {
  const samebits_onnx_model *model = model_of(capsule);
  PyObject *inputs = model ? ports(model, samebits_onnx_input) : NULL;
  PyObject *outputs = inputs ? ports(model, samebits_onnx_output) : NULL;
  return Py_BuildValue("NNN", inputs, outputs, outputs ? metadata(model) : NULL);
}

PyObject *py_onnx_type_name(PyObject *Py_UNUSED(module), PyObject *number) {
  const size_t type = PyLong_AsSize_t(number);
  return PyErr_Occurred() ? NULL : Py_BuildValue("z", samebits_onnx_type_name(type));
}

PyObject *py_onnx_hash(PyObject *Py_UNUSED(module), PyObject *args) {
  Py_buffer values;
  Py_ssize_t type = 0;
  if (!PyArg_ParseTuple(args, "y*n", &values, &type)) {
    return NULL;
  }
  const size_t bytes = samebits_onnx_type_bytes((size_t)type);
  const samebits_onnx_tensor tensor = {.data = values.buf,
                                       .type = (size_t)type,
                                       .rank = 1,
                                       .shape = {bytes ? (size_t)values.len / bytes : 0}};
  uint64_t hash = 0;
  WITHOUT_GIL(hash = samebits_onnx_hash(&tensor));
  PyBuffer_Release(&values);
  return PyLong_FromUnsignedLongLong(hash);
}

/* Zeroed, with an exception set if there is no room. */
static void *new_array(size_t count, size_t bytes) {
  void *array = PyMem_Calloc(count + 1, bytes);
  return array ? array : PyErr_NoMemory();
}

static void release_views(Py_buffer *views, size_t count) {
  for (size_t i = 0; views && i < count; i++) {
    PyBuffer_Release(&views[i]);
  }
  PyMem_Free(views);
}

static PyObject *load(const samebits_onnx_load_desc *desc, PyObject *context) {
  samebits_onnx_model *model = NULL;
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = samebits_onnx_load(desc, &model));
  PyObject *capsule =
      engine_succeeded(status) ? PyCapsule_New(model, CAPSULE_NAME, free_model) : NULL;
  if (capsule) {
    PyCapsule_SetContext(capsule, Py_NewRef(context));
  } else {
    samebits_onnx_model_free(model);
  }
  return capsule;
}

PyObject *py_onnx_load(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *context = NULL, *source = NULL, *given = NULL;
  int is_path = 0, unoptimized = 0, by_row = 0;
  if (!PyArg_ParseTuple(args, "OOpO!pp", &context, &source, &is_path, &PyTuple_Type, &given,
                        &unoptimized, &by_row)) {
    return NULL;
  }
  const size_t count = (size_t)PyTuple_Size(given);
  samebits_onnx_file *files = new_array(count, sizeof *files);
  Py_buffer *views = new_array(count + 1, sizeof *views);
  samebits_onnx_load_desc desc = {.size = sizeof desc,
                                  .files = files,
                                  .file_count = count,
                                  .context = context_of(context),
                                  .unoptimized = (size_t)unoptimized,
                                  .quantize_by_row = (size_t)by_row};
  bool ready =
      files && views && desc.context &&
      (is_path ? PyArg_Parse(source, "y", &desc.path) : PyArg_Parse(source, "y*", &views[count]));
  for (size_t i = 0; ready && i < count; i++) {
    ready =
        PyArg_ParseTuple(PyTuple_GetItem(given, (Py_ssize_t)i), "sy*", &files[i].name, &views[i]);
    files[i].data = views[i].buf;
    files[i].bytes = (size_t)views[i].len;
  }
  PyObject *capsule = NULL;
  if (ready) {
    desc.data = views[count].buf;
    desc.bytes = (size_t)views[count].len;
    capsule = load(&desc, context);
  }
  release_views(views, count + 1);
  PyMem_Free(files);
  return capsule;
}

/* ---- Running ---- */

static bool open_feed(PyObject *feed, samebits_onnx_tensor *tensor, Py_buffer *view) {
  PyObject *array = NULL;
  Py_ssize_t type = 0;
  if (!PyArg_ParseTuple(feed, "snO", &tensor->name, &type, &array) ||
      PyObject_GetBuffer(array, view, PyBUF_C_CONTIGUOUS)) {
    return false;
  }
  tensor->type = (size_t)type;
  tensor->data = view->buf;
  tensor->rank = (size_t)view->ndim;
  if (tensor->rank > SAMEBITS_MAX_RANK) {
    PyErr_Format(PyExc_ValueError, "input '%s' has %d axes, but the most is %d", tensor->name,
                 view->ndim, SAMEBITS_MAX_RANK);
    return false;
  }
  for (int axis = 0; axis < view->ndim; axis++) {
    tensor->shape[axis] = (size_t)view->shape[axis];
  }
  return true;
}

static PyObject *run(const samebits_onnx_model *model, const samebits_onnx_run_desc *desc) {
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = samebits_onnx_run(model, desc));
  if (!engine_succeeded(status)) {
    return NULL;
  }
  PyObject *results = PyList_New(0);
  for (size_t i = 0; i < desc->output_count; i++) {
    if (results) {
      append(&results, as_result(&desc->outputs[i]));
    }
    samebits_onnx_free(desc->outputs[i].data);
  }
  return results;
}

PyObject *py_onnx_run(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *capsule = NULL, *context = NULL, *feeds = NULL, *names = NULL;
  unsigned long long seed = 0;
  if (!PyArg_ParseTuple(args, "OOO!O!K", &capsule, &context, &PyTuple_Type, &feeds, &PyTuple_Type,
                        &names, &seed)) {
    return NULL;
  }
  const size_t count = (size_t)PyTuple_Size(feeds), wanted = (size_t)PyTuple_Size(names);
  samebits_onnx_tensor *listed = new_array(count + wanted, sizeof *listed);
  Py_buffer *views = new_array(count, sizeof *views);
  bool ready = listed && views && model_of(capsule) && context_of(context);
  for (size_t i = 0; ready && i < count; i++) {
    ready = open_feed(PyTuple_GetItem(feeds, (Py_ssize_t)i), &listed[i], &views[i]);
  }
  for (size_t i = 0; ready && i < wanted; i++) {
    ready = PyArg_Parse(PyTuple_GetItem(names, (Py_ssize_t)i), "s", &listed[count + i].name);
  }
  PyObject *results = NULL;
  if (ready) {
    const samebits_onnx_run_desc desc = {.size = sizeof desc,
                                         .inputs = listed,
                                         .input_count = count,
                                         .outputs = listed + count,
                                         .output_count = wanted,
                                         .context = context_of(context),
                                         .seed = seed};
    results = run(model_of(capsule), &desc);
  }
  release_views(views, count);
  PyMem_Free(listed);
  return results;
}
