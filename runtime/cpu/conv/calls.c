/* A convolution's public calls. */
#include "cpu/conv/plan.h"
#include "cpu/matmul/plan.h"
#include "cpu/weights.h"

typedef struct {
  sb_conv_plan conv;
  sb_matmul_plan matmul;
  const sb_job *job; /* of the one that runs */
} call;

/* With channels last, a 1x1 layer is a matmul of pixels by channels, and needs no staging. */
static bool is_matmul(const samebits_context *context, const sb_conv_geometry *conv) {
  return context->form == SB_FORM_BY_SHAPE && conv->groups == 1 && !conv->transposed &&
         conv->x.channel == 1 && conv->out.channel == 1 && sb_is_pointwise(conv);
}

static samebits_status make_plan(const samebits_context *context, const samebits_conv_desc *desc,
                                 call *self) {
  const sb_conv_geometry *conv = &self->conv.conv;
  SB_TRY(sb_describe_conv(desc, context->kernels->id.name, &self->conv.conv));
  if (!is_matmul(context, conv)) {
    sb_plan_conv(context, desc, &self->conv);
    self->job = &self->conv.job;
    return SAMEBITS_OK;
  }
  const samebits_matmul_desc product = {.m = conv->batch * conv->output_plane,
                                        .n = desc->out_channels,
                                        .k = desc->in_channels,
                                        .x = desc->x,
                                        .w = desc->w,
                                        .packed_w = desc->packed_w,
                                        .bias = desc->bias,
                                        .out = desc->out};
  SB_TRY(sb_plan_matmul(context, &product, &self->matmul));
  sb_set_matmul_epilogue(&self->matmul, sb_conv_epilogue(context->kernels, desc, conv));
  self->job = &self->matmul.job;
  return SAMEBITS_OK;
}

samebits_status samebits_conv(samebits_context *context, const samebits_conv_desc *desc) {
  const samebits_context *settings = sb_context(context);
  call self;
  SB_TRY(make_plan(settings, desc, &self));
  SB_TRY(sb_check_conv_memory(desc, &self.conv.conv));
  return sb_run_job(settings, self.job, desc->scratch, desc->scratch_bytes);
}

samebits_status samebits_conv_output_shape(const samebits_conv_desc *desc, size_t *output) {
  sb_conv_geometry conv;
  SB_TRY(sb_conv_whole_geometry(desc, &conv));
  return sb_conv_output_sizes(&conv, desc->rank, output);
}

samebits_status samebits_conv_scratch_bytes(const samebits_context *context,
                                            const samebits_conv_desc *desc, size_t *bytes) {
  call self;
  SB_TRY(make_plan(sb_context(context), desc, &self));
  return sb_job_scratch_bytes(self.job, bytes);
}

samebits_status samebits_conv_pack(const samebits_context *context, const samebits_conv_desc *desc,
                                   samebits_weights **weights) {
  sb_conv_geometry conv;
  SB_TRY(sb_describe_conv_weights(desc, &conv));
  if (desc->transposed) {
    return sb_pack_flipped(sb_context(context)->kernels, &conv, desc->w, weights);
  }
  return sb_pack_weights(sb_context(context)->kernels, (sb_matrix){desc->w, conv.k, 1}, conv.groups,
                         conv.group_outputs, conv.k, true, weights);
}
