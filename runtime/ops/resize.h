/* A valid resize, with its defaults filled in. */
#ifndef SB_RESIZE_H
#define SB_RESIZE_H

#include "samebits.h"

/* One axis of x. If it is resized, `length` pixels become `size`, in the ratio of `scale` if that
 * is not 0, or else of `outputs` to `inputs`. */
typedef struct sb_resize_axis {
  size_t resized; /* 1 or 0 */
  size_t length, size, inputs, outputs;
  double scale;
  double start, end; /* of a crop */
} sb_resize_axis;

/* `axes` receives one for each axis of x. */
samebits_status sb_describe_resize(const samebits_apply_desc *desc, sb_resize_axis *axes);

#endif
