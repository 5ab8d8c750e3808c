/* conv1d(), conv2d() and conv3d(): PyTorch's arguments as a convolution descriptor. */
#include "call.h"
#include "options.h"
#include "weights.h"

enum {
  CONTEXT,
  RANK,
  X,
  W,
  BIAS,
  STRIDE,
  PADDING,
  DILATION,
  GROUPS,
  ACTIVATION,
  RESIDUAL,
  OUT,
  ARGUMENT_COUNT
};

/* As in PyTorch, an odd total puts its extra zero after the input. */
static bool pad_to_same_size(samebits_conv_desc *desc) {
  for (size_t i = 0; i < desc->rank; i++) {
    if (desc->stride[i] != 1) {
      PyErr_Format(PyExc_ValueError,
                   "padding='same' needs a stride of 1, not %zu; give the padding as numbers",
                   desc->stride[i]);
      return false;
    }
    const size_t total = desc->dilation[i] * (desc->kernel[i] - 1);
    desc->pad_before[i] = total / 2;
    desc->pad_after[i] = total - total / 2;
  }
  return true;
}

static bool read_padding(PyObject *given, samebits_conv_desc *desc) {
  if (!PyUnicode_Check(given)) {
    const bool read = read_sizes("padding", given, 0, desc->rank, desc->pad_before);
    for (size_t i = 0; i < desc->rank; i++) {
      desc->pad_after[i] = desc->pad_before[i];
    }
    return read;
  }
  if (PyUnicode_CompareWithASCIIString(given, "same") == 0) {
    return pad_to_same_size(desc);
  }
  if (PyUnicode_CompareWithASCIIString(given, "valid") == 0) {
    return true;
  }
  PyErr_Format(PyExc_ValueError, "padding is %R, but it must be 'same', 'valid' or integers",
               given);
  return false;
}

static bool describe_operands(operand *x, operand *w, samebits_conv_desc *desc) {
  const int rank = (int)desc->rank;
  const int channels = x->view.ndim - rank - 1;
  if ((channels != 0 && channels != 1) || w->view.ndim != rank + 2) {
    return shape_error(x, w, "conv%dd needs %d axes in w, and %d in x (%d without a batch)", rank,
                       rank + 2, rank + 2, rank + 1);
  }
  const size_t in_channels = size_along(x, channels);
  if (in_channels % desc->groups || in_channels / desc->groups != size_along(w, 1)) {
    return shape_error(x, w, "x's channels (%zu) must be w.shape[1] times groups (%zu)",
                       in_channels, desc->groups);
  }
  if (!make_dense(x) || !make_dense(w)) {
    return false;
  }
  desc->x = x->view.buf;
  desc->batch = size_along(x, channels - 1);
  for (int i = 0; i < rank; i++) {
    desc->input[i] = size_along(x, channels + 1 + i);
  }
  return describe_conv_weights(w, desc);
}

static const operand *place_output(call *self, const samebits_conv_desc *desc, PyObject *residual) {
  size_t output[SAMEBITS_MAX_CONV_RANK];
  const samebits_status status = samebits_conv_output_shape(desc, output);
  if (status != SAMEBITS_OK) {
    shape_error(&self->inputs[0], &self->inputs[1], "%s", samebits_status_message(status));
    return NULL;
  }
  Py_ssize_t shape[2 + SAMEBITS_MAX_CONV_RANK] = {(Py_ssize_t)desc->batch,
                                                  (Py_ssize_t)desc->out_channels};
  for (size_t i = 0; i < desc->rank; i++) {
    shape[2 + i] = (Py_ssize_t)output[i];
  }
  const int rank = self->inputs[0].view.ndim;
  const bool unbatched = rank == (int)desc->rank + 1;
  return open_residual(&self->inputs[3], residual, rank, shape + unbatched)
             ? place_result(self, rank, shape + unbatched, is_dense)
             : NULL;
}

static bool convolve(call *self, PyObject *const *args) {
  operand *x = &self->inputs[0], *w = &self->inputs[1], *bias = &self->inputs[2];
  samebits_conv_desc desc = {0};
  const bool described = read_rank(args[RANK], &desc.rank) &&
                         read_activation(args[ACTIVATION], &desc.activation) &&
                         read_size("groups", args[GROUPS], 1, &desc.groups) &&
                         read_sizes("stride", args[STRIDE], 1, desc.rank, desc.stride) &&
                         read_sizes("dilation", args[DILATION], 1, desc.rank, desc.dilation) &&
                         open_weights(w, args[W]) && describe_operands(x, w, &desc) &&
                         read_padding(args[PADDING], &desc) && open_vector(bias, args[BIAS], w, 0);
  const operand *out = described ? place_output(self, &desc, args[RESIDUAL]) : NULL;
  if (!out) {
    return false;
  }
  desc.bias = bias->view.buf;
  desc.residual = self->inputs[3].view.buf;
  desc.out = out->view.buf;
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = RUN(&self->device, conv, &desc));
  return ran(&self->device, status);
}

PyObject *py_conv(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  call self = {.inputs = {{.name = "x"}, {.name = "w"}, {.name = "bias"}, {.name = "residual"}}};
  return end_call(&self, has_arguments(count, ARGUMENT_COUNT) &&
                             begin_call(&self, args[CONTEXT], args[X], args[OUT]) &&
                             convolve(&self, args));
}
