/* The calling thread's current device: what it is, whose memory is its own, and launches on it. */
#ifndef SB_CUDA_DEVICE_H
#define SB_CUDA_DEVICE_H

#include <cuda_runtime_api.h>

#include "core/status.h"
#include "cuda/kernels.h"
#include "samebits_cuda.h"

/* Nothing is kept between calls, so that a reset or a change of device cannot leave it stale. */
typedef struct {
  samebits_cuda_stream stream;
  int number;
  size_t cores;        /* streaming multiprocessors */
  size_t shared_bytes; /* the most that one block can have */
} sb_gpu;

typedef struct {
  const char *name;
  const void *data; /* NULL if it is absent or has no elements */
} sb_gpu_operand;

/* Finds the device, and checks that it can reach the operands. */
samebits_status sb_open_gpu(samebits_cuda_stream stream, const sb_gpu_operand *operands,
                            size_t count, sb_gpu *gpu);

samebits_status sb_cuda_status(cudaError_t error, const char *action);

/* A grid of one dimension has at most this many blocks. */
#define SB_MOST_BLOCKS ((size_t)INT32_MAX)

samebits_status sb_launch(const sb_gpu *gpu, const sb_cuda_kernel *kernel, size_t blocks,
                          size_t threads, size_t shared_bytes, const void *call);

/* With at least `count` threads, in full blocks and with no shared memory. */
samebits_status sb_launch_threads(const sb_gpu *gpu, const sb_cuda_kernel *kernel, size_t count,
                                  const void *call);

/* Fills in `blocks`, which is part of `call` and has its rows and n, and launches one of `forms`.
 */
samebits_status sb_launch_rows(const sb_gpu *gpu, const sb_cuda_kernel forms[SB_ROW_FORMS],
                               sb_row_blocks *blocks, const void *call);

#endif
