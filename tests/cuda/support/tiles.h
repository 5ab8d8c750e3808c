/* Exports what runtime/cuda/product.h keeps to the library. */
#ifndef TESTS_CUDA_TILES_H
#define TESTS_CUDA_TILES_H

#include <samebits_cuda.h>

#pragma GCC visibility push(default)

/* In place of a tile's number: the public call, which chooses. */
#define PLANNED SIZE_MAX

typedef struct {
  const char *name;
  size_t rows, columns;
  size_t ring; /* the terms that its stages of shared memory hold together */
  enum { BY_ROW, BY_TERM, PATCHES } layout;
  size_t w_dtype, shared_bytes;
} tile_facts;

size_t tile_count(void);
const char *tile_name(size_t tile);
tile_facts facts_of_tile(size_t tile);

/* SAMEBITS_UNSUPPORTED if the tile cannot serve the call. */
samebits_status matmul_by(samebits_cuda_stream stream, const samebits_matmul_desc *desc,
                          size_t tile);
samebits_status conv_by(samebits_cuda_stream stream, const samebits_conv_desc *desc, size_t tile);

#pragma GCC visibility pop

#endif
