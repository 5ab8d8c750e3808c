/* Floats as bit patterns, which is no arithmetic and needs no floating-point state. */
#ifndef SB_FLOAT_BITS_H
#define SB_FLOAT_BITS_H

#include <stdint.h>
#include <string.h>

#include "samebits.h"

#define SB_NAN_BITS 0x7fc00000U
#define SB_INFINITY_BITS 0x7f800000U
#define SB_MINUS_INFINITY_BITS 0xff800000U

static inline uint32_t sb_bits(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float sb_float(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint64_t sb_double_bits(double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline double sb_double(uint64_t bits) {
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline float sb_widen_bfloat16(uint16_t half) { return sb_float((uint32_t)half << 16); }

static inline float sb_widen_float16(uint16_t half) {
  const uint32_t size = half & 0x7fffU;
  uint32_t bits = (size << 13) + ((size < 0x7c00 ? 127U - 15 : 255U - 31) << 23);
  if (size < 0x400) {
    bits = sb_bits((float)(int32_t)size / 16777216); /* exact in any floating-point state */
  }
  return sb_float(bits | (half & 0x8000U) << 16);
}

static inline float sb_widen(samebits_dtype dtype, uint16_t half) {
  return dtype == SAMEBITS_BFLOAT16 ? sb_widen_bfloat16(half) : sb_widen_float16(half);
}

#endif
