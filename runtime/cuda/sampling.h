/* The contract of the sampling kernel, which takes an sb_sampling. A block of at least two whole
 * warps takes a row. */
#ifndef SB_CUDA_SAMPLING_H
#define SB_CUDA_SAMPLING_H

#include <string.h>

#include "cuda/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "ops/sampling.h"

/* Most logits share their first digit, so the lanes of a warp tally in different copies. */
enum { SB_TALLY_COPIES = 16 };

/* A block's shared memory. */
typedef struct {
  uint64_t totals[SB_DIGITS];
  sb_masses parts[SB_MOST_ROW_THREADS / SB_WARP];
  uint32_t tops[SB_MOST_ROW_THREADS / SB_WARP];
  /* In halves, since only 32-bit additions to shared memory are single instructions. */
  unsigned low[SB_DIGITS][SB_TALLY_COPIES], high[SB_DIGITS][SB_TALLY_COPIES];
} sb_sampling_memory;

extern const sb_cuda_kernel sb_cuda_draw;

#ifdef __cplusplus
}
#endif

#endif
