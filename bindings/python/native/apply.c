/* samebits_apply(), for every op that it takes. Operands are used where they lie. */
#include <string.h>

#include "ops/signatures.h"
#include "options.h"
#include "tensor.h"

/* `outs` has an entry for each output: an array, None for a new one, or False to leave it out. */
enum { CONTEXT, OP, INPUTS, OPTIONS, OUTS, ARGUMENT_COUNT };

typedef struct {
  samebits_tensor tensor;
  Py_buffer view; /* unless it is a plain tensor, which the arguments keep alive, or a number */
  PyObject *made; /* a new tensor */
  float number;
} held;

typedef struct {
  samebits_apply_desc desc;
  const sb_signature *signature;
  held inputs[SAMEBITS_MAX_INPUTS], outputs[SAMEBITS_MAX_OUTPUTS];
  PyObject *first; /* the first input that is no number: results take its kind */
} application;

static void release(held *self) {
  if (self->view.obj) {
    PyBuffer_Release(&self->view);
  }
  Py_CLEAR(self->made);
}

/* Only native formats are named, so what it does not know is for Python to look at. */
static bool dtype_of(const Py_buffer *view, size_t *dtype) {
  static const char *const formats[] = {"f", "", "e", "lq", "d", "il", "b", "B"};
  for (*dtype = 0; *dtype < sizeof formats / sizeof *formats; ++*dtype) {
    if (strlen(view->format) == 1 && strchr(formats[*dtype], *view->format) &&
        sb_dtype_bytes((samebits_dtype)*dtype) == (size_t)view->itemsize) {
      return true;
    }
  }
  return false;
}

