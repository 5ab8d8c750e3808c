/* Floats as bit patterns, which is no arithmetic and needs no floating-point state. */
#ifndef SB_FLOAT_BITS_H
#define SB_FLOAT_BITS_H

#include <stdint.h>
#include <string.h>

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

#endif
