/* The two things that a resize does to a box, which is a small strided tensor. Both boxes of a call
 * have their axes in the same order, which is best from the longest stride to the shortest. */
#ifndef SB_BOXES_H
#define SB_BOXES_H

#include "cpu/kernels.h"

/* Fills `out` from x. Along an axis that has `places`, output i is element places[axis][i]. */
void sb_pick_box(const samebits_tensor *x, const size_t *const *places, const samebits_tensor *out);

/* Resizes one axis. `lines` has room for `width` floats for each place and each output. */
void sb_blend_box(const sb_kernels *isa, const samebits_tensor *x, size_t axis,
                  const sb_taps *table, const samebits_tensor *out, float *lines);

/* Moves the start of a box along an axis, and leaves it `count` elements there. */
void sb_narrow_box(samebits_tensor *box, size_t axis, size_t first, size_t count);

#endif
