/* One layer on the GPU and on the CPU, with one hash. */
#include <cuda_runtime_api.h>
#include <inttypes.h>
#include <samebits_cuda.h>
#include <stdio.h>
#include <stdlib.h>

enum { M = 20, N = 48, K = 100 };

typedef struct {
  float x[M * K], w[N * K], out[M * N];
} layer;

static samebits_matmul_desc describe(layer *operands) {
  return (samebits_matmul_desc){.m = M,
                                .n = N,
                                .k = K,
                                .x = operands->x,
                                .w = operands->w,
                                .out = operands->out,
                                .activation = SAMEBITS_GELU};
}

static void require(int error, const char *message) {
  if (error) {
    fprintf(stderr, "%s\n", message);
    exit(1);
  }
}

static void on_cpu(samebits_status status) { require(status, samebits_status_message(status)); }
static void on_gpu(samebits_status status) {
  require(status, samebits_cuda_status_message(status));
}
static void in_cuda(cudaError_t error) { require(error, cudaGetErrorString(error)); }

int main(void) {
  static layer host;
  for (int i = 0; i < N * K; i++) {
    host.x[i % (M * K)] = (float)(i % 17 - 8) / 7;
    host.w[i] = (float)(i % 23 - 11) / 29;
  }

  on_gpu(samebits_cuda_prepare());
  layer *device = NULL;
  in_cuda(cudaMalloc((void **)&device, sizeof host));
  in_cuda(cudaMemcpyAsync(device, &host, sizeof host, cudaMemcpyHostToDevice, NULL));
  samebits_matmul_desc desc = describe(device);
  on_gpu(samebits_cuda_matmul(NULL, &desc)); /* NULL is the default stream */
  in_cuda(cudaMemcpyAsync(host.out, device->out, sizeof host.out, cudaMemcpyDeviceToHost, NULL));
  in_cuda(cudaStreamSynchronize(NULL));
  in_cuda(cudaFree(device));
  const uint64_t gpu_hash = samebits_hash(host.out, (size_t)M * N);

  desc = describe(&host);
  on_cpu(samebits_matmul(NULL, &desc));
  const uint64_t cpu_hash = samebits_hash(host.out, (size_t)M * N);

  printf("GPU %016" PRIx64 "\nCPU %016" PRIx64 "\n", gpu_hash, cpu_hash);
  return gpu_hash != cpu_hash;
}
