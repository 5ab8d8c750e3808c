#include "cuda/product.h"

#include "core/sizes.h"
#include "cuda/tuning.h"

enum { ALIGNMENT = 16, RESERVED_SHARED_BYTES = 1024 };

size_t sb_cuda_tile_count(void) {
  size_t count = 0;
  while (sb_cuda_tiles[count]) {
    count++;
  }
  return count;
}

const char *sb_cuda_tile_name(size_t tile) { return sb_cuda_tiles[tile]->kernel.name; }

/* Granlund and Montgomery's method. */
sb_divisor sb_divisor_of(size_t value) {
  uint32_t shift = 0;
  while ((UINT64_C(1) << shift) < value) {
    shift++;
  }
  const uint64_t excess = (UINT64_C(1) << shift) - value;
  return (sb_divisor){(uint32_t)value, (uint32_t)((excess << 32) / value + 1), shift};
}

static void find_alignment(sb_product *call, sb_w_layout layout, size_t w_bytes) {
  /* Copies past the last row read nothing, but their addresses must be aligned too. */
  call->x_stride = call->rows > 1 ? call->x_stride : 0;
  size_t x_steps = call->x_stride;
  /* A tail starts where the body ends. */
  size_t w_steps =
      call->w_stride | (layout == SB_W_BY_ROW && call->body < call->k ? call->body : 0);
  w_steps |=
      layout == SB_W_BY_TERM && call->run < call->columns ? call->run | call->w_run_stride : 0;
  for (size_t i = 0; i < call->batch_rank; i++) {
    x_steps |= call->batch[i].size > 1 ? call->batch[i].x : 0;
    w_steps |= call->batch[i].size > 1 ? call->batch[i].w : 0;
  }
  call->x_is_aligned = ((uintptr_t)call->x | x_steps * sizeof(float)) % ALIGNMENT == 0;
  call->w_is_aligned = ((uintptr_t)call->w | w_steps * w_bytes) % ALIGNMENT == 0;
}

/* The instructions that start a stage's copies, over all warps. */
static uint64_t copy_instructions(const sb_product *call, const sb_cuda_tile *tile) {
  const size_t w_bytes = sb_dtype_bytes((samebits_dtype)tile->w_dtype);
  const size_t x_piece = call->x_is_aligned ? ALIGNMENT / sizeof(float) : 1;
  const size_t w_piece = call->w_is_aligned ? ALIGNMENT / w_bytes : 1;
  const uint64_t x = (uint64_t)tile->rows * tile->depth / x_piece * SB_COPY_INSTRUCTIONS;
  const uint64_t w_terms = (uint64_t)tile->columns * tile->depth;
  const uint64_t w = tile->layout == SB_W_PATCHES ? w_terms * SB_GATHER_INSTRUCTIONS
                                                  : w_terms / w_piece * SB_COPY_INSTRUCTIONS;
  return (x + w + (uint64_t)tile->kernel.threads * SB_STAGE_INSTRUCTIONS) / SB_WARP;
}

/* A core runs its blocks in rounds. A round is as slow as the busiest unit that its blocks share,
 * or as one block that has to wait for its own results. */
