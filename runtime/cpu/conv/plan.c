/* Plans a convolution, and has its public calls. */
#include "cpu/conv/plan.h"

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
  for (size_t a = 0; a < SB_AXES; a++) {
    const sb_axis *axis = &conv->axes[a];
    if (axis->kernel > 1 || axis->stride > 1 || axis->pad || axis->output != axis->input) {
      return false;
    }
  }
  return plan->form == SB_FORM_BROADCAST &&
         conv->input_plane % (SB_CROWDING_LINES * SB_CACHE_LINE / sizeof(float)) &&
         conv->k <= sb_rows_in(SB_IN_PLACE_BYTES(context->cache_bytes), conv->input_plane);
}

static void lay_out_scratch(sb_conv_plan *plan) {
  const sb_kernels *isa = plan->isa;
  const sb_conv_geometry *conv = &plan->conv;
  size_t *shared = &plan->job.shared_bytes;
  size_t *own = &plan->job.worker_bytes;
  const size_t count = sb_largest_block(&plan->job.grid.rows);
  const size_t pixels = count * plan->boxing.inner_pixels;
  const sb_box box = sb_conv_box(conv, plan->boxing.axis, 0, (sb_range){0, count});

  if (plan->form == SB_FORM_DOT) {
    sb_reserve(own, sb_multiply(pixels, conv->k), sizeof(float));
    plan->copy_at = sb_reserve(own, sb_interleaved_floats(isa, pixels, conv->k), sizeof(float));
  } else if (plan->form == SB_FORM_DEPTHWISE) {
    plan->depthwise = sb_lay_out_depthwise(isa, conv, &box);
    sb_reserve(own, plan->depthwise.floats, sizeof(float));
    plan->copy_at = sb_reserve(own, (conv->k + 1) * isa->width, sizeof(float));
    sb_reserve(shared, conv->k, sizeof(size_t));
    plan->by_term_at = sb_reserve(shared, conv->k, sizeof(size_t));
    plan->input_offsets_at = sb_reserve(shared, plan->depthwise.plane_inputs, sizeof(size_t));
  } else {
    plan->stage = sb_stage_layout(conv, &box, plan->form == SB_FORM_PIXELS);
    plan->stage.channel_pitch = plan->x_in_place ? conv->input_plane : plan->stage.channel_pitch;
    const size_t group_floats = sb_multiply(conv->group_inputs, plan->stage.channel_pitch);
    const size_t fitting = sb_min(sb_rows_in(SB_STENCIL_INPUT_BYTES, group_floats), conv->groups);
    plan->staged_groups = plan->form == SB_FORM_STENCIL ? sb_max(fitting, 1) : 1;
    sb_reserve(own,
               plan->x_in_place
                   ? 0
                   : sb_stage_floats(&plan->stage, plan->staged_groups * conv->group_inputs),
               sizeof(float));
    sb_reserve(shared, conv->k, sizeof(size_t));
  }
  if (plan->form == SB_FORM_BROADCAST || plan->form == SB_FORM_PIXELS) {
    plan->by_slot_at = sb_reserve(shared, conv->k, sizeof(size_t));
    plan->by_term_at = sb_reserve(shared, conv->k, sizeof(size_t));
    const size_t rows = plan->w_in_panels ? 0 : sb_largest_block(&plan->job.grid.columns);
    plan->copy_at = sb_reserve(own, sb_panels_floats(isa, rows, conv->k), sizeof(float));
  }
  plan->result_channels = 0;
  if (plan->form != SB_FORM_PIXELS && plan->form != SB_FORM_STENCIL) {
    plan->result_channels = plan->form == SB_FORM_DEPTHWISE ? isa->width : sb_strip_columns(isa);
    plan->channel_offsets_at = sb_reserve(shared, plan->result_channels, sizeof(size_t));
    plan->results_at = sb_reserve(own, pixels * plan->result_channels, sizeof(float));
  }
}

static void adopt(const samebits_context *context, sb_conv_choice chosen, sb_conv_plan *plan) {
  plan->form = chosen.form;
  plan->boxing = chosen.boxing;
  plan->job.grid = sb_plan_grid(context, &chosen.work);
  plan->x_in_place = reads_in_place(context, plan);
  lay_out_scratch(plan);
}

void sb_plan_stencils(const samebits_context *context, sb_conv_plan *plan) {
  adopt(context, sb_consider_form(context, plan, SB_FORM_STENCIL), plan);
}

samebits_status sb_plan_conv(const samebits_context *context, const samebits_conv_desc *desc,
                             sb_conv_plan *plan) {
  const sb_conv_geometry *conv = &plan->conv;
  SB_TRY(sb_describe_conv(desc, context->kernels->id.name, &plan->conv));
  if (desc->x_layout || desc->out_layout || desc->norm_mean || desc->transposed) {
    return SB_FAIL(SAMEBITS_UNSUPPORTED,
                   "x_layout, out_layout, norm_mean and transposed must be 0 in this build");
  }
  plan->job = (sb_job){.prepare = sb_conv_prepare, .compute = sb_conv_compute};
  if (conv->out_floats == 0) {
    return SAMEBITS_OK;
  }
  const sb_weights *packed = (const sb_weights *)desc->packed_w;
  plan->epilogue = sb_plan_epilogue(context->kernels, desc->activation, desc->residual, desc->out);
  plan->isa = context->kernels;
  plan->x = sb_readable(desc->x, conv->x_floats);
  plan->w = packed ? packed->data : sb_readable(desc->w, conv->k);
  plan->bias = desc->bias;
  plan->out = desc->out;
  plan->w_group_stride = packed ? packed->group_stride : conv->group_outputs * conv->k;
  plan->w_in_panels = packed && packed->in_panels;
  adopt(context, sb_choose_form(context, plan), plan);
  return SAMEBITS_OK;
}

samebits_status samebits_conv(samebits_context *context, const samebits_conv_desc *desc) {
  const samebits_context *settings = sb_context(context);
  sb_conv_plan plan;
  SB_TRY(sb_plan_conv(settings, desc, &plan));
  SB_TRY(sb_check_conv_memory(desc, &plan.conv));
  return sb_run_job(settings, &plan.job, desc->scratch, desc->scratch_bytes);
}

samebits_status samebits_conv_output_shape(const samebits_conv_desc *desc, size_t *output) {
  sb_conv_geometry conv;
  SB_TRY(sb_conv_whole_geometry(desc, &conv));
  return sb_conv_output_sizes(&conv, desc->rank, output);
}

samebits_status samebits_conv_scratch_bytes(const samebits_context *context,
                                            const samebits_conv_desc *desc, size_t *bytes) {
  sb_conv_plan plan;
  SB_TRY(sb_plan_conv(sb_context(context), desc, &plan));
  return sb_job_scratch_bytes(&plan.job, bytes);
}

samebits_status samebits_conv_pack(const samebits_context *context, const samebits_conv_desc *desc,
                                   samebits_weights **weights) {
  sb_conv_geometry conv;
  SB_TRY(sb_describe_conv_weights(desc, &conv));
  if (desc->transposed) {
    return SB_FAIL(SAMEBITS_UNSUPPORTED, "transposed must be 0 in this build");
  }
  return sb_pack_weights(sb_context(context)->kernels, (sb_matrix){desc->w, conv.k, 1}, conv.groups,
                         conv.group_outputs, conv.k, weights);
}
