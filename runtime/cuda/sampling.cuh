/* The passes that ops/draw.h needs, by a whole block. Every thread gets each pass's result, so they
 * all take the same branches. Include formulas.h first. */
#ifndef SB_SAMPLING_CUH
#define SB_SAMPLING_CUH

#include "cuda/sampling.h"
#include "cuda/support.cuh"

struct sb_logits {
  const float *first;
  ptrdiff_t stride;
  uint32_t columns;
  float temperature, top;
  sb_sampling_memory *shared;

  SB_MEMBER uint32_t level(uint32_t token) const {
    return sb_level(__float_as_uint(first[(ptrdiff_t)token * stride]));
  }
};

SB_INLINE unsigned sb_warps() { return blockDim.x / SB_WARP; }

SB_INLINE uint64_t sb_mass_at(const sb_logits *row, uint32_t level) {
  return (uint64_t)apply_sampling_mass(sb_logit_of(level), row->top, row->temperature);
}

SB_INLINE uint32_t sb_top_level(const sb_logits *row) {
  uint32_t top = 0;
  for (uint32_t token = threadIdx.x; token < row->columns; token += blockDim.x) {
    top = max(top, row->level(token));
  }
  for (unsigned mask = 1; mask < SB_WARP; mask *= 2) {
    top = max(top, __shfl_xor_sync(SB_WHOLE_WARP, top, mask));
  }
  if (threadIdx.x % SB_WARP == 0) {
    row->shared->tops[threadIdx.x / SB_WARP] = top;
  }
  __syncthreads();
  for (unsigned warp = 0; warp < sb_warps(); warp++) {
    top = max(top, row->shared->tops[warp]);
  }
  return top;
}

SB_INLINE const uint64_t *sb_tally_digits(const sb_logits *row, sb_tally tally) {
  sb_sampling_memory &shared = *row->shared;
  for (unsigned i = threadIdx.x; i < SB_DIGITS * SB_TALLY_COPIES; i += blockDim.x) {
    shared.low[i / SB_TALLY_COPIES][i % SB_TALLY_COPIES] = 0;
    shared.high[i / SB_TALLY_COPIES][i % SB_TALLY_COPIES] = 0;
  }
  __syncthreads();
  for (uint32_t token = threadIdx.x; token < row->columns; token += blockDim.x) {
    const uint32_t level = row->level(token);
    if (level >= tally.low && level <= tally.high) {
      const uint64_t amount = tally.by_mass ? sb_mass_at(row, level) : 1;
      const unsigned digit = (level >> tally.shift) % SB_DIGITS, copy = token % SB_TALLY_COPIES;
      const unsigned before = atomicAdd(&shared.low[digit][copy], (unsigned)amount);
      const unsigned carried = (unsigned)((before + amount) >> 32);
      if (carried) {
        atomicAdd(&shared.high[digit][copy], carried);
      }
    }
  }
  __syncthreads();
  for (unsigned digit = threadIdx.x; digit < SB_DIGITS; digit += blockDim.x) {
    uint64_t total = 0;
    for (unsigned i = 0; i < SB_TALLY_COPIES; i++) {
      const unsigned copy = (digit + i) % SB_TALLY_COPIES; /* in different banks */
      total += (uint64_t)shared.high[digit][copy] << 32 | shared.low[digit][copy];
    }
    shared.totals[digit] = total;
  }
  __syncthreads();
  return shared.totals;
}

/* Each warp sums the next `length` tokens, from `first` on. */
SB_INLINE const sb_masses *sb_sum_parts(const sb_logits *row, uint32_t level, uint32_t first,
                                        uint32_t length) {
  const unsigned warp = threadIdx.x / SB_WARP, lane = threadIdx.x % SB_WARP;
  const uint32_t start = first + warp * length, end = min(start + length, row->columns);
  sb_masses part = {0, 0};
  for (uint32_t token = start + lane; token < end; token += SB_WARP) {
    const uint32_t own = row->level(token);
    const uint64_t mass = own >= level ? sb_mass_at(row, own) : 0;
    part.above += own == level ? 0 : mass;
    part.tied += own == level ? mass : 0;
  }
  for (unsigned mask = 1; mask < SB_WARP; mask *= 2) {
    part.above += __shfl_xor_sync(SB_WHOLE_WARP, part.above, mask);
    part.tied += __shfl_xor_sync(SB_WHOLE_WARP, part.tied, mask);
  }
  __syncthreads(); /* the last parts have been read */
  if (lane == 0) {
    row->shared->parts[warp] = part;
  }
  __syncthreads();
  return row->shared->parts;
}

SB_INLINE uint32_t sb_part_of(uint32_t length) { return (length + sb_warps() - 1) / sb_warps(); }

SB_INLINE uint64_t sb_mass_above(const sb_logits *row, uint32_t level) {
  const sb_masses *parts = sb_sum_parts(row, level, 0, sb_part_of(row->columns));
  uint64_t total = 0;
  for (unsigned warp = 0; warp < sb_warps(); warp++) {
    total += parts[warp].above;
  }
  return total;
}

/* Narrows the row down to the part that holds the target, until that is one token. */
SB_INLINE int64_t sb_find_token(const sb_logits *row, sb_kept kept, uint64_t target) {
  sb_masses before = {0, 0};
  uint32_t first = 0;
  for (uint32_t length = row->columns; length > 1;) {
    length = sb_part_of(length);
    const sb_masses *parts = sb_sum_parts(row, kept.level, first, length);
    for (unsigned warp = 0; warp + 1 < sb_warps(); warp++) {
      const sb_masses after = {before.above + parts[warp].above, before.tied + parts[warp].tied};
      if (sb_kept_mass(kept, after) > target) {
        break;
      }
      before = after;
      first += length;
    }
  }
  return first;
}

#endif
