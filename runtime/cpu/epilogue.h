/* The residual and the activation, applied to a slice while it is still in the cache. They are the
 * elementwise kernels themselves, so the bits are those of separate calls. */
#ifndef SB_EPILOGUE_H
#define SB_EPILOGUE_H

#include "cpu/kernels.h"
#include "ops/operations.h"

typedef struct {
  sb_map_kernel *const *kernels; /* by op */
  const uint16_t *ops;           /* as sb_operation has them */
  const float *residual, *out;   /* their first elements */
} sb_epilogue;

static inline sb_epilogue sb_plan_epilogue(const sb_kernels *isa, size_t activation,
                                           const float *residual, const float *out) {
  return (sb_epilogue){isa->map, sb_operations[activation].epilogues[residual != NULL], residual,
                       out};
}

void sb_run_epilogue(const sb_epilogue *epilogue, float *out, size_t rows, size_t columns,
                     size_t stride);

#endif
