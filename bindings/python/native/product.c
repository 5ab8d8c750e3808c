/* linear() and matmul(): NumPy's shapes and strides as matmul descriptors. */
#include "call.h"
#include "misaligned.h"
#include "options.h"
#include "weights.h"

#define ABSENT (-1)

enum { CONTEXT, X, W, ACTIVATION, RESIDUAL, OUT, ZERO_EXTENDED, BIAS };

/* Which of an operand's axes is which. A vector has no axis of rows. */
typedef struct {
  operand *array;
  int rows, terms;
  int batch_rank;
} factor;

/* A leading axis of the result, with each operand's step along it. */
typedef struct {
  int axis;
  size_t size, x, w;
} batch_axis;

/* The descriptor takes what batch axes it can. The rest are `loops`, one call per position. */
typedef struct {
  samebits_matmul_desc desc;
  int desc_axes[SAMEBITS_MAX_BATCH_RANK];
  int loop_count, batch_rank, rank;
  batch_axis loops[PyBUF_MAX_NDIM];
  Py_ssize_t shape[PyBUF_MAX_NDIM];
  const void *misaligned; /* the weights, if they are to be copied a block at a time */
} product;

static factor as_factor(operand *array, bool terms_last) {
  const int rank = array->view.ndim;
  if (rank == 1) {
    return (factor){array, ABSENT, 0, 0};
  }
  return terms_last ? (factor){array, rank - 2, rank - 1, rank - 2}
                    : (factor){array, rank - 1, rank - 2, rank - 2};
}

/* The factor's axis under the result's `axis`: batches line up at their ends. */
static int own_axis(const product *self, factor f, int axis) {
  return axis - (self->batch_rank - f.batch_rank);
}

static bool find_shape(product *self, factor x, factor w) {
  self->batch_rank = x.batch_rank > w.batch_rank ? x.batch_rank : w.batch_rank;
  for (int axis = 0; axis < self->batch_rank; axis++) {
    const size_t x_size = size_along(x.array, own_axis(self, x, axis));
    const size_t w_size = size_along(w.array, own_axis(self, w, axis));
    if (x_size != w_size && x_size != 1 && w_size != 1) {
      return shape_error(x.array, w.array,
                         "leading sizes %zu and %zu do not broadcast: make them equal, or one 1",
                         x_size, w_size);
    }
    self->shape[axis] = (Py_ssize_t)(x_size == 1 ? w_size : x_size);
  }
  self->desc = (samebits_matmul_desc){.m = size_along(x.array, x.rows),
                                      .n = size_along(w.array, w.rows),
                                      .k = size_along(x.array, x.terms)};
  self->rank = self->batch_rank;
  if (x.rows != ABSENT) {
    self->shape[self->rank++] = (Py_ssize_t)self->desc.m;
  }
  if (w.rows != ABSENT) {
    self->shape[self->rank++] = (Py_ssize_t)self->desc.n;
  }
  return true;
}

/* Whether the library can read the matrix where it lies, with `inner` as its contiguous axis. */
static bool runs_along(const operand *array, int outer, int inner) {
  const size_t length = size_along(array, inner);
  return array->view.len == 0 ||
         (array->addressable && (length == 1 || step_along(array, inner) == 1) &&
          (size_along(array, outer) == 1 || step_along(array, outer) >= length));
}

static bool describe_matrices(samebits_matmul_desc *desc, factor x, factor w) {
  const bool x_suits = runs_along(x.array, x.rows, x.terms);
  const bool w_suits = runs_along(w.array, w.rows, w.terms) || runs_along(w.array, w.terms, w.rows);
  if (!(x_suits || copy_distinct(x.array, 2)) || !(w_suits || copy_distinct(w.array, 2))) {
    return false;
  }
  const bool by_rows = runs_along(w.array, w.rows, w.terms);
  desc->x = x.array->view.buf;
  desc->x_stride = step_along(x.array, x.rows);
  point_at_weights(desc, w.array);
  desc->w_layout = by_rows ? SAMEBITS_W_NK : SAMEBITS_W_KN;
  desc->w_stride = step_along(w.array, by_rows ? w.rows : w.terms);
  return true;
}

/* A descriptor reads a stride of 0 as "dense", so an operand that stands still gets size 1 there.
 * That leaves no way to describe an axis along which both stand still. */
static void describe_batch(product *self, factor x, factor w) {
  samebits_matmul_desc *desc = &self->desc;
  int spare = -SAMEBITS_MAX_BATCH_RANK;
  for (int axis = 0; axis < self->batch_rank; axis++) {
    spare += self->shape[axis] > 1;
  }
  self->loop_count = 0;
  for (int axis = 0; axis < self->batch_rank; axis++) {
    const batch_axis next = {axis, (size_t)self->shape[axis],
                             step_along(x.array, own_axis(self, x, axis)),
                             step_along(w.array, own_axis(self, w, axis))};
    if (next.size <= 1) {
      continue;
    }
    if (spare-- > 0 || (next.x == 0 && next.w == 0)) {
      self->loops[self->loop_count++] = next;
      continue;
    }
    const size_t i = desc->batch_rank++;
    self->desc_axes[i] = axis;
    desc->x_batch[i] = next.x ? next.size : 1;
    desc->w_batch[i] = next.w ? next.size : 1;
    desc->x_batch_stride[i] = next.x;
    desc->w_batch_stride[i] = next.w;
  }
}

