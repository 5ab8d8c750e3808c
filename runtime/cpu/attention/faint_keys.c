/* Under a bias that falls with distance, most keys are faint: their weights are below 2^-60, and
 * many are subnormal, which some CPUs multiply very slowly. No weight is too small to tip a
 * rounding, so they cannot simply be left out. But it can be shown afterwards that they did not.
 *
 * A rounded multiply-add moves a chain by at most twice its term. So n faint keys move it by at
 * most 2 n 2^-60 max|v|, which is called the bound. And rounding is monotonic: the sums with plus
 * and minus the bound in place of those keys enclose the true sum. Where they agree, it has their
 * bits. */
#include "core/float_bits.h"
#include "cpu/attention/plan.h"

#define FAINT_WEIGHT 0x1p-60F
#define FAINT_SCORE (-42.0F) /* below the largest. Its exp is under 0.7 of that weight. */
#define LEAST_VALUE 0x1p-60F /* keeps the bound from underflowing */

static bool is_faint(const sb_queries *block, size_t key) {
  const float *scores = sb_part(block, SB_SCORES), *peaks = sb_part(block, SB_PEAKS);
  size_t faint = 0;
  if (block->across) {
    scores += key * sb_pitch(block);
    for (size_t row = 0; row < block->rows; row++) {
      faint += scores[row] - peaks[row] < FAINT_SCORE;
    }
  } else {
    for (size_t row = 0; row < block->rows; row++) {
      faint += scores[row * block->plan->score_stride + key] < FAINT_WEIGHT;
    }
  }
  return faint == block->rows;
}

/* What lies between the faint keys at either end, as sb_summed needs it. */
static sb_range keys_to_keep(const sb_queries *block) {
  size_t first = 0, end = block->keys.count;
  while (first + sb_lanes < end && is_faint(block, first)) {
    first++;
  }
  while (end > first + sb_lanes && is_faint(block, end - 1)) {
    end--;
  }
  first -= first % sb_lanes;
  return (sb_range){first, sb_min(sb_round_up(end, sb_lanes), block->keys.count) - first};
}

static void measure_values(const sb_queries *block, size_t first, size_t end,
                           sb_float_range *range) {
  const size_t size = block->plan->shape.value_size, stride = block->plan->shape.v.position;
  const size_t together = stride == size ? end - first : 1;
  for (size_t key = first; key < end; key += together) {
    block->plan->isa->quantize->extend_range(block->v + key * stride, together * size, range);
  }
}

bool sb_sum_without_faint_keys(const sb_queries *block) {
  const size_t keys = block->keys.count, size = block->plan->shape.value_size;
  if (!sb_may_skip_keys(keys)) {
    return false;
  }
  sb_summed summed = {keys_to_keep(block), .weight = 2 * FAINT_WEIGHT};
  if (summed.keys.count > SB_MOST_KEYS_TWICE(keys)) {
    return false;
  }
  sb_float_range range = {SB_RANGE_OF_ZERO.low, sb_bits(LEAST_VALUE)};
  measure_values(block, 0, summed.keys.first, &range);
  measure_values(block, summed.keys.first + summed.keys.count, keys, &range);
  const size_t largest = sb_max(range.low - SB_RANGE_OF_ZERO.low, range.high);
  summed.value = sb_float((uint32_t)largest);
  for (size_t turns = keys / sb_lanes; turns > 0; turns /= 2) {
    summed.weight *= 2;
  }
  if (largest >= SB_INFINITY_BITS) {
    return false;
  }

  const float *totals = sb_part(block, SB_TOTALS);
  sb_queries upper = *block;
  float *upper_totals = sb_part(block, SB_UPPER_BOUNDS);
  upper.out = upper_totals + block->rows;
  upper.out_stride = size;
  sb_sum_values(&upper, &summed);
  memcpy(upper_totals, totals, block->rows * sizeof(float));
  summed.weight = -summed.weight;
  sb_sum_values(block, &summed);
  bool agree = memcmp((const void *)upper_totals, totals, block->rows * sizeof(float)) == 0;
  for (size_t row = 0; agree && row < block->rows; row++) {
    agree = memcmp((const void *)(upper.out + row * size), block->out + row * block->out_stride,
                   size * sizeof(float)) == 0;
  }
  return agree;
}
