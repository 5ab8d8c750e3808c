#include "cuda/device.h"

#include "core/sizes.h"
#include "cuda/sampling.h"
#include "cuda/tuning.h"
#include "ops/operations.h"

enum { LEAST_MAJOR = 8, FIRST_PTX_THAT_WAITS = 90 };

samebits_status sb_cuda_status(cudaError_t error, const char *action) {
  if (error == cudaSuccess) {
    return SAMEBITS_OK;
  }
  (void)cudaGetLastError(); /* so that it is reported once */
  return SB_FAIL(SAMEBITS_DEVICE_FAILED, "CUDA failed to %s: %s (%s)", action,
                 cudaGetErrorString(error), cudaGetErrorName(error));
}

static samebits_status attribute(const sb_gpu *gpu, enum cudaDeviceAttr which, size_t *value) {
  int answer = 0;
  SB_TRY(sb_cuda_status(cudaDeviceGetAttribute(&answer, which, gpu->number), "query the device"));
  *value = (size_t)answer;
  return SAMEBITS_OK;
}

static samebits_status check_operand(const sb_gpu *gpu, sb_gpu_operand operand) {
  struct cudaPointerAttributes found;
  SB_TRY(sb_cuda_status(cudaPointerGetAttributes(&found, operand.data), "look up a pointer"));
  if (found.type == cudaMemoryTypeDevice && found.device != gpu->number) {
    return SB_INVALID("%s is on device %d, but the current device is %d", operand.name,
                      found.device, gpu->number);
  }
  if (found.type != cudaMemoryTypeDevice && found.type != cudaMemoryTypeManaged) {
    return SB_INVALID("%s is a host pointer; it must be device or managed memory", operand.name);
  }
  return SAMEBITS_OK;
}

samebits_status sb_open_gpu(samebits_cuda_stream stream, const sb_gpu_operand *operands,
                            size_t count, sb_gpu *gpu) {
  gpu->stream = stream;
  const cudaError_t error = cudaGetDevice(&gpu->number);
  if (error != cudaSuccess) {
    (void)cudaGetLastError();
    return SB_FAIL(SAMEBITS_NO_DEVICE, "there is no usable CUDA driver or device: %s (%s)",
                   cudaGetErrorString(error), cudaGetErrorName(error));
  }
  size_t major = 0;
  SB_TRY(attribute(gpu, cudaDevAttrComputeCapabilityMajor, &major));
  if (major < LEAST_MAJOR) {
    return SB_FAIL(SAMEBITS_NO_DEVICE,
                   "CUDA device %d has compute capability %zu.x, but samebits needs sm_80 or later",
                   gpu->number, major);
  }
  SB_TRY(attribute(gpu, cudaDevAttrMultiProcessorCount, &gpu->cores));
  SB_TRY(attribute(gpu, cudaDevAttrMaxSharedMemoryPerBlockOptin, &gpu->shared_bytes));
  for (size_t i = 0; i < count; i++) {
    SB_TRY(operands[i].data ? check_operand(gpu, operands[i]) : SAMEBITS_OK);
  }
  return SAMEBITS_OK;
}

/* Asking about a kernel is what makes the driver load it. */
static samebits_status load(const sb_cuda_kernel *kernel, struct cudaFuncAttributes *found) {
  return sb_cuda_status(cudaFuncGetAttributes(found, kernel->address), "load a kernel");
}

samebits_status sb_launch(const sb_gpu *gpu, const sb_cuda_kernel *kernel, size_t blocks,
                          size_t threads, size_t shared_bytes, const void *call) {
  if (blocks > SB_MOST_BLOCKS) {
    return SB_FAIL(SAMEBITS_UNSUPPORTED, "the call needs more than 2^31 blocks of threads");
  }
  struct cudaFuncAttributes found;
  SB_TRY(load(kernel, &found));
  if (shared_bytes > (size_t)found.maxDynamicSharedSizeBytes) {
    /* Always the same limit, so that threads cannot lower one another's. */
    SB_TRY(sb_cuda_status(cudaFuncSetAttribute(kernel->address,
                                               cudaFuncAttributeMaxDynamicSharedMemorySize,
                                               (int)gpu->shared_bytes),
                          "reserve shared memory"));
  }
  /* Only code that has sb_await_earlier_kernels() in it may start early. */
  cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                               .val.programmaticStreamSerializationAllowed = 1};
  const cudaLaunchConfig_t config = {
      .gridDim = {(unsigned)blocks, 1, 1},
      .blockDim = {(unsigned)threads, 1, 1},
      .dynamicSmemBytes = shared_bytes,
      .stream = gpu->stream,
      .attrs = &early,
      .numAttrs = found.ptxVersion >= FIRST_PTX_THAT_WAITS,
  };
  void *arguments[] = {(void *)call};
  return sb_cuda_status(cudaLaunchKernelExC(&config, kernel->address, arguments),
                        "launch a kernel");
}

