#include "call.h"
#include "options.h"

enum { CONTEXT, X, MEAN, VARIANCE, WEIGHT, BIAS, EPS, OUT, ARGUMENT_COUNT };

static bool normalize(call *self, PyObject *const *args) {
  operand *x = &self->inputs[0], *mean = &self->inputs[1], *variance = &self->inputs[2];
  operand *weight = &self->inputs[3], *bias = &self->inputs[4];
  if (x->view.ndim < 2) {
    return shape_error(x, NULL, "batch_norm needs x [batch, channels, ...]");
  }
  samebits_batch_norm_desc desc = {
      .batch = size_along(x, 0), .channels = size_along(x, 1), .pixels = 1};
  const bool opened = read_float("eps", args[EPS], &desc.epsilon) && open_input(mean, args[MEAN]) &&
                      as_vector(mean, x, 1) && open_input(variance, args[VARIANCE]) &&
                      as_vector(variance, x, 1) && open_vector(weight, args[WEIGHT], x, 1) &&
                      open_vector(bias, args[BIAS], x, 1) && make_dense(x);
  const operand *out = opened ? place_result(self, x->view.ndim, x->view.shape, is_dense) : NULL;
  if (!out) {
    return false;
  }
  for (int axis = 2; axis < x->view.ndim; axis++) {
    desc.pixels *= size_along(x, axis);
  }
  desc.x = x->view.buf;
  desc.mean = mean->view.buf;
  desc.variance = variance->view.buf;
  desc.weight = weight->view.buf;
  desc.bias = bias->view.buf;
  desc.out = out->view.buf;
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = RUN(&self->device, batch_norm, &desc));
  return ran(&self->device, status);
}

PyObject *py_batch_norm(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  call self = {.inputs = {{.name = "x"},
                          {.name = "mean"},
                          {.name = "variance"},
                          {.name = "weight"},
                          {.name = "bias"}},
               .in_place = 1};
  return end_call(&self, has_arguments(count, ARGUMENT_COUNT) &&
                             begin_call(&self, args[CONTEXT], args[X], args[OUT]) &&
                             normalize(&self, args));
}
