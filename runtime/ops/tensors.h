/* The checks of calls that take a samebits_tensor, and whose descriptor starts with its size. */
#ifndef SB_TENSORS_H
#define SB_TENSORS_H

#include "samebits.h"

/* `known` is the descriptor's size in this release. Any later fields must be zero. A descriptor
 * that grows must still accept each size that it has had: tests/released has programs with those.
 */
samebits_status sb_check_sized_desc(const void *desc, size_t known);

/* It has that rank and dtype, and any elements that it has can be addressed. */
samebits_status sb_check_tensor(const char *name, const samebits_tensor *tensor, size_t rank,
                                samebits_dtype dtype);

/* Both have passed sb_check_tensor(). */
samebits_status sb_check_apart(const samebits_tensor *out, const char *name,
                               const samebits_tensor *input);

#endif
