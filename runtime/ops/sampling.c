#include "ops/sampling.h"

#include "core/checks.h"
#include "core/float_bits.h"
#include "ops/tensors.h"

#define ONE_BITS 0x3f800000U

/* A float from 0 to 1, times 2^SB_MASS_BITS and rounded down. */
static uint64_t fixed_point(uint32_t bits) {
  const uint32_t halvings = 127 - (bits >> 23 & 0xff);
  const uint64_t mantissa = (bits & 0x7fffff) | 0x800000;
  return halvings > SB_MASS_BITS ? 0 : mantissa << (SB_MASS_BITS - 23) >> halvings;
}

/* By their bits, since a comparison could trap in the caller's floating-point state. */
static samebits_status read_options(const samebits_sample_desc *desc, sb_sampling *call) {
  const uint32_t temperature = sb_bits(desc->temperature), top_p = sb_bits(desc->top_p);
  call->greedy = temperature << 1 == 0;
  SB_REFUSE_IF(!call->greedy && temperature >= SB_INFINITY_BITS,
               "temperature is negative or not finite");
  SB_REFUSE_IF(top_p > ONE_BITS || (top_p == 0 && !call->greedy),
               "top_p must be above 0 and at most 1, which keeps every token");
  call->temperature = desc->temperature;
  call->top_k = desc->top_k < call->columns ? (uint32_t)desc->top_k : 0;
  call->top_p = fixed_point(top_p);
  return SAMEBITS_OK;
}

static samebits_status check_per_row(const char *name, const samebits_tensor *tensor, size_t rows) {
  SB_TRY(sb_check_tensor(name, tensor, 1, SAMEBITS_INT64));
  SB_REFUSE_IF(tensor->shape[0] != rows, "%s has %zu elements, but logits has %zu rows", name,
               tensor->shape[0], rows);
  return SAMEBITS_OK;
}

samebits_status sb_describe_sampling(const samebits_sample_desc *desc, sb_sampling *call) {
  SB_TRY(sb_check_sized_desc(desc, sizeof *desc));
  const samebits_tensor *logits = desc->logits, *out = desc->out;
  SB_TRY(sb_check_tensor("logits", logits, 2, SAMEBITS_FLOAT32));
  const size_t rows = logits->shape[0], columns = logits->shape[1];
  if (columns > SB_MOST_LOGITS) {
    return SB_FAIL(SAMEBITS_UNSUPPORTED, "logits has rows of %zu, but the most is %d", columns,
                   SB_MOST_LOGITS);
  }
  SB_TRY(check_per_row("out", out, rows));
  SB_REFUSE_IF(rows > 1 && out->strides[0] == 0, "out has a stride of 0, so its elements overlap");
  SB_TRY(sb_check_apart(out, "logits", logits));
  *call = (sb_sampling){
      .rows = rows,
      .columns = (uint32_t)columns,
      .logits = columns ? logits->data : NULL,
      .out = out->data,
      .row_stride = columns ? logits->strides[0] : 0,
      .column_stride = logits->strides[1],
      .out_stride = out->strides[0],
  };
  SB_TRY(read_options(desc, call));
  if (call->greedy) {
    return SAMEBITS_OK;
  }
  SB_TRY(check_per_row("seeds", desc->seeds, rows));
  SB_TRY(check_per_row("steps", desc->steps, rows));
  call->seeds = desc->seeds->data;
  call->steps = desc->steps->data;
  call->seed_stride = desc->seeds->strides[0];
  call->step_stride = desc->steps->strides[0];
  SB_TRY(sb_check_apart(out, "seeds", desc->seeds));
  return sb_check_apart(out, "steps", desc->steps);
}
