/* One packed layout of some weights, in a capsule. samebits/_weights.py keeps the layouts. */
#include "weights.h"

#include <stdlib.h>
#include <string.h>

#define CAPSULE_NAME "samebits.weights"
#define MAX_RANK (2 + SAMEBITS_MAX_CONV_RANK)

typedef struct {
  samebits_weights *weights;
  int rank;
  Py_ssize_t shape[MAX_RANK];
} layout;

static void free_layout(PyObject *capsule) {
  layout *self = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
  samebits_weights_free(self->weights);
  free(self);
}

bool open_weights(operand *self, PyObject *given) {
  if (!PyCapsule_IsValid(given, CAPSULE_NAME)) {
    return open_input(self, given);
  }
  layout *packed = PyCapsule_GetPointer(given, CAPSULE_NAME);
  self->packed = packed->weights;
  self->view.ndim = packed->rank;
  self->view.shape = packed->shape;
  return true;
}

void point_at_weights(samebits_matmul_desc *desc, const operand *w) {
  desc->w_dtype = w->dtype;
  desc->w = w->dtype == SAMEBITS_FLOAT32 ? w->view.buf : NULL;
  desc->w_data = w->dtype == SAMEBITS_FLOAT32 ? NULL : w->view.buf;
  desc->packed_w = w->packed;
}

bool describe_conv_weights(const operand *w, samebits_conv_desc *desc) {
  const size_t first = size_along(w, 0), second = size_along(w, 1) * desc->groups;
  desc->out_channels = desc->transposed ? second : first;
  desc->in_channels = desc->transposed ? first : second;
  if (desc->groups == 0 || first % desc->groups) {
    return shape_error(w, NULL, "its first axis must be a multiple of groups (%zu)", desc->groups);
  }
  for (size_t i = 0; i < desc->rank; i++) {
    desc->kernel[i] = size_along(w, 2 + (int)i);
  }
  desc->w = w->view.buf;
  desc->packed_w = w->packed;
  return true;
}

static bool pack_matrix(const samebits_context *context, const operand *w, bool transposed,
                        samebits_weights **weights) {
  samebits_matmul_desc desc = {.n = size_along(w, transposed),
                               .k = size_along(w, !transposed),
                               .w_layout = transposed ? SAMEBITS_W_KN : SAMEBITS_W_NK};
  point_at_weights(&desc, w);
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = samebits_matmul_pack(context, &desc, weights));
  return succeeded(status);
}

static bool pack_filters(const samebits_context *context, const operand *w, size_t groups,
                         bool transposed, samebits_weights **weights) {
  samebits_conv_desc desc = {
      .rank = (size_t)w->view.ndim - 2, .groups = groups, .transposed = transposed};
  if (!describe_conv_weights(w, &desc)) {
    return false;
  }
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = samebits_conv_pack(context, &desc, weights));
  return succeeded(status);
}

static bool fill_layout(layout *self, const samebits_context *context, operand *w, size_t groups,
                        bool transposed) {
  self->rank = w->view.ndim;
  if (self->rank < 2 || self->rank > MAX_RANK) {
    return shape_error(w, NULL, "only a matrix or a convolution's weights (3 to 5 axes) pack");
  }
  if (self->rank > 2 && w->dtype != SAMEBITS_FLOAT32) {
    return shape_error(w, NULL, "only a matrix packs in 16 bits; a convolution takes float32");
  }
  if (self->rank == 2 && groups != 1) {
    return shape_error(w, NULL, "groups (%zu) must be 1 for a matrix", groups);
  }
  memcpy(self->shape, w->view.shape, (size_t)self->rank * sizeof *self->shape);
  return make_dense(w) &&
         (self->rank == 2 ? pack_matrix(context, w, transposed, &self->weights)
                          : pack_filters(context, w, groups, transposed, &self->weights));
}

static PyObject *new_capsule(void) {
  layout *self = calloc(1, sizeof *self);
  PyObject *capsule = self ? PyCapsule_New(self, CAPSULE_NAME, free_layout) : PyErr_NoMemory();
  if (!capsule) {
    free(self);
  }
  return capsule;
}

PyObject *py_pack(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *given_context = NULL, *given = NULL;
  Py_ssize_t groups = 0;
  int dtype = 0, transposed = 0;
  if (!PyArg_ParseTuple(args, "OOinp", &given_context, &given, &dtype, &groups, &transposed)) {
    return NULL;
  }
  const samebits_context *context = context_of(given_context);
  operand w = {.name = "w", .dtype = (samebits_dtype)dtype};
  PyObject *capsule = context && open_array(&w, given) ? new_capsule() : NULL;
  if (capsule && !fill_layout(PyCapsule_GetPointer(capsule, CAPSULE_NAME), context, &w,
                              (size_t)groups, transposed)) {
    Py_CLEAR(capsule);
  }
  close_operand(&w);
  return capsule;
}

static samebits_status narrow(const operand *wide, const operand *halves) {
  const size_t count = float_count(wide);
  const samebits_tensor x = {wide->view.buf, wide->dtype, 1, {count}, {1}};
  const samebits_tensor out = {halves->view.buf, halves->dtype, 1, {count}, {1}};
  return samebits_convert(NULL, &(samebits_convert_desc){sizeof(samebits_convert_desc), &x, &out});
}

static bool unpack(const layout *self, operand *wide, operand *halves) {
  const bool narrows = halves->dtype != SAMEBITS_FLOAT32;
  if (!open_new(wide, self->rank, self->shape) ||
      (narrows && !open_new(halves, self->rank, self->shape))) {
    return false;
  }
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = samebits_weights_unpack(self->weights, wide->view.buf, float_count(wide)));
  if (narrows && status == SAMEBITS_OK) {
    WITHOUT_GIL(status = narrow(wide, halves));
  }
  return succeeded(status);
}

PyObject *py_unpack(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *capsule = NULL;
  int dtype = 0;
  if (!PyArg_ParseTuple(args, "Oi", &capsule, &dtype)) {
    return NULL;
  }
  const layout *self = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
  operand wide = {.name = "w"}, halves = {.name = "w", .dtype = (samebits_dtype)dtype};
  PyObject *result = self && unpack(self, &wide, &halves)
                         ? Py_NewRef(halves.view.obj ? halves.view.obj : wide.view.obj)
                         : NULL;
  close_operand(&wide);
  close_operand(&halves);
  return result;
}
