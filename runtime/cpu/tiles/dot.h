/* Covers a block of outputs with dot tiles. */
#ifndef SB_DOT_H
#define SB_DOT_H

#include "cpu/kernels.h"

/* out[i][j] = x row i · w row j + bias[j] */
typedef struct {
  size_t rows, columns, k;
  size_t more_columns; /* rows of w that follow the block's, and are worth prefetching */
  const float *x, *w, *bias;
  const float *interleaved; /* x again, after sb_interleave() */
  float *out;
  size_t x_stride, w_stride, out_stride;
} sb_dot_block;

/* 0 where the tiles read these rows as they lie. */
size_t sb_interleaved_floats(const sb_kernels *isa, size_t rows, size_t k);

void sb_interleave(const sb_kernels *isa, const float *x, size_t stride, size_t rows, size_t k,
                   float *target);

void sb_run_dot(const sb_kernels *isa, const sb_dot_block *block);

/* For a block of one row, whose outputs and biases are these steps apart. */
void sb_run_lone_row(const sb_kernels *isa, const sb_dot_block *block, size_t out_step,
                     size_t bias_step);

#endif
