/* Draws one row's token on any device, with no sort. The sums are of integers, so a device may
 * take them in any order. Before including this, define the type sb_logits, which has a float
 * `top` for this file to set, and these passes over its row:
 *
 *   sb_top_level(row)                    the highest level, or 0 if the row is empty
 *   sb_tally_digits(row, tally)          a total for each digit, valid until the next pass
 *   sb_mass_above(row, level)
 *   sb_mass_at(row, level)               of one token
 *   sb_find_token(row, kept, target)     the first at which the kept mass so far exceeds target */
#ifndef SB_DRAW_H
#define SB_DRAW_H

#include "ops/sampling.h"

SB_ANY_DEVICE uint64_t sb_high_product(uint64_t a, uint64_t b) {
  const uint64_t a_low = a & UINT32_MAX, b_low = b & UINT32_MAX;
  const uint64_t middle = (a >> 32) * b_low + (a_low * b_low >> 32);
  const uint64_t other = a_low * (b >> 32) + (middle & UINT32_MAX);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32);
}

/* The level at which the count or the mass, taken from the top, reaches `*needed`. That is known to
 * happen at `lowest` or above. Leaves in `*needed` what the tokens at that level must supply. */
SB_ANY_DEVICE uint32_t sb_select_level(sb_logits *row, bool by_mass, uint32_t lowest,
                                       uint64_t *needed) {
  uint32_t level = 0;
  for (unsigned known = 0; known < 32; known += SB_DIGIT_BITS) {
    const sb_tally tally = {level > lowest ? level : lowest, level | UINT32_MAX >> known,
                            32 - SB_DIGIT_BITS - known, by_mass};
    const uint64_t *totals = sb_tally_digits(row, tally);
    uint32_t digit = SB_DIGITS - 1;
    for (; digit > 0 && totals[digit] < *needed; digit--) {
      *needed -= totals[digit];
    }
    level |= digit << tally.shift;
  }
  return level;
}

SB_ANY_DEVICE sb_kept sb_keep_top_k(sb_logits *row, uint64_t count) {
  sb_kept kept = {0, {0, 0}};
  if (count) {
    kept.level = sb_select_level(row, false, 0, &count);
    kept.masses.tied = count * sb_mass_at(row, kept.level);
  }
  kept.masses.above = sb_mass_above(row, kept.level);
  return kept;
}

SB_ANY_DEVICE sb_kept sb_keep_top_p(sb_logits *row, sb_kept kept, uint64_t top_p) {
  if (top_p >> SB_MASS_BITS) {
    return kept;
  }
  const uint64_t total = kept.masses.above + kept.masses.tied;
  const uint64_t share = top_p << (64 - SB_MASS_BITS);
  const uint64_t needed = share ? sb_high_product(total, share) + (total * share != 0) : 1;
  uint64_t rest = needed;
  kept.level = sb_select_level(row, true, kept.level, &rest);
  const uint64_t each = sb_mass_at(row, kept.level);
  kept.masses.above = needed - rest;
  kept.masses.tied = (rest + each - 1) / each * each;
  return kept;
}

SB_ANY_DEVICE int64_t sb_draw(const sb_sampling *call, ptrdiff_t index, sb_logits *row) {
  const uint32_t top = sb_top_level(row);
  if (top == SB_LEVEL_OF_NAN || top <= SB_LEVEL_OF_MINUS_INFINITY) {
    return SAMEBITS_NO_TOKEN;
  }
  row->top = sb_logit_of(top);
  sb_kept kept = {top, {0, 1}};
  uint64_t target = 0;
  if (!call->greedy) {
    kept = sb_keep_top_p(row, sb_keep_top_k(row, call->top_k), call->top_p);
    sb_uint128 counter = {0, 0};
    uint64_t seed = 0;
    memcpy(&counter.low, call->steps + index * call->step_stride, sizeof counter.low);
    memcpy(&seed, call->seeds + index * call->seed_stride, sizeof seed);
    target = sb_high_product(sb_philox(seed, counter).low, kept.masses.above + kept.masses.tied);
  }
  return sb_find_token(row, kept, target);
}

#endif
