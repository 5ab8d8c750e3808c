/* Sums, softmaxes and normalisations along any axes, as rows. */
#include "options.h"
#include "walk.h"

enum { CONTEXT, OP, GIVEN_X, AXIS, KEEPDIMS, WEIGHT, BIAS, EPS, GIVEN_OUT, ARGUMENT_COUNT };
enum { X, OUT };

/* x's axes, with those that form the row last. Each group keeps its order. */
typedef struct {
  int rank, outer_rank;
  bool in_row[PyBUF_MAX_NDIM];
  int order[PyBUF_MAX_NDIM];
  bool reordered;
} row_axes;

static bool mark_axis(row_axes *axes, const operand *x, PyObject *given, PyObject *item) {
  const Py_ssize_t rank = axes->rank ? axes->rank : 1; /* as in NumPy, a scalar has an axis 0 */
  Py_ssize_t axis = 0;
  if (!read_integer("axis", given, item, &axis)) {
    return false;
  }
  if (axis < -rank || axis >= rank) {
    return shape_error(x, NULL, "axis is %R; axes run from %zd to %zd", given, -rank, rank - 1);
  }
  bool *marked = &axes->in_row[axis < 0 ? axis + rank : axis];
  if (*marked) {
    return shape_error(x, NULL, "axis is %R, which names an axis twice", given);
  }
  *marked = true;
  return true;
}

static bool mark_axes(row_axes *axes, const operand *x, PyObject *given, bool several) {
  if (several && given == Py_None) {
    for (int axis = 0; axis < axes->rank; axis++) {
      axes->in_row[axis] = true;
    }
    return true;
  }
  if (!several || !(PyTuple_Check(given) || PyList_Check(given))) {
    return mark_axis(axes, x, given, given);
  }
  PyObject *items = PySequence_Tuple(given);
  bool marked = items != NULL;
  for (Py_ssize_t i = 0; marked && i < PyTuple_Size(items); i++) {
    marked = mark_axis(axes, x, given, PyTuple_GetItem(items, i));
  }
  Py_XDECREF(items);
  return marked;
}

static void order_axes(row_axes *axes) {
  for (int axis = 0; axis < axes->rank; axis++) {
    if (!axes->in_row[axis]) {
      axes->reordered |= axis != axes->outer_rank;
      axes->order[axes->outer_rank++] = axis;
    }
  }
  for (int axis = 0, place = axes->outer_rank; axis < axes->rank; axis++) {
    if (axes->in_row[axis]) {
      axes->order[place++] = axis;
    }
  }
}

/* Gives the row's length, and whether its elements follow one another. */
static bool measure_row(const operand *x, int outer_rank, size_t *columns) {
  bool contiguous = x->addressable;
  *columns = 1;
  for (int axis = x->view.ndim - 1; axis >= outer_rank; axis--) {
    contiguous &= size_along(x, axis) == 1 || step_along(x, axis) == *columns;
    *columns *= size_along(x, axis);
  }
  return contiguous;
}

static samebits_status run_rows(const device *where, const void *desc, const size_t *offsets) {
  samebits_rowwise_desc part = *(const samebits_rowwise_desc *)desc;
  part.x = part.columns ? part.x + offsets[X] : NULL;
  part.out += offsets[OUT];
  return RUN(where, rowwise, &part);
}

static bool suits_rows(const walk_axis *axis, const void *desc) {
  return axis->steps[X] >= ((const samebits_rowwise_desc *)desc)->columns;
}

/* Outer axis i of x is out's axis out_axes[i], or i if that is NULL. */
static bool run(const call *self, samebits_rowwise_desc *desc, int outer_rank, const operand *out,
                const int *out_axes) {
  const operand *x = &self->inputs[0];
  if (out->view.len == 0) {
    return ran(&self->device, RUN(&self->device, rowwise, desc)); /* no rows: it only checks */
  }
  walk outer;
  outer.rank = 0;
  for (int i = 0; i < outer_rank; i++) {
    add_axis(&outer, (walk_axis){size_along(x, i),
                                 {step_along(x, i), step_along(out, out_axes ? out_axes[i] : i)}});
  }
  const walk_axis rows = take_axis(&outer, suits_rows, desc);
  desc->rows = rows.size;
  desc->x = x->view.buf;
  desc->out = out->view.buf;
  desc->x_stride = rows.steps[X];
  desc->out_stride = rows.steps[OUT];
  return run_walk(&outer, run_rows, &self->device, desc);
}

