/* Large sums and products of two tensors, shared among samebits' threads. In the mode, PyTorch has
 * only the calling one. Unlike the library's ops these keep the sign of a zero, as PyTorch's do. */
#ifndef SB_PYTHON_SHARED_H
#define SB_PYTHON_SHARED_H

#include "module.h"

enum { LEAST_SHARED_ELEMENTS = 1 << 16 };

/* x + y or x * y, of contiguous float32 tensors that have one shape and track no gradient. It
 * declines others with NULL and no exception, and so it does if there is only one thread. */
PyObject *combined(samebits_context *context, PyObject *x, PyObject *y, bool multiplies,
                   bool in_place);

#endif
