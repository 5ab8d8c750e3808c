/* The GPU as a device under test. */
#include "self_test/self_test.h"

#include "cuda/product.h"

enum { MOST_TILES = 64 };

typedef struct {
  samebits_cuda_stream stream;
  size_t tile; /* to use where it can serve */
} setting;

#define FORWARD(call)                                                                              \
  static samebits_status call(void *context, const samebits_##call##_desc *desc) {                 \
    return samebits_cuda_##call(((const setting *)context)->stream, desc);                         \
  }

#define FORWARD_BY_TILE(call)                                                                      \
  static samebits_status call(void *context, const samebits_##call##_desc *desc) {                 \
    const setting *self = context;                                                                 \
    const samebits_status status = sb_cuda_##call##_by(self->stream, desc, self->tile);            \
    return status == SAMEBITS_UNSUPPORTED ? samebits_cuda_##call(self->stream, desc) : status;     \
  }

FORWARD_BY_TILE(matmul)
FORWARD_BY_TILE(conv)
FORWARD(elementwise)
FORWARD(rowwise)
FORWARD(batch_norm)
FORWARD(pooling)
FORWARD(sample)

/* Frees `memory` once the stream is done with it, and gives the first failure. */
static samebits_status finish(const setting *self, samebits_status status, void *memory) {
  const cudaError_t error = cudaStreamSynchronize(self->stream);
  (void)cudaFree(memory);
  return status == SAMEBITS_OK ? sb_cuda_status(error, "run the kernels") : status;
}

static samebits_status allocate(void **memory, size_t bytes) {
  const cudaError_t error = cudaMalloc(memory, bytes);
  const samebits_status status = sb_cuda_status(error, "allocate");
  return error == cudaErrorMemoryAllocation ? SAMEBITS_OUT_OF_MEMORY : status;
}

static samebits_status attention(void *context, const samebits_attention_desc *desc) {
  const setting *self = context;
  samebits_attention_desc call = *desc;
  SB_TRY(samebits_cuda_attention_scratch_bytes(&call, &call.scratch_bytes));
  SB_TRY(allocate(&call.scratch, call.scratch_bytes));
  return finish(self, samebits_cuda_attention(self->stream, &call), call.scratch);
}

static samebits_status copy(const setting *self, float *target, const float *source, size_t floats,
                            enum cudaMemcpyKind kind) {
  return sb_cuda_status(cudaMemcpyAsync(target, source, floats * sizeof(float), kind, self->stream),
                        "copy");
}

static samebits_status upload(void *context, const float *arena, size_t floats, float **device) {
  SB_TRY(allocate((void **)device, floats * sizeof(float)));
  const samebits_status status = copy(context, *device, arena, floats, cudaMemcpyHostToDevice);
  return status == SAMEBITS_OK ? status : finish(context, status, *device);
}

static samebits_status download(void *context, float *device, size_t floats, float *arena) {
  return finish(context, copy(context, arena, device, floats, cudaMemcpyDeviceToHost), device);
}

samebits_status samebits_cuda_self_test(samebits_cuda_stream stream, uint64_t *hash) {
  static const sb_device_calls calls = {
      .matmul = matmul,
      .conv = conv,
      .elementwise = elementwise,
      .rowwise = rowwise,
      .batch_norm = batch_norm,
      .pooling = pooling,
      .attention = attention,
      .sample = sample,
      .upload = upload,
      .download = download,
  };
  SB_TRY(samebits_cuda_prepare());
  setting settings[MOST_TILES];
  void *contexts[MOST_TILES];
  size_t count = 0;
  for (; count <= sb_cuda_tile_count() && count < MOST_TILES; count++) {
    settings[count] = (setting){stream, count ? count - 1 : SB_ANY_TILE};
    contexts[count] = &settings[count];
  }
  const sb_tested_device gpu = {"cuda", &calls, contexts, count};
  return sb_run_self_test(&gpu, sb_pinned_checks, sb_pinned_check_count, hash);
}
