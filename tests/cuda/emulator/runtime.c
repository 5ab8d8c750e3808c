/* The part of the CUDA runtime that the library and the suites use, with a device's limits. */
#define _POSIX_C_SOURCE 200809L /* NOLINT: posix_memalign */

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include "emulator.h"

enum {
  PLAIN_SHARED_BYTES = 48 << 10, /* what a kernel gets without asking for more */
  RESERVED_SHARED_BYTES = 1 << 10,
  CORE_THREADS = 2048,
  CORE_REGISTERS = 64 << 10
};

#ifndef EMULATOR_ALL_IS_DEVICE
#define EMULATOR_ALL_IS_DEVICE false
#endif

emulator_state emulator = {.devices = {{9, 0, 132, 227 << 10}},
                           .device_count = 1,
                           .all_is_device = EMULATOR_ALL_IS_DEVICE};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int current;
static _Thread_local cudaError_t last_error;

static cudaError_t noted(cudaError_t error) {
  if (error != cudaSuccess) {
    last_error = error;
  }
  return error;
}

#define REFUSE_IF(condition, error)                                                                \
  do {                                                                                             \
    if (condition) {                                                                               \
      return noted(error);                                                                         \
    }                                                                                              \
  } while (0)

static cudaError_t driver_error(void) {
  return emulator.driver_error || emulator.device_count ? emulator.driver_error : cudaErrorNoDevice;
}
#define NEED_DRIVER() REFUSE_IF(driver_error(), driver_error())

/* ---- Errors */

cudaError_t cudaGetLastError(void) {
  const cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}

const char *cudaGetErrorName(cudaError_t error) {
#define NAME(code)                                                                                 \
  case code:                                                                                       \
    return #code
  switch (error) {
    NAME(cudaSuccess);
    NAME(cudaErrorInvalidValue);
    NAME(cudaErrorMemoryAllocation);
    NAME(cudaErrorInvalidConfiguration);
    NAME(cudaErrorInsufficientDriver);
    NAME(cudaErrorNoDevice);
    NAME(cudaErrorInvalidDevice);
    NAME(cudaErrorNoKernelImageForDevice);
    NAME(cudaErrorLaunchOutOfResources);
    NAME(cudaErrorLaunchFailure);
    NAME(cudaErrorNotSupported);
  default:
    return "an error that the emulator does not know";
  }
}

const char *cudaGetErrorString(cudaError_t error) { return cudaGetErrorName(error); }

/* ---- Devices */

cudaError_t cudaGetDeviceCount(int *count) {
  NEED_DRIVER();
  *count = emulator.device_count;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
  NEED_DRIVER();
  *device = current;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  NEED_DRIVER();
  REFUSE_IF(device < 0 || device >= emulator.device_count, cudaErrorInvalidDevice);
  current = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device) {
  NEED_DRIVER();
  REFUSE_IF(device < 0 || device >= emulator.device_count, cudaErrorInvalidDevice);
  const emulated_device *own = &emulator.devices[device];
#define ANSWER(name, answer)                                                                       \
  case cudaDevAttr##name:                                                                          \
    *value = (answer);                                                                             \
    return cudaSuccess
  switch (attr) {
    ANSWER(ComputeCapabilityMajor, own->major);
    ANSWER(ComputeCapabilityMinor, own->minor);
    ANSWER(MultiProcessorCount, own->cores);
    ANSWER(MaxSharedMemoryPerBlockOptin, own->shared_bytes);
    ANSWER(MaxSharedMemoryPerMultiprocessor, own->shared_bytes + RESERVED_SHARED_BYTES);
    ANSWER(MaxThreadsPerMultiProcessor, CORE_THREADS);
    ANSWER(L2CacheSize, 50 << 20);
  default:
    return noted(cudaErrorNotSupported);
  }
}

/* ---- Memory */

typedef struct allocation {
  void *start;
  size_t bytes;
  int device;
  enum cudaMemoryType type;
  struct allocation *next;
} allocation;

static allocation *allocations;

static cudaError_t allocate(void **pointer, size_t bytes, enum cudaMemoryType type) {
  NEED_DRIVER();
  REFUSE_IF(emulator.allocation_error, emulator.allocation_error);
  allocation *fresh = malloc(sizeof *fresh);
  if (!fresh || posix_memalign(pointer, 256, bytes) != 0) {
    free(fresh);
    return noted(cudaErrorMemoryAllocation);
  }
  memset(*pointer, 0xff, bytes);
  pthread_mutex_lock(&lock);
  *fresh = (allocation){*pointer, bytes, current, type, allocations};
  allocations = fresh;
  emulator.allocations++;
  pthread_mutex_unlock(&lock);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
  return allocate(devPtr, size, cudaMemoryTypeDevice);
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags) {
  (void)flags;
  return allocate(devPtr, size, cudaMemoryTypeManaged);
}

