/* Tensors between 16 bits and float32, for the PyTorch mode. These take plain tensors on the CPU
 * that track no gradient and repeat no element. They decline others, and set no exception. */
#ifndef SB_PYTHON_CONVERTED_H
#define SB_PYTHON_CONVERTED_H

#include "module.h"

/* As Tensor.to(), whose result keeps the order of the axes in memory. */
PyObject *converted(samebits_context *context, PyObject *tensor, size_t dtype);
/* As Tensor.copy_(), but autograd is not told. */
bool convert_into(samebits_context *context, PyObject *tensor, PyObject *target);

#endif
