#include "call.h"

bool begin_call(call *self, PyObject *context, PyObject *first, PyObject *out) {
  self->context = context_of(context);
  self->given_first = first;
  self->given_out = out == Py_None ? NULL : out;
  self->out.name = "out";
  return self->context && open_input(&self->inputs[0], first);
}

bool open_bias(operand *bias, PyObject *given, const operand *w) {
  if (given == Py_None) {
    return true;
  }
  if (!open_input(bias, given)) {
    return false;
  }
  if (bias->view.ndim != 1 || size_along(bias, 0) != size_along(w, 0)) {
    return shape_error(bias, w, "bias must have shape (%zu,)", size_along(w, 0));
  }
  return make_dense(bias);
}

static bool check_shape(const operand *out, int rank, const Py_ssize_t *shape) {
  bool same = out->view.ndim == rank;
  for (int axis = 0; same && axis < rank; axis++) {
    same = out->view.shape[axis] == shape[axis];
  }
  PyObject *wanted = same ? NULL : shape_tuple(rank, shape);
  if (wanted) {
    shape_error(out, NULL, "it must have the result's shape, %R", wanted);
    Py_DECREF(wanted);
  }
  return same;
}

static bool overlaps_an_input(const call *self) {
  for (int i = 0; i < MAX_INPUTS; i++) {
    if (may_overlap(&self->out, &self->inputs[i])) {
      return true;
    }
  }
  return false;
}

const operand *place_result(call *self, int rank, const Py_ssize_t *shape,
                            bool (*suits)(const operand *out)) {
  if (self->given_out) {
    if (!open_output(&self->out, self->given_out) || !check_shape(&self->out, rank, shape)) {
      return NULL;
    }
    if (suits && suits(&self->out) && !overlaps_an_input(self)) {
      return &self->out;
    }
  }
  return open_new(&self->fresh, rank, shape) ? &self->fresh : NULL;
}

static PyObject *deliver(const call *self) {
  PyObject *fresh = self->fresh.view.obj;
  if (self->given_out) {
    const bool failed = fresh && PyObject_SetItem(self->out.view.obj, Py_Ellipsis, fresh) < 0;
    return failed ? NULL : Py_NewRef(self->given_out);
  }
  if ((PyObject *)Py_TYPE(self->given_first) == arrays.ndarray && self->fresh.view.ndim > 0) {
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
  return result;
}
