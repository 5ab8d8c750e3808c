/* The checks of samebits_apply(), for any device. What the records say is checked once, in apply.c.
 * A family checks the rest, in the file of its name. */
#ifndef SB_APPLY_H
#define SB_APPLY_H

#include "core/checks.h"
#include "ops/operations.h"
#include "ops/shapes.h"
#include "ops/signatures.h"
#include "ops/tensors.h"

/* Every check of samebits_apply(). `empty` is set if no output has elements. */
samebits_status sb_check_apply(const samebits_apply_desc *desc, bool *empty);

/* The outputs of a call that is valid but for its memory and desc->outputs, with dense strides.
 * `outputs` has room for SAMEBITS_MAX_OUTPUTS, and `count` receives how many the op has. */
samebits_status sb_describe_outputs(const samebits_apply_desc *desc, samebits_tensor *outputs,
                                    size_t *count);

/* ---- For families */

/* Gives `out` the rank and shape of `like`. */
void sb_copy_shape(samebits_tensor *out, const samebits_tensor *like);

/* Widens out's shape by NumPy's rule, so that the input of that name broadcasts to it. */
samebits_status sb_broadcast_shape(samebits_tensor *out, const char *name,
                                   const samebits_tensor *input);

/* Checks that desc->axis, or any option like it, is one of `rank` axes. */
samebits_status sb_check_axis(int64_t axis, size_t rank);

static inline size_t sb_axis_index(int64_t axis, size_t rank) {
  return (size_t)(axis < 0 ? axis + (int64_t)rank : axis);
}

#endif
