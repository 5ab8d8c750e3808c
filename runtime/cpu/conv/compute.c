/* Computes one slice of a convolution, in any form. */
#include <string.h>

#include "cpu/conv/plan.h"
#include "cpu/tiles/tiles.h"

/* One slice, located. For a stencil the "group" is all of an image's channels. */
typedef struct {
  const sb_conv_plan *plan;
  sb_worker *worker;
  sb_box box;
  size_t box_label;   /* equal for boxes with padding in the same places */
  size_t input_label; /* different for each box */
  size_t first_pixel, pixels;
  sb_range channels;
  const float *x, *w, *bias; /* at the group's first channel */
  float *out;                /* there too, and at the box's first pixel */
} task;

static const size_t *shared_table(const task *self, size_t at) {
  return (const size_t *)(self->worker->shared + at);
}

static float *own_floats(const task *self, size_t at) {
  return (float *)(self->worker->scratch + at);
}

static const float *bias_at(const task *self, size_t channel) {
  return self->bias ? self->bias + channel : NULL;
}

static void stage_channels(const task *self, size_t first, size_t count) {
  const sb_conv_plan *plan = self->plan;
  if (sb_needs_making(&self->worker->ready_padding, self->box_label)) {
    const size_t most = plan->staged_groups * plan->conv.group_inputs;
    sb_stage_clear(&plan->conv, &plan->stage, &self->box, most, own_floats(self, 0));
  }
  sb_stage_fill(plan->isa, &plan->conv, &plan->stage, &self->box,
                self->x + first * plan->conv.input_plane, count, own_floats(self, 0));
}

static sb_operand staged_input(const task *self) {
  if (self->plan->x_in_place) {
    return (sb_operand){self->x + self->first_pixel, shared_table(self, 0), self->plan->isa->width};
  }
  if (sb_needs_making(&self->worker->ready_rows, self->input_label)) {
    stage_channels(self, 0, self->plan->conv.group_inputs);
  }
  return (sb_operand){own_floats(self, 0), shared_table(self, 0), self->plan->isa->width};
}

/* The slice's channels of the weights. */
static sb_operand weight_panels(const task *self) {
  const sb_conv_plan *plan = self->plan;
  const size_t k = plan->conv.k;
  sb_operand panels = {NULL, shared_table(self, plan->by_slot_at), sb_panel_stride(plan->isa, k)};
  if (plan->w_in_panels) {
    panels.data = self->w + self->channels.first / plan->isa->width * panels.panel_stride;
    return panels;
  }
  const sb_matrix rows = {self->w + self->channels.first * k, k, 1};
  float *copy = own_floats(self, plan->copy_at);
  if (sb_needs_making(&self->worker->ready_columns, (size_t)(rows.data - plan->w))) {
    sb_pack_panels(plan->isa, rows, self->channels.count, k, shared_table(self, plan->by_term_at),
                   copy);
  }
  panels.data = copy;
  return panels;
}

/* Transposes some channels of the results from [pixel, channel] to [channel, pixel]. */
static void store_results(const task *self, size_t first_channel, size_t channels) {
  const sb_conv_plan *plan = self->plan;
  const size_t stride = plan->result_channels;
  float *out = self->out + first_channel * plan->conv.output_plane;
  for (size_t pixel = 0; pixel < self->pixels; pixel += plan->isa->width) {
    const size_t pixels = sb_min(plan->isa->width, self->pixels - pixel);
    plan->isa->transpose(own_floats(self, plan->results_at) + pixel * stride, stride, pixels,
                         channels, out + pixel, shared_table(self, plan->channel_offsets_at),
                         pixels);
  }
}

