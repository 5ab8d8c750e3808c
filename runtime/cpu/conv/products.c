/* The forms of a convolution that run on a matmul's tiles. */
#include "cpu/conv/piece.h"
#include "cpu/transpose.h"

void sb_conv_by_im2col(const sb_piece *piece) {
  const sb_conv_plan *plan = piece->plan;
  const sb_conv_geometry *conv = &plan->conv;
  float *patches = sb_own_floats(piece, 0);
  float *interleaved = sb_own_floats(piece, plan->copy_at);
  for (size_t i = 0; i < piece->groups.count; i++) {
    if (sb_needs_making(&piece->worker->ready_rows, piece->input_label + i)) {
      sb_im2col(conv, piece->x + i * conv->group_inputs * conv->x.channel, piece->first_pixel,
                piece->pixels, patches);
      sb_interleave(plan->isa, patches, conv->k, piece->pixels, conv->k, interleaved);
    }
    const sb_dot_block block = {
        .rows = piece->pixels,
        .columns = piece->channels.count,
        .k = conv->k,
        .x = patches,
        .w = piece->w + i * plan->w_group_stride + piece->channels.first * conv->k,
        .bias = sb_piece_bias(piece, i),
        .interleaved = interleaved,
        .out = sb_piece_results(piece, i),
        .x_stride = conv->k,
        .w_stride = conv->k,
        .out_stride = piece->strides.pixel,
    };
    sb_run_dot(plan->isa, &block);
  }
}

/* Those of the piece's channels, in its i-th group. */
static sb_operand weight_panels(const sb_piece *piece, size_t i) {
  const sb_conv_plan *plan = piece->plan;
  const size_t k = plan->conv.k;
  const float *w = piece->w + i * plan->w_group_stride;
  sb_operand panels = {NULL, sb_shared_table(piece, plan->by_slot_at),
                       sb_panel_stride(plan->isa, k)};
  if (plan->w_in_panels) {
    panels.data = w + piece->channels.first / plan->isa->width * panels.panel_stride;
    return panels;
  }
  const sb_matrix rows = {w + piece->channels.first * k, k, 1};
  float *copy = sb_own_floats(piece, plan->copy_at);
  if (sb_needs_making(&piece->worker->ready_columns, (size_t)(rows.data - plan->w))) {
    sb_pack_panels(plan->isa, rows, piece->channels.count, k,
                   sb_shared_table(piece, plan->by_term_at), copy);
  }
  panels.data = copy;
  return panels;
}

static sb_operand staged_group(const sb_piece *piece, size_t i) {
  const sb_conv_plan *plan = piece->plan;
  const size_t first = i * plan->conv.group_inputs * plan->stage.channel_pitch;
  return (sb_operand){sb_staged_input(piece) + first, sb_shared_table(piece, 0), plan->isa->width};
}

/* Outputs that are transposed into place, whose stores would otherwise wait for their lines. */
static sb_far_rows far_outputs(const sb_piece *piece) {
  const sb_conv_plan *plan = piece->plan;
  const size_t rows = plan->out_is_far && !plan->out_in_place ? piece->channels.count : 0;
  return sb_rows_at(piece->out, rows, piece->pixels, plan->conv.out.channel);
}

static size_t later_panels(const sb_piece *piece) {
  const sb_conv_plan *plan = piece->plan;
  const size_t after = plan->conv.group_outputs - piece->channels.first - piece->channels.count;
  return plan->w_in_panels ? sb_divide_up(after, plan->isa->width) : 0;
}

/* The packed weights that follow the block's. Passes prefetch those themselves. */
static sb_far_rows next_strip(const sb_conv_plan *plan, const sb_broadcast_block *block) {
  const size_t stride = block->b.panel_stride;
  const size_t panels =
      block->passes.turns ? 0 : sb_min(block->more_panels, plan->strip / plan->isa->width);
  const size_t own = panels ? sb_panels_floats(plan->isa, block->columns, block->k) : 0;
  return sb_rows_at(block->b.data + own, panels, stride, stride);
}

