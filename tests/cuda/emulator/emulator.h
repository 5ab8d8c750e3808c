/* A GPU on the host. It stands in for the CUDA runtime, and runs kernels at once, block by block.
 * A kernel that breaks one of CUDA's rules ends the process with a message. */
#ifndef TESTS_CUDA_EMULATOR_H
#define TESTS_CUDA_EMULATOR_H

#include <cuda_runtime_api.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- For tests */

typedef struct {
  int major, minor; /* the compute capability */
  int cores;
  int shared_bytes; /* the most that a block may ask for */
} emulated_device;

enum { EMULATED_DEVICES = 8 };

typedef struct {
  emulated_device devices[EMULATED_DEVICES];
  int device_count;
  cudaError_t driver_error; /* if set, what every call returns */
  cudaError_t launch_error; /* if set, what launches return after `good_launches` more */
  size_t good_launches;
  cudaError_t allocation_error;
  bool backwards;     /* the order in which blocks and threads run */
  bool all_is_device; /* so any pointer counts as the current device's */
  size_t launches, allocations, frees, waits;
  cudaStream_t last_stream; /* of a launch */
} emulator_state;

extern emulator_state emulator;

/* ---- For kernels, through cuda/intrinsics.cuh */

/* What a kernel's address points to. */
typedef struct {
  const char *name;
  void (*run)(const void *call);
  unsigned threads, blocks; /* its launch bounds */
} emulated_kernel;

extern uint3 threadIdx, blockIdx, blockDim, gridDim;
extern void *emulator_shared;

/* `site` names the line of source, at which all the block's or the warp's threads must arrive. */
void emulator_join_block(const char *site);
/* Returns the value that lane `source` gave. */
uint64_t emulator_shuffle(const char *site, unsigned mask, uint64_t value, unsigned source);
void emulator_await_earlier_kernels(void);
void emulator_start_copy(void *target, const void *source, unsigned bytes, unsigned valid);
void emulator_group_copies(void);
void emulator_await_copies(unsigned pending);

/* ---- For the runtime */

typedef struct {
  const emulated_kernel *kernel;
  const void *call;
  unsigned blocks, threads;
  size_t shared_bytes;
  bool starts_early; /* before earlier kernels have ended */
} emulated_launch;

void emulator_run(const emulated_launch *launch);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
