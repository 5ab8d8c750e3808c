#ifndef SB_TRANSPOSE_H
#define SB_TRANSPOSE_H

#include "core/sizes.h"
#include "cpu/kernels.h"

/* Copies source[i * stride + j] to target[j * target_stride + i], for any number of rows. `kept` is
 * 0, or the ISA's width to fill each column's last vector by repeating the last row. */
static inline void sb_transpose_rows(const sb_kernels *isa, const float *source, size_t stride,
                                     size_t rows, size_t columns, float *target,
                                     size_t target_stride, size_t kept) {
  size_t offsets[64];
  for (size_t j = 0; j < sb_min(columns, SB_COUNT(offsets)); j++) {
    offsets[j] = j * target_stride;
  }
  for (size_t i = 0; i < rows; i += isa->width) {
    const size_t count = sb_min(isa->width, rows - i);
    for (size_t j = 0; j < columns; j += SB_COUNT(offsets)) {
      isa->transpose(source + i * stride + j, stride, count, sb_min(SB_COUNT(offsets), columns - j),
                     target + j * target_stride + i, offsets, kept ? kept : count);
    }
  }
}

#endif
