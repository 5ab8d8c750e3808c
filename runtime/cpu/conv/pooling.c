/* Pooling has a depthwise convolution's geometry, so it is planned and staged as one. */
#include "core/checks.h"
#include "core/float_bits.h"
#include "core/sizes.h"
#include "cpu/conv/plan.h"
#include "ops/operations.h"

/* A window is staged whole, and a float counts exactly only this far. */
#define MOST_WINDOW ((size_t)1 << 24)

typedef struct {
  sb_conv_plan windows;
  size_t op;
  sb_range counted[SB_AXES]; /* the padded positions that an average divides by */
  size_t divisors_at;        /* in a worker's scratch */
} plan;

static size_t counted_taps(const sb_axis *axis, sb_range counted, size_t output) {
  size_t taps = 0;
  for (size_t tap = 0; tap < axis->kernel; tap++) {
    taps += output * axis->stride + tap * axis->dilation - counted.first < counted.count;
  }
  return taps;
}

static void make_divisors(const plan *self, const sb_box *box, float *divisors) {
  const sb_axis *axes = self->windows.conv.axes;
  const sb_range *range = box->axes;
  for (size_t d = range[0].first; d < range[0].first + range[0].count; d++) {
    for (size_t h = range[1].first; h < range[1].first + range[1].count; h++) {
      const size_t rows =
          counted_taps(&axes[0], self->counted[0], d) * counted_taps(&axes[1], self->counted[1], h);
      for (size_t w = range[2].first; w < range[2].first + range[2].count; w++) {
        *divisors++ = (float)(rows * counted_taps(&axes[2], self->counted[2], w));
      }
    }
  }
}

