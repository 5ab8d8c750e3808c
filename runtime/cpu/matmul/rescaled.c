/* Some CPUs multiply a subnormal a hundred times as slowly, and a GELU can leave many in x. Then
 * the product runs on copies instead: x times 2^24, which has none, and w times 2^-24. Every term
 * is the same real number as before, so no bit changes. Where a copy would round, it is not used.
 */
#include "core/float_bits.h"
#include "core/scratch.h"
#include "cpu/matmul/plan.h"

#define SIZE_BITS 0x7fffffffU
#define EXPONENT_UNIT 0x800000U
#define SHIFT (24 * EXPONENT_UNIT)

/* A few rows decide, since only the speed is at stake. */
static bool has_many_subnormals(const sb_matmul_plan *plan) {
  const sb_matmul_shape *shape = &plan->shape;
  size_t found = 0;
  for (size_t i = 0; i < SB_PROBED_ROWS; i++) {
    const float *row = plan->x + shape->rows.size / SB_PROBED_ROWS * i * shape->rows.x;
    for (size_t p = 0; p < shape->k; p++) {
      found += (sb_bits(row[p]) & SIZE_BITS) - 1 < EXPONENT_UNIT - 1;
    }
  }
  return found > SB_PROBED_ROWS * shape->k / SB_TERMS_FOR_A_SUBNORMAL;
}

/* These work on the bits, which is fast for any value. They return whether all were exact. */
typedef bool scaling(const float *values, size_t count, float *target);

static bool scale_up(const float *values, size_t count, float *target) {
  uint32_t overflows = 0;
  for (size_t i = 0; i < count; i++) {
    const uint32_t bits = sb_bits(values[i]), size = bits & SIZE_BITS;
    const uint32_t normal = 0U - (size - EXPONENT_UNIT < SB_INFINITY_BITS - EXPONENT_UNIT);
    const uint32_t subnormal = 0U - (size - 1 < EXPONENT_UNIT - 1);
    /* A subnormal is its bits times 2^-149. */
    const uint32_t raised =
        sb_bits((float)(int32_t)(size & subnormal)) - 149 * EXPONENT_UNIT + SHIFT;
    overflows |= size - (SB_INFINITY_BITS - SHIFT) < SHIFT;
    target[i] = sb_float(bits + (SHIFT & normal) + ((raised - size) & subnormal));
  }
  return !overflows;
}

static bool scale_down(const float *values, size_t count, float *target) {
  uint32_t underflows = 0;
  for (size_t i = 0; i < count; i++) {
    const uint32_t bits = sb_bits(values[i]), size = bits & SIZE_BITS;
    underflows |= size - 1 < SHIFT + EXPONENT_UNIT - 1;
    target[i] = sb_float(bits - (SHIFT & (0U - (size - 1 < SB_INFINITY_BITS - 1))));
  }
  return !underflows;
}

static bool scale_rows(scaling *scale, const float *first, size_t stride, size_t rows,
                       size_t columns, float *target) {
  size_t row = 0;
  while (row < rows && scale(first + row * stride, columns, target + row * columns)) {
    row++;
  }
  return row == rows;
}

/* `part` is for so many rows on the copies. The last block repeats some rather than be short. */
static bool run_blocks(const samebits_context *context, const sb_matmul_plan *whole,
                       samebits_matmul_desc part, float *x) {
  const sb_matmul_axis *rows = &whole->shape.rows;
  const float *residual = part.residual;
  for (size_t done = 0; done < rows->size; done += part.m) {
    const size_t row = sb_min(done, rows->size - part.m);
    part.out = whole->out + row * rows->out;
    part.residual = residual ? residual + row * rows->out : NULL;
    sb_matmul_plan plan;
    if (!scale_rows(scale_up, whole->x + row * rows->x, rows->x, part.m, part.k, x) ||
        sb_plan_matmul(context, &part, &plan) != SAMEBITS_OK ||
        sb_run_job(context, &plan.job, part.scratch, part.scratch_bytes) != SAMEBITS_OK) {
      return false;
    }
  }
  return true;
}

bool sb_run_rescaled(const samebits_context *context, const samebits_matmul_desc *desc,
                     const sb_matmul_plan *plan) {
  const sb_matmul_shape *shape = &plan->shape;
  const size_t n = shape->n, k = shape->k;
  if (sb_min(sb_min(shape->rows.size, n), k) < SB_LEAST_RESCALED || !desc->w || desc->scratch ||
      shape->batch_rank || n > sb_rows_in(SB_MOST_RESCALED_W_BYTES, k) ||
      !has_many_subnormals(plan)) {
    return false;
  }
  const size_t most = sb_max(sb_rows_in(SB_MOST_X_COPY_BYTES, k), SB_LEAST_RESCALED);
  samebits_matmul_desc part = {.m = sb_even_part(shape->rows.size, most),
                               .n = n,
                               .k = k,
                               .bias = desc->bias,
                               .out_stride = shape->rows.out,
                               .w_layout = desc->w_layout,
                               .activation = desc->activation,
                               .residual = desc->residual,
                               .zero_extended = desc->zero_extended};
  size_t plain_bytes = 0;
  if (samebits_matmul_scratch_bytes(context, &part, &part.scratch_bytes) != SAMEBITS_OK ||
      sb_job_scratch_bytes(&plan->job, &plain_bytes) != SAMEBITS_OK) {
    return false;
  }
  size_t bytes = 0;
  sb_reserve(&bytes, part.m * k, sizeof(float));
  const size_t w_at = sb_reserve(&bytes, n * k, sizeof(float));
  const size_t all = sb_max(bytes + SB_CACHE_LINE + part.scratch_bytes, plain_bytes);
  sb_scratch *block = sb_scratch_take(context->scratch, all);
  if (!block) {
    return false;
  }
  char *memory = sb_align(block->memory);
  float *x = (float *)memory, *w = (float *)(memory + w_at);
  part.x = x;
  part.w = w;
  part.scratch = memory + bytes;
  const bool scaled = shape->w_term == 1 ? scale_rows(scale_down, desc->w, shape->w_row, n, k, w)
                                         : scale_rows(scale_down, desc->w, shape->w_term, k, n, w);
  /* Once outputs are written the call may not fail, so the plain way has its scratch here too. */
  const bool done = scaled && (run_blocks(context, plan, part, x) ||
                               sb_run_job(context, &plan->job, block->memory, all) == SAMEBITS_OK);
  sb_scratch_return(context->scratch, block, sb_multiply(context->threads, SB_KEPT_SCRATCH_BYTES));
  return done;
}
