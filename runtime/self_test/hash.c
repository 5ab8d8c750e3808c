#include "core/float_bits.h"
#include "samebits.h"

uint64_t samebits_hash(const float *values, size_t count) {
  uint64_t hash = UINT64_C(0xcbf29ce484222325);
  for (size_t i = 0; i < count; i++) {
    const uint32_t bits = sb_bits(values[i]);
    for (int shift = 0; shift < 32; shift += 8) {
      hash = (hash ^ (bits >> shift & 0xff)) * UINT64_C(0x100000001b3);
    }
  }
  return hash;
}