static void by_im2col(const task *self) {
  const sb_conv_plan *plan = self->plan;
  const size_t k = plan->conv.k;
  float *patches = own_floats(self, 0);
  float *interleaved = own_floats(self, plan->copy_at);
  if (sb_needs_making(&self->worker->ready_rows, self->input_label)) {
    sb_im2col(&plan->conv, self->x, self->first_pixel, self->pixels, patches);
    sb_interleave(plan->isa, patches, k, self->pixels, k, interleaved);
  }
  sb_dot_block block = {
      .rows = self->pixels,
      .k = k,
      .x = patches,
      .interleaved = interleaved,
      .out = own_floats(self, plan->results_at),
      .x_stride = k,
      .w_stride = k,
      .out_stride = plan->result_channels,
  };
  for (size_t done = 0; done < self->channels.count; done += block.columns) {
    const size_t channel = self->channels.first + done;
    block.columns = sb_min(block.out_stride, self->channels.count - done);
    block.w = self->w + channel * k;
    block.bias = bias_at(self, channel);
    sb_run_dot(plan->isa, &block);
    store_results(self, channel, block.columns);
  }
}

static void by_channel_vectors(const task *self) {
  const sb_conv_plan *plan = self->plan;
  const sb_kernels *isa = plan->isa;
  const sb_runs runs = sb_stage_runs(&plan->stage, &self->box);
  const size_t tiles = runs.planes * runs.rows * sb_divide_up(runs.length, isa->broadcast_rows);
  const sb_operand input = staged_input(self);
  sb_broadcast_block block = {
      .rows = runs.length,
      .k = plan->conv.k,
      .a = input,
      .b = weight_panels(self),
      .out_stride = plan->result_channels,
  };
  for (size_t done = 0; done < self->channels.count; done += block.columns) {
    block.columns = sb_next_strip(isa, self->channels.count - done);
    block.column_bias = bias_at(self, self->channels.first + done);
    block.out = own_floats(self, plan->results_at);
    const size_t strip_floats = sb_panels_floats(isa, block.columns, block.k);
    const size_t after = plan->conv.group_outputs - self->channels.first - done - block.columns;
    const size_t following = plan->w_in_panels ? sb_min(after, sb_strip_columns(isa)) : 0;
    sb_ahead ahead = sb_spread_prefetch(block.b.data + (following ? strip_floats : 0),
                                        sb_panels_floats(isa, following, block.k) * sizeof(float),
                                        tiles * block.k);
    for (size_t plane = 0; plane < runs.planes; plane++) {
      for (size_t row = 0; row < runs.rows; row++, block.out += runs.length * block.out_stride) {
        block.a.data = input.data + sb_run_offset(&plan->stage, plane, row);
        sb_run_broadcast(isa, &block, &ahead);
      }
    }
    store_results(self, self->channels.first + done, block.columns);
    block.b.data += strip_floats;
  }
}

static void by_pixel_vectors(const task *self) {
  const sb_conv_plan *plan = self->plan;
  const sb_runs runs = sb_stage_runs(&plan->stage, &self->box);
  const sb_operand input = staged_input(self);
  sb_broadcast_block block = {
      .rows = self->channels.count,
      .k = plan->conv.k,
      .a = weight_panels(self),
      .b = input,
      .row_bias = bias_at(self, self->channels.first),
      .out = self->out + self->channels.first * plan->conv.output_plane,
      .out_stride = plan->conv.output_plane,
  };
  /* A piece of the run stays in the first-level cache while every channel reads it. But long runs
   * are better where stores set the pace: at short k, or if the output goes to main memory. */
  const size_t strip = sb_strip_columns(plan->isa);
  const bool long_runs = sb_pairs_chains(plan->isa, block.k) ||
                         plan->conv.out_floats > SB_MOST_CACHED_OUTPUT_BYTES / sizeof(float);
  const size_t piece = long_runs
                           ? runs.length
                           : sb_max(sb_rows_in(SB_PIXEL_PIECE_BYTES, block.k) / strip, 1) * strip;
  sb_ahead ahead = {(uintptr_t)input.data, 0};
  for (size_t plane = 0; plane < runs.planes; plane++) {
    for (size_t row = 0; row < runs.rows; row++) {
      const float *run = input.data + sb_run_offset(&plan->stage, plane, row);
      for (size_t done = 0; done < runs.length; done += block.columns, block.out += block.columns) {
        block.columns = runs.length - done < piece + piece / 2 ? runs.length - done : piece;
        block.b.data = run + done;
        sb_run_broadcast(plan->isa, &block, &ahead);
      }
    }
  }
}

