/* Batch normalisation, the residual and the activation, applied to a block of outputs while it is
 * still in the cache. They are the separate calls' own kernels, so the bits are the same. */
#ifndef SB_EPILOGUE_H
#define SB_EPILOGUE_H

#include "cpu/kernels.h"
#include "ops/operations.h"

/* The steps that broadcast tiles and stencils can take themselves, before they store. */
typedef struct {
  const float *residual, *out; /* their first elements */
  bool relu, relu6;
} sb_finish;

typedef struct {
  const sb_kernels *isa;
  size_t activation;
  const uint16_t *ops;         /* as sb_operation has them */
  const float *residual, *out; /* their first elements */
  /* The convolution whose outputs are normalised, or NULL; and from one channel to the next. */
  const samebits_conv_desc *norm;
  size_t channel_stride;
} sb_epilogue;

static inline sb_epilogue sb_plan_epilogue(const sb_kernels *isa, size_t activation,
                                           const float *residual, const float *out) {
  const uint16_t *ops = sb_operations[activation].epilogues[residual != NULL];
  return (sb_epilogue){isa, activation, ops, residual, out, NULL, 0};
}

/* Takes from the epilogue what it can for the tiles. That saves a pass over the outputs, which may
 * have left the first-level cache. A residual needs tiles that can add one, and store in `out`. */
sb_finish sb_take_finish(sb_epilogue *epilogue, bool with_residual);

/* To be normalised, the columns are channels if channel_stride is 1, and otherwise the rows are. */
void sb_run_epilogue(const sb_epilogue *epilogue, float *out, size_t rows, size_t columns,
                     size_t stride);

#endif
