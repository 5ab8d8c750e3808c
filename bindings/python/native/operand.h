/* One array or tensor, seen as a buffer, or packed weights or a number that stand for one. */
#ifndef SB_PYTHON_OPERAND_H
#define SB_PYTHON_OPERAND_H

#include "module.h"

#define MAX_TENSOR_RANK 6 /* tensors of more axes are held through NumPy */

typedef enum {
  FLOATS,
  FLOATS_OR_NUMBER,
  BOOLEANS,
  WEIGHTS /* of any samebits_dtype */
} operand_kind;

/* Start from zero, with a name. An operand that was never opened has no data and closes safely. */
typedef struct {
  const char *name;
  operand_kind kind;    /* what open_input() accepts */
  samebits_dtype dtype; /* NumPy has no bfloat16, so those bits are held as float16 too */
  float number;         /* view.buf points here for a number */
  Py_buffer view;       /* of packed weights, only ndim and shape */
  bool addressable;     /* aligned, in this CPU's byte order, with no negative stride */
  bool on_gpu;          /* then view.obj is a tensor, and view.buf is not for the CPU */
  int gpu_index;
  const samebits_weights *packed; /* in place of view.buf */
  Py_ssize_t tensor_shape[MAX_TENSOR_RANK], tensor_strides[MAX_TENSOR_RANK];
} operand;

bool open_input(operand *self, PyObject *given);
/* An ndarray that is known to hold self->dtype. */
bool open_array(operand *self, PyObject *array);
bool open_output(operand *self, PyObject *given);
bool open_new(operand *self, int rank, const Py_ssize_t *shape);
/* The same as a tensor on the CPU, unless only NumPy can hold that shape. */
bool open_new_tensor(operand *self, int rank, const Py_ssize_t *shape);
/* The same, on the device of `other`. */
bool open_new_beside(operand *self, const operand *other, int rank, const Py_ssize_t *shape);
/* If `self` is a number and `other` is on a GPU, replaces it with a tensor there. */
bool move_number(operand *self, const operand *other);
void close_operand(operand *self);

/* Replaces the array with a copy in C order, in which a broadcast axis stays broadcast unless it is
 * among the last `dense_axes`. */
bool copy_distinct(operand *self, int dense_axes);
/* The same with every axis dense, unless it is dense already, packed or absent. */
bool make_dense(operand *self);
/* Replaces it with a dense copy that is broadcast to `shape`. */
bool expand_operand(operand *self, int rank, const Py_ssize_t *shape);
/* Replaces it with a dense copy that has `columns` columns, and size 1 along other broadcast axes.
 */
bool collapse_operand(operand *self, Py_ssize_t columns);
/* Replaces it with a view whose axis i is the present order[i]. */
bool transpose_operand(operand *self, const int *order);
/* self[...] = values */
bool assign(const operand *self, const operand *values);
/* self.transpose(order)[...] = values */
bool assign_transposed(const operand *self, const int *order, const operand *values);
/* self[~kept] = 0, where `kept` broadcasts. */
bool zero_unless(const operand *self, const operand *kept);

bool is_dense(const operand *self);
/* Whether it is contiguous in this order of PyBuffer_IsContiguous(), but starts between elements.
 */
bool is_only_misaligned(const operand *self, char order);
/* Like dense, but with gaps allowed between rows and between larger blocks. */
bool has_dense_rows(const operand *self);
/* The same, with the leading axes in any order. */
bool has_separate_rows(const operand *self);
bool is_same_view(const operand *a, const operand *b);
/* Whether the two address ranges meet. */
bool may_overlap(const operand *a, const operand *b);

PyObject *shape_tuple(int rank, const Py_ssize_t *shape);
/* Raises a ValueError that gives the shapes of `a` and, unless NULL, `b`, then the reason, which is
 * a PyUnicode_FromFormat() format. Returns false. */
bool shape_error(const operand *a, const operand *b, const char *reason, ...);
/* The same for one operand, with a reason whose one %R is the shape that it needs. */
bool needs_shape(const operand *self, const char *reason, int rank, const Py_ssize_t *shape);

/* NumPy's float64 scalars are Python floats. */
static inline bool is_number(PyObject *given) {
  return (PyObject *)Py_TYPE(given) != arrays.ndarray &&
         (PyLong_Check(given) || PyFloat_Check(given) ||
          PyObject_TypeCheck(given, (PyTypeObject *)arrays.integer_scalar) ||
          PyObject_TypeCheck(given, (PyTypeObject *)arrays.float32_scalar));
}

static inline size_t element_bytes(const operand *self) {
  return self->kind == BOOLEANS            ? 1
         : self->dtype == SAMEBITS_FLOAT32 ? sizeof(float)
                                           : sizeof(uint16_t);
}

/* As the buffer protocol spells it. */
static inline char *element_format(const operand *self) {
  return self->kind == BOOLEANS ? "?" : self->dtype == SAMEBITS_FLOAT32 ? "f" : "e";
}

/* The operand's axis under `axis` of a result with `rank` axes: they line up at their ends. */
static inline int aligned_axis(const operand *self, int rank, int axis) {
  return axis - (rank - self->view.ndim);
}

static inline size_t float_count(const operand *self) {
  return (size_t)self->view.len / sizeof(float);
}

/* A negative axis is one that the operand lacks, which broadcasts as size 1. */
static inline size_t size_along(const operand *self, int axis) {
  return axis < 0 ? 1 : (size_t)self->view.shape[axis];
}

/* In elements, for an addressable operand; 0 where no step is ever taken. */
static inline size_t step_along(const operand *self, int axis) {
  const bool moves = self->view.len > 0 && size_along(self, axis) > 1;
  return moves ? (size_t)self->view.strides[axis] / element_bytes(self) : 0;
}

#endif
