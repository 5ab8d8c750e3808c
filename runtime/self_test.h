#ifndef SB_SELF_TEST_H
#define SB_SELF_TEST_H

#include <stddef.h>
#include <stdint.h>

/* The fields of Case in gen/self_test.py, then the hash of its outputs. */
typedef struct {
  size_t batch, in_channels, out_channels, groups, side, kernel, stride, dilation, pad;
  uint32_t exponent, has_bias;
  uint64_t hash;
} sb_self_test_case;

extern const sb_self_test_case sb_self_test_cases[];
extern const size_t sb_self_test_case_count;

#endif
