/* The calls in tests/pins/, whose README gives the format. This needs no test framework. */
#ifndef TESTS_PINNED_CALL_H
#define TESTS_PINNED_CALL_H

#include "ops/signatures.h"

/* Operand i is inputs[i], and then outputs[i - SAMEBITS_MAX_INPUTS]. */
enum { OPERANDS = SAMEBITS_MAX_INPUTS + SAMEBITS_MAX_OUTPUTS };

/* It points into itself. Every output is present, and every operand dense. */
typedef struct pinned_call {
  samebits_apply_desc desc;
  samebits_tensor operands[OPERANDS]; /* one that is absent has NULL data */
} pinned_call;

/* `text` is a line without its hash. Returns NULL, or what is wrong. */
const char *open_pinned_call(pinned_call *call, const char *text);
void close_pinned_call(pinned_call *call);

size_t count_of(const samebits_tensor *tensor);
/* By its row-major index. */
char *nth_element(const samebits_tensor *tensor, size_t index);
uint64_t hash_of_outputs(const samebits_apply_desc *desc);

#endif
