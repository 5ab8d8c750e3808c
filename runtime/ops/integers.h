/* What a device needs to know of the shapes in the integers family. */
#ifndef SB_OPS_INTEGERS_H
#define SB_OPS_INTEGERS_H

#include "ops/apply.h"

/* An operand as a view with `rank` axes. A vector lies along `axis`, and any other operand along
 * the last axes. An axis of size 1 gets a stride of 0. */
samebits_tensor sb_lined_up(const samebits_tensor *parameter, size_t rank, size_t axis);

/* The `axis` of a quantisation, counted from the start. */
static inline size_t sb_quantized_axis(const samebits_apply_desc *desc) {
  return sb_axis_index(desc->axis, desc->inputs[0]->rank);
}

#endif