samebits_status sb_launch_threads(const sb_gpu *gpu, const sb_cuda_kernel *kernel, size_t count,
                                  const void *call) {
  return sb_launch(gpu, kernel, sb_divide_up(count, kernel->threads), kernel->threads, 0, call);
}

samebits_status sb_launch_rows(const sb_gpu *gpu, const sb_cuda_kernel forms[SB_ROW_FORMS],
                               sb_row_blocks *blocks, const void *call) {
  const size_t lanes = sb_cuda_lanes;
  const size_t to_hold =
      sb_round_up(sb_divide_up(sb_max(blocks->n, 1), SB_ROW_ITEMS), sb_max(lanes, SB_TEAM));
  /* A long row's chains keep one warp busy, so many such rows do better in many small blocks. */
  const bool few = blocks->rows <= 2 * gpu->cores;
  const bool held = to_hold <= (few ? SB_MOST_ROW_THREADS : SB_MOST_HOLDING_THREADS);
  _Static_assert(SB_MOST_ROW_THREADS % SB_ROW_BLOCK_THREADS == 0, "a long sum needs whole chunks");
  const size_t threads = held ? to_hold : few ? SB_MOST_ROW_THREADS : SB_ROW_BLOCK_THREADS;
  const size_t together =
      sb_min(sb_max(SB_ROW_BLOCK_THREADS / threads, 1), sb_divide_up(blocks->rows, gpu->cores));
  blocks->threads = (unsigned)threads;
  blocks->block_rows = (unsigned)together;
  blocks->pitch = (unsigned)(threads * SB_ROW_ITEMS + lanes); /* rows start in different banks */
  return sb_launch(gpu, &forms[held ? SB_HELD : SB_STREAMED], sb_divide_up(blocks->rows, together),
                   sb_round_up(together * threads, SB_WARP),
                   together * (blocks->pitch + 1) * sizeof(float), call);
}

static samebits_status load_each(const sb_cuda_kernel *kernels, size_t count) {
  for (size_t i = 0; kernels && i < count; i++) {
    struct cudaFuncAttributes found;
    SB_TRY(load(&kernels[i], &found));
  }
  return SAMEBITS_OK;
}

samebits_status samebits_cuda_prepare(void) {
  sb_gpu gpu;
  SB_TRY(sb_open_gpu(NULL, NULL, 0, &gpu));
  for (const sb_cuda_tile *const *tile = sb_cuda_tiles; *tile; tile++) {
    SB_TRY(load_each(&(*tile)->kernel, 1));
  }
  for (size_t op = 0; op < sb_op_limit; op++) {
    SB_TRY(load_each(sb_cuda_map_kernel(op), 1));
    SB_TRY(load_each(sb_cuda_pooling_kernel(op), 1));
    SB_TRY(load_each(sb_cuda_row_kernels(op), SB_ROW_FORMS));
  }
  SB_TRY(load_each(&sb_cuda_draw, 1));
  SB_TRY(load_each(sb_cuda_weigh, SB_ROW_FORMS));
  const sb_cuda_kernel others[] = {sb_cuda_stencil, sb_cuda_normalize, sb_cuda_divide_sums};
  return load_each(others, sizeof others / sizeof *others);
}

const char *samebits_cuda_status_message(samebits_status status) {
  return samebits_status_message(status);
}

const char *samebits_cuda_order(void) { return sb_cuda_order; }
