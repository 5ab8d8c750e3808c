/* What the kernels need beyond CUDA's built-in functions. The host emulator replaces this file. */
#ifndef SB_INTRINSICS_CUH
#define SB_INTRINSICS_CUH

/* A kernel's one argument is `call`. Its registers are limited so that `blocks` fit on a core. */
#define SB_KERNEL(name, type, threads, blocks)                                                     \
  static __global__ void __launch_bounds__(threads, blocks) name(const __grid_constant__ type call)

/* What cudaLaunchKernelExC() takes. */
#define SB_ADDRESS_OF(kernel) ((const void *)(kernel))

/* The block's dynamic shared memory, aligned to 16 bytes. */
static __device__ __forceinline__ float *sb_shared() {
  extern __shared__ float4 memory[];
  return (float *)memory;
}

/* From sm_90 on a kernel may be set up while earlier ones run. Every kernel calls this before it
 * touches global memory. */
static __device__ __forceinline__ void sb_await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  /* In this order, so that the next kernel never overlaps one before this. */
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* Starts to fill BYTES (4, 8 or 16) of shared memory: `valid` of them from global memory, and zeros
 * after those. Both addresses are aligned to BYTES. With `valid` 0 nothing is read. */
template <unsigned BYTES>
static __device__ __forceinline__ void sb_start_copy(void *target, const void *source,
                                                     unsigned valid) {
  const unsigned to = (unsigned)__cvta_generic_to_shared(target);
  if constexpr (BYTES == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(source), "r"(valid)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(source), "n"(BYTES),
                 "r"(valid)
                 : "memory");
  }
}

/* Makes a group of the copies that this thread has started since the last group. */
static __device__ __forceinline__ void sb_group_copies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

/* Waits for all of this thread's groups but the newest PENDING. */
template <unsigned PENDING> static __device__ __forceinline__ void sb_await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

/* Exact, subnormals included. */
static __device__ __forceinline__ float sb_widen_float16(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

#endif
