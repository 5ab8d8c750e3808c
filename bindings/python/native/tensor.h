/* PyTorch's tensors. Plain ones on the CPU are read through DLPack's C exchange API, which is
 * several times cheaper than Tensor.numpy(). Whatever that declines, with no exception set, is for
 * Python to look at. */
#ifndef SB_PYTHON_TENSOR_H
#define SB_PYTHON_TENSOR_H

#include "operand.h"

/* A Tensor or Parameter, of a PyTorch that has the API. Subclasses may give data other meanings. */
bool is_plain_tensor(PyObject *given);
/* Fills self->view, if it is on the CPU, has the operand's dtype and tracks no gradient. */
bool view_tensor(operand *self, PyObject *given);

/* The same for any samebits_dtype, if it is aligned. */
bool describe_tensor(PyObject *given, samebits_tensor *tensor);

/* Fills self->view from a tensor that samebits/_gpu.py has accepted. It raises. */
bool view_on_gpu(operand *self, PyObject *tensor);

/* These two may be called once a plain tensor has been seen, and they raise. */
PyObject *tensor_from_array(PyObject *array);
/* Autograd, and whatever caches a tensor's packed form, notice changes by its version. */
bool announce_write(PyObject *tensor);

#endif
