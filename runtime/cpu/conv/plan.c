/* Lays out the slices and the scratch of a convolution or a pooling, in the form that is chosen. */
#include "cpu/conv/piece.h"
#include "cpu/weights.h"

sb_box sb_conv_box(const sb_conv_geometry *conv, size_t axis, size_t outer_position,
                   sb_range range) {
  sb_box box;
  for (size_t a = SB_AXES; a-- > 0;) {
    const size_t size = conv->axes[a].output;
    if (a >= axis) {
      box.axes[a] = a == axis ? range : (sb_range){0, size};
    } else {
      box.axes[a] = (sb_range){outer_position % size, 1};
      outer_position /= size;
    }
  }
  return box;
}

/* A 1x1 layer's tiles can read x itself, if it stays in the cache and does not crowd a few sets. */
static bool reads_in_place(const samebits_context *context, const sb_conv_plan *plan) {
  const sb_conv_geometry *conv = &plan->conv;
  return plan->form == SB_FORM_BROADCAST && !conv->transposed && conv->x.pixel == 1 &&
         sb_is_pointwise(conv) &&
         conv->input_plane % (SB_CROWDING_LINES * SB_CACHE_LINE / sizeof(float)) &&
         conv->k <= sb_rows_in(SB_IN_PLACE_BYTES(context->cache_bytes), conv->input_plane);
}

static void lay_out_stage(sb_conv_plan *plan, const sb_box *box) {
  const sb_conv_geometry *conv = &plan->conv;
  size_t *shared = &plan->job.shared_bytes;
  size_t *own = &plan->job.worker_bytes;
  plan->stage = sb_stage_layout(conv, box, plan->form == SB_FORM_PIXELS);
  plan->stage.channel_pitch = plan->x_in_place ? conv->input_plane : plan->stage.channel_pitch;
  if (plan->out_in_place && sb_spans_groups(plan, plan->form)) {
    /* Small planes share the overhead of a copy. */
    const size_t group_floats = sb_multiply(conv->group_inputs, plan->stage.channel_pitch);
    const size_t fitting = sb_min(sb_rows_in(SB_STENCIL_INPUT_BYTES, group_floats), conv->groups);
    plan->piece_groups *= sb_max(fitting / plan->piece_groups, 1);
  }
  const size_t channels = plan->piece_groups * conv->group_inputs;
  sb_reserve(own, plan->x_in_place ? 0 : sb_stage_floats(&plan->stage, channels), sizeof(float));
  sb_reserve(shared, conv->k, sizeof(size_t));
  plan->input_offsets_at = sb_reserve(shared, conv->x.pixel > 1 ? channels : 0, sizeof(size_t));
  if (plan->form != SB_FORM_STENCIL) {
    plan->by_slot_at = sb_reserve(shared, conv->k, sizeof(size_t));
    plan->by_term_at = sb_reserve(shared, conv->k, sizeof(size_t));
    const size_t rows = plan->w_in_panels ? 0 : plan->piece_channels;
    plan->copy_at = sb_reserve(own, sb_panels_floats(plan->isa, rows, conv->k), sizeof(float));
  }
}

static void lay_out_transposed(const samebits_context *context, sb_conv_plan *plan,
                               const sb_box *box) {
  const sb_kernels *isa = plan->isa;
  const sb_conv_geometry *conv = &plan->conv;
  size_t *shared = &plan->job.shared_bytes;
  size_t *own = &plan->job.worker_bytes;
  const size_t strip = sb_strip_columns(isa);
  const size_t taps = sb_most_phase_taps(conv);
  const size_t entries = taps * conv->group_inputs + sb_lanes;
  const size_t channels = sb_channels_and_zeros(conv, plan->piece_groups);
  const sb_flipped weights = sb_lay_out_flipped(isa, conv->group_outputs, conv->k, conv->taps);
  plan->transposed.weights = weights;
  plan->transposed.most_turns = sb_most_pass_turns(context, false);
  plan->stage = sb_transposed_stage(conv, box);
  sb_reserve(own, sb_stage_floats(&plan->stage, channels), sizeof(float));
  plan->transposed.taps_at = sb_reserve(own, taps, sizeof(sb_tap));
  plan->transposed.x_offsets_at = sb_reserve(own, entries, sizeof(size_t));
  plan->transposed.w_offsets_at = sb_reserve(own, entries, sizeof(size_t));
  plan->saved_at = sb_reserve(own, sb_sparse_sums_floats(isa), sizeof(float));
  plan->copy_at = sb_reserve(own, SB_MOST_PHASE_CHANNELS * (strip + 1), sizeof(float));
  plan->input_offsets_at = sb_reserve(shared, channels, sizeof(size_t));
  const size_t flipped = plan->w_in_panels ? 0 : sb_multiply(conv->groups, weights.group_stride);
  plan->by_slot_at = sb_reserve(shared, flipped, sizeof(float));
}

