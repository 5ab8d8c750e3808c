/* Cuts a piece of a transposed convolution into regions. */
#include <string.h>

#include "cpu/conv/region.h"

static size_t tap_step(const sb_axis *axis) {
  return axis->stride / sb_common_divisor(axis->stride, axis->dilation);
}

size_t sb_phases(const sb_conv_geometry *conv) {
  size_t phases = 1;
  for (size_t a = 0; a < SB_AXES; a++) {
    phases *= sb_min(conv->axes[a].stride, conv->axes[a].output);
  }
  return phases;
}

size_t sb_most_phase_taps(const sb_conv_geometry *conv) {
  size_t taps = 1;
  for (size_t a = 0; a < SB_AXES; a++) {
    taps *= sb_divide_up(conv->axes[a].kernel, tap_step(&conv->axes[a]));
  }
  return taps;
}

/* x is staged as for a 1x1 convolution. */
static sb_conv_geometry input_as_it_lies(const sb_conv_geometry *conv) {
  sb_conv_geometry plain = *conv;
  for (size_t a = 0; a < SB_AXES; a++) {
    plain.axes[a] = (sb_axis){conv->axes[a].input, 1, 1, 1, 0, conv->axes[a].input};
  }
  return plain;
}

sb_stage sb_transposed_stage(const sb_conv_geometry *conv, const sb_box *largest) {
  const sb_conv_geometry plain = input_as_it_lies(conv);
  sb_box inputs;
  for (size_t a = 0; a < SB_AXES; a++) {
    const sb_axis *axis = &conv->axes[a];
    const size_t span = largest->axes[a].count - 1 + (axis->kernel - 1) * axis->dilation;
    inputs.axes[a] = (sb_range){0, sb_min(span / axis->stride + 1, axis->input)};
  }
  return sb_stage_layout(&plain, &inputs, false);
}

/* Those steps below `limit` where a tap from `low` to `high` lands on one of the outputs. */
static sb_range steps_onto(const sb_axis *axis, sb_range outputs, size_t low, size_t high,
                           size_t limit) {
  const size_t start = outputs.first + axis->pad;
  const size_t end = start + outputs.count;
  const size_t first = sb_divide_up(start - sb_min(start, high * axis->dilation), axis->stride);
  const size_t last = sb_divide_up(end - sb_min(end, low * axis->dilation), axis->stride);
  return (sb_range){first, sb_max(sb_min(last, limit), first) - first};
}

static void cut_axis(sb_region *self, size_t a);

/* Cuts the steps of the side's phases where a tap comes in or drops out. */
static void cut_phases(sb_region *self, size_t a) {
  const sb_axis *axis = &self->conv->axes[a];
  sb_region_side *along = &self->sides[a];
  const size_t input_step = self->input_steps[a];
  const size_t taps = sb_divide_up(axis->kernel - along->first_tap, self->tap_steps[a]);
  const sb_range all = steps_onto(axis, self->piece->box.axes[a], along->first_tap,
                                  along->first_tap + (along->phases - 1) * sb_lanes,
                                  axis->input + (taps - 1) * input_step);
  for (size_t step = all.first, end = 0; step < all.first + all.count; step = end) {
    const size_t low = step < axis->input ? 0 : (step - axis->input) / input_step + 1;
    const size_t high = sb_min(step / input_step + 1, taps);
    end = sb_min(all.first + all.count, axis->input + low * input_step);
    end = high < taps ? sb_min(end, high * input_step) : end;
    if (low < high) {
      along->js = (sb_range){low, high - low};
      along->steps = (sb_range){step, end - step};
      cut_axis(self, a + 1);
    }
  }
}

/* How many phases, from this one on, can share tiles. They have equally many taps, and none of
 * those is in the tail. */
static size_t alike_phases(const sb_region *self, size_t first_tap, size_t end) {
  const size_t longer = self->conv->axes[SB_WIDTH].kernel % self->tap_steps[SB_WIDTH];
  if (self->piece->plan->form != SB_FORM_PIXELS || first_tap < self->conv->k % sb_lanes) {
    return 1;
  }
  return sb_min(sb_divide_up((first_tap < longer ? longer : end) - first_tap, sb_lanes),
                SB_MOST_PHASE_CHANNELS / self->conv->group_outputs);
}

