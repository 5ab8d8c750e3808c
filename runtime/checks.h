/* The argument checks that every operation shares. */
#ifndef SB_CHECKS_H
#define SB_CHECKS_H

#include "status.h"

/* The floats from an operand's first element to its last. */
typedef struct {
  const char *name;
  const float *data;
  size_t count;
} sb_span;

samebits_status sb_check_given(const void *pointer, const char *name);

/* A later release's options must not be ignored in silence. */
samebits_status sb_check_reserved(const size_t *reserved, size_t bytes);

/* `count` is a saturated product of the sizes named in `shape`. */
samebits_status sb_check_count(size_t count, const char *name, const char *shape);

/* An operand that has elements is neither NULL nor misaligned. */
samebits_status sb_check_span(sb_span span);

/* Checks each span, and that nothing written overlaps anything else. spans[0] is the output. */
samebits_status sb_check_memory(const sb_span *spans, size_t count, const void *scratch,
                                size_t scratch_bytes);

#endif