static void by_depthwise(const task *self) {
  const sb_conv_plan *plan = self->plan;
  const sb_kernels *isa = plan->isa;
  const sb_conv_geometry *conv = &plan->conv;
  const size_t *pitch = plan->depthwise.pitch;
  float *staged = own_floats(self, 0);
  float *weights = own_floats(self, plan->copy_at);
  float *bias = weights + conv->k * isa->width;
  if (sb_needs_making(&self->worker->ready_padding, self->box_label)) {
    memset(staged, 0, plan->depthwise.floats * sizeof(float));
    memset(bias, 0, isa->width * sizeof(float));
  }
  sb_stencil_tile tile = {
      .k = conv->k,
      .rows = self->box.axes[SB_HEIGHT].count,
      .columns = self->box.axes[SB_WIDTH].count,
      .x_stride = conv->axes[SB_HEIGHT].stride * pitch[SB_HEIGHT],
      .x_step = conv->axes[SB_WIDTH].stride * pitch[SB_WIDTH],
      .w = weights,
      .bias = bias,
      .offsets = shared_table(self, 0),
  };
  const size_t end = self->channels.first + self->channels.count;
  for (size_t channel = self->channels.first; channel < end; channel += isa->width) {
    const size_t channels = sb_min(isa->width, end - channel);
    isa->transpose(self->w + channel * conv->k, conv->k, channels, conv->k, weights,
                   shared_table(self, plan->by_term_at), isa->width);
    if (self->bias) {
      memcpy(bias, self->bias + channel, channels * sizeof(float));
    }
    sb_depthwise_fill(isa, conv, &plan->depthwise, &self->box,
                      shared_table(self, plan->input_offsets_at),
                      self->x + channel * conv->input_plane, channels, staged);
    for (size_t plane = 0; plane < self->box.axes[SB_DEPTH].count; plane++) {
      tile.x = staged + plane * conv->axes[SB_DEPTH].stride * pitch[SB_DEPTH];
      tile.out = own_floats(self, plan->results_at) + plane * tile.rows * tile.columns * isa->width;
      isa->depthwise(&tile);
    }
    store_results(self, channel, channels);
  }
}

static void by_stencil(const task *self) {
  static const float no_bias = 0;
  const sb_conv_plan *plan = self->plan;
  const sb_conv_geometry *conv = &plan->conv;
  const sb_runs runs = sb_stage_runs(&plan->stage, &self->box);
  sb_stencil_tile tile = {
      .k = conv->k,
      .rows = runs.rows,
      .columns = runs.length,
      .x_stride = plan->stage.axes[SB_HEIGHT].pitch,
      .offsets = shared_table(self, 0),
  };
  const size_t end = self->channels.first + self->channels.count;
  const size_t end_group = sb_divide_up(end, conv->group_outputs);
  size_t channel = self->channels.first;
  for (size_t group = channel / conv->group_outputs; group < end_group;) {
    const size_t groups = sb_min(plan->staged_groups, end_group - group);
    stage_channels(self, group * conv->group_inputs, groups * conv->group_inputs);
    for (size_t staged = 0; staged < groups; staged++, group++) {
      const float *x =
          own_floats(self, 0) + staged * conv->group_inputs * plan->stage.channel_pitch;
      for (; channel < sb_min(end, (group + 1) * conv->group_outputs); channel++) {
        tile.w = self->w + channel * conv->k;
        tile.bias = self->bias ? self->bias + channel : &no_bias;
        for (size_t plane = 0; plane < runs.planes; plane++) {
          tile.x = x + sb_run_offset(&plan->stage, plane, 0);
          tile.out = self->out + channel * conv->output_plane + plane * runs.rows * runs.length;
          plan->isa->stencil(&tile);
        }
      }
    }
  }
}

