/* The spec, evaluated one term at a time. It shares no code with the library or the generator. */
#ifndef TESTS_EVALUATOR_H
#define TESTS_EVALUATOR_H

#include <samebits.h>

typedef struct order {
  size_t lanes;
  enum { order_fused, order_separate } multiply_add;
  enum { order_halving, order_pairwise, order_sequential } horizontal_sum;
  enum { order_ascending, order_descending } tail;
} order;

extern const order spec_order;    /* what gen/reduction.toml says now */
extern const order default_order; /* what the pinned answers assume */

float evaluate_dot(const order *order, const float *x, const float *w, size_t k, float bias);
float evaluate_madd(float a, float b, float c);
/* Σ x·w along a sequence, which is extended with zeros and so has no tail. A NULL w is all ones. */
float evaluate_sum(const float *x, const float *w, size_t n);

/* The same call with every default spelled out. */
samebits_matmul_desc matmul_with_defaults(samebits_matmul_desc desc);
samebits_conv_desc conv_with_defaults(samebits_conv_desc desc);

/* How many matrices of output a matmul has along one batch axis. */
size_t batch_extent(const samebits_matmul_desc *desc, size_t axis);
size_t volume(const size_t *sizes, size_t rank);

/* Where a pixel of one of all the images' planes lies, in SAMEBITS_CHANNELS_FIRST or _LAST. */
size_t image_index(size_t layout, size_t channels, size_t pixels, size_t plane, size_t pixel);

/* Write what the library must, in spec_order. */
void evaluate_matmul(samebits_matmul_desc desc);
void evaluate_conv(samebits_conv_desc desc);

#endif
