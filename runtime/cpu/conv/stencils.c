/* The forms of a convolution or a pooling that run on stencils. */
#include <string.h>

#include "cpu/conv/piece.h"

/* Runs the tile on each of a box's planes. An average's divisors stand in for the weights. */
static void run_planes(const sb_piece *piece, sb_stencil_tile tile, size_t planes, size_t x_pitch) {
  const sb_conv_plan *plan = piece->plan;
  const float *x = tile.x;
  float *out = tile.out;
  tile.relu = plan->finish.relu;
  tile.relu6 = plan->finish.relu6;
  for (size_t plane = 0; plane < planes; plane++) {
    const size_t pixel = plane * tile.rows * tile.columns;
    tile.x = x + plane * x_pitch;
    tile.out = out + pixel * piece->strides.pixel;
    tile.w = plan->averages ? sb_own_floats(piece, plan->copy_at) + pixel : tile.w;
    plan->stencil(&tile);
  }
}

void sb_conv_by_stencil(const sb_piece *piece) {
  static const float no_bias = 0;
  const sb_conv_plan *plan = piece->plan;
  const sb_conv_geometry *conv = &plan->conv;
  const sb_runs runs = sb_stage_runs(&plan->stage, &piece->box);
  const float *staged = sb_staged_input(piece);
  sb_stencil_tile tile = {
      .k = conv->k,
      .rows = runs.rows,
      .columns = runs.length,
      .x_stride = plan->stage.axes[SB_HEIGHT].pitch,
      .offsets = sb_shared_table(piece, 0),
  };
  for (size_t i = 0; i < piece->groups.count; i++) {
    tile.x = staged + i * conv->group_inputs * plan->stage.channel_pitch;
    for (size_t j = 0; j < piece->channels.count; j++) {
      if (!plan->pooling) {
        tile.w = piece->w + i * plan->w_group_stride + (piece->channels.first + j) * conv->k;
        tile.bias = piece->bias ? sb_piece_bias(piece, i) + j : &no_bias;
      }
      tile.out = sb_piece_results(piece, i) + j * piece->strides.channel;
      run_planes(piece, tile, runs.planes, plan->stage.axes[SB_DEPTH].pitch);
    }
  }
}

/* A vector for each term, and then one for the bias. */
static void lay_out_weights(const sb_piece *piece, float *weights) {
  const sb_conv_plan *plan = piece->plan;
  const size_t k = plan->conv.k;
  const size_t width = plan->isa->width;
  plan->isa->transpose(piece->w, k, piece->groups.count, k, weights,
                       sb_shared_table(piece, plan->by_term_at), width);
  memset(weights + k * width, 0, width * sizeof(float));
  if (piece->bias) {
    memcpy(weights + k * width, piece->bias, piece->groups.count * sizeof(float));
  }
}

void sb_conv_by_depthwise(const sb_piece *piece) {
  const sb_conv_plan *plan = piece->plan;
  const sb_conv_geometry *conv = &plan->conv;
  const size_t *pitch = plan->depthwise.pitch;
  float *staged = sb_own_floats(piece, 0);
  sb_stencil_tile tile = {
      .k = conv->k,
      .rows = piece->box.axes[SB_HEIGHT].count,
      .columns = piece->box.axes[SB_WIDTH].count,
      .channels = piece->groups.count,
      .x_stride = conv->axes[SB_HEIGHT].stride * pitch[SB_HEIGHT],
      .x_step = conv->axes[SB_WIDTH].stride * pitch[SB_WIDTH],
      .out_step = piece->strides.pixel,
      .x = staged,
      .offsets = sb_shared_table(piece, 0),
      .out = piece->results,
  };
  if (!plan->pooling) {
    lay_out_weights(piece, sb_own_floats(piece, plan->copy_at));
    tile.w = sb_own_floats(piece, plan->copy_at);
    tile.bias = tile.w + conv->k * plan->isa->width;
  }
  sb_ready_padding(piece);
  sb_depthwise_fill(plan->isa, conv, &plan->depthwise, &piece->box,
                    sb_shared_table(piece, plan->input_offsets_at), piece->x, piece->groups.count,
                    plan->x_is_far && !piece->groups.first, staged);
  run_planes(piece, tile, piece->box.axes[SB_DEPTH].count,
             conv->axes[SB_DEPTH].stride * pitch[SB_DEPTH]);
}