/* Boxes of one size share a label if they meet no padding on the axes where they differ. */
static size_t padding_label(const sb_conv_geometry *conv, size_t axis, const sb_box *box) {
  for (size_t a = 0; a <= axis; a++) {
    const sb_axis *along = &conv->axes[a];
    const sb_range range = box->axes[a];
    if (sb_input_position(along, range.first, 0) >= along->input ||
        sb_input_position(along, range.first + range.count - 1, along->kernel - 1) >=
            along->input) {
      return sb_first_pixel(conv, box);
    }
  }
  return conv->output_plane + box->axes[axis].count;
}

void sb_conv_compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  static void (*const forms[SB_FORM_COUNT])(const task *) = {
      [SB_FORM_DOT] = by_im2col,           [SB_FORM_BROADCAST] = by_channel_vectors,
      [SB_FORM_PIXELS] = by_pixel_vectors, [SB_FORM_DEPTHWISE] = by_depthwise,
      [SB_FORM_STENCIL] = by_stencil,
  };
  const sb_conv_plan *plan = (const sb_conv_plan *)job;
  const sb_conv_geometry *conv = &plan->conv;
  const sb_boxing *boxing = &plan->boxing;
  const size_t position = slice->item % boxing->outer_positions;
  const size_t groups_before =
      slice->item / boxing->outer_positions * (sb_spans_groups(plan->form) ? conv->groups : 1);
  const size_t group = groups_before % conv->groups;
  const sb_box box = sb_conv_box(conv, boxing->axis, position, slice->rows);
  const size_t first_pixel = sb_first_pixel(conv, &box);
  const task self = {
      .plan = plan,
      .worker = worker,
      .box = box,
      .box_label = padding_label(conv, boxing->axis, &box),
      .input_label = slice->row_block,
      .first_pixel = first_pixel,
      .pixels = slice->rows.count * boxing->inner_pixels,
      .channels = slice->columns,
      .x = plan->x + groups_before * conv->group_inputs * conv->input_plane,
      .w = plan->w + group * plan->w_group_stride,
      .bias = plan->bias ? plan->bias + group * conv->group_outputs : NULL,
      .out = plan->out + groups_before * conv->group_outputs * conv->output_plane + first_pixel,
  };
  forms[plan->form](&self);
  sb_run_epilogue(&plan->epilogue, self.out + self.channels.first * conv->output_plane,
                  self.channels.count, self.pixels, conv->output_plane);
}

void sb_conv_prepare(const sb_job *job, char *shared) {
  const sb_conv_plan *plan = (const sb_conv_plan *)job;
  const sb_conv_geometry *conv = &plan->conv;
  if (plan->form == SB_FORM_STENCIL) {
    sb_stage_offsets(conv, &plan->stage, NULL, (size_t *)shared);
  }
  if (plan->form == SB_FORM_BROADCAST || plan->form == SB_FORM_PIXELS) {
    size_t *by_term = (size_t *)(shared + plan->by_term_at);
    sb_term_slots(conv->k, 1, by_term);
    sb_stage_offsets(conv, &plan->stage, by_term, (size_t *)shared);
    sb_panel_offsets(plan->isa, conv->k, (size_t *)(shared + plan->by_slot_at));
    if (!plan->w_in_panels) {
      sb_term_slots(conv->k, plan->isa->width, by_term);
    }
  }
  if (plan->form == SB_FORM_DEPTHWISE) {
    sb_depthwise_offsets(plan->isa, conv, &plan->depthwise, (size_t *)shared,
                         (size_t *)(shared + plan->input_offsets_at));
    for (size_t p = 0; p < conv->k; p++) {
      ((size_t *)(shared + plan->by_term_at))[p] = p * plan->isa->width;
    }
  }
  if (plan->result_channels) {
    size_t *offsets = (size_t *)(shared + plan->channel_offsets_at);
    for (size_t channel = 0; channel < plan->result_channels; channel++) {
      offsets[channel] = channel * conv->output_plane;
    }
  }
}