void sb_conv_by_channel_vectors(const sb_piece *piece) {
  const sb_conv_plan *plan = piece->plan;
  const sb_runs runs = sb_stage_runs(&plan->stage, &piece->box);
  const size_t joined = plan->passes.turns ? runs.rows : 1; /* runs that share each pass */
  for (size_t i = 0; i < piece->groups.count; i++) {
    const sb_operand input = staged_group(piece, i);
    sb_broadcast_block block = {
        .rows = joined * runs.length,
        .columns = piece->channels.count,
        .k = plan->conv.k,
        .a = input,
        .b = weight_panels(piece, i),
        .column_bias = sb_piece_bias(piece, i),
        .out_stride = piece->strides.pixel,
        .finish = plan->finish,
        .wide = sb_min(piece->channels.count, plan->strip) > sb_strip_columns(plan->isa),
        .b_is_far = plan->w_in_panels,
        .more_panels = later_panels(piece),
        .run = runs.length,
        .run_stride = plan->stage.axes[SB_HEIGHT].pitch,
        .passes = plan->passes,
        .saved = sb_own_floats(piece, plan->saved_at),
    };
    sb_fetches fetches = {0};
    sb_add_fetch(&fetches, next_strip(plan, &block));
    sb_add_fetch(&fetches, far_outputs(piece));
    sb_pace_for(plan->isa, &block, runs.planes * runs.rows / joined, &fetches);
    for (size_t run = 0; run < runs.planes * runs.rows; run += joined) {
      block.a.data = input.data + sb_run_offset(&plan->stage, run / runs.rows, run % runs.rows);
      block.out = sb_piece_results(piece, i) + run * runs.length * block.out_stride;
      sb_run_broadcast(plan->isa, &block, &fetches);
    }
  }
}

void sb_conv_by_pixel_vectors(const sb_piece *piece) {
  const sb_conv_plan *plan = piece->plan;
  const sb_runs runs = sb_stage_runs(&plan->stage, &piece->box);
  for (size_t i = 0; i < piece->groups.count; i++) {
    const sb_operand input = staged_group(piece, i);
    sb_broadcast_block block = {
        .rows = piece->channels.count,
        .columns = runs.length,
        .k = plan->conv.k,
        .a = weight_panels(piece, i),
        .b = input,
        .row_bias = sb_piece_bias(piece, i),
        .out = sb_piece_results(piece, i),
        .out_stride = piece->strides.channel,
        .finish = plan->finish,
    };
    sb_fetches fetches = {0};
    for (size_t run = 0; run < runs.planes * runs.rows; run++) {
      block.b.data = input.data + sb_run_offset(&plan->stage, run / runs.rows, run % runs.rows);
      block.out = sb_piece_results(piece, i) + run * runs.length;
      sb_run_broadcast(plan->isa, &block, &fetches);
    }
  }
}

/* A row of k for each of the box's pixels. The kernel has one tap, which is never in the padding.
 */
static void gather_pixels(const sb_piece *piece, float *rows, size_t stride) {
  const sb_kernels *isa = piece->plan->isa;
  const sb_conv_geometry *conv = &piece->plan->conv;
  if (conv->x.pixel == 1) {
    sb_transpose_rows(isa, piece->x + piece->first_pixel, conv->x.channel, conv->k, piece->pixels,
                      rows, stride, 0);
    return;
  }
  const sb_range *box = piece->box.axes;
  const sb_axis *height = &conv->axes[SB_HEIGHT], *width = &conv->axes[SB_WIDTH];
  for (size_t plane = 0; plane < box[SB_DEPTH].count; plane++) {
    const size_t depth = (box[SB_DEPTH].first + plane) * conv->axes[SB_DEPTH].stride;
    const size_t row = depth * height->input + box[SB_HEIGHT].first * height->stride;
    const size_t pixel = row * width->input + box[SB_WIDTH].first * width->stride;
    isa->copy(
        &(sb_copy_box){.planes = box[SB_HEIGHT].count,
                       .rows = box[SB_WIDTH].count,
                       .columns = conv->k,
                       .source = piece->x + pixel * conv->x.pixel,
                       .source_plane = height->stride * width->input * conv->x.pixel,
                       .source_row = width->stride * conv->x.pixel,
                       .source_column = 1,
                       .target = rows + plane * box[SB_HEIGHT].count * box[SB_WIDTH].count * stride,
                       .target_plane = box[SB_WIDTH].count * stride,
                       .target_row = stride});
  }
}

void sb_conv_by_pixel_rows(const sb_piece *piece) {
  const sb_conv_plan *plan = piece->plan;
  const size_t stride = sb_odd_lines(plan->conv.k);
  float *rows = sb_own_floats(piece, 0);
  if (sb_needs_making(&piece->worker->ready_rows, piece->input_label)) {
    gather_pixels(piece, rows, stride);
  }
  const sb_broadcast_block block = {
      .rows = piece->pixels,
      .columns = piece->channels.count,
      .k = plan->conv.k,
      .a = {.data = rows},
      .b = weight_panels(piece, 0),
      .column_bias = sb_piece_bias(piece, 0),
      .out = piece->results,
      .out_stride = piece->strides.pixel,
      .finish = plan->finish,
      .more_panels = later_panels(piece),
  };
  sb_run_direct(plan->isa, &block, stride, &(sb_fetched){.b = next_strip(plan, &block)});
}
