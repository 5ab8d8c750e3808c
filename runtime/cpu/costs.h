/* Rough times, in the ticks of tuning.h. They choose among forms and size tasks. */
#ifndef SB_COSTS_H
#define SB_COSTS_H

#include "cpu/job.h"

/* For each output, if nothing but the multiply-adds took time. */
uint64_t sb_peak_ticks(const sb_kernels *isa, size_t k);

/* For each output of a block with this many rows and columns. */
uint64_t sb_dot_ticks(const sb_kernels *isa, size_t rows, size_t columns, size_t k);
uint64_t sb_broadcast_ticks(const sb_kernels *isa, size_t rows, size_t columns, size_t k,
                            bool wide);
uint64_t sb_direct_ticks(const sb_kernels *isa, size_t rows, size_t columns, size_t k);
uint64_t sb_paired_ticks(const sb_kernels *isa, size_t rows, size_t columns, size_t k);
uint64_t sb_depthwise_ticks(const sb_kernels *isa, size_t channels, size_t k);
uint64_t sb_stencil_ticks(const sb_kernels *isa, size_t columns, size_t k);

/* Where a has runs of so many rows side by side. */
bool sb_gains_by_wide_tiles(const sb_kernels *isa, size_t rows, size_t columns, size_t k);

/* For each element that an elementwise or row op handles. */
uint64_t sb_op_ticks(const sb_kernels *isa, size_t op);

/* For the tables through which broadcast tiles read, once a call. */
uint64_t sb_tables_ticks(size_t k);

/* For moving this many floats. */
uint64_t sb_copy_ticks(size_t floats);
uint64_t sb_transpose_ticks(const sb_kernels *isa, size_t floats);
uint64_t sb_gather_ticks(size_t floats);

#endif