static void ready_box(const plan *self, const sb_box *box, float *staged, float *divisors) {
  const float padding = self->op == SAMEBITS_MAX_POOL ? sb_float(SB_MINUS_INFINITY_BITS) : 0;
  const size_t floats = sb_stage_floats(&self->windows.stage, self->windows.staged_groups);
  for (size_t i = 0; i < floats; i++) {
    staged[i] = padding;
  }
  if (self->op != SAMEBITS_MAX_POOL) {
    make_divisors(self, box, divisors);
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

  sb_stencil_kernel *kernel =
      self->op == SAMEBITS_MAX_POOL ? windows->isa->max_pool : windows->isa->average_pool;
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

static size_t reach_of(const samebits_conv_desc *conv, size_t i) {
  return sb_add(sb_multiply(conv->kernel[i] - 1, conv->dilation[i]), 1);
}

/* The padding that lets one more window overhang, if it would start before the input ends. */
static size_t overhang(const samebits_conv_desc *conv, size_t i) {
  const size_t end = sb_add(conv->pad_before[i], conv->input[i]);
  const size_t padded = sb_add(end, conv->pad_after[i]);
  const size_t reach = reach_of(conv, i);
  if (padded < reach) {
    return reach - padded < conv->stride[i] && end > 0 ? reach - padded : 0;
  }
  const size_t start = sb_round_up(padded - reach, conv->stride[i]);
  return start < end ? start - (padded - reach) : 0;
}

/* The convolution's checks would refuse these too, but name fields that pooling does not have. */
static samebits_status check_counts(const samebits_conv_desc *conv, size_t rank) {
  size_t inputs = conv->in_channels;
  size_t outputs = conv->in_channels;
  size_t taps = conv->groups;
  for (size_t i = 0; i < rank; i++) {
    const size_t padded = sb_add(conv->input[i], sb_add(conv->pad_before[i], conv->pad_after[i]));
    const size_t reach = reach_of(conv, i);
    const bool fits = reach <= padded && padded <= PTRDIFF_MAX;
    inputs = sb_multiply(inputs, conv->input[i]);
    outputs = sb_multiply(outputs, fits ? (padded - reach) / conv->stride[i] + 1 : 0);
    taps = sb_multiply(taps, conv->kernel[i]);
  }
  SB_TRY(sb_check_count(inputs, "x", "planes and input"));
  SB_TRY(sb_check_count(outputs, "out", "planes and the padded input"));
  return sb_check_count(taps, "kernel", "over all planes");
}

static samebits_status as_convolution(const samebits_pooling_desc *desc,
                                      sb_conv_geometry *geometry) {
  SB_TRY(sb_check_given(desc, "desc"));
  SB_TRY(sb_check_reserved(desc->reserved, sizeof desc->reserved));
  if (!sb_op_is(desc->op, SB_POOLING)) {
    return SB_INVALID("op is %zu, which is not a pooling op", desc->op);
  }
  samebits_conv_desc conv = {.rank = desc->rank,
                             .batch = 1,
                             .in_channels = desc->planes,
                             .out_channels = desc->planes,
                             .groups = sb_max(desc->planes, 1)};
  memcpy(conv.input, desc->input, sizeof conv.input);
  memcpy(conv.kernel, desc->kernel, sizeof conv.kernel);
  size_t window = 1;
  size_t any_stride = 0;
  size_t any_dilation = 0;
  /* A bad rank is left for the convolution's checks to name. */
  const size_t rank = desc->rank <= SAMEBITS_MAX_CONV_RANK ? desc->rank : 0;
  for (size_t i = 0; i < rank; i++) {
    any_stride |= desc->stride[i];
    any_dilation |= desc->dilation[i];
  }
  for (size_t i = 0; i < rank; i++) {
    window = sb_multiply(window, desc->kernel[i]);
    conv.stride[i] = any_stride ? desc->stride[i] : desc->kernel[i];
    conv.dilation[i] = any_dilation ? desc->dilation[i] : 1;
    conv.pad_before[i] = desc->pad_before[i];
    conv.pad_after[i] = desc->pad_after[i];
    if (conv.kernel[i] == 0 || conv.stride[i] == 0 || conv.dilation[i] == 0) {
      return SB_INVALID("%s[%zu] is 0",
                        !conv.kernel[i]  ? "kernel"
                        : conv.stride[i] ? "dilation"
                                         : "stride",
                        i);
    }
    conv.pad_after[i] = sb_add(conv.pad_after[i], desc->ceil_mode ? overhang(&conv, i) : 0);
  }
  if (window > MOST_WINDOW) {
    return SB_INVALID("kernel has more than 2^24 positions");
  }
  SB_TRY(check_counts(&conv, rank));
  return sb_conv_whole_geometry(&conv, geometry);
}

static samebits_status make_plan(const samebits_context *context, const samebits_pooling_desc *desc,
                                 plan *self) {
  static const float all_padding = 0; /* stands in for an x that has no elements */
  sb_conv_plan *windows = &self->windows;
  *windows = (sb_conv_plan){.job = {.prepare = sb_conv_prepare, .compute = compute},
                            .isa = context->kernels};
  SB_TRY(as_convolution(desc, &windows->conv));
  if (windows->conv.out_floats == 0) {
    return SAMEBITS_OK;
  }
  windows->x = windows->conv.x_floats ? desc->x : &all_padding;
  windows->out = desc->out;
  sb_plan_stencils(context, windows);
  const size_t pixels = sb_largest_block(&windows->job.grid.rows) * windows->boxing.inner_pixels;
  self->divisors_at = sb_reserve(&windows->job.worker_bytes, pixels, sizeof(float));
  self->op = desc->op;
  for (size_t a = 0; a < SB_AXES; a++) {
    const sb_axis *axis = &windows->conv.axes[a];
    const size_t after = a + desc->rank >= SB_AXES ? desc->pad_after[a + desc->rank - SB_AXES] : 0;
    self->counted[a] = desc->op == SAMEBITS_AVERAGE_POOL
                           ? (sb_range){0, axis->pad + axis->input + after}
                           : (sb_range){axis->pad, axis->input};
  }
  return SAMEBITS_OK;
}

samebits_status samebits_pooling(samebits_context *context, const samebits_pooling_desc *desc) {
  const samebits_context *settings = sb_context(context);
  plan self;
  SB_TRY(make_plan(settings, desc, &self));
  const sb_conv_geometry *conv = &self.windows.conv;
  const sb_span spans[] = {{"out", desc->out, conv->out_floats}, {"x", desc->x, conv->x_floats}};
  SB_TRY(sb_check_memory(spans, 2, desc->scratch, desc->scratch_bytes));
  return sb_run_job(settings, &self.windows.job, desc->scratch, desc->scratch_bytes);
}

samebits_status samebits_pooling_output_shape(const samebits_pooling_desc *desc, size_t *output) {
  sb_conv_geometry conv;
  SB_TRY(as_convolution(desc, &conv));
  return sb_conv_output_sizes(&conv, desc->rank, output);
}

samebits_status samebits_pooling_scratch_bytes(const samebits_context *context,
                                               const samebits_pooling_desc *desc, size_t *bytes) {
  plan self;
  SB_TRY(make_plan(sb_context(context), desc, &self));
  return sb_job_scratch_bytes(&self.windows.job, bytes);
}
