/* The public calls as data: each one's fields, and its form on a CPU and on a GPU. */
#ifndef TESTS_CUDA_CALLS_H
#define TESTS_CUDA_CALLS_H

#include "tiles.h"

typedef union {
  samebits_matmul_desc matmul;
  samebits_conv_desc conv;
  samebits_elementwise_desc elementwise;
  samebits_rowwise_desc rowwise;
  samebits_batch_norm_desc batch_norm;
  samebits_pooling_desc pooling;
  samebits_attention_desc attention;
} any_desc;

typedef struct {
  const char *name;
  enum { SIZES, POINTER, NUMBER } type;
  size_t offset, bytes;
} field;

typedef struct {
  const char *name;
  const field *fields; /* up to one with no name; neither scratch nor packed_w is among them */
  samebits_status (*on_cpu)(const any_desc *desc);
  /* Only products heed the tile. */
  samebits_status (*on_gpu)(samebits_cuda_stream stream, const any_desc *desc, size_t tile);
} call;

extern const call matmul_call, conv_call, elementwise_call, rowwise_call, batch_norm_call,
    pooling_call, attention_call;

const void *pointer_in(const any_desc *desc, size_t offset);
void set_pointer(any_desc *desc, size_t offset, const void *pointer);

/* The fields that are not zero, with each pointer's place in 16 bytes. */
void print_call(const call *which, const any_desc *desc);

#endif
