/* A call between the products together with its operands, so that every such operation goes through
 * the same checks. */
#ifndef TESTS_LAYER_H
#define TESTS_LAYER_H

#include "buffer.h"
#include "check.h"
#include "data.h"

typedef enum layer_kind { ELEMENTWISE, ROWWISE, BATCH_NORM, POOLING, ATTENTION } layer_kind;

typedef struct layer {
  layer_kind kind;
  size_t number; /* names the case, and varies its guard pages, threads and floating-point state */
  union {
    samebits_elementwise_desc elementwise;
    samebits_rowwise_desc rowwise;
    samebits_batch_norm_desc batch_norm;
    samebits_pooling_desc pooling;
    samebits_attention_desc attention;
  };
  buffer buffers[8], out;
  size_t buffer_count;
} layer;

/* Random floats beside a guard page, which the layer owns. */
float *add_input(layer *layer, size_t count, rng *rng, data_kind kind, size_t k);
float *add_output(layer *layer, size_t count);
/* Makes an input the output too. */
float *output_in_place(layer *layer, const float *input);
void free_layer(layer *layer);

/* The default, or a stride with a gap after each row. */
size_t random_stride(rng *rng, size_t columns);
size_t rows_span(size_t rows, size_t columns, size_t stride);

/* Compares with the recipe on every ISA: as it is, and then sliced for several threads, with the
 * caller's scratch full of NaNs and in a foreign floating-point state. Frees the layer. */
void check_layer(layer *layer);

#endif
