/* A matmul descriptor, checked, with every default filled in. */
#ifndef SB_MATMUL_SHAPE_H
#define SB_MATMUL_SHAPE_H

#include "samebits.h"

/* An axis along which x, w and out move by these strides. A broadcast operand's is 0. */
typedef struct {
  size_t size, x, w, out;
} sb_matmul_axis;

typedef struct {
  size_t n, k;
  sb_matmul_axis rows;  /* m of them, or more where a batch shares its weights */
  size_t w_row, w_term; /* strides between the weights of two outputs, and of two terms */
  size_t batch_rank;
  sb_matmul_axis batch[SAMEBITS_MAX_BATCH_RANK]; /* innermost first */
  size_t x_span, w_span, out_span;               /* floats from first to last */
} sb_matmul_shape;

/* Fills only n, k, w_row, w_term and w_span. */
samebits_status sb_matmul_weights_shape(const samebits_matmul_desc *desc, sb_matmul_shape *shape);

samebits_status sb_matmul_whole_shape(const samebits_matmul_desc *desc, sb_matmul_shape *shape);

#endif
