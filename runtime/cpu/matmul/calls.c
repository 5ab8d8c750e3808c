/* The public matmul calls. */
#include "core/status.h"
#include "cpu/matmul/plan.h"
#include "cpu/weights.h"

samebits_status samebits_matmul(samebits_context *context, const samebits_matmul_desc *desc) {
  const samebits_context *settings = sb_context(context);
  sb_matmul_plan plan;
  SB_TRY(sb_plan_matmul(settings, desc, &plan));
  SB_TRY(sb_check_matmul_memory(desc, &plan.shape));
  return sb_run_job(settings, &plan.job, desc->scratch, desc->scratch_bytes);
}

samebits_status samebits_linear(samebits_context *context, size_t m, size_t n, size_t k,
                                const float *x, const float *w, const float *bias, float *out) {
  return samebits_matmul(
      context,
      &(samebits_matmul_desc){.m = m, .n = n, .k = k, .x = x, .w = w, .bias = bias, .out = out});
}

samebits_status samebits_matmul_scratch_bytes(const samebits_context *context,
                                              const samebits_matmul_desc *desc, size_t *bytes) {
  sb_matmul_plan plan;
  SB_TRY(sb_plan_matmul(sb_context(context), desc, &plan));
  return sb_job_scratch_bytes(&plan.job, bytes);
}

samebits_status samebits_matmul_pack(const samebits_context *context,
                                     const samebits_matmul_desc *desc, samebits_weights **weights) {
  sb_matmul_shape shape;
  SB_TRY(sb_describe_matmul_weights(desc, &shape));
  if (shape.w_dtype != SAMEBITS_FLOAT32) {
    return SB_FAIL(SAMEBITS_UNSUPPORTED, "w_dtype is not supported on the CPU");
  }
  const sb_matrix w = {desc->w, shape.w_row, shape.w_term};
  return sb_pack_weights(sb_context(context)->kernels, w, 1, shape.n, shape.k, weights);
}
