/* The yardstick for Bench.java: the same calls, on the same memory, made in a loop by C. */
#include <stdbool.h>

#include "samebits.h"

typedef struct {
  samebits_context *context;
  samebits_weights *packed;
  bool is_conv;
  samebits_matmul_desc matmul;
  samebits_conv_desc conv;
} workload;

static workload current;

/* With `side` 0 this is an m x n x k product. Otherwise it is a padded 3x3 convolution of a
 * side x side image, from k channels to n. */
samebits_status prepare(size_t threads, bool packs, size_t m, size_t n, size_t k, size_t side,
                        const float *x, const float *w, float *out) {
  samebits_context_free(current.context);
  samebits_weights_free(current.packed);
  current = (workload){
      .is_conv = side > 0,
      .matmul = {.m = m, .n = n, .k = k, .x = x, .w = w, .out = out},
      .conv = {.rank = 2,
               .batch = m,
               .in_channels = k,
               .out_channels = n,
               .input = {side, side},
               .kernel = {3, 3},
               .pad_before = {1, 1},
               .pad_after = {1, 1},
               .x = x,
               .w = w,
               .out = out},
  };
  samebits_status status =
      samebits_context_create(&(samebits_context_options){.threads = threads}, &current.context);
  if (status == SAMEBITS_OK && packs) {
    status = current.is_conv
                 ? samebits_conv_pack(current.context, &current.conv, &current.packed)
                 : samebits_matmul_pack(current.context, &current.matmul, &current.packed);
    current.matmul.w = current.conv.w = NULL;
    current.matmul.packed_w = current.conv.packed_w = current.packed;
  }
  return status;
}

samebits_status repeat(size_t calls) {
  samebits_status status = SAMEBITS_OK;
  for (size_t i = 0; i < calls && status == SAMEBITS_OK; i++) {
    status = current.is_conv ? samebits_conv(current.context, &current.conv)
                             : samebits_matmul(current.context, &current.matmul);
  }
  return status;
}
