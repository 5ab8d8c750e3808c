/* The public convolution calls. */
#include "core/status.h"
#include "cpu/conv/plan.h"
#include "cpu/weights.h"

samebits_status samebits_conv(samebits_context *context, const samebits_conv_desc *desc) {
  const samebits_context *settings = sb_context(context);
  sb_conv_plan plan;
  SB_TRY(sb_plan_conv(settings, desc, &plan));
  SB_TRY(sb_check_conv_memory(desc, &plan.conv));
  return sb_run_job(settings, &plan.job, desc->scratch, desc->scratch_bytes);
}

samebits_status samebits_conv_output_shape(const samebits_conv_desc *desc, size_t *output) {
  sb_conv_geometry conv;
  SB_TRY(sb_conv_whole_geometry(desc, &conv));
  return sb_conv_output_sizes(&conv, desc->rank, output);
}

samebits_status samebits_conv_scratch_bytes(const samebits_context *context,
                                            const samebits_conv_desc *desc, size_t *bytes) {
  sb_conv_plan plan;
  SB_TRY(sb_plan_conv(sb_context(context), desc, &plan));
  return sb_job_scratch_bytes(&plan.job, bytes);
}

samebits_status samebits_conv_pack(const samebits_context *context, const samebits_conv_desc *desc,
                                   samebits_weights **weights) {
  sb_conv_geometry conv;
  SB_TRY(sb_describe_conv_weights(desc, &conv));
  return sb_pack_weights(sb_context(context)->kernels, (sb_matrix){desc->w, conv.k, 1}, conv.groups,
                         conv.group_outputs, conv.k, weights);
}
