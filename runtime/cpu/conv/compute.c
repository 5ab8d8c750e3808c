/* Cuts a slice of a convolution or a pooling into pieces, and finishes each after its form. */
#include "cpu/conv/piece.h"

void sb_ready_padding(const sb_piece *piece) {
  const sb_conv_plan *plan = piece->plan;
  const sb_conv_geometry *conv = &plan->conv;
  if (!sb_needs_making(&piece->worker->ready_padding, piece->box_label)) {
    return;
  }
  float *staged = sb_own_floats(piece, 0);
  if (plan->form == SB_FORM_DEPTHWISE) {
    sb_depthwise_clear(plan->isa, conv, &plan->depthwise, &piece->box, plan->padding, staged);
  } else if (plan->form != SB_FORM_DOT) {
    sb_stage_clear(conv, &plan->stage, &piece->box, plan->piece_groups * conv->group_inputs,
                   plan->padding, staged);
  }
  if (plan->averages) {
    sb_make_divisors(plan->pooling, &piece->box, sb_own_floats(piece, plan->copy_at));
  }
}

const float *sb_staged_input(const sb_piece *piece) {
  const sb_conv_plan *plan = piece->plan;
  if (plan->x_in_place) {
    return piece->x + piece->first_pixel;
  }
  if (sb_needs_making(&piece->worker->ready_rows, piece->input_label)) {
    sb_ready_padding(piece);
    sb_stage_fill(plan->isa, &plan->conv, &plan->stage, &piece->box,
                  sb_shared_table(piece, plan->input_offsets_at), piece->x,
                  piece->groups.count * plan->conv.group_inputs, sb_own_floats(piece, 0));
  }
  return sb_own_floats(piece, 0);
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

static void run_form(const sb_piece *piece) {
  static void (*const forms[SB_FORM_COUNT])(const sb_piece *) = {
      [SB_FORM_DOT] = sb_conv_by_im2col,           [SB_FORM_BROADCAST] = sb_conv_by_channel_vectors,
      [SB_FORM_PIXELS] = sb_conv_by_pixel_vectors, [SB_FORM_DEPTHWISE] = sb_conv_by_depthwise,
      [SB_FORM_STENCIL] = sb_conv_by_stencil,      [SB_FORM_DIRECT] = sb_conv_by_pixel_rows,
  };
  const sb_conv_plan *plan = piece->plan;
  if (plan->conv.transposed) {
    sb_conv_by_phases(piece);
  } else if (plan->pooling && plan->form == SB_FORM_DOT) {
    sb_pool_window_by_window(piece);
  } else {
    forms[plan->form](piece);
  }
}

/* A piece's outputs as they lie in out. */
typedef struct {
  float *data;
  size_t rows, columns, stride;
} block;

/* The results have a row for each of the block's columns. */
static void transpose_results(const sb_piece *piece, const block *out) {
  const sb_conv_plan *plan = piece->plan;
  const size_t stride = sb_max(piece->strides.channel, piece->strides.pixel);
  for (size_t done = 0; done < out->columns; done += plan->isa->width) {
    const size_t count = sb_min(plan->isa->width, out->columns - done);
    plan->isa->transpose(piece->results + done * stride, stride, count, out->rows, out->data + done,
                         sb_shared_table(piece, plan->result_offsets_at), count);
  }
}

static void compute_piece(sb_piece *piece, size_t image) {
  const sb_conv_plan *plan = piece->plan;
  const sb_conv_geometry *conv = &plan->conv;
  const size_t group = piece->groups.first;
  const size_t channel = group * conv->group_outputs;
  const size_t channels = piece->groups.count * piece->channels.count;
  float *out = plan->out + image * conv->groups * conv->group_outputs * conv->output_plane +
               (channel + piece->channels.first) * conv->out.channel +
               piece->first_pixel * conv->out.pixel;
  piece->x = plan->x + image * conv->groups * conv->group_inputs * conv->input_plane +
             group * conv->group_inputs * conv->x.channel;
  piece->w = plan->w + group * plan->w_group_stride;
  piece->bias = plan->bias ? plan->bias + channel : NULL;
  piece->out = out;
  piece->results = plan->out_in_place ? out : sb_own_floats(piece, plan->results_at);
  run_form(piece);

  const block done = conv->out.channel == 1
                         ? (block){out, piece->pixels, channels, conv->out.pixel}
                         : (block){out, channels, piece->pixels, conv->out.channel};
  if (!plan->out_in_place) {
    transpose_results(piece, &done);
  }
  sb_run_epilogue(&plan->epilogue, out, done.rows, done.columns, done.stride);
}

static size_t next_piece_channels(const sb_conv_plan *plan, size_t left) {
  const size_t most = plan->piece_channels;
  return left > most && most == plan->strip ? sb_next_strip(plan->isa, most, left)
                                            : sb_min(left, most);
}

void sb_conv_compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const sb_conv_plan *plan = (const sb_conv_plan *)job;
  const sb_conv_geometry *conv = &plan->conv;
  const sb_boxing *boxing = &plan->boxing;
  const bool spans = sb_spans_groups(plan, plan->form);
  const size_t slab = slice->item / boxing->outer_positions;
  const sb_range groups = spans ? slice->columns : (sb_range){slab % conv->groups, 1};
  const sb_range channels = spans ? (sb_range){0, conv->group_outputs} : slice->columns;
  sb_piece piece = {
      .plan = plan,
      .worker = worker,
      .box = sb_conv_box(conv, boxing->axis, slice->item % boxing->outer_positions, slice->rows),
      .pixels = slice->rows.count * boxing->inner_pixels,
      .strides = plan->out_in_place ? conv->out : plan->results,
  };
  piece.first_pixel = sb_first_pixel(conv, &piece.box);
  piece.box_label = padding_label(conv, boxing->axis, &piece.box);
  for (size_t group = 0; group < groups.count; group += piece.groups.count) {
    piece.groups =
        (sb_range){groups.first + group, sb_min(plan->piece_groups, groups.count - group)};
    piece.input_label =
        spans ? slice->row_block * conv->groups + piece.groups.first : slice->row_block;
    for (size_t done = 0; done < channels.count; done += piece.channels.count) {
      const size_t left = channels.count - done;
      piece.channels = (sb_range){channels.first + done, next_piece_channels(plan, left)};
      compute_piece(&piece, spans ? slab : slab / conv->groups);
    }
  }
}

