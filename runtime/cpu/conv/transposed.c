/* Cuts a piece of a transposed convolution into regions, and covers each with tiles.
 *
 * Along an axis, tap t of input i lands on i * stride + t * dilation, before cropping. A phase is
 * named by its first tap. Its j-th is tap_step * j further on, and at the phase's step q it takes
 * input q - input_step * j. */
#include <string.h>

#include "cpu/conv/piece.h"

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

/* A region along one axis. Of several phases, each starts sb_lanes taps after the one before. */
typedef struct {
  size_t first_tap, phases;
  sb_range js, steps;
} side;

typedef struct {
  const sb_piece *piece;
  const sb_conv_geometry *conv;
  size_t tap_steps[SB_AXES], input_steps[SB_AXES];
  sb_box inputs; /* that are staged */
  side sides[SB_AXES];
  sb_sparse_terms terms;
  sb_tile_queue queue;
} walk;

static void list_terms(walk *self) {
  const sb_conv_plan *plan = self->piece->plan;
  sb_tap *taps = (sb_tap *)(self->piece->worker->scratch + plan->transposed.taps_at);
  size_t count = 1;
  taps[0] = (sb_tap){0, 0};
  for (size_t a = 0; a < SB_AXES; a++) {
    const side *along = &self->sides[a];
    const size_t kernel = self->conv->axes[a].kernel;
    const size_t js = along->js.count;
    const size_t last = along->first_tap + (along->phases - 1) * sb_lanes +
                        (along->js.first + js - 1) * self->tap_steps[a];
    for (size_t outer = count; outer-- > 0;) {
      for (size_t i = js; i-- > 0;) {
        taps[outer * js + i] =
            (sb_tap){taps[outer].index * kernel + kernel - 1 - last + i * self->tap_steps[a],
                     taps[outer].offset + i * self->input_steps[a] * plan->stage.axes[a].pitch};
      }
    }
    count *= js;
  }
  const size_t pitch = plan->stage.channel_pitch;
  sb_list_terms(&plan->transposed.weights, taps, count, pitch,
                plan->piece_groups * self->conv->group_inputs * pitch, &self->terms);
}

/* A run is a region's outputs along the width. */
typedef struct {
  const float *x; /* the first term of its first step */
  size_t row;     /* the box's pixels before the row that it is in */
} run;

/* Of the box, for the first phase. It wraps round if that is before the box. */
static size_t position_of(const walk *self, size_t a, size_t step) {
  const sb_axis *axis = &self->conv->axes[a];
  return step * axis->stride + self->sides[a].first_tap * axis->dilation - axis->pad -
         self->piece->box.axes[a].first;
}

static run find_run(const walk *self, size_t group, size_t plane, size_t row) {
  const sb_piece *piece = self->piece;
  const sb_stage *stage = &piece->plan->stage;
  const size_t index[SB_AXES] = {plane, row, 0};
  run found = {sb_own_floats(piece, 0) + group * self->conv->group_inputs * stage->channel_pitch,
               0};
  for (size_t a = 0; a < SB_AXES; a++) {
    const side *along = &self->sides[a];
    const size_t step = along->steps.first + index[a];
    const size_t input = step - (along->js.first + along->js.count - 1) * self->input_steps[a];
    found.x += (input - self->inputs.axes[a].first) * stage->axes[a].pitch;
    found.row =
        found.row * piece->box.axes[a].count + (a < SB_WIDTH ? position_of(self, a, step) : 0);
  }
  return found;
}

static void by_channel_vectors(walk *self, run at, size_t group, const float *w, sb_range columns) {
  const sb_piece *piece = self->piece;
  const sb_kernels *isa = piece->plan->isa;
  const sb_range steps = self->sides[SB_WIDTH].steps;
  const size_t panel_stride = piece->plan->transposed.weights.panel_stride;
  for (size_t done = 0, rows = 0; done < steps.count; done += rows) {
    rows = sb_even_part(steps.count - done, isa->broadcast_rows);
    const size_t pixel = at.row + position_of(self, SB_WIDTH, steps.first + done);
    sb_broadcast_tile *tile = sb_queue_tile(&self->queue, rows, columns.count);
    tile->a = at.x + done;
    tile->b = w + (piece->channels.first + columns.first) / isa->width * panel_stride;
    tile->b_stride = panel_stride;
    tile->column_bias = piece->bias ? sb_piece_bias(piece, group) + columns.first : NULL;
    tile->out = sb_piece_results(piece, group) + pixel * piece->strides.pixel + columns.first;
    tile->out_stride = self->conv->axes[SB_WIDTH].stride * piece->strides.pixel;
  }
}