static void lay_out_inputs(sb_conv_plan *plan, const sb_box *box, size_t pixels) {
  const sb_kernels *isa = plan->isa;
  const sb_conv_geometry *conv = &plan->conv;
  size_t *shared = &plan->job.shared_bytes;
  size_t *own = &plan->job.worker_bytes;
  if (plan->form == SB_FORM_DOT && plan->pooling) {
    sb_reserve(own, (1 + SB_POOLED_TAPS) * isa->width, sizeof(float));
    sb_reserve(shared, 1 + SB_POOLED_TAPS, sizeof(size_t));
  } else if (plan->form == SB_FORM_DOT) {
    sb_reserve(own, sb_multiply(pixels, conv->k), sizeof(float));
    plan->copy_at = sb_reserve(own, sb_interleaved_floats(isa, pixels, conv->k), sizeof(float));
  } else if (plan->form == SB_FORM_DIRECT) {
    const size_t packed = plan->w_in_panels ? 0 : plan->piece_channels;
    sb_reserve(own, sb_multiply(pixels, sb_odd_lines(conv->k)), sizeof(float));
    plan->copy_at = sb_reserve(own, sb_panels_floats(isa, packed, conv->k), sizeof(float));
    plan->by_term_at = sb_reserve(shared, packed ? conv->k : 0, sizeof(size_t));
  } else if (plan->form == SB_FORM_DEPTHWISE) {
    plan->depthwise = sb_lay_out_depthwise(isa, conv, box);
    sb_reserve(own, plan->depthwise.floats, sizeof(float));
    plan->copy_at = sb_reserve(own, plan->pooling ? 0 : (conv->k + 1) * isa->width, sizeof(float));
    sb_reserve(shared, conv->k, sizeof(size_t));
    plan->by_term_at = sb_reserve(shared, conv->k, sizeof(size_t));
    plan->input_offsets_at = sb_reserve(shared, plan->depthwise.plane_inputs, sizeof(size_t));
  } else {
    lay_out_stage(plan, box);
  }
  if (plan->pooling) {
    plan->copy_at = sb_reserve(own, pixels, sizeof(float));
  }
}

static void plan_passes(const samebits_context *context, sb_conv_plan *plan, const sb_box *box) {
  const size_t k = plan->conv.k;
  const size_t rows = box->axes[SB_HEIGHT].count * box->axes[SB_WIDTH].count;
  if (plan->form == SB_FORM_BROADCAST && sb_gains_by_passes(context, rows, k)) {
    plan->passes = sb_plan_passes(context, rows, plan->piece_channels, k,
                                  plan->strip > sb_strip_columns(plan->isa));
    const size_t run = box->axes[SB_WIDTH].count;
    plan->passes.rows -= run < plan->passes.rows ? plan->passes.rows % run : 0;
    plan->saved_at = sb_reserve(&plan->job.worker_bytes, sb_saved_floats(plan->isa, &plan->passes),
                                sizeof(float));
  }
}

static void lay_out_results(sb_conv_plan *plan, size_t pixels) {
  const bool by_channel = sb_vectors_hold_pixels(plan->form);
  const size_t channels = plan->piece_groups * plan->piece_channels;
  const size_t pitch = by_channel ? sb_odd_lines(pixels) : sb_round_up(channels, plan->isa->width);
  plan->results = by_channel ? (sb_image_strides){pitch, 1} : (sb_image_strides){1, pitch};
  plan->result_offsets_at = sb_reserve(&plan->job.shared_bytes, pitch, sizeof(size_t));
  plan->results_at =
      sb_reserve(&plan->job.worker_bytes, pitch * (by_channel ? channels : pixels), sizeof(float));
}

