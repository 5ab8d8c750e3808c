/* Products with weights that do not start on a multiple of their elements' size. The library
 * refuses those, but a mapped checkpoint may hold them. */
#ifndef SB_PYTHON_MISALIGNED_H
#define SB_PYTHON_MISALIGNED_H

#include "module.h"

/* As samebits_matmul(), with one dense matrix `w` in place of the descriptor's. Every stride of
 * `out` must be given. It may fail after writing a part of that. */
samebits_status multiply_misaligned(samebits_context *context, const samebits_matmul_desc *desc,
                                    const void *w);

#endif
