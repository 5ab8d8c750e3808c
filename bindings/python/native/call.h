/* What every operation does round its library call: hold the inputs, find a place for the result,
 * hand it back and let go of everything. */
#ifndef SB_PYTHON_CALL_H
#define SB_PYTHON_CALL_H

#include "device.h"
#include "operand.h"

#define MAX_INPUTS 8

/* Start from zero, with the names of the inputs. */
typedef struct {
  device device;
  operand inputs[MAX_INPUTS];
  int in_place;  /* how many of the first inputs the library can overwrite with the result */
  operand out;   /* the caller's, if given */
  operand fresh; /* the result, or a stage on its way to `out` */
  PyObject *given_first, *given_out;
} call;

/* Opens the first input, whose kind (array or tensor) the result takes. `out` may be None. */
bool begin_call(call *self, PyObject *context, PyObject *first, PyObject *out);

/* Checks that `vector` has one value for each position along an axis of `owner`. Leaves it dense.
 */
bool as_vector(operand *vector, const operand *owner, int axis);
/* The same, after opening `given`, unless that is None. */
bool open_vector(operand *vector, PyObject *given, const operand *owner, int axis);
/* `given` is None or has the result's shape. The operand is left dense. */
bool open_residual(operand *residual, PyObject *given, int rank, const Py_ssize_t *shape);

/* Where the library is to write: the caller's `out` if `suits` accepts it and it overlaps no input,
 * or else a new array. A NULL `suits` accepts nothing. The inputs must be addressable by now.
 * From here on the call is on their device. */
const operand *place_result(call *self, int rank, const Py_ssize_t *shape,
                            bool (*suits)(const operand *out));

/* Releases everything. Returns the result if `computed`, and NULL otherwise. */
PyObject *end_call(call *self, bool computed);

#endif
