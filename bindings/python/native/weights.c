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

bool describe_conv_weights(const operand *w, samebits_conv_desc *desc) {
  desc->out_channels = size_along(w, 0);
  desc->in_channels = size_along(w, 1) * desc->groups;
  if (desc->groups == 0 || desc->out_channels % desc->groups) {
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
  const samebits_matmul_desc desc = {.n = size_along(w, transposed),
                                     .k = size_along(w, !transposed),
                                     .w = w->view.buf,
                                     .w_layout = transposed ? SAMEBITS_W_KN : SAMEBITS_W_NK};
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = samebits_matmul_pack(context, &desc, weights));
  return succeeded(status);
}

static bool pack_filters(const samebits_context *context, const operand *w, size_t groups,
                         samebits_weights **weights) {
  samebits_conv_desc desc = {.rank = (size_t)w->view.ndim - 2, .groups = groups};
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
  if (self->rank == 2 && groups != 1) {
    return shape_error(w, NULL, "groups (%zu) must be 1 for a matrix", groups);
  }
  memcpy(self->shape, w->view.shape, (size_t)self->rank * sizeof *self->shape);
  return make_dense(w) && (self->rank == 2 ? pack_matrix(context, w, transposed, &self->weights)
                                           : pack_filters(context, w, groups, &self->weights));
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
  int transposed = 0;
  if (!PyArg_ParseTuple(args, "OOnp", &given_context, &given, &groups, &transposed)) {
    return NULL;
  }
  const samebits_context *context = context_of(given_context);
  operand w = {.name = "w"};
  PyObject *capsule = context && open_input(&w, given) ? new_capsule() : NULL;
  if (capsule && !fill_layout(PyCapsule_GetPointer(capsule, CAPSULE_NAME), context, &w,
                              (size_t)groups, transposed)) {
    Py_CLEAR(capsule);
  }
  close_operand(&w);
  return capsule;
}

PyObject *py_unpack(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *capsule = NULL;
  if (!PyArg_ParseTuple(args, "O", &capsule)) {
    return NULL;
  }
  const layout *self = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
  operand w = {.name = "w"};
  PyObject *result = NULL;
  if (self && open_new(&w, self->rank, self->shape)) {
    samebits_status status = SAMEBITS_OK;
    WITHOUT_GIL(status = samebits_weights_unpack(self->weights, w.view.buf, float_count(&w)));
    result = succeeded(status) ? Py_NewRef(w.view.obj) : NULL;
  }
  close_operand(&w);
  return result;
}