static samebits_tensor tensor_of(const operand *self) {
  samebits_tensor tensor = {self->view.buf, SAMEBITS_FLOAT32, (size_t)self->view.ndim, {0}, {0}};
  for (int axis = 0; axis < self->view.ndim; axis++) {
    tensor.shape[axis] = size_along(self, axis);
    tensor.strides[axis] = (ptrdiff_t)step_along(self, axis);
  }
  return tensor;
}

/* On the CPU, samebits_apply() reads rows that are not contiguous with no copy. */
static bool run_as_it_lies(const call *self, const samebits_rowwise_desc *desc,
                           const row_axes *axes, bool keepdims, const operand *out) {
  const samebits_tensor x = tensor_of(&self->inputs[0]), result = tensor_of(out);
  samebits_apply_desc whole = {
      sizeof whole, desc->op, {&x}, {&result}, .keepdims = keepdims, .epsilon = desc->epsilon};
  for (int axis = 0; axis < axes->rank; axis++) {
    whole.axes |= (size_t)axes->in_row[axis] << axis;
  }
  return ran(&self->device, samebits_apply(self->device.context, &whole));
}

static bool along_rows(call *self, samebits_rowwise_desc *desc, const row_axes *axes, bool reduces,
                       bool keepdims) {
  operand *x = &self->inputs[0];
  Py_ssize_t shape[PyBUF_MAX_NDIM];
  int rank = 0;
  for (int axis = 0; axis < axes->rank; axis++) {
    const bool reduced = reduces && axes->in_row[axis];
    if (!reduced || keepdims) {
      shape[rank++] = reduced ? 1 : x->view.shape[axis];
    }
  }
  const bool is_scattered =
      axes->reordered || (reduces && !measure_row(x, axes->outer_rank, &desc->columns));
  if (is_scattered && x->addressable && !x->on_gpu && axes->rank <= SAMEBITS_MAX_RANK) {
    const operand *out = place_result(self, rank, shape, is_dense);
    return out && run_as_it_lies(self, desc, axes, keepdims, out);
  }
  if (axes->reordered && !transpose_operand(x, axes->order)) {
    return false;
  }
  /* A row of results must be contiguous too, so it is computed over a copy of x and moved back. */
  const bool aside = axes->reordered && !reduces;
  if ((!measure_row(x, axes->outer_rank, &desc->columns) || aside) &&
      !copy_distinct(x, aside ? axes->rank : axes->rank - axes->outer_rank)) {
    return false;
  }
  const operand *out = place_result(self, rank, shape, has_separate_rows);
  if (out && aside) {
    return run(self, desc, axes->outer_rank, x, NULL) && assign_transposed(out, axes->order, x);
  }
  return out && run(self, desc, axes->outer_rank, out, keepdims ? axes->order : NULL);
}

static bool rowwise(call *self, PyObject *const *args) {
  operand *x = &self->inputs[0], *weight = &self->inputs[1], *bias = &self->inputs[2];
  samebits_rowwise_desc desc = {0};
  row_axes axes = {.rank = x->view.ndim};
  size_t keepdims = 0;
  if (!read_op("op", args[OP], SB_ROWWISE, &desc.op) ||
      !read_flag("keepdims", args[KEEPDIMS], &keepdims) ||
      !read_float("eps", args[EPS], &desc.epsilon)) {
    return false;
  }
  const bool reduces = sb_operations[desc.op].reduces;
  if (!mark_axes(&axes, x, args[AXIS], reduces) ||
      !open_vector(weight, args[WEIGHT], x, axes.rank - 1) ||
      !open_vector(bias, args[BIAS], x, axes.rank - 1)) {
    return false;
  }
  order_axes(&axes);
  desc.weight = weight->view.buf;
  desc.bias = bias->view.buf;
  self->in_place = !reduces;
  return along_rows(self, &desc, &axes, reduces, keepdims);
}

PyObject *py_rowwise(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  call self = {.inputs = {{.name = "x"}, {.name = "weight"}, {.name = "bias"}}};
  return end_call(&self, has_arguments(count, ARGUMENT_COUNT) &&
                             begin_call(&self, args[CONTEXT], args[GIVEN_X], args[GIVEN_OUT]) &&
                             rowwise(&self, args));
}
