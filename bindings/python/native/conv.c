/* PyTorch's arguments for a convolution, or a transposed one, as a descriptor. */
#include "call.h"
#include "images.h"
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
  TRANSPOSED,
  OUTPUT_PADDING,
  LAYOUTS,
  BATCH_NORM,
  ACTIVATION,
  RESIDUAL,
  OUT,
  ARGUMENT_COUNT
};

enum { FIRST_NORM_INPUT = 4 };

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
  if (desc->transposed || !PyUnicode_Check(given)) {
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
  const images sizes = images_in(x, desc->rank, desc->x_layout);
  if (desc->transposed && sizes.channels != size_along(w, 0)) {
    return shape_error(x, w, "x's channels (%zu) must be w.shape[0]", sizes.channels);
  }
  if (!desc->transposed &&
      (sizes.channels % desc->groups || sizes.channels / desc->groups != size_along(w, 1))) {
    return shape_error(x, w, "x's channels (%zu) must be w.shape[1] times groups (%zu)",
                       sizes.channels, desc->groups);
  }
  if (!make_dense(x) || !make_dense(w)) {
    return false;
  }
  desc->x = x->view.buf;
  desc->batch = sizes.batch;
  for (int i = 0; i < rank; i++) {
    desc->input[i] = sizes.sizes[i];
  }
  return describe_conv_weights(w, desc);
}

/* One value for each output channel, or None. */
static bool open_per_channel(operand *vector, PyObject *given, const operand *w,
                             const samebits_conv_desc *desc) {
  if (given == Py_None) {
    return true;
  }
  if (!open_input(vector, given)) {
    return false;
  }
  if (vector->view.ndim != 1 || size_along(vector, 0) != desc->out_channels) {
    return shape_error(vector, w, "%s must have shape (%zu,)", vector->name, desc->out_channels);
  }
  return make_dense(vector);
}

static bool read_batch_norm(call *self, PyObject *given, samebits_conv_desc *desc) {
  const float **vectors[] = {&desc->norm_mean, &desc->norm_variance, &desc->norm_weight,
                             &desc->norm_bias};
  const Py_ssize_t count = sizeof vectors / sizeof *vectors;
  if (given == Py_None) {
    return true;
  }
  if (!PyTuple_Check(given) || PyTuple_Size(given) != count + 1 ||
      PyTuple_GetItem(given, 0) == Py_None || PyTuple_GetItem(given, 1) == Py_None) {
    PyErr_SetString(PyExc_TypeError, "batch_norm must be a tuple (mean, variance, weight, bias, "
                                     "eps), where only weight and bias may be None");
    return false;
  }
  for (Py_ssize_t i = 0; i < count; i++) {
    operand *vector = &self->inputs[FIRST_NORM_INPUT + i];
    if (!open_per_channel(vector, PyTuple_GetItem(given, i), &self->inputs[1], desc)) {
      return false;
    }
    *vectors[i] = vector->view.buf;
  }
  return read_float("eps", PyTuple_GetItem(given, count), &desc->norm_epsilon);
}

static const operand *place_output(call *self, const samebits_conv_desc *desc, PyObject *residual) {
  const operand *x = &self->inputs[0];
  images result = {desc->batch, desc->out_channels, {0}};
  const samebits_status status = samebits_conv_output_shape(desc, result.sizes);
  if (status != SAMEBITS_OK) {
    shape_error(x, &self->inputs[1], "%s", samebits_status_message(status));
    return NULL;
  }
  Py_ssize_t shape[2 + SAMEBITS_MAX_CONV_RANK];
  shape_of_images(&result, x, desc->rank, desc->out_layout, shape);
  return open_residual(&self->inputs[3], residual, x->view.ndim, shape)
             ? place_result(self, x->view.ndim, shape, is_dense)
             : NULL;
}

static bool read_options(PyObject *const *args, samebits_conv_desc *desc) {
  desc->transposed = args[TRANSPOSED] == Py_True;
  return read_rank(args[RANK], &desc->rank) &&
         read_activation(args[ACTIVATION], &desc->activation) &&
         read_size("groups", args[GROUPS], 1, &desc->groups) &&
         read_sizes("stride", args[STRIDE], 1, desc->rank, desc->stride) &&
         read_sizes("dilation", args[DILATION], 1, desc->rank, desc->dilation) &&
         read_layouts(args[LAYOUTS], &desc->x_layout, &desc->out_layout) &&
         (!desc->transposed ||
          read_sizes("output_padding", args[OUTPUT_PADDING], 0, desc->rank, desc->output_padding));
}

static bool convolve(call *self, PyObject *const *args) {
  operand *x = &self->inputs[0], *w = &self->inputs[1], *bias = &self->inputs[2];
  samebits_conv_desc desc = {0};
  const bool described = read_options(args, &desc) && open_weights(w, args[W]) &&
                         describe_operands(x, w, &desc) && read_padding(args[PADDING], &desc) &&
                         open_per_channel(bias, args[BIAS], w, &desc) &&
                         read_batch_norm(self, args[BATCH_NORM], &desc);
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
  call self = {.inputs = {{.name = "x"},
                          {.name = "w"},
                          {.name = "bias"},
                          {.name = "residual"},
                          {.name = "batch_norm's mean"},
                          {.name = "batch_norm's variance"},
                          {.name = "batch_norm's weight"},
                          {.name = "batch_norm's bias"}}};
  return end_call(&self, has_arguments(count, ARGUMENT_COUNT) &&
                             begin_call(&self, args[CONTEXT], args[X], args[OUT]) &&
                             convolve(&self, args));
}
