/* Problems that several suites use. Each call returns a new one, filled and evaluated. */
#ifndef TESTS_SAMPLES_H
#define TESTS_SAMPLES_H

#include "problem.h"

/* Each is large enough to be split between threads, and each along another axis or on another
 * path through the library. NULL past the last. */
problem *large_sample(size_t index);
enum { LARGE_MATMUL, LARGE_CONV }; /* the first two indices */

/* The same variety, in a few tiles each. */
problem *small_sample(size_t index);

problem *random_matmul(rng *rng, size_t m, size_t n, size_t k, size_t w_layout);

/* One image, with the same size, stride and padding on both axes. */
samebits_conv_desc square_conv(size_t in_channels, size_t out_channels, size_t groups, size_t input,
                               size_t kernel, size_t stride, size_t pad);

#endif
