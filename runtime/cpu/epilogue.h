/* Batch normalisation, the residual and the activation, applied to a block of outputs while it is
 * still in the cache. They are the separate calls' own kernels, so the bits are the same. */
#ifndef SB_EPILOGUE_H
#define SB_EPILOGUE_H

#include "cpu/kernels.h"
#include "ops/operations.h"

typedef struct {
  const sb_kernels *isa;
  const uint16_t *ops;         /* as sb_operation has them */
  const float *residual, *out; /* their first elements */
  /* The convolution whose outputs are normalised, or NULL; and from one channel to the next. */
  const samebits_conv_desc *norm;
  size_t channel_stride;
} sb_epilogue;

static inline sb_epilogue sb_plan_epilogue(const sb_kernels *isa, size_t activation,
                                           const float *residual, const float *out) {
  const uint16_t *ops = sb_operations[activation].epilogues[residual != NULL];
  return (sb_epilogue){.isa = isa, .ops = ops, .residual = residual, .out = out};
}

/* To be normalised, the columns are channels if channel_stride is 1, and otherwise the rows are. */
void sb_run_epilogue(const sb_epilogue *epilogue, float *out, size_t rows, size_t columns,
                     size_t stride);

#endif
