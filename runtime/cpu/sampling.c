/* A thread takes whole rows. Each pass gathers the tokens that matter to it, a block at a time, and
 * works their masses out afresh, so there is no scratch. */
#include "ops/sampling.h"

#include "core/float_bits.h"
#include "cpu/costs.h"

enum { BLOCK = 256, TYPICAL_PASSES = 8 };

typedef struct {
  const sb_sampling *call;
  sb_masses_kernel *weigh;
  ptrdiff_t start;
  float top;
  uint64_t totals[SB_DIGITS];
  /* The tokens that were gathered last. */
  uint32_t tokens[BLOCK], levels[BLOCK];
  float masses[BLOCK];
} sb_logits;

static uint32_t level_of(const sb_logits *row, uint32_t token) {
  const sb_sampling *call = row->call;
  return sb_level(sb_bits(call->logits[row->start + (ptrdiff_t)token * call->column_stride]));
}

/* Gathers tokens from `*next` on whose levels are from `low` to `high`, and says how many. */
static size_t gather(sb_logits *row, uint32_t *next, uint32_t low, uint32_t high) {
  const uint32_t columns = row->call->columns;
  uint32_t token = *next;
  size_t count = 0;
  for (; token < columns && count < BLOCK; token++) {
    const uint32_t level = level_of(row, token);
    row->tokens[count] = token;
    row->levels[count] = level;
    count += level - low <= high - low;
  }
  *next = token;
  return count;
}

static void weigh(sb_logits *row, size_t count) {
  for (size_t i = 0; i < count; i++) {
    row->masses[i] = sb_logit_of(row->levels[i]);
  }
  row->weigh(row->masses, count, row->top, row->call->temperature);
}

/* Most CPUs convert only to signed integers in one instruction. */
static uint64_t mass_of(const sb_logits *row, size_t i) {
  return (uint64_t)(int64_t)row->masses[i];
}

static uint32_t sb_top_level(const sb_logits *row) {
  uint32_t top = 0;
  for (uint32_t token = 0; token < row->call->columns; token++) {
    const uint32_t level = level_of(row, token);
    top = level > top ? level : top;
  }
  return top;
}

static const uint64_t *sb_tally_digits(sb_logits *row, sb_tally tally) {
  memset(row->totals, 0, sizeof row->totals);
  for (uint32_t next = 0; next < row->call->columns;) {
    const size_t count = gather(row, &next, tally.low, tally.high);
    weigh(row, tally.by_mass ? count : 0);
    for (size_t i = 0; i < count; i++) {
      row->totals[(row->levels[i] >> tally.shift) % SB_DIGITS] +=
          tally.by_mass ? mass_of(row, i) : 1;
    }
  }
  return row->totals;
}

static uint64_t sb_mass_above(sb_logits *row, uint32_t level) {
  uint64_t total = 0;
  for (uint32_t next = 0; next < row->call->columns;) {
    const size_t count = gather(row, &next, level + 1, UINT32_MAX);
    weigh(row, count);
    for (size_t i = 0; i < count; i++) {
      total += mass_of(row, i);
    }
  }
  return total;
}

static uint64_t sb_mass_at(sb_logits *row, uint32_t level) {
  row->levels[0] = level;
  weigh(row, 1);
  return mass_of(row, 0);
}

static int64_t sb_find_token(sb_logits *row, sb_kept kept, uint64_t target) {
  sb_masses seen = {0, 0};
  for (uint32_t next = 0; next < row->call->columns;) {
    const size_t count = gather(row, &next, kept.level, UINT32_MAX);
    weigh(row, count);
    for (size_t i = 0; i < count; i++) {
      if (row->levels[i] == kept.level) {
        seen.tied += mass_of(row, i);
      } else {
        seen.above += mass_of(row, i);
      }
      if (sb_kept_mass(kept, seen) > target) {
        return row->tokens[i];
      }
    }
  }
  return SAMEBITS_NO_TOKEN; /* only if the logits changed during the call */
}

#include "ops/draw.h"

typedef struct {
  sb_job job;
  sb_masses_kernel *kernel;
  sb_sampling call;
} plan;

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  (void)worker;
  const plan *self = (const plan *)job;
  const sb_sampling *call = &self->call;
  sb_logits row = {.call = call, .weigh = self->kernel};
  for (size_t i = slice->rows.first; i < slice->rows.first + slice->rows.count; i++) {
    const ptrdiff_t index = (ptrdiff_t)i;
    row.start = index * call->row_stride;
    const int64_t token = sb_draw(call, index, &row);
    memcpy(call->out + index * call->out_stride, &token, sizeof token);
  }
}

samebits_status samebits_sample(samebits_context *context, const samebits_sample_desc *desc) {
  const samebits_context *settings = sb_context(context);
  plan self = {.job.compute = compute, .kernel = settings->kernels->sampling_masses};
  SB_TRY(sb_describe_sampling(desc, &self.call));
  return sb_run_light_job(settings, &self.job, 1, self.call.rows, 1,
                          TYPICAL_PASSES * sb_gather_ticks(self.call.columns + 1));
}
