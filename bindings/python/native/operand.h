/* One float32 array, held through the buffer protocol, or packed weights that stand for one. */
#ifndef SB_PYTHON_OPERAND_H
#define SB_PYTHON_OPERAND_H

#include "module.h"

/* Start from zero, with a name. An operand that was never opened has no data and closes safely. */
typedef struct {
  const char *name;
  Py_buffer view;                 /* of packed weights, only ndim and shape */
  bool addressable;               /* aligned, in this CPU's byte order, with no negative stride */
  const samebits_weights *packed; /* in place of view.buf */
} operand;

bool open_input(operand *self, PyObject *given);
bool open_output(operand *self, PyObject *given);
bool open_new(operand *self, int rank, const Py_ssize_t *shape);
void close_operand(operand *self);

/* Replaces the array with a copy in C order. */
bool copy_operand(operand *self);
/* The same, unless it is dense already, packed or absent. */
bool make_dense(operand *self);

bool is_dense(const operand *self);
/* Like dense, but with gaps allowed between rows and between larger blocks. */
bool has_dense_rows(const operand *self);
/* Whether the two address ranges meet. */
bool may_overlap(const operand *a, const operand *b);

PyObject *shape_tuple(int rank, const Py_ssize_t *shape);
/* Raises a ValueError that gives the shapes of `a` and, unless NULL, `b`, then the reason, which is
 * a PyUnicode_FromFormat() format. Returns false. */
bool shape_error(const operand *a, const operand *b, const char *reason, ...);

static inline size_t float_count(const operand *self) {
  return (size_t)self->view.len / sizeof(float);
}

/* A negative axis is one that the operand lacks, which broadcasts as size 1. */
static inline size_t size_along(const operand *self, int axis) {
  return axis < 0 ? 1 : (size_t)self->view.shape[axis];
}

/* In floats, for an addressable operand; 0 where no step is ever taken. */
static inline size_t step_along(const operand *self, int axis) {
  const bool moves = self->view.len > 0 && size_along(self, axis) > 1;
  return moves ? (size_t)self->view.strides[axis] / sizeof(float) : 0;
}

#endif
