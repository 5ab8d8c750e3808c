#include "cpu/costs.h"
#include "ops/shapes.h"

typedef struct {
  sb_job job;
  sb_channels_kernel *kernel;
  const samebits_batch_norm_desc *desc;
} plan;

static void normalise(const plan *self, size_t first, sb_range channels, size_t pixels) {
  const samebits_batch_norm_desc *desc = self->desc;
  const size_t channel = channels.first;
  self->kernel(&(sb_channels){
      .channels = channels.count,
      .pixels = pixels,
      .stride = desc->pixels,
      .pixel_stride = desc->pixels == 1 ? desc->channels : 1,
      .x = desc->x + first,
      .mean = desc->mean + channel,
      .variance = desc->variance + channel,
      .weight = desc->weight ? desc->weight + channel : NULL,
      .bias = desc->bias ? desc->bias + channel : NULL,
      .out = desc->out + first,
      .epsilon = desc->epsilon,
  });
}

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  (void)worker;
  const plan *self = (const plan *)job;
  const size_t plane = slice->item * self->desc->channels + slice->rows.first;
  normalise(self, plane * self->desc->pixels + slice->columns.first, slice->rows,
            slice->columns.count);
}

/* With one pixel, as for channels-last images, vectors lie across the channels. The kernel goes
 * down the rows for each vector, so it is given as many as stay in the cache. */
static void compute_rows(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  (void)worker;
  const plan *self = (const plan *)job;
  for (size_t done = 0; done < slice->rows.count; done += SB_LEAST_NORMALISED_PIXELS) {
    const size_t first = (slice->rows.first + done) * self->desc->channels + slice->columns.first;
    normalise(self, first, slice->columns,
              sb_min(SB_LEAST_NORMALISED_PIXELS, slice->rows.count - done));
  }
}

samebits_status samebits_batch_norm(samebits_context *context,
                                    const samebits_batch_norm_desc *desc) {
  const samebits_context *settings = sb_context(context);
  size_t floats = 0;
  SB_TRY(sb_describe_batch_norm(desc, &floats));
  SB_TRY(sb_check_batch_norm_memory(desc, floats));
  plan self = {.job.compute = compute, .kernel = settings->kernels->batch_norm, .desc = desc};
  const uint64_t ticks = sb_op_ticks(settings->kernels, SAMEBITS_MULTIPLY);
  if (desc->pixels == 1) {
    self.job.compute = compute_rows;
    return sb_run_light_job(settings, &self.job, 1, desc->batch, desc->channels, ticks);
  }
  return sb_run_light_job(settings, &self.job, desc->batch, desc->channels, desc->pixels, ticks);
}
