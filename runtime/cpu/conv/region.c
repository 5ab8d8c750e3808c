/* Covers a region of a transposed convolution with tiles. */
#include "cpu/conv/region.h"

#include <string.h>

static void list_terms(sb_region *self) {
  const sb_conv_plan *plan = self->piece->plan;
  sb_tap *taps = (sb_tap *)(self->piece->worker->scratch + plan->transposed.taps_at);
  size_t count = 1;
  taps[0] = (sb_tap){0, 0};
  for (size_t a = 0; a < SB_AXES; a++) {
    const sb_region_side *along = &self->sides[a];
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
static size_t position_of(const sb_region *self, size_t a, size_t step) {
  const sb_axis *axis = &self->conv->axes[a];
  return step * axis->stride + self->sides[a].first_tap * axis->dilation - axis->pad -
         self->piece->box.axes[a].first;
}

static run find_run(const sb_region *self, size_t group, size_t plane, size_t row) {
  const sb_piece *piece = self->piece;
  const sb_stage *stage = &piece->plan->stage;
  const size_t index[SB_AXES] = {plane, row, 0};
  run found = {sb_own_floats(piece, 0) + group * self->conv->group_inputs * stage->channel_pitch,
               0};
  for (size_t a = 0; a < SB_AXES; a++) {
    const sb_region_side *along = &self->sides[a];
    const size_t step = along->steps.first + index[a];
    const size_t input = step - (along->js.first + along->js.count - 1) * self->input_steps[a];
    found.x += (input - self->inputs.axes[a].first) * stage->axes[a].pitch;
    found.row =
        found.row * piece->box.axes[a].count + (a < SB_WIDTH ? position_of(self, a, step) : 0);
  }
  return found;
}

/* Queues tiles whose rows are the steps, and whose vectors run across a strip of the weights. */
static void queue_strip(sb_region *self, const float *x, size_t steps,
                        const sb_broadcast_tile *strip, size_t columns) {
  self->queue.x_is_a = true;
  for (size_t done = 0, rows = 0; done < steps; done += rows) {
    rows = sb_even_part(steps - done, self->queue.isa->broadcast_rows);
    sb_broadcast_tile *tile = sb_queue_tile(&self->queue, rows, columns);
    tile->a = x + done;
    tile->b = strip->b;
    tile->b_stride = strip->b_stride;
    tile->column_bias = strip->column_bias;
    tile->out = strip->out + done * strip->out_stride;
    tile->out_stride = strip->out_stride;
  }
}

static void run_wide(sb_region *self, run at, size_t group, const float *w, sb_range columns) {
  const sb_piece *piece = self->piece;
  const sb_range steps = self->sides[SB_WIDTH].steps;
  const size_t pixel = at.row + position_of(self, SB_WIDTH, steps.first);
  const size_t panel = (piece->channels.first + columns.first) / piece->plan->isa->width;
  const sb_broadcast_tile strip = {
      .b = w + panel * piece->plan->transposed.weights.panel_stride,
      .b_stride = piece->plan->transposed.weights.panel_stride,
      .column_bias = piece->bias ? sb_piece_bias(piece, group) + columns.first : NULL,
      .out = sb_piece_results(piece, group) + pixel * piece->strides.pixel + columns.first,
      .out_stride = self->conv->axes[SB_WIDTH].stride * piece->strides.pixel,
  };
  queue_strip(self, at.x, steps.count, &strip, columns.count);
}

/* Copies sums to positions along a row of the box, but for those that fall outside it. */
static void place_sums(const sb_piece *piece, float *row, size_t position, size_t step,
                       const float *sums, size_t stride, size_t count) {
  const size_t size = piece->box.axes[SB_WIDTH].count;
  const size_t pixel_stride = piece->strides.pixel;
  for (size_t i = 0; i < count; i++, position += step) {
    if (position < size) {
      row[position * pixel_stride] = sums[i * stride];
    }
  }
}

/* The sums' channels are those of each phase in turn, from the last, and their pixels are steps. */
static void scatter(const sb_region *self, run at, size_t group, sb_range steps, const float *sums,
                    sb_image_strides strides) {
  const sb_piece *piece = self->piece;
  const sb_axis *width = &self->conv->axes[SB_WIDTH];
  const size_t phases = self->sides[SB_WIDTH].phases;
  const size_t phase_stride = piece->channels.count * strides.channel;
  const size_t apart = sb_lanes * width->dilation;
  const size_t last = position_of(self, SB_WIDTH, steps.first) + (phases - 1) * apart;
  for (size_t channel = 0; channel < piece->channels.count; channel++, sums += strides.channel) {
    float *row = sb_piece_results(piece, group) + channel * piece->strides.channel +
                 at.row * piece->strides.pixel;
    for (size_t i = 0; strides.pixel == 1 && i < phases; i++) {
      place_sums(piece, row, last - i * apart, width->stride, sums + i * phase_stride, 1,
                 steps.count);
    }
    for (size_t i = 0; strides.pixel > 1 && i < steps.count; i++) {
      place_sums(piece, row, last + i * width->stride, 0 - apart, sums + i * strides.pixel,
                 phase_stride, phases);
    }
  }
}

/* For too few channels to fill a vector. Phases whose taps are sb_lanes apart have their terms in
 * the same lanes and their weights in neighbouring slots, so they count as more channels. If there
 * are still too few, the vectors hold steps. */
static void run_narrow(sb_region *self, run at, size_t group, const float *w) {
  const sb_piece *piece = self->piece;
  const sb_kernels *isa = piece->plan->isa;
  const sb_region_side *width = &self->sides[SB_WIDTH];
  const size_t channels = width->phases * piece->channels.count;
  const size_t strip = sb_strip_columns(isa);
  const bool by_step = channels < isa->width;
  const sb_image_strides strides = {by_step ? strip : 1, by_step ? 1 : SB_MOST_PHASE_CHANNELS};
  float *bias = sb_own_floats(piece, piece->plan->copy_at);
  float *sums = bias + SB_MOST_PHASE_CHANNELS;
  for (size_t i = 0; piece->bias && i < channels; i += piece->channels.count) {
    memcpy(bias + i, sb_piece_bias(piece, group), piece->channels.count * sizeof(float));
  }
  for (size_t done = 0, steps = 0; done < width->steps.count; done += steps) {
    steps = sb_next_strip(isa, sb_strip_columns(isa), width->steps.count - done);
    for (size_t i = 0, count = 0; i < channels; i += count) {
      if (by_step) {
        count = sb_min(isa->broadcast_rows, channels - i);
        self->queue.x_is_a = false;
        sb_broadcast_tile *tile = sb_queue_tile(&self->queue, count, steps);
        tile->a = w + i;
        tile->b = at.x + done;
        tile->b_stride = isa->width;
        tile->row_bias = piece->bias ? bias + i : NULL;
        tile->out = sums + i * strip;
        tile->out_stride = strip;
      } else {
        count = sb_next_strip(isa, sb_strip_columns(isa), channels - i);
        const sb_broadcast_tile weights = {.b = w + i,
                                           .b_stride = isa->width,
                                           .column_bias = piece->bias ? bias + i : NULL,
                                           .out = sums + i,
                                           .out_stride = strides.pixel};
        queue_strip(self, at.x + done, steps, &weights, count);
      }
    }
    sb_run_queue(&self->queue);
    scatter(self, at, group, (sb_range){width->steps.first + done, steps}, sums, strides);
  }
}

void sb_run_region(sb_region *self) {
  const sb_piece *piece = self->piece;
  const sb_conv_plan *plan = piece->plan;
  const float *weights =
      plan->w_in_panels ? plan->w : (const float *)(piece->worker->shared + plan->by_slot_at);
  list_terms(self);
  for (size_t group = 0; group < piece->groups.count; group++) {
    const float *w =
        weights + (piece->groups.first + group) * plan->transposed.weights.group_stride;
    for (sb_range strip = {0, 0}; (strip.first += strip.count) < piece->channels.count;) {
      strip.count = sb_next_strip(plan->isa, sb_strip_columns(plan->isa),
                                  piece->channels.count - strip.first);
      for (size_t plane = 0; plane < self->sides[SB_DEPTH].steps.count; plane++) {
        for (size_t row = 0; row < self->sides[SB_HEIGHT].steps.count; row++) {
          const run at = find_run(self, group, plane, row);
          if (plan->form == SB_FORM_PIXELS) {
            run_narrow(self, at, group, w);
          } else {
            run_wide(self, at, group, w, strip);
          }
        }
      }
      sb_run_queue(&self->queue);
    }
  }
}