static samebits_status run_loops(const device *where, const product *self, int depth,
                                 const samebits_matmul_desc *desc, const operand *out) {
  if (depth == self->loop_count) {
    return self->misaligned ? multiply_misaligned(where->context, desc, self->misaligned)
                            : RUN(where, matmul, desc);
  }
  const batch_axis *loop = &self->loops[depth];
  samebits_status status = SAMEBITS_OK;
  for (size_t i = 0; i < loop->size && status == SAMEBITS_OK; i++) {
    samebits_matmul_desc part = *desc;
    part.x += i * loop->x;
    part.w = part.w ? part.w + i * loop->w : NULL;
    part.w_data = part.w_data ? (const uint16_t *)part.w_data + i * loop->w : NULL;
    part.out += i * step_along(out, loop->axis);
    part.residual = part.residual ? part.residual + i * step_along(out, loop->axis) : NULL;
    status = run_loops(where, self, depth + 1, &part, out);
  }
  return status;
}

static bool multiply(call *self, factor x, factor w, PyObject *const *args) {
  operand *bias = &self->inputs[2], *residual = &self->inputs[3];
  product plan;
  const bool in_blocks = w.array->view.ndim == 2 && is_only_misaligned(w.array, 'A');
  plan.misaligned = in_blocks ? w.array->view.buf : NULL;
  w.array->addressable |= in_blocks;
  if (!find_shape(&plan, x, w) || !describe_matrices(&plan.desc, x, w) ||
      !read_activation(args[ACTIVATION], &plan.desc.activation) ||
      !read_flag("zero_extended", args[ZERO_EXTENDED], &plan.desc.zero_extended) ||
      !open_residual(residual, args[RESIDUAL], plan.rank, plan.shape)) {
    return false;
  }
  describe_batch(&plan, x, w);
  bool (*suits)(const operand *) = args[RESIDUAL] == Py_None ? has_dense_rows : is_dense;
  /* A later call of several could run out of memory, and leave the caller's `out` half written. */
  const bool several = plan.loop_count || in_blocks;
  const operand *out = place_result(self, plan.rank, plan.shape, several ? NULL : suits);
  if (!out || out->view.len == 0) {
    return out != NULL;
  }
  plan.desc.bias = bias->view.buf;
  plan.desc.residual = residual->view.buf;
  plan.desc.out = out->view.buf;
  plan.desc.out_stride = step_along(out, x.rows == ABSENT ? ABSENT : plan.batch_rank);
  for (size_t i = 0; i < plan.desc.batch_rank; i++) {
    plan.desc.out_batch_stride[i] = step_along(out, plan.desc_axes[i]);
  }
  samebits_status status = SAMEBITS_OK;
  WITHOUT_GIL(status = run_loops(&self->device, &plan, 0, &plan.desc, out));
  return ran(&self->device, status);
}

static bool linear(call *self, PyObject *const *args) {
  operand *x = &self->inputs[0], *w = &self->inputs[1], *bias = &self->inputs[2];
  if (!open_weights(w, args[W])) {
    return false;
  }
  if (x->view.ndim == 0 || w->view.ndim != 2) {
    return shape_error(x, w, "linear needs x [..., k] and w [n, k]; matmul takes other ranks");
  }
  if (size_along(x, x->view.ndim - 1) != size_along(w, 1)) {
    return shape_error(x, w, "their last axes must be equal; for w [k, n], pass w.T or use matmul");
  }
  return open_vector(bias, args[BIAS], w, 0) &&
         multiply(self, as_factor(x, true), as_factor(w, true), args);
}

static bool matmul(call *self, PyObject *const *args) {
  operand *a = &self->inputs[0], *b = &self->inputs[1];
  if (!open_weights(b, args[W])) {
    return false;
  }
  if (a->view.ndim == 0 || b->view.ndim == 0) {
    return shape_error(a, b, "each must have at least one axis; to scale an array, use *");
  }
  const factor x = as_factor(a, true), w = as_factor(b, false);
  if (size_along(a, x.terms) != size_along(b, w.terms)) {
    return shape_error(a, b,
                       "matmul needs a [..., m, k] and b [..., k, n]; for [n, k], use linear");
  }
  return multiply(self, x, w, args);
}

PyObject *py_linear(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  call self = {
      .inputs = {
          {.name = "x"}, {.name = "w", .kind = WEIGHTS}, {.name = "bias"}, {.name = "residual"}}};
  return end_call(&self, has_arguments(count, BIAS + 1) &&
                             begin_call(&self, args[CONTEXT], args[X], args[OUT]) &&
                             linear(&self, args));
}

PyObject *py_matmul(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  call self = {
      .inputs = {{.name = "a"}, {.name = "b", .kind = WEIGHTS}, [3] = {.name = "residual"}}};
  return end_call(&self, has_arguments(count, ZERO_EXTENDED + 1) &&
                             begin_call(&self, args[CONTEXT], args[X], args[OUT]) &&
                             matmul(&self, args));
}
