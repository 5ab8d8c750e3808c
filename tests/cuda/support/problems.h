/* Trials for given sizes and options. Each draws the values, and what the comment names. */
#ifndef TESTS_CUDA_PROBLEMS_H
#define TESTS_CUDA_PROBLEMS_H

#include "trial.h"

/* Strides, bias, residual, activation and zero extension. */
trial *matmul_trial(rng *random, samebits_matmul_desc sizes);
/* Bias, residual and activation. */
trial *conv_trial(rng *random, samebits_conv_desc sizes);
/* Strides, broadcasting, and whether to work in place. */
trial *elementwise_trial(rng *random, size_t op, size_t rows, size_t columns);
/* Strides, weight, bias, epsilon, and whether to work in place. */
trial *rowwise_trial(rng *random, size_t op, size_t rows, size_t columns);
trial *batch_norm_trial(rng *random, size_t batch, size_t channels, size_t pixels);
trial *pooling_trial(rng *random, samebits_pooling_desc sizes);
/* Strides, scale, mask and bias. */
trial *attention_trial(rng *random, samebits_attention_desc sizes);

/* The same size, stride and padding on both axes. */
samebits_conv_desc square_conv(size_t batch, size_t in_channels, size_t out_channels, size_t groups,
                               size_t input, size_t kernel, size_t stride);

/* A small trial of each call in turn; NULL past the last. */
trial *sample_trial(rng *random, size_t index);

/* How many ops there are of these kinds. */
size_t op_count(unsigned kinds);

/* Often a multiple of `unit` or next to one. */
size_t size_around(rng *random, size_t unit, size_t most);

#endif
