/* The recipes of docs/operations.md, one element at a time, with no code from the library. */
#ifndef TESTS_RECIPES_H
#define TESTS_RECIPES_H

#include <samebits.h>
#include <stdbool.h>

/* An op of one operand ignores y. */
float evaluate_op(size_t op, float x, float y);
double evaluate_float64(size_t op, double x, double y);
/* x, and then y or the op's parameters. */
float evaluate_function(size_t op, const float operands[4]);
/* How many of its steps underflow or multiply a subnormal, on either side of every choice. */
size_t subnormal_steps(size_t op, const float operands[4]);

/* Each writes what the library must, in spec_order. `out` overlaps no input. */
void evaluate_elementwise(samebits_elementwise_desc desc);
void evaluate_rowwise(samebits_rowwise_desc desc);
void evaluate_batch_norm(samebits_batch_norm_desc desc);
void evaluate_pooling(samebits_pooling_desc desc);
void evaluate_attention(samebits_attention_desc desc);

enum { BLOCK_TERMS = 16384 };

/* Stores x less its mean, which it returns. */
float evaluate_deviations(const float *x, size_t n, float *out);
/* Multiplies x by `unit`, and sums its squares. */
float evaluate_squares(float *x, size_t n, float unit, bool rounded);

/* The windows along one axis. */
size_t pooling_outputs(const samebits_pooling_desc *desc, size_t axis);

/* The same call with every default spelled out. */
samebits_attention_desc attention_with_defaults(samebits_attention_desc desc);
size_t row_offset(const size_t stride[3], size_t batch, size_t head, size_t position);
/* Where a query's row starts in a mask or a bias of this shape. */
size_t mask_offset(const size_t shape[3], size_t keys, size_t batch, size_t head, size_t query);

/* The most zeros, up to `count`, that may come before a row without changing its sum. */
size_t harmless_left_padding(size_t count);

#endif
