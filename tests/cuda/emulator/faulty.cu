/* Kernels with one fault each, to show that the emulator finds it. The argument names one. */
#include <cstdio>
#include <cstring>

#include "cuda/intrinsics.cuh"

enum { THREADS = 64 };

struct operands {
  const float *x;
  float *out;
  const char *fault;
};

/* Both warps take the first warp's values from shared memory, and neighbours swap them. */
SB_KERNEL(swap_pairs, operands, THREADS, 1) {
  const auto has = [&](const char *fault) { return strcmp(call.fault, fault) == 0; };
  const unsigned own = threadIdx.x;
  float *shared = sb_shared();
  if (!has("early_read")) {
    sb_await_earlier_kernels();
  }
  sb_start_copy<4>(shared + own + has("copy_overflow"), call.x + own + has("global_overflow"), 4);
  sb_group_copies();
  if (!has("unawaited_copy")) {
    sb_await_copies<0>();
  }
  if (!has("missing_barrier") && (!has("divergent_barrier") || own < 32)) {
    __syncthreads();
  }
  /* Only the second warp reads the other's, so in the usual order nothing goes wrong. */
  float value = shared[own % 32];
  if (!has("divergent_shuffle") || own % 2) {
    value = __shfl_xor_sync(0xffffffffU, value, 1);
  }
  if (has("shared_overflow") || has("misaligned_vector")) {
    value = ((const float4 *)(shared + (has("shared_overflow") ? THREADS : 1)))->x;
  }
  call.out[own] = value;
  sb_await_copies<0>();
}

int main(int argc, char **argv) {
  operands call = {nullptr, nullptr, argv[argc - 1]};
  float *x = nullptr;
  if (cudaMalloc(&x, THREADS * sizeof(float)) || cudaMalloc(&call.out, THREADS * sizeof(float))) {
    return 1;
  }
  for (unsigned i = 0; i < THREADS; i++) {
    x[i] = (float)i;
  }
  call.x = x;
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {1, THREADS, THREADS * sizeof(float), nullptr, &early, 1};
  void *arguments[] = {&call};
  unsigned wrong = 0;
  for (int order = 0; order < 2; order++) {
    emulator.backwards = order;
    wrong += cudaLaunchKernelExC(&config, SB_ADDRESS_OF(swap_pairs), arguments) != cudaSuccess;
    for (unsigned i = 0; i < THREADS; i++) {
      wrong += call.out[i] != x[i % 32 ^ 1];
    }
  }
  puts(wrong ? "wrong results" : "right results");
}
