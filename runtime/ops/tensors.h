/* The checks of calls that take a samebits_tensor, and whose descriptor starts with its size. */
#ifndef SB_TENSORS_H
#define SB_TENSORS_H

#include <stdbool.h>

#include "samebits.h"

/* `known` is the descriptor's size in this release. Any later fields must be zero. A descriptor
 * that grows must still accept each size that it has had: tests/released has programs with those.
 */
samebits_status sb_check_sized_desc(const void *desc, size_t known);

/* It has that rank and dtype, and any elements that it has can be addressed. */
samebits_status sb_check_tensor(const char *name, const samebits_tensor *tensor, size_t rank,
                                samebits_dtype dtype);

/* It saturates. */
size_t sb_elements(const samebits_tensor *tensor);

static inline size_t sb_magnitude(ptrdiff_t stride) {
  return stride < 0 ? 0 - (size_t)stride : (size_t)stride;
}

/* These take tensors that have passed sb_check_tensor(). */

/* No two of its elements share memory. */
samebits_status sb_check_distinct(const char *name, const samebits_tensor *tensor);
bool sb_tensors_overlap(const samebits_tensor *a, const samebits_tensor *b);
samebits_status sb_check_apart(const samebits_tensor *out, const char *name,
                               const samebits_tensor *input);

#endif
