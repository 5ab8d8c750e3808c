/* PyTorch's tensors. Plain ones on the CPU are read through DLPack's C exchange API, which is
 * several times cheaper than Tensor.numpy(). Whatever that declines is for Python to look at.
 * An exception is set only if PyTorch ran Python code that raised one, as an interrupt makes it. */
#ifndef SB_PYTHON_TENSOR_H
#define SB_PYTHON_TENSOR_H

#include "operand.h"

/* Of a PyTorch that has the API. */
bool is_tensor(PyObject *given);
/* The same for a Tensor or Parameter alone. Subclasses may give data other meanings. */
bool is_plain_tensor(PyObject *given);
/* Fills self->view, if it is on the CPU, has the operand's dtype and tracks no gradient. */
bool view_tensor(operand *self, PyObject *given);

/* The same for any samebits_dtype, if it is aligned. */
bool describe_tensor(PyObject *given, samebits_tensor *tensor);

enum { BOOL_DTYPE = SAMEBITS_UINT8 + 1, OTHER_DTYPE }; /* besides each samebits_dtype */

typedef struct {
  size_t dtype;
  bool on_cpu, on_gpu;
  size_t rank, count;
} glance;

/* Of a plain tensor. False if it is sparse, nested or quantised, or has no values. */
bool glance_at_tensor(PyObject *tensor, glance *seen);
bool tracks_no_gradient(PyObject *tensor);

/* Fills self->view from a tensor that samebits/_gpu.py has accepted. It raises. */
bool view_on_gpu(operand *self, PyObject *tensor);

/* These two may be called once a tensor has been seen. */

/* On the CPU, from PyTorch's allocator, so it starts on a cache line and can grow. NULL strides
 * are those of C order. No mode sees it made. */
PyObject *new_tensor(size_t dtype, int rank, const Py_ssize_t *shape, const Py_ssize_t *strides);
/* Autograd, and whatever caches a tensor's packed form, notice changes by its version. It raises.
 */
bool announce_write(PyObject *tensor);

#endif
