#ifndef SB_SELF_TEST_H
#define SB_SELF_TEST_H

#include "samebits.h"

/* The fields of Case in gen/self_test/products.py, then the hash of its outputs. */
typedef struct {
  size_t batch, in_channels, out_channels, groups, side, kernel, stride, dilation, pad;
  uint32_t exponent, has_bias;
  uint64_t hash;
} sb_self_test_case;

extern const sb_self_test_case sb_self_test_cases[];
extern const size_t sb_self_test_case_count;

typedef struct {
  const char *name;
  uint64_t hash;
} sb_self_test_block;

enum { SB_SELF_TEST_BLOCKS = 3 };
extern const sb_self_test_block sb_self_test_blocks[SB_SELF_TEST_BLOCKS];

samebits_status sb_run_self_test_block(samebits_context *context, size_t index, uint64_t *hash);

/* `exponent` is their smallest, biased. */
void sb_self_test_inputs(float *values, size_t count, uint32_t exponent);

#endif