/* Sets no exception. */
static bool hold_array(held *self, PyObject *array) {
  release(self);
  Py_buffer *view = &self->view;
  if (PyObject_GetBuffer(array, view, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return false;
  }
  bool usable = view->ndim <= SAMEBITS_MAX_RANK && dtype_of(view, &self->tensor.dtype);
  self->tensor.data = view->buf;
  self->tensor.rank = (size_t)view->ndim;
  for (int axis = 0; usable && axis < view->ndim; axis++) {
    self->tensor.shape[axis] = (size_t)view->shape[axis];
    self->tensor.strides[axis] = view->strides[axis] / view->itemsize;
    usable = view->shape[axis] <= 1 || view->strides[axis] % view->itemsize == 0;
  }
  return usable;
}

static bool hold_if_plain(held *self, PyObject *given, unsigned dtypes) {
  const bool is_array = (PyObject *)Py_TYPE(given) == arrays.ndarray;
  return (is_array ? hold_array(self, given) : describe_tensor(given, &self->tensor)) &&
         dtypes >> self->tensor.dtype & 1;
}

/* Takes over the reference to an array that Python has checked or made, or NULL after an error. */
static bool hold_checked(held *self, PyObject *array, size_t dtype) {
  const bool usable = array && hold_array(self, array);
  if (array && !usable) {
    PyErr_SetString(PyExc_ValueError, "an operand is not aligned, or not in this CPU's byte order");
  }
  Py_XDECREF(array);
  self->tensor.dtype = dtype;
  return usable;
}

static bool hold_through_python(held *self, PyObject *given, const char *name, unsigned dtypes,
                                bool copy) {
  PyObject *found = PyObject_CallFunction(tensors.as_input, "OsIi", given, name, dtypes, copy);
  PyObject *array = NULL;
  int dtype = 0;
  const bool usable = found && PyArg_ParseTuple(found, "Oi", &array, &dtype) &&
                      hold_checked(self, Py_NewRef(array), (size_t)dtype);
  Py_XDECREF(found);
  return usable;
}

/* It has the dtype of the first array, if it can. */
static bool hold_number(held *self, PyObject *given, const sb_operand *operand, size_t dtype) {
  dtype = operand->dtypes >> dtype & 1 ? dtype : operand->first_dtype;
  if (dtype != SAMEBITS_FLOAT32) {
    return hold_through_python(self, given, operand->name, 1U << dtype, false);
  }
  self->tensor = (samebits_tensor){.data = &self->number};
  return read_number(operand->name, given, &self->number);
}

static bool open_inputs(application *self, PyObject *inputs) {
  size_t first_dtype = SAMEBITS_FLOAT32;
  for (int numbers = 0; numbers < 2; numbers++) {
    for (Py_ssize_t i = 0; self->signature->inputs[i].name; i++) {
      const sb_operand *operand = &self->signature->inputs[i];
      held *input = &self->inputs[i];
      PyObject *given = PyTuple_GetItem(inputs, i);
      if (!given) {
        return false;
      }
      if (is_number(given) != numbers || (given == Py_None && operand->optional)) {
        continue;
      }
      if (numbers ? !hold_number(input, given, operand, first_dtype)
                  : !hold_if_plain(input, given, operand->dtypes) &&
                        (PyErr_Occurred() || !hold_through_python(input, given, operand->name,
                                                                  operand->dtypes, false))) {
        return false;
      }
      self->desc.inputs[i] = &input->tensor;
      if (!numbers && !self->first) {
        self->first = given;
        first_dtype = input->tensor.dtype;
      }
    }
  }
  return true;
}

/* ---- Outputs */

static PyObject *shape_of(const samebits_tensor *tensor) {
  return shape_tuple((int)tensor->rank, (const Py_ssize_t *)tensor->shape);
}

static bool same_shape(const samebits_tensor *a, const samebits_tensor *b) {
  return a->rank == b->rank && memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}

static bool same_view(const samebits_tensor *a, const samebits_tensor *b) {
  return a->data == b->data && a->dtype == b->dtype && same_shape(a, b) &&
         memcmp(a->strides, b->strides, a->rank * sizeof *a->strides) == 0;
}

/* The address of its lowest byte, or the one after its highest. */
static uintptr_t end_of(const samebits_tensor *tensor, bool upper) {
  ptrdiff_t elements = upper;
  for (size_t axis = 0; axis < tensor->rank; axis++) {
    if ((tensor->strides[axis] > 0) == upper) {
      elements += ((ptrdiff_t)tensor->shape[axis] - 1) * tensor->strides[axis];
    }
  }
  return (uintptr_t)tensor->data +
         (uintptr_t)elements * sb_dtype_bytes((samebits_dtype)tensor->dtype);
}

/* As in NumPy, an output may overlap an input. The library is then given a copy of the input. */
static bool copy_overlapped_inputs(application *self, PyObject *inputs, size_t output) {
  const samebits_tensor *out = &self->outputs[output].tensor;
  for (Py_ssize_t i = 0; self->signature->inputs[i].name; i++) {
    const sb_operand *operand = &self->signature->inputs[i];
    const samebits_tensor *input = self->desc.inputs[i];
    if (input && end_of(input, false) < end_of(out, true) &&
        end_of(out, false) < end_of(input, true) &&
        !(output == 0 && operand->in_place && same_view(input, out)) &&
        !hold_through_python(&self->inputs[i], PyTuple_GetItem(inputs, i), operand->name,
                             operand->dtypes, true)) {
      return false;
    }
  }
  return true;
}

static bool open_given_output(held *self, PyObject *given, const char *name,
                              const samebits_tensor *expected) {
  const size_t dtype = expected->dtype;
  if (hold_if_plain(self, given, 1U << dtype) && same_shape(&self->tensor, expected) &&
      !(self->view.obj && self->view.readonly)) {
    return self->view.obj || announce_write(given);
  }
  return !PyErr_Occurred() &&
         hold_checked(self,
                      PyObject_CallFunction(tensors.as_output, "OsiN", given, name, (int)dtype,
                                            shape_of(expected)),
                      dtype);
}

static bool open_new_output(held *self, const samebits_tensor *expected, PyObject *first) {
  if (first && is_tensor(first)) {
    self->made =
        new_tensor(expected->dtype, (int)expected->rank, (const Py_ssize_t *)expected->shape, NULL);
    const bool described = self->made && describe_tensor(self->made, &self->tensor);
    if (described || PyErr_Occurred()) {
      return described;
    }
  }
  PyObject *shape = shape_of(expected);
  PyObject *type = PyTuple_GetItem(tensors.numpy_types, (Py_ssize_t)expected->dtype);
  PyObject *array = shape ? PyObject_CallFunctionObjArgs(arrays.empty, shape, type, NULL) : NULL;
  Py_XDECREF(shape);
  return hold_checked(self, array, expected->dtype);
}

static bool open_outputs(application *self, PyObject *const *args) {
  samebits_tensor expected[SAMEBITS_MAX_OUTPUTS];
  if (!succeeded(samebits_apply_outputs(&self->desc, expected))) {
    return false;
  }
  for (size_t i = 0; self->signature->outputs[i].name; i++) {
    const sb_operand *operand = &self->signature->outputs[i];
    PyObject *given = PyTuple_GetItem(args[OUTS], (Py_ssize_t)i);
    held *output = &self->outputs[i];
    if (given == Py_False && operand->optional) {
      continue;
    }
    if (!given ||
        (given == Py_None ? !open_new_output(output, &expected[i], self->first)
                          : !open_given_output(output, given, operand->name, &expected[i]) ||
                                !copy_overlapped_inputs(self, args[INPUTS], i))) {
      return false;
    }
    self->desc.outputs[i] = &output->tensor;
  }
  return true;
}

static PyObject *result_of(const application *self, const held *output, PyObject *given) {
  if (given != Py_None || output->made) {
    return Py_NewRef(output->made ? output->made : given);
  }
  PyObject *first = self->first ? self->first : Py_None;
  if (output->tensor.dtype != SAMEBITS_BFLOAT16 && (PyObject *)Py_TYPE(first) == arrays.ndarray &&
      output->tensor.rank > 0) {
    return Py_NewRef(output->view.obj);
  }
  return PyObject_CallFunction(tensors.result_like, "OiO", output->view.obj,
                               (int)output->tensor.dtype, first);
}

/* One result by itself, or a tuple of several. */
static PyObject *deliver(const application *self, PyObject *outs) {
  Py_ssize_t count = 0;
  for (size_t i = 0; i < SAMEBITS_MAX_OUTPUTS; i++) {
    count += self->desc.outputs[i] != NULL;
  }
  PyObject *results = PyTuple_New(count);
  for (Py_ssize_t i = 0, done = 0; results && done < count; i++) {
    if (self->desc.outputs[i]) {
      PyObject *result = result_of(self, &self->outputs[i], PyTuple_GetItem(outs, i));
      if (!result || count == 1) {
        Py_DECREF(results);
        return result;
      }
      PyTuple_SetItem(results, done++, result);
    }
  }
  return results;
}

static bool run(application *self, PyObject *const *args) {
  samebits_context *context = context_of(args[CONTEXT]);
  if (!context || !read_op("op", args[OP], ~0U, &self->desc.op)) {
    return false;
  }
  self->signature = &sb_signatures[self->desc.op];
  if (!self->signature->describe) {
    return succeeded(samebits_apply(context, &self->desc)); /* which says so */
  }
  if (!open_inputs(self, args[INPUTS]) || !read_op_options(args[OPTIONS], &self->desc) ||
      !open_outputs(self, args)) {
    return false;
  }
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = samebits_apply(context, &self->desc));
  return succeeded(status);
}

PyObject *py_apply(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  application self = {.desc = {.size = sizeof self.desc}};
  const bool computed = has_arguments(count, ARGUMENT_COUNT) && run(&self, args);
  PyObject *results = computed ? deliver(&self, args[OUTS]) : NULL;
  for (size_t i = 0; i < SAMEBITS_MAX_INPUTS; i++) {
    release(&self.inputs[i]);
  }
  for (size_t i = 0; i < SAMEBITS_MAX_OUTPUTS; i++) {
    release(&self.outputs[i]);
  }
  return results;
}
