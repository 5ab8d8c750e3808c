/* The arguments that are not arrays. Each error names the argument. */
#ifndef SB_PYTHON_OPTIONS_H
#define SB_PYTHON_OPTIONS_H

#include "module.h"
#include "ops/operations.h"

/* Once, on import. */
bool index_op_names(void);
/* `given` is the name of an op of one of the `kinds`, in lower case. */
bool read_op(const char *name, PyObject *given, unsigned kinds, size_t *op);
/* None, or the name of an op of one operand. */
bool read_activation(PyObject *given, size_t *op);

bool read_flag(const char *name, PyObject *given, size_t *flag);
/* Rounds to nearest, whatever the thread's floating-point state. */
bool read_number(const char *name, PyObject *given, float *value);
/* The same, but a bool is refused: it would be a flag in the wrong position. */
bool read_float(const char *name, PyObject *given, float *value);
/* `item` is all of the argument `given`, or one of its numbers. Clamps what does not fit. */
bool read_integer(const char *name, PyObject *given, PyObject *item, Py_ssize_t *value);
/* A sequence's length, or -1 for anything else. */
Py_ssize_t count_items(PyObject *given);
bool read_size(const char *name, PyObject *given, Py_ssize_t least, size_t *size);

/* The number of spatial axes. */
bool read_rank(PyObject *given, size_t *rank);
/* `channels_last`: one bool for x and the result, or a pair. */
bool read_layouts(PyObject *given, size_t *x_layout, size_t *out_layout);
/* One number for all axes, bare or in a sequence, or one for each. */
bool read_sizes(const char *name, PyObject *given, Py_ssize_t least, size_t rank, size_t *sizes);

/* `given` has a value for each option that the op reads, in the descriptor's order. The op and the
 * inputs are set already. */
bool read_op_options(PyObject *given, samebits_apply_desc *desc);

#endif
