/* Pooling has a depthwise convolution's geometry, so it is planned and staged as one. */
#include "core/float_bits.h"
#include "cpu/conv/piece.h"
#include "ops/operations.h"

/* An output's taps that fall on `count` positions of the padded axis, from `first` on. */
static sb_range taps_on(const sb_axis *axis, size_t output, size_t first, size_t count) {
  const size_t start = output * axis->stride;
  const size_t end = first + count;
  const size_t low = start < first ? sb_divide_up(first - start, axis->dilation) : 0;
  const size_t high = start < end ? sb_divide_up(end - start, axis->dilation) : 0;
  return (sb_range){low, sb_max(sb_min(high, axis->kernel), low) - low};
}

static size_t counted_taps(const sb_pooling_shape *shape, size_t a, size_t output) {
  return taps_on(&shape->windows.axes[a], output, shape->first_counted[a], shape->counted[a]).count;
}

void sb_make_divisors(const sb_pooling_shape *shape, const sb_box *box, float *divisors) {
  const sb_range *range = box->axes;
  for (size_t w = 0; w < range[SB_WIDTH].count; w++) {
    const size_t columns = counted_taps(shape, SB_WIDTH, range[SB_WIDTH].first + w);
    for (size_t row = 0; row < range[SB_DEPTH].count * range[SB_HEIGHT].count; row++) {
      const size_t d = range[SB_DEPTH].first + row / range[SB_HEIGHT].count;
      const size_t h = range[SB_HEIGHT].first + row % range[SB_HEIGHT].count;
      divisors[row * range[SB_WIDTH].count + w] =
          (float)(counted_taps(shape, SB_DEPTH, d) * counted_taps(shape, SB_HEIGHT, h) * columns);
    }
  }
}

/* Steps a window over `count` taps of one row of x. Scratch starts with its value so far, which is
 * pooled with the taps that are copied after it. Dividing that by 1 changes nothing. */
static void pool_row(const sb_piece *piece, sb_stencil_tile tile, const float *x, size_t count) {
  static const float one = 1;
  const sb_conv_plan *plan = piece->plan;
  const sb_kernels *isa = plan->isa;
  const size_t step = plan->conv.axes[SB_WIDTH].dilation * plan->conv.x.pixel;
  tile.w = &one;
  tile.out = sb_own_floats(piece, 0);
  for (size_t done = 0; done < count; done += SB_POOLED_TAPS) {
    const size_t taps = sb_min(SB_POOLED_TAPS, count - done);
    if (step == 1) {
      isa->transpose(x + done, plan->conv.x.channel, tile.channels, taps, tile.out + isa->width,
                     tile.offsets, isa->width);
    } else {
      isa->copy(&(sb_copy_box){.planes = 1,
                               .rows = taps,
                               .columns = tile.channels,
                               .source = x + done * step,
                               .source_row = step,
                               .source_column = plan->conv.x.channel,
                               .target = tile.out + isa->width,
                               .target_row = isa->width});
    }
    tile.k = 1 + taps;
    plan->stencil(&tile);
  }
}

/* For windows too large to stage. Padding is skipped, since a step over it changes nothing. */
void sb_pool_window_by_window(const sb_piece *piece) {
  const sb_conv_plan *plan = piece->plan;
  const sb_axis *axes = plan->conv.axes;
  float *so_far = sb_own_floats(piece, 0);
  sb_stencil_tile tile = {.k = 1,
                          .rows = 1,
                          .columns = 1,
                          .channels = piece->groups.count,
                          .x = so_far,
                          .offsets = sb_shared_table(piece, 0)};
  sb_ready_padding(piece);
  sb_fill(so_far, (1 + SB_POOLED_TAPS) * plan->isa->width, 0);
  for (size_t pixel = 0; pixel < piece->pixels; pixel++) {
    size_t first[SB_AXES];
    size_t count[SB_AXES];
    for (size_t a = SB_AXES, rest = piece->first_pixel + pixel; a-- > 0; rest /= axes[a].output) {
      const sb_range taps = taps_on(&axes[a], rest % axes[a].output, axes[a].pad, axes[a].input);
      first[a] = sb_input_position(&axes[a], rest % axes[a].output, taps.first);
      count[a] = taps.count;
    }
    sb_fill(so_far, plan->isa->width, plan->padding);
    for (size_t row = 0; count[SB_WIDTH] && row < count[SB_DEPTH] * count[SB_HEIGHT]; row++) {
      const size_t d = first[SB_DEPTH] + row / count[SB_HEIGHT] * axes[SB_DEPTH].dilation;
      const size_t h = first[SB_HEIGHT] + row % count[SB_HEIGHT] * axes[SB_HEIGHT].dilation;
      const size_t input = (d * axes[SB_HEIGHT].input + h) * axes[SB_WIDTH].input + first[SB_WIDTH];
      pool_row(piece, tile, piece->x + input * plan->conv.x.pixel, count[SB_WIDTH]);
    }
    tile.w = sb_own_floats(piece, plan->copy_at) + pixel;
    tile.out = piece->results + pixel * piece->strides.pixel;
    plan->stencil(&tile);
  }
}

static samebits_status make_plan(const samebits_context *context, const samebits_pooling_desc *desc,
                                 sb_pooling_shape *shape, sb_conv_plan *plan) {
  SB_TRY(sb_describe_pooling(desc, shape));
  *plan = (sb_conv_plan){
      .isa = context->kernels,
      .conv = shape->windows,
      .x = sb_readable(desc->x, shape->windows.x_floats),
      .w = sb_readable(NULL, 0),
      .out = desc->out,
      .epilogue = sb_plan_epilogue(context->kernels, SAMEBITS_IDENTITY, NULL, desc->out),
      .pooling = shape,
      .stencil = context->kernels->pooling[desc->op],
      .padding = sb_float(sb_operations[desc->op].padding_bits),
      .averages = sb_operations[desc->op].counted != SB_COUNT_NOTHING,
  };
  if (plan->conv.out_floats) {
    sb_plan_slices(context, plan);
  }
  return SAMEBITS_OK;
}

samebits_status samebits_pooling(samebits_context *context, const samebits_pooling_desc *desc) {
  const samebits_context *settings = sb_context(context);
  sb_pooling_shape shape;
  sb_conv_plan plan;
  SB_TRY(make_plan(settings, desc, &shape, &plan));
  SB_TRY(sb_check_pooling_memory(desc, &shape));
  return sb_run_job(settings, &plan.job, desc->scratch, desc->scratch_bytes);
}

samebits_status samebits_pooling_output_shape(const samebits_pooling_desc *desc, size_t *output) {
  sb_pooling_shape shape;
  SB_TRY(sb_describe_pooling(desc, &shape));
  return sb_conv_output_sizes(&shape.windows, desc->rank, output);
}

samebits_status samebits_pooling_scratch_bytes(const samebits_context *context,
                                               const samebits_pooling_desc *desc, size_t *bytes) {
  sb_pooling_shape shape;
  sb_conv_plan plan;
  SB_TRY(make_plan(sb_context(context), desc, &shape, &plan));
  return sb_job_scratch_bytes(&plan.job, bytes);
}
