#ifndef SB_REDUCTIONS_H
#define SB_REDUCTIONS_H

#include "ops/apply.h"

/* A bit for each axis of x that is a part of the rows, in a call whose options are valid. A group
 * norm's rows also take in the channels of a group. */
size_t sb_row_axis_bits(const samebits_apply_desc *desc);

static inline bool sb_is_channel_norm(size_t op) {
  return op == SAMEBITS_GROUP_NORM || op == SAMEBITS_INSTANCE_NORM;
}

static inline bool sb_takes_one_axis(size_t op) {
  return op == SAMEBITS_CUMULATIVE_SUM || op == SAMEBITS_TOP_K || op == SAMEBITS_SORT;
}

#endif
