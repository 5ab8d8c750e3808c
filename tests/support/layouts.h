/* Runs a call of samebits_apply() on float32 tensors in every way that must not change its bits. */
#ifndef TESTS_LAYOUTS_H
#define TESTS_LAYOUTS_H

#include "data.h"
#include <samebits.h>

/* A row-major tensor of that kind of values, for sums of k terms. Free its data. */
samebits_tensor drawn_tensor(rng *rng, size_t rank, const size_t *shape, data_kind kind, size_t k);
size_t element_count(const samebits_tensor *tensor);

/* Runs the call once, and returns its row-major first output. Free its data. */
samebits_tensor applied_once(samebits_context *context, samebits_apply_desc desc);

/* The inputs are row-major, and `expected` holds each output like that, one after the other. On
 * each ISA it draws the strides, the threads, the cache size and the floating-point state. */
void check_any_layout(rng *rng, samebits_apply_desc desc, const float *expected, size_t count);

/* The call is refused whatever its outputs are, in a message that has this word. */
void check_described_badly(samebits_apply_desc desc, const char *word);

#endif