cudaError_t cudaFree(void *devPtr) {
  pthread_mutex_lock(&lock);
  allocation **link = &allocations;
  while (*link && (*link)->start != devPtr) {
    link = &(*link)->next;
  }
  allocation *found = *link;
  if (found) {
    *link = found->next;
    emulator.frees++;
  }
  pthread_mutex_unlock(&lock);
  REFUSE_IF(devPtr && !found, cudaErrorInvalidValue);
  free(devPtr);
  free(found);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr) {
  NEED_DRIVER();
  *attributes = (struct cudaPointerAttributes){.type = cudaMemoryTypeUnregistered, .device = -2};
  if (emulator.all_is_device) {
    attributes->type = cudaMemoryTypeDevice;
    attributes->device = current;
  }
  pthread_mutex_lock(&lock);
  for (const allocation *each = allocations; each; each = each->next) {
    if ((uintptr_t)ptr - (uintptr_t)each->start < each->bytes) {
      attributes->type = each->type;
      attributes->device = each->device;
    }
  }
  pthread_mutex_unlock(&lock);
  attributes->devicePointer = attributes->device < 0 ? NULL : (void *)ptr;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
  (void)kind, (void)stream;
  NEED_DRIVER();
  memcpy(dst, src, count);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
  (void)stream;
  NEED_DRIVER();
  memset(devPtr, value, count);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  (void)stream;
  NEED_DRIVER();
  pthread_mutex_lock(&lock);
  emulator.waits++;
  pthread_mutex_unlock(&lock);
  return cudaSuccess;
}

/* ---- Kernels */

/* The shared memory that a kernel may have on the current device. Hold the lock. */
static int *allowance(const void *kernel) {
  enum { MOST_KERNELS = 512 };
  static const void *kernels[MOST_KERNELS];
  static int bytes[MOST_KERNELS][EMULATED_DEVICES];
  size_t index = 0;
  while (kernels[index] && kernels[index] != kernel) {
    if (++index == MOST_KERNELS) {
      abort();
    }
  }
  for (int device = 0; !kernels[index] && device < EMULATED_DEVICES; device++) {
    bytes[index][device] = PLAIN_SHARED_BYTES;
  }
  kernels[index] = kernel;
  return &bytes[index][current];
}

#define NEED_KERNEL(kernel)                                                                        \
  NEED_DRIVER();                                                                                   \
  REFUSE_IF(!(kernel), cudaErrorInvalidValue);                                                     \
  REFUSE_IF(emulator.devices[current].major < 8, cudaErrorNoKernelImageForDevice)

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value) {
  NEED_KERNEL(func);
  if (attr == cudaFuncAttributeMaxDynamicSharedMemorySize) {
    REFUSE_IF(value < 0 || value > emulator.devices[current].shared_bytes, cudaErrorInvalidValue);
    pthread_mutex_lock(&lock);
    *allowance(func) = value;
    pthread_mutex_unlock(&lock);
  }
  return cudaSuccess;
}

/* A kernel is taken to use all the registers that its launch bounds allow. */
cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
  NEED_KERNEL(func);
  const emulated_kernel *kernel = func;
  const emulated_device *device = &emulator.devices[current];
  const int registers = CORE_REGISTERS / (int)(kernel->threads * kernel->blocks);
  const int version = 10 * device->major + device->minor;
  pthread_mutex_lock(&lock);
  *attr = (struct cudaFuncAttributes){.maxThreadsPerBlock = (int)kernel->threads,
                                      .numRegs = registers < 255 ? registers : 255,
                                      .ptxVersion = version,
                                      .binaryVersion = version,
                                      .maxDynamicSharedSizeBytes = *allowance(func)};
  pthread_mutex_unlock(&lock);
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                          int blockSize, size_t dynamicSMemSize) {
  struct cudaFuncAttributes kernel;
  const cudaError_t error = cudaFuncGetAttributes(&kernel, func);
  REFUSE_IF(error, error);
  REFUSE_IF(blockSize <= 0, cudaErrorInvalidValue);
  const int by_registers = CORE_REGISTERS / kernel.numRegs / blockSize;
  const int by_memory = (emulator.devices[current].shared_bytes + RESERVED_SHARED_BYTES) /
                        ((int)dynamicSMemSize + RESERVED_SHARED_BYTES);
  const bool fits = dynamicSMemSize <= (size_t)kernel.maxDynamicSharedSizeBytes;
  *numBlocks = !fits ? 0 : by_registers < by_memory ? by_registers : by_memory;
  return cudaSuccess;
}

static cudaError_t run_if_allowed(const emulated_launch *launch, cudaStream_t stream) {
  REFUSE_IF(launch->shared_bytes > (size_t)*allowance(launch->kernel), cudaErrorInvalidValue);
  if (emulator.launch_error) {
    REFUSE_IF(emulator.good_launches == 0, emulator.launch_error);
    emulator.good_launches--;
  }
  emulator.launches++;
  emulator.last_stream = stream;
  emulator_run(launch);
  return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args) {
  NEED_KERNEL(func);
  const dim3 grid = config->gridDim, block = config->blockDim;
  emulated_launch launch = {func, args[0], grid.x, block.x, config->dynamicSmemBytes, false};
  REFUSE_IF(grid.x < 1 || grid.x > INT32_MAX || grid.y != 1 || grid.z != 1 || block.x < 1 ||
                block.x > 1024 || block.y != 1 || block.z != 1,
            cudaErrorInvalidConfiguration);
  REFUSE_IF(block.x > launch.kernel->threads, cudaErrorLaunchOutOfResources);
  for (unsigned i = 0; i < config->numAttrs; i++) {
    REFUSE_IF(config->attrs[i].id != cudaLaunchAttributeProgrammaticStreamSerialization,
              cudaErrorNotSupported);
    launch.starts_early = config->attrs[i].val.programmaticStreamSerializationAllowed;
  }
  REFUSE_IF(launch.starts_early && emulator.devices[current].major < 9, cudaErrorNotSupported);
  pthread_mutex_lock(&lock);
  const cudaError_t error = run_if_allowed(&launch, config->stream);
  pthread_mutex_unlock(&lock);
  return error;
}
