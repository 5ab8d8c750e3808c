/* What the operators on 8-bit integers share. */
#ifndef OX_QUANTIZATION_H
#define OX_QUANTIZATION_H

#include "onnx/operator.h"

/* NumPy's matmul of a and this input, less their zero points, in int32. */
ox_tensor ox_integer_matmul(ox_run *run, ox_tensor a, ox_tensor a_zero, size_t input,
                            ox_tensor b_zero);
/* For prepare(): replaces that input, if it is a constant matrix. */
void ox_pack_integers(ox_run *run, size_t input);
/* Such a product in float32. A vector of a's scales lies along its rows, and b's along columns. */
ox_tensor ox_scaled(ox_run *run, ox_tensor sums, ox_tensor a_scale, ox_tensor b_scale);
/* The same in 8 bits, with the scale and zero point that are the node's inputs 6 and 7. */
ox_tensor ox_requantized(ox_run *run, ox_tensor sums, ox_tensor a_scale, ox_tensor b_scale);

#endif
