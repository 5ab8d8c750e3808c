/* PyTorch's pooling arguments as a descriptor. */
#include "call.h"
#include "images.h"
#include "options.h"

enum {
  CONTEXT,
  OP,
  RANK,
  X,
  KERNEL,
  STRIDE,
  PADDING,
  DILATION,
  CEIL_MODE,
  LAYOUTS,
  OUT,
  ARGUMENT_COUNT
};

static bool read_window(PyObject *const *args, samebits_pooling_desc *desc) {
  return read_op("op", args[OP], SB_POOLING, &desc->op) && read_rank(args[RANK], &desc->rank) &&
         read_sizes("kernel_size", args[KERNEL], 1, desc->rank, desc->kernel) &&
         (args[STRIDE] == Py_None || count_items(args[STRIDE]) == 0 || /* both as in PyTorch */
          read_sizes("stride", args[STRIDE], 1, desc->rank, desc->stride)) &&
         read_sizes("padding", args[PADDING], 0, desc->rank, desc->pad_before) &&
         read_sizes("dilation", args[DILATION], 1, desc->rank, desc->dilation) &&
         read_flag("ceil_mode", args[CEIL_MODE], &desc->ceil_mode) &&
         read_layouts(args[LAYOUTS], &desc->x_layout, &desc->out_layout);
}

static bool pool(call *self, PyObject *const *args) {
  operand *x = &self->inputs[0];
  samebits_pooling_desc desc = {0};
  if (!read_window(args, &desc)) {
    return false;
  }
  const int rank = (int)desc.rank, leading = x->view.ndim - rank;
  if (leading != 1 && leading != 2) {
    return shape_error(x, NULL, "%dd pooling needs %d axes (%d without a batch)", rank, rank + 2,
                       rank + 1);
  }
  images sizes = images_in(x, desc.rank, desc.x_layout);
  desc.planes = sizes.batch * sizes.channels;
  desc.channels = sizes.channels;
  for (int i = 0; i < rank; i++) {
    desc.input[i] = sizes.sizes[i];
    desc.pad_after[i] = desc.pad_before[i];
  }
  samebits_status status = samebits_pooling_output_shape(&desc, sizes.sizes);
  if (status != SAMEBITS_OK) {
    return shape_error(x, NULL, "%s", samebits_status_message(status));
  }
  Py_ssize_t shape[2 + SAMEBITS_MAX_CONV_RANK];
  shape_of_images(&sizes, x, desc.rank, desc.out_layout, shape);
  const operand *out = make_dense(x) ? place_result(self, leading + rank, shape, is_dense) : NULL;
  if (!out) {
    return false;
  }
  desc.x = x->view.buf;
  desc.out = out->view.buf;
  WITHOUT_GIL(status = RUN(&self->device, pooling, &desc));
  return ran(&self->device, status);
}

PyObject *py_pool(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  call self = {.inputs = {{.name = "x"}}};
  return end_call(&self, has_arguments(count, ARGUMENT_COUNT) &&
                             begin_call(&self, args[CONTEXT], args[X], args[OUT]) &&
                             pool(&self, args));
}
