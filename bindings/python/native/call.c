#include "call.h"

#include "tensor.h"

bool begin_call(call *self, PyObject *context, PyObject *first, PyObject *out) {
  self->device.context = context_of(context);
  self->given_first = first;
  self->given_out = out == Py_None ? NULL : out;
  self->out.name = "out";
  return self->device.context && open_input(&self->inputs[0], first);
}

bool as_vector(operand *vector, const operand *owner, int axis) {
  const size_t size = size_along(owner, axis);
  if (vector->view.ndim != 1 || size_along(vector, 0) != size) {
    return shape_error(vector, owner, "%s must have shape (%zu,)", vector->name, size);
  }
  return make_dense(vector);
}

bool open_vector(operand *vector, PyObject *given, const operand *owner, int axis) {
  return given == Py_None || (open_input(vector, given) && as_vector(vector, owner, axis));
}

static bool check_shape(const operand *self, int rank, const Py_ssize_t *shape) {
  bool same = self->view.ndim == rank;
  for (int axis = 0; same && axis < rank; axis++) {
    same = self->view.shape[axis] == shape[axis];
  }
  return same || needs_shape(self, "it must have the result's shape, %R", rank, shape);
}

bool open_residual(operand *residual, PyObject *given, int rank, const Py_ssize_t *shape) {
  return given == Py_None || (open_input(residual, given) && check_shape(residual, rank, shape) &&
                              make_dense(residual));
}

static bool overlaps_an_input(const call *self) {
  for (int i = 0; i < MAX_INPUTS; i++) {
    const operand *input = &self->inputs[i];
    if (may_overlap(&self->out, input) &&
        !(i < self->in_place && is_same_view(&self->out, input))) {
      return true;
    }
  }
  return false;
}

static PyObject *device_name(const operand *self) {
  return self->on_gpu ? PyUnicode_FromFormat("cuda:%d", self->gpu_index)
                      : PyUnicode_FromString("the CPU");
}

static bool is_beside(const operand *self, const operand *first) {
  if (self->packed && first->on_gpu) {
    PyErr_Format(PyExc_TypeError,
                 "%s is packed, which is for the CPU, but %s is on cuda:%d; pass a tensor there",
                 self->name, first->name, first->gpu_index);
    return false;
  }
  if (!self->view.obj ||
      (self->on_gpu == first->on_gpu && (!self->on_gpu || self->gpu_index == first->gpu_index))) {
    return true;
  }
  PyObject *here = device_name(first), *there = here ? device_name(self) : NULL;
  if (there) {
    PyErr_Format(PyExc_TypeError, "%s is on %U and %s is on %U, but they must be on one device",
                 first->name, here, self->name, there);
  }
  Py_XDECREF(here);
  Py_XDECREF(there);
  return false;
}

static bool enter_device(call *self) {
  const operand *first = &self->inputs[0];
  for (int i = 1; i < MAX_INPUTS; i++) {
    if (!is_beside(&self->inputs[i], first)) {
      return false;
    }
  }
  return !first->on_gpu || enter_gpu(&self->device, first->gpu_index);
}

const operand *place_result(call *self, int rank, const Py_ssize_t *shape,
                            bool (*suits)(const operand *out)) {
  if (!enter_device(self)) {
    return NULL;
  }
  if (self->given_out) {
    if (!open_output(&self->out, self->given_out) || !is_beside(&self->out, &self->inputs[0]) ||
        !check_shape(&self->out, rank, shape)) {
      return NULL;
    }
    if (suits && suits(&self->out) && !overlaps_an_input(self)) {
      return &self->out;
    }
  }
  const bool as_tensor = !self->inputs[0].on_gpu && is_tensor(self->given_first);
  const bool opened = as_tensor && !self->given_out
                          ? open_new_tensor(&self->fresh, rank, shape)
                          : open_new_beside(&self->fresh, &self->inputs[0], rank, shape);
  return opened ? &self->fresh : NULL;
}

static PyObject *deliver(const call *self) {
  PyObject *fresh = self->fresh.view.obj;
  if (self->given_out) {
    const bool failed = fresh && !assign(&self->out, &self->fresh);
    return failed ? NULL : Py_NewRef(self->given_out);
  }
  if (self->fresh.on_gpu || is_tensor(fresh) ||
      ((PyObject *)Py_TYPE(self->given_first) == arrays.ndarray && self->fresh.view.ndim > 0)) {
    return Py_NewRef(fresh);
  }
  return PyObject_CallFunctionObjArgs(arrays.result_like, fresh, self->given_first, NULL);
}

PyObject *end_call(call *self, bool computed) {
  PyObject *result = computed ? deliver(self) : NULL;
  for (int i = 0; i < MAX_INPUTS; i++) {
    close_operand(&self->inputs[i]);
  }
  close_operand(&self->out);
  close_operand(&self->fresh);
  leave_gpu(&self->device);
  return result;
}
