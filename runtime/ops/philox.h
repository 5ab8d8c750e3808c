/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): random bits as a function of a key and a
 * counter, with no state. For any device, in C11 or CUDA. */
#ifndef SB_PHILOX_H
#define SB_PHILOX_H

#include <stdint.h>

#ifdef __CUDACC__
#define SB_ANY_DEVICE static __device__ __forceinline__
#else
#define SB_ANY_DEVICE static inline
#endif

/* Of the four 32-bit words, the first is the least significant. */
typedef struct {
  uint64_t low, high;
} sb_uint128;

SB_ANY_DEVICE sb_uint128 sb_philox(uint64_t key, sb_uint128 counter) {
  uint32_t key0 = (uint32_t)key, key1 = (uint32_t)(key >> 32);
  for (int round = 0; round < 10; round++) {
    const uint64_t first = (counter.low & UINT32_MAX) * 0xd2511f53U;
    const uint64_t second = (counter.high & UINT32_MAX) * 0xcd9e8d57U;
    counter.low = second << 32 | ((second ^ counter.low) >> 32 ^ key0);
    counter.high = first << 32 | ((first ^ counter.high) >> 32 ^ key1);
    key0 += 0x9e3779b9U;
    key1 += 0xbb67ae85U;
  }
  return counter;
}

#endif
