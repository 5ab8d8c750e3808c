/* Chooses a tile for a product, and launches it. */
#ifndef SB_CUDA_PRODUCT_H
#define SB_CUDA_PRODUCT_H

#include "cuda/device.h"

#ifdef __cplusplus
extern "C" {
#endif

/* In place of a tile's number: whichever the estimates favour. */
#define SB_ANY_TILE SIZE_MAX

size_t sb_cuda_tile_count(void);
const char *sb_cuda_tile_name(size_t tile);

/* The public calls on one tile, for tests and tuning. SAMEBITS_UNSUPPORTED if it cannot serve. */
samebits_status sb_cuda_matmul_by(samebits_cuda_stream stream, const samebits_matmul_desc *desc,
                                  size_t tile);
samebits_status sb_cuda_conv_by(samebits_cuda_stream stream, const samebits_conv_desc *desc,
                                size_t tile);

typedef struct {
  const sb_cuda_tile *tile;
  size_t blocks;
  uint64_t cycles; /* an estimate */
} sb_product_plan;

/* Completes `call`: the caller gives its sizes, operands, strides and any band or patches. */
samebits_status sb_plan_product(const sb_gpu *gpu, sb_product *call, sb_w_layout layout,
                                samebits_dtype w_dtype, size_t tile, sb_product_plan *plan);
samebits_status sb_launch_product(const sb_gpu *gpu, const sb_product *call,
                                  const sb_product_plan *plan);

sb_divisor sb_divisor_of(size_t value);

#ifdef __cplusplus
}
#endif

#endif