static void fill_steps(char *table, size_t count, size_t step) {
  for (size_t i = 0; i < count; i++) {
    ((size_t *)table)[i] = i * step;
  }
}

void sb_conv_prepare(const sb_job *job, char *shared) {
  const sb_conv_plan *plan = (const sb_conv_plan *)job;
  const sb_conv_geometry *conv = &plan->conv;
  const size_t width = plan->isa->width;
  if (plan->form == SB_FORM_DOT) {
    fill_steps(shared, plan->pooling ? SB_POOLED_TAPS + 1 : 0, width);
  } else if (plan->form == SB_FORM_DEPTHWISE) {
    sb_depthwise_offsets(plan->isa, conv, &plan->depthwise, (size_t *)shared,
                         (size_t *)(shared + plan->input_offsets_at));
    fill_steps(shared + plan->by_term_at, conv->k, width);
  } else if (plan->form == SB_FORM_DIRECT) {
    sb_term_slots(plan->w_in_panels ? 0 : conv->k, width, (size_t *)(shared + plan->by_term_at));
  } else if (conv->x.pixel > 1) {
    fill_steps(shared + plan->input_offsets_at, plan->piece_groups * conv->group_inputs,
               plan->stage.channel_pitch);
  }
  if (conv->transposed) {
    sb_flip_weights(plan->isa, &plan->transposed.weights, plan->w_in_panels ? 0 : conv->groups,
                    plan->w, (float *)(shared + plan->by_slot_at));
  } else if (plan->form == SB_FORM_STENCIL) {
    sb_stage_offsets(conv, &plan->stage, NULL, (size_t *)shared);
  } else if (plan->form == SB_FORM_BROADCAST || plan->form == SB_FORM_PIXELS) {
    size_t *by_term = (size_t *)(shared + plan->by_term_at);
    sb_term_slots(conv->k, 1, by_term);
    sb_stage_offsets(conv, &plan->stage, by_term, (size_t *)shared);
    sb_panel_offsets(plan->isa, conv->k, (size_t *)(shared + plan->by_slot_at));
    if (!plan->w_in_panels) {
      sb_term_slots(conv->k, width, by_term);
    }
  }
  if (!plan->out_in_place) {
    fill_steps(shared + plan->result_offsets_at, sb_max(plan->results.channel, plan->results.pixel),
               sb_max(conv->out.channel, conv->out.pixel));
  }
}
