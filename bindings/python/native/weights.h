#ifndef SB_PYTHON_WEIGHTS_H
#define SB_PYTHON_WEIGHTS_H

#include "operand.h"

/* As open_input(), but also takes a capsule from pack(), which the caller must keep alive. */
bool open_weights(operand *self, PyObject *given);

/* Sets w, w_data, w_dtype and packed_w. */
void point_at_weights(samebits_matmul_desc *desc, const operand *w);

/* Fills in what `w` says of a convolution, given desc's rank, groups and transposed. */
bool describe_conv_weights(const operand *w, samebits_conv_desc *desc);

#endif