static uint64_t estimate(const sb_gpu *gpu, const sb_product *call, const sb_cuda_tile *tile,
                         size_t blocks) {
  const uint64_t terms = sb_round_up(call->k, tile->least_terms);
  const uint64_t turns = terms / sb_cuda_lanes;
  const uint64_t stages = sb_divide_up(call->k, tile->depth);
  const uint64_t outputs = (uint64_t)tile->rows * tile->columns;
  const uint64_t warps = tile->kernel.threads / SB_WARP;
  const size_t w_bytes = sb_dtype_bytes((samebits_dtype)tile->w_dtype);

  const uint64_t arithmetic =
      turns * tile->instructions + outputs * sb_cuda_lanes * SB_SUM_INSTRUCTIONS / SB_WARP;
  const uint64_t others = stages * copy_instructions(call, tile) + warps * SB_START_INSTRUCTIONS +
                          outputs * SB_STORE_INSTRUCTIONS / SB_WARP;
  const uint64_t staged = terms * (tile->rows * sizeof(float) + tile->columns * w_bytes);
  const uint64_t fetched = call->k * (sb_min(tile->rows, call->rows) * sizeof(float) +
                                      sb_min(tile->columns, call->columns) * w_bytes);
  const uint64_t issue = (arithmetic + others) / SB_SCHEDULERS;
  const uint64_t shared = turns * tile->shared_cycles + staged / SB_SHARED_CYCLE_BYTES;
  const uint64_t cache = fetched / SB_CACHE_CYCLE_BYTES;
  uint64_t busy = issue > shared ? issue : shared;
  busy = (busy > cache ? busy : cache) + (issue + shared + cache) / 16;

  const uint64_t lone = (arithmetic / tile->warps + others / warps) * SB_LONE_WARP_PERCENT / 100;
  const uint64_t waits = stages * SB_FETCH_CYCLES / (tile->stages - 1);
  const uint64_t alone = lone > waits ? lone : waits;

  const size_t fitting =
      (gpu->shared_bytes + RESERVED_SHARED_BYTES) / (tile->shared_bytes + RESERVED_SHARED_BYTES);
  const size_t resident = sb_min(tile->blocks, fitting);
  const uint64_t on_core = sb_divide_up(blocks, gpu->cores);
  const uint64_t rounds = sb_divide_up((size_t)on_core, resident);
  const uint64_t longest = on_core * busy > rounds * alone ? on_core * busy : rounds * alone;
  return longest + rounds * SB_FETCH_CYCLES / resident;
}

samebits_status sb_plan_product(const sb_gpu *gpu, sb_product *call, sb_w_layout layout,
                                samebits_dtype w_dtype, size_t tile, sb_product_plan *plan) {
  if (call->k > SB_MOST_TERMS) {
    return SB_FAIL(SAMEBITS_UNSUPPORTED, "a sum has %zu terms; on a GPU the most is 2^31 - 1",
                   call->k);
  }
  find_alignment(call, layout, sb_dtype_bytes(w_dtype));
  size_t items = 1;
  for (size_t i = 0; i < call->batch_rank; i++) {
    items *= call->batch[i].size;
  }
  *plan = (sb_product_plan){0};
  for (size_t i = 0; sb_cuda_tiles[i]; i++) {
    const sb_cuda_tile *next = sb_cuda_tiles[i];
    if ((tile != SB_ANY_TILE && tile != i) || next->layout != layout || next->w_dtype != w_dtype ||
        next->shared_bytes > gpu->shared_bytes) {
      continue;
    }
    const size_t blocks =
        items * sb_divide_up(call->rows, next->rows) * sb_divide_up(call->columns, next->columns);
    const uint64_t cycles = estimate(gpu, call, next, blocks);
    if (blocks <= SB_MOST_BLOCKS && (!plan->tile || cycles < plan->cycles)) {
      *plan = (sb_product_plan){next, blocks, cycles};
    }
  }
  if (!plan->tile) {
    return SB_FAIL(SAMEBITS_UNSUPPORTED, "no tile covers the product in fewer than 2^31 blocks");
  }
  call->row_tiles = sb_divisor_of(sb_divide_up(call->rows, plan->tile->rows));
  call->column_tiles = sb_divisor_of(sb_divide_up(call->columns, plan->tile->columns));
  return SAMEBITS_OK;
}

samebits_status sb_launch_product(const sb_gpu *gpu, const sb_product *call,
                                  const sb_product_plan *plan) {
  const sb_cuda_kernel *kernel = &plan->tile->kernel;
  return sb_launch(gpu, kernel, plan->blocks, kernel->threads, plan->tile->shared_bytes, call);
}
