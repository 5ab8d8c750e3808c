/* Floats as their bits: the tests never compare floats as numbers. */
#ifndef TESTS_BITS_H
#define TESTS_BITS_H

#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define CANONICAL_NAN 0x7fc00000u
/* A NaN that the library never stores, so it marks memory that has not been written. */
#define UNWRITTEN 0xffffffffu
/* The first float that adding 1 leaves unchanged. */
#define TWO_TO_24 16777216.0f

static inline uint32_t bits_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float float_of(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint64_t word_of(double value) {
  uint64_t word;
  memcpy(&word, &value, sizeof word);
  return word;
}

static inline double double_of(uint64_t word) {
  double value;
  memcpy(&value, &word, sizeof value);
  return value;
}

static inline void mark_unwritten(float *values, size_t count) {
  memset(values, 0xff, count * sizeof *values);
}

#endif
