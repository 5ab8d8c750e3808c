#ifndef SB_WEIGHTS_H
#define SB_WEIGHTS_H

#include "cpu/tiles/panels.h"
#include "samebits.h"

/* `groups` matrices of `rows` by k. Too few rows to fill a panel stay dense, as they were given. */
struct samebits_weights {
  const sb_kernels *isa;
  size_t groups, rows, k;
  bool in_panels;
  size_t group_stride;
  float *data;
};

/* `source` holds the groups one after another. */
samebits_status sb_pack_weights(const sb_kernels *isa, sb_matrix source, size_t groups, size_t rows,
                                size_t k, samebits_weights **weights);

/* Passes if `packed` is NULL, or stands alone and fits the call. */
samebits_status sb_check_packed(const samebits_weights *packed, const float *w,
                                const sb_kernels *isa, size_t groups, size_t rows, size_t k);

#endif