/* A transposed convolution lists its terms for each piece, so it takes as many strips as fit. */
static size_t most_piece_channels(const samebits_context *context, const sb_conv_plan *plan,
                                  size_t pixels) {
  const size_t strip = plan->strip;
  if (plan->conv.transposed) {
    return sb_max(sb_rows_in(SB_BOX_BYTES(context->cache_bytes), pixels) / strip, 1) * strip;
  }
  return sb_vectors_hold_pixels(plan->form) && plan->out_in_place ? SIZE_MAX : strip;
}

void sb_plan_slices(const samebits_context *context, sb_conv_plan *plan) {
  const sb_conv_choice chosen = sb_choose_form(context, plan);
  const sb_form form = chosen.form;
  plan->job = (sb_job){.grid = sb_plan_grid(context, &chosen.work),
                       .prepare = sb_conv_prepare,
                       .compute = sb_conv_compute};
  plan->form = form;
  plan->boxing = chosen.boxing;
  plan->strip = chosen.strip;
  plan->x_in_place = reads_in_place(context, plan);
  plan->x_is_far = plan->conv.x_floats > SB_UNFETCHED_BYTES(context->cache_bytes) / sizeof(float);
  plan->out_is_far = sb_add(plan->conv.x_floats, plan->conv.out_floats) >
                     SB_IN_PLACE_BYTES(context->cache_bytes) / sizeof(float);
  plan->out_in_place = sb_writes_in_place(plan, form);
  plan->piece_groups = sb_least_piece_groups(plan, form);
  const size_t count = sb_largest_block(&plan->job.grid.rows);
  const size_t pixels = count * plan->boxing.inner_pixels;
  const sb_box box = sb_conv_box(&plan->conv, plan->boxing.axis, 0, (sb_range){0, count});
  plan->piece_channels = sb_spans_groups(plan, form)
                             ? plan->conv.group_outputs
                             : sb_min(sb_largest_block(&plan->job.grid.columns),
                                      most_piece_channels(context, plan, pixels));
  if (plan->conv.transposed) {
    lay_out_transposed(context, plan, &box);
  } else {
    lay_out_inputs(plan, &box, pixels);
    plan_passes(context, plan, &box);
  }
  if (!plan->out_in_place) {
    lay_out_results(plan, pixels);
  }
}

sb_epilogue sb_conv_epilogue(const sb_kernels *isa, const samebits_conv_desc *desc,
                             const sb_conv_geometry *conv) {
  sb_epilogue epilogue = sb_plan_epilogue(isa, desc->activation, desc->residual, desc->out);
  epilogue.norm = desc->norm_mean ? desc : NULL;
  epilogue.channel_stride = conv->out.channel;
  return epilogue;
}

void sb_plan_conv(const samebits_context *context, const samebits_conv_desc *desc,
                  sb_conv_plan *plan) {
  const sb_conv_geometry conv = plan->conv;
  const sb_weights *packed = (const sb_weights *)desc->packed_w;
  *plan = (sb_conv_plan){
      .isa = context->kernels,
      .conv = conv,
      .x = sb_readable(desc->x, conv.x_floats),
      .w = packed ? packed->data : sb_readable(desc->w, conv.k),
      .bias = desc->bias,
      .out = desc->out,
      .epilogue = sb_conv_epilogue(context->kernels, desc, &conv),
      .w_group_stride = packed ? packed->group_stride : conv.group_outputs * conv.k,
      .w_in_panels = packed && packed->in_panels,
      .stencil = context->kernels->stencil,
  };
  if (!conv.out_floats) {
    return;
  }
  sb_plan_slices(context, plan);
  if (plan->form != SB_FORM_DOT && !conv.transposed) {
    plan->finish =
        sb_take_finish(&plan->epilogue, sb_reads_panels(plan->form) && plan->out_in_place);
  }
}
