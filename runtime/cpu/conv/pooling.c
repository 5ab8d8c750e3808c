/* Pooling has a depthwise convolution's geometry, so it is planned and staged as one. */
#include "core/float_bits.h"
#include "cpu/conv/plan.h"
#include "ops/operations.h"

typedef struct {
  sb_conv_plan windows;
  size_t op;
  sb_pooling_shape shape;
  size_t divisors_at; /* in a worker's scratch */
} plan;

static size_t counted_taps(const sb_pooling_shape *shape, size_t a, size_t output) {
  const sb_axis *axis = &shape->windows.axes[a];
  size_t taps = 0;
  for (size_t tap = 0; tap < axis->kernel; tap++) {
    taps +=
        output * axis->stride + tap * axis->dilation - shape->first_counted[a] < shape->counted[a];
  }
  return taps;
}

static void make_divisors(const sb_pooling_shape *shape, const sb_box *box, float *divisors) {
  const sb_range *range = box->axes;
  for (size_t d = range[0].first; d < range[0].first + range[0].count; d++) {
    for (size_t h = range[1].first; h < range[1].first + range[1].count; h++) {
      const size_t rows = counted_taps(shape, SB_DEPTH, d) * counted_taps(shape, SB_HEIGHT, h);
      for (size_t w = range[2].first; w < range[2].first + range[2].count; w++) {
        *divisors++ = (float)(rows * counted_taps(shape, SB_WIDTH, w));
      }
    }
  }
}

static void ready_box(const plan *self, const sb_box *box, float *staged, float *divisors) {
  const float padding = sb_float(sb_operations[self->op].padding_bits);
  const size_t floats = sb_stage_floats(&self->windows.stage, self->windows.staged_groups);
  for (size_t i = 0; i < floats; i++) {
    staged[i] = padding;
  }
  if (sb_operations[self->op].counted != SB_COUNT_NOTHING) {
    make_divisors(&self->shape, box, divisors);
  }
}

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const plan *self = (const plan *)job;
  const sb_conv_plan *windows = &self->windows;
  const sb_conv_geometry *conv = &windows->conv;
  const sb_stage *stage = &windows->stage;
  const sb_box box = sb_conv_box(conv, windows->boxing.axis, slice->item, slice->rows);
  const size_t first_pixel = sb_first_pixel(conv, &box);
  float *staged = (float *)worker->scratch;
  float *divisors = (float *)(worker->scratch + self->divisors_at);
  if (sb_needs_making(&worker->ready_padding, first_pixel)) {
    ready_box(self, &box, staged, divisors);
  }

  sb_stencil_kernel *kernel = windows->isa->pooling[self->op];
  const sb_runs runs = sb_stage_runs(stage, &box);
  sb_stencil_tile tile = {
      .k = conv->k,
      .rows = runs.rows,
      .columns = runs.length,
      .x_stride = stage->axes[SB_HEIGHT].pitch,
      .offsets = (const size_t *)worker->shared,
  };
  for (size_t i = 0; i < slice->columns.count; i++) {
    const size_t plane = slice->columns.first + i;
    const size_t place = i % windows->staged_groups;
    if (place == 0) {
      sb_stage_fill(windows->isa, conv, stage, &box, windows->x + plane * conv->input_plane,
                    sb_min(windows->staged_groups, slice->columns.count - i), staged);
    }
    for (size_t layer = 0; layer < runs.planes; layer++) {
      const size_t pixel = layer * runs.rows * runs.length;
      tile.x = staged + place * stage->channel_pitch + sb_run_offset(stage, layer, 0);
      tile.w = divisors + pixel;
      tile.out = windows->out + plane * conv->output_plane + first_pixel + pixel;
      kernel(&tile);
    }
  }
}

static samebits_status make_plan(const samebits_context *context, const samebits_pooling_desc *desc,
                                 plan *self) {
  sb_conv_plan *windows = &self->windows;
  SB_TRY(sb_describe_pooling(desc, &self->shape));
  if (desc->x_layout || desc->out_layout) {
    return SB_FAIL(SAMEBITS_UNSUPPORTED, "x_layout and out_layout must be 0 in this build");
  }
  *windows = (sb_conv_plan){.job = {.prepare = sb_conv_prepare, .compute = compute},
                            .isa = context->kernels,
                            .conv = self->shape.windows};
  if (windows->conv.out_floats == 0) {
    return SAMEBITS_OK;
  }
  windows->x = sb_readable(desc->x, windows->conv.x_floats);
  windows->out = desc->out;
  sb_plan_stencils(context, windows);
  const size_t pixels = sb_largest_block(&windows->job.grid.rows) * windows->boxing.inner_pixels;
  self->divisors_at = sb_reserve(&windows->job.worker_bytes, pixels, sizeof(float));
  self->op = desc->op;
  return SAMEBITS_OK;
}

samebits_status samebits_pooling(samebits_context *context, const samebits_pooling_desc *desc) {
  const samebits_context *settings = sb_context(context);
  plan self;
  SB_TRY(make_plan(settings, desc, &self));
  SB_TRY(sb_check_pooling_memory(desc, &self.shape));
  return sb_run_job(settings, &self.windows.job, desc->scratch, desc->scratch_bytes);
}

samebits_status samebits_pooling_output_shape(const samebits_pooling_desc *desc, size_t *output) {
  sb_pooling_shape shape;
  SB_TRY(sb_describe_pooling(desc, &shape));
  return sb_conv_output_sizes(&shape.windows, desc->rank, output);
}

samebits_status samebits_pooling_scratch_bytes(const samebits_context *context,
                                               const samebits_pooling_desc *desc, size_t *bytes) {
  plan self;
  SB_TRY(make_plan(sb_context(context), desc, &self));
  return sb_job_scratch_bytes(&self.windows.job, bytes);
}
