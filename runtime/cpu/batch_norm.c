#include "cpu/costs.h"
#include "ops/shapes.h"

typedef struct {
  sb_job job;
  sb_channels_kernel *kernel;
  const samebits_batch_norm_desc *desc;
} plan;

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  (void)worker;
  const plan *self = (const plan *)job;
  const samebits_batch_norm_desc *desc = self->desc;
  const size_t channel = slice->rows.first;
  const size_t first =
      (slice->item * desc->channels + channel) * desc->pixels + slice->columns.first;
  self->kernel(&(sb_channels){
      .channels = slice->rows.count,
      .pixels = slice->columns.count,
      .stride = desc->pixels,
      .pixel_stride = 1,
      .x = desc->x + first,
      .mean = desc->mean + channel,
      .variance = desc->variance + channel,
      .weight = desc->weight ? desc->weight + channel : NULL,
      .bias = desc->bias ? desc->bias + channel : NULL,
      .out = desc->out + first,
      .epsilon = desc->epsilon,
  });
}

samebits_status samebits_batch_norm(samebits_context *context,
                                    const samebits_batch_norm_desc *desc) {
  const samebits_context *settings = sb_context(context);
  size_t floats = 0;
  SB_TRY(sb_describe_batch_norm(desc, &floats));
  SB_TRY(sb_check_batch_norm_memory(desc, floats));
  plan self = {.job.compute = compute, .kernel = settings->kernels->batch_norm, .desc = desc};
  return sb_run_light_job(settings, &self.job, desc->batch, desc->channels, desc->pixels,
                          sb_op_ticks(settings->kernels, SAMEBITS_MULTIPLY));
}