/* Row i of the sums is a channel of the phase that is i / channels from the last. */
static void scatter(const walk *self, run at, size_t group, sb_range steps, const float *sums) {
  const sb_piece *piece = self->piece;
  const sb_axis *width = &self->conv->axes[SB_WIDTH];
  const size_t size = piece->box.axes[SB_WIDTH].count;
  const size_t pixel_stride = piece->strides.pixel;
  for (size_t phase = self->sides[SB_WIDTH].phases; phase-- > 0;) {
    const size_t first =
        position_of(self, SB_WIDTH, steps.first) + phase * sb_lanes * width->dilation;
    for (size_t channel = 0; channel < piece->channels.count; channel++) {
      float *out =
          sb_piece_results(piece, group) + channel * piece->strides.channel + at.row * pixel_stride;
      for (size_t i = 0, position = first; i < steps.count; i++, position += width->stride) {
        if (position < size) {
          out[position * pixel_stride] = sums[i];
        }
      }
      sums += sb_strip_columns(piece->plan->isa);
    }
  }
}

/* Phases whose taps are sb_lanes apart have their terms in the same lanes, and their weights in
 * neighbouring slots. So they share tiles, as more rows. */
static void by_pixel_vectors(walk *self, run at, size_t group, const float *w) {
  const sb_piece *piece = self->piece;
  const sb_kernels *isa = piece->plan->isa;
  const side *width = &self->sides[SB_WIDTH];
  const size_t rows = width->phases * piece->channels.count;
  const size_t strip = sb_strip_columns(isa);
  float *sums = sb_own_floats(piece, piece->plan->copy_at);
  float *bias = sums + rows * strip;
  for (size_t row = 0; piece->bias && row < rows; row += piece->channels.count) {
    memcpy(bias + row, sb_piece_bias(piece, group), piece->channels.count * sizeof(float));
  }
  for (size_t done = 0, columns = 0; done < width->steps.count; done += columns) {
    columns = sb_next_strip(isa, width->steps.count - done);
    for (size_t row = 0; row < rows; row += isa->broadcast_rows) {
      sb_broadcast_tile *tile =
          sb_queue_tile(&self->queue, sb_min(isa->broadcast_rows, rows - row), columns);
      tile->a = w + row;
      tile->b = at.x + done;
      tile->b_stride = isa->width;
      tile->row_bias = piece->bias ? bias + row : NULL;
      tile->out = sums + row * strip;
      tile->out_stride = strip;
    }
    sb_run_queue(&self->queue);
    scatter(self, at, group, (sb_range){width->steps.first + done, columns}, sums);
  }
}

static void run_region(walk *self) {
  const sb_piece *piece = self->piece;
  const sb_conv_plan *plan = piece->plan;
  const float *weights =
      plan->w_in_panels ? plan->w : (const float *)(piece->worker->shared + plan->by_slot_at);
  list_terms(self);
  for (size_t group = 0; group < piece->groups.count; group++) {
    const float *w =
        weights + (piece->groups.first + group) * plan->transposed.weights.group_stride;
    for (sb_range strip = {0, 0}; (strip.first += strip.count) < piece->channels.count;) {
      strip.count = sb_next_strip(plan->isa, piece->channels.count - strip.first);
      for (size_t plane = 0; plane < self->sides[SB_DEPTH].steps.count; plane++) {
        for (size_t row = 0; row < self->sides[SB_HEIGHT].steps.count; row++) {
          const run at = find_run(self, group, plane, row);
          if (plan->form == SB_FORM_PIXELS) {
            by_pixel_vectors(self, at, group, w);
          } else {
            by_channel_vectors(self, at, group, w, strip);
          }
        }
      }
      sb_run_queue(&self->queue);
    }
  }
}

static void cut_axis(walk *self, size_t a);

/* Cuts the steps of the side's phases where a tap comes in or drops out. */
static void cut_phases(walk *self, size_t a) {
  const sb_axis *axis = &self->conv->axes[a];
  side *along = &self->sides[a];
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
static size_t alike_phases(const walk *self, size_t first_tap, size_t end) {
  const size_t longer = self->conv->axes[SB_WIDTH].kernel % self->tap_steps[SB_WIDTH];
  if (self->piece->plan->form != SB_FORM_PIXELS || first_tap < self->conv->k % sb_lanes) {
    return 1;
  }
  return sb_min(sb_divide_up((first_tap < longer ? longer : end) - first_tap, sb_lanes),
                SB_MOST_PHASE_ROWS / self->conv->group_outputs);
}

static void cut_axis(walk *self, size_t a) {
  if (a == SB_AXES) {
    run_region(self);
    return;
  }
  side *along = &self->sides[a];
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
  walk self;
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
  self.queue.isa = plan->isa;
  self.queue.terms = &self.terms;
  self.queue.x_is_a = plan->form != SB_FORM_PIXELS;
  self.queue.most_turns = plan->transposed.most_turns;
  self.queue.sums = sb_own_floats(piece, plan->saved_at);
  self.queue.count = 0;
  if (!taps_reach_every_output(&plan->conv)) {
    fill_with_bias(piece);
  }
  stage_inputs(piece, &self.inputs);
  cut_axis(&self, 0);
}
