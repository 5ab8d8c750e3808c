/* Functions of one array, and of two that broadcast as in NumPy. */
#include "options.h"
#include "walk.h"

enum { X, Y, OUT };

static samebits_status map_rows(const device *where, const void *desc, const size_t *offsets) {
  samebits_elementwise_desc part = *(const samebits_elementwise_desc *)desc;
  part.x += offsets[X];
  part.y = part.y ? part.y + offsets[Y] : NULL;
  part.out += offsets[OUT];
  return RUN(where, elementwise, &part);
}

static bool suits_columns(const walk_axis *axis, const void *Py_UNUSED(desc)) {
  return axis->steps[X] == 1 && axis->steps[Y] <= 1 && axis->steps[OUT] == 1;
}

static bool suits_rows(const walk_axis *axis, const void *described) {
  const samebits_elementwise_desc *desc = described;
  return axis->steps[X] >= desc->columns &&
         (axis->steps[Y] == 0 || axis->steps[Y] >= desc->y_shape[1]);
}

static bool map(const call *self, size_t op, const float *parameters, const operand *x,
                const operand *y, const operand *out) {
  const int rank = out->view.ndim;
  walk axes;
  axes.rank = 0;
  for (int axis = 0; axis < rank; axis++) {
    add_axis(&axes,
             (walk_axis){size_along(out, axis),
                         {step_along(x, aligned_axis(x, rank, axis)),
                          step_along(y, aligned_axis(y, rank, axis)), step_along(out, axis)}});
  }
  samebits_elementwise_desc desc = {
      .op = op, .x = x->view.buf, .y = y->view.buf, .out = out->view.buf, .parameters = parameters};
  const walk_axis columns = take_axis(&axes, suits_columns, NULL);
  desc.columns = columns.size;
  desc.y_shape[1] = columns.steps[Y] ? columns.size : 1;
  const walk_axis rows = take_axis(&axes, suits_rows, &desc);
  desc.rows = rows.size;
  desc.y_shape[0] = rows.steps[Y] ? rows.size : 1;
  desc.x_stride = rows.steps[X];
  desc.y_stride = rows.steps[Y];
  desc.out_stride = rows.steps[OUT];
  return run_walk(&axes, map_rows, &self->device, &desc);
}

/* The operand's step along the result's last axis that is longer than 1, or else 1. */
static size_t inner_step(const operand *self, int rank, const Py_ssize_t *shape) {
  for (int axis = rank - 1; axis >= 0; axis--) {
    if (shape[axis] > 1) {
      return step_along(self, aligned_axis(self, rank, axis));
    }
  }
  return 1;
}

static bool apply(call *self, size_t op, const float *parameters) {
  operand *x = &self->inputs[X], *y = &self->inputs[Y];
  int rank = 0;
  Py_ssize_t shape[PyBUF_MAX_NDIM];
  if (!broadcast_shape(self, 2, 0, &rank, shape) || !move_number(x, y) || !move_number(y, x)) {
    return false;
  }
  /* The library broadcasts only y. NaNs come out canonical, so a swap changes no bit. */
  if (sb_operations[op].commutes &&
      (x->view.len < y->view.len || inner_step(x, rank, shape) == 0)) {
    x = &self->inputs[Y];
    y = &self->inputs[X];
  }
  const bool x_suits = x->addressable && inner_step(x, rank, shape) == 1;
  const bool y_suits = !y->view.buf || (y->addressable && inner_step(y, rank, shape) <= 1);
  if (!(x_suits || expand_operand(x, rank, shape)) || !(y_suits || copy_distinct(y, 0))) {
    return false;
  }
  const operand *out = place_result(self, rank, shape, has_separate_rows);
  return out && (out->view.len == 0 || map(self, op, parameters, x, y, out));
}

PyObject *py_unary(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  call self = {.inputs = {{.name = "x"}}, .in_place = 1};
  size_t op = 0;
  return end_call(&self, has_arguments(count, 4) && read_op("op", args[1], SB_UNARY, &op) &&
                             begin_call(&self, args[0], args[2], args[3]) &&
                             apply(&self, op, NULL));
}

PyObject *py_parametric(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  static const char *const names[SB_MOST_PARAMETERS] = {"alpha", "beta", "gamma"};
  call self = {.inputs = {{.name = "x"}}, .in_place = 1};
  size_t op = 0;
  float parameters[SB_MOST_PARAMETERS];
  bool read =
      has_arguments(count, 4 + SB_MOST_PARAMETERS) && read_op("op", args[1], SB_PARAMETRIC, &op);
  for (int i = 0; read && i < SB_MOST_PARAMETERS; i++) {
    read = read_number(names[i], args[4 + i], &parameters[i]);
  }
  return end_call(&self, read && begin_call(&self, args[0], args[2], args[3]) &&
                             apply(&self, op, parameters));
}

PyObject *py_binary(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  call self = {
      .inputs = {{.name = "x", .kind = FLOATS_OR_NUMBER}, {.name = "y", .kind = FLOATS_OR_NUMBER}},
      .in_place = 2};
  size_t op = 0;
  const bool opened = has_arguments(count, 5) && read_op("op", args[1], SB_BINARY, &op) &&
                      begin_call(&self, args[0], args[2], args[4]) &&
                      open_input(&self.inputs[Y], args[3]);
  if (opened && is_number(args[2])) {
    self.given_first = args[3];
  }
  return end_call(&self, opened && apply(&self, op, NULL));
}