static void cut_axis(sb_region *self, size_t a) {
  if (a == SB_AXES) {
    sb_run_region(self);
    return;
  }
  sb_region_side *along = &self->sides[a];
  const size_t end = sb_min(self->conv->axes[a].kernel, self->tap_steps[a]);
  for (size_t lane = 0; lane < sb_min(sb_lanes, end); lane++) {
    for (along->first_tap = lane; along->first_tap < end;
         along->first_tap += along->phases * sb_lanes) {
      along->phases = a == SB_WIDTH ? alike_phases(self, along->first_tap, end) : 1;
      cut_phases(self, a);
    }
  }
}

static bool taps_reach_every_output(const sb_conv_geometry *conv) {
  for (size_t a = 0; a < SB_AXES; a++) {
    const sb_axis *axis = &conv->axes[a];
    if (axis->dilation > 1 || axis->kernel < axis->stride ||
        axis->pad + axis->output > (axis->input - 1) * axis->stride + axis->kernel) {
      return false;
    }
  }
  return true;
}

/* What a sum of no terms gives. */
static void fill_with_bias(const sb_piece *piece) {
  for (size_t i = 0; i < piece->groups.count * piece->channels.count; i++) {
    float value = 0;
    if (piece->bias) {
      const float *bias = sb_piece_bias(piece, 0) + i;
      piece->plan->isa->map[SAMEBITS_IDENTITY](
          &(sb_map){.rows = 1, .columns = 1, .x = bias, .out = &value});
    }
    float *results = piece->results + i * piece->strides.channel;
    for (size_t pixel = 0; pixel < piece->pixels; pixel++) {
      results[pixel * piece->strides.pixel] = value;
    }
  }
}

static void stage_inputs(const sb_piece *piece, const sb_box *inputs) {
  const sb_conv_plan *plan = piece->plan;
  float *staged = sb_own_floats(piece, 0);
  if (sb_needs_making(&piece->worker->ready_padding, 0)) {
    const size_t channels = sb_channels_and_zeros(&plan->conv, plan->piece_groups);
    memset(staged, 0, sb_stage_floats(&plan->stage, channels) * sizeof(float));
    memset(sb_own_floats(piece, plan->saved_at), 0,
           sb_sparse_sums_floats(plan->isa) * sizeof(float));
  }
  if (sb_needs_making(&piece->worker->ready_rows, piece->input_label)) {
    const sb_conv_geometry plain = input_as_it_lies(&plan->conv);
    sb_stage_fill(plan->isa, &plain, &plan->stage, inputs,
                  sb_shared_table(piece, plan->input_offsets_at), piece->x,
                  piece->groups.count * plain.group_inputs, staged);
  }
}

void sb_conv_by_phases(const sb_piece *piece) {
  const sb_conv_plan *plan = piece->plan;
  sb_region self;
  self.piece = piece;
  self.conv = &plan->conv;
  for (size_t a = 0; a < SB_AXES; a++) {
    const sb_axis *axis = &plan->conv.axes[a];
    self.tap_steps[a] = tap_step(axis);
    self.input_steps[a] = axis->dilation / (axis->stride / self.tap_steps[a]);
    self.inputs.axes[a] = steps_onto(axis, piece->box.axes[a], 0, axis->kernel - 1, axis->input);
  }
  self.terms.x_offsets = (size_t *)(piece->worker->scratch + plan->transposed.x_offsets_at);
  self.terms.w_offsets = (size_t *)(piece->worker->scratch + plan->transposed.w_offsets_at);
  sb_start_queue(&self.queue, plan->isa, &self.terms, plan->transposed.most_turns,
                 sb_own_floats(piece, plan->saved_at));
  if (!taps_reach_every_output(&plan->conv)) {
    fill_with_bias(piece);
  }
  stage_inputs(piece, &self.inputs);
  cut_axis(&self, 0);
}
