/* The layout that broadcast tiles read fastest. A panel holds one vector's worth of rows, term by
 * term, in the order of their slots. */
#ifndef SB_PANELS_H
#define SB_PANELS_H

#include "cpu/kernels.h"

/* A matrix with k terms in each row. One of its strides is 1. */
typedef struct {
  const float *data;
  size_t row_stride, term_stride;
} sb_matrix;

size_t sb_panel_stride(const sb_kernels *isa, size_t k);
size_t sb_panels_floats(const sb_kernels *isa, size_t rows, size_t k);

/* The k offsets within a panel, by slot, that the tiles read. */
void sb_panel_offsets(const sb_kernels *isa, size_t k, size_t *by_slot);

/* `by_term` is from sb_term_slots(), scaled by the width. */
void sb_pack_panels(const sb_kernels *isa, sb_matrix source, size_t rows, size_t k,
                    const size_t *by_term, float *panels);

/* Into plain rows of k. */
void sb_copy_dense(const sb_kernels *isa, sb_matrix source, size_t rows, size_t k, float *target);

#endif
