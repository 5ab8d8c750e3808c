/* Prices the forms that can serve a convolution, each with the boxes that suit it. */
#include "cpu/conv/plan.h"
#include "cpu/costs.h"

#define LINE_FLOATS (SB_CACHE_LINE / sizeof(float))

static bool vectors_hold_groups(const sb_conv_plan *plan, sb_form form) {
  return form == SB_FORM_DEPTHWISE || (form == SB_FORM_DOT && plan->pooling);
}

bool sb_writes_in_place(const sb_conv_plan *plan, sb_form form) {
  const sb_conv_geometry *conv = &plan->conv;
  /* A phase's pixels are apart in any layout, so they are scattered. */
  return sb_vectors_hold_pixels(form) ? conv->out.pixel == 1 || conv->transposed
                                      : conv->out.channel == 1;
}

bool sb_spans_groups(const sb_conv_plan *plan, sb_form form) {
  return vectors_hold_groups(plan, form) ||
         (plan->conv.groups > 1 && plan->conv.group_outputs < LINE_FLOATS);
}

size_t sb_least_piece_groups(const sb_conv_plan *plan, sb_form form) {
  const sb_conv_geometry *conv = &plan->conv;
  if (vectors_hold_groups(plan, form)) {
    return sb_min(plan->isa->width, conv->groups);
  }
  const bool transposes = conv->x.pixel > 1 || !sb_writes_in_place(plan, form);
  if (!sb_spans_groups(plan, form) || !(transposes || conv->transposed)) {
    return 1;
  }
  const size_t channels = sb_max(conv->group_inputs, conv->group_outputs);
  return sb_min(sb_max(LINE_FLOATS / channels, 1), conv->groups);
}

/* What is copied for one piece. */
static size_t input_floats(const sb_conv_plan *plan, const sb_conv_choice *self, size_t count) {
  const sb_conv_geometry *conv = &plan->conv;
  if (self->form == SB_FORM_DOT || self->form == SB_FORM_DIRECT) {
    return plan->pooling ? 0 : sb_multiply(sb_multiply(count, self->boxing.inner_pixels), conv->k);
  }
  const sb_box box = sb_conv_box(conv, self->boxing.axis, 0, (sb_range){0, count});
  if (self->form == SB_FORM_DEPTHWISE) {
    return sb_lay_out_depthwise(plan->isa, conv, &box).floats;
  }
  const sb_stage stage = conv->transposed
                             ? sb_transposed_stage(conv, &box)
                             : sb_stage_layout(conv, &box, self->form == SB_FORM_PIXELS);
  return sb_stage_floats(&stage, sb_least_piece_groups(plan, self->form) * conv->group_inputs);
}

static bool box_fits(const samebits_context *context, const sb_conv_plan *plan,
                     const sb_conv_choice *self, size_t count) {
  const size_t pixels = count * self->boxing.inner_pixels;
  /* Patches are there twice: gathered, then interleaved. */
  const size_t copies = self->form == SB_FORM_DOT ? 2 : 1;
  const size_t bytes = sb_multiply(input_floats(plan, self, count), copies * sizeof(float));
  const sb_conv_geometry *conv = &plan->conv;
  const size_t cache = context->cache_bytes;
  const size_t groups = sb_least_piece_groups(plan, self->form);
  if (conv->transposed) {
    /* Each phase is a product of its own, so the box has to be that many times as large. */
    const size_t strip = sb_min(groups * conv->group_outputs, sb_strip_columns(plan->isa));
    const size_t both = sb_add(bytes, sb_multiply(pixels, strip * sizeof(float)));
    return both <= (pixels / sb_phases(conv) <= SB_WANTED_BOX_PIXELS ? SB_MOST_INPUT_BYTES
                                                                     : SB_BOX_BYTES(cache));
  }
  if (pixels <= SB_WANTED_BOX_PIXELS) {
    return bytes <= SB_MOST_INPUT_BYTES;
  }
  if (pixels > SB_MOST_BOX_PIXELS &&
      !(sb_vectors_hold_pixels(self->form) && sb_writes_in_place(plan, self->form))) {
    return false;
  }
  if (self->form == SB_FORM_DEPTHWISE) {
    /* Channels last, a piece brings the other channels into the cache with its own. */
    const size_t pieces = conv->x.pixel > 1 ? sb_divide_up(conv->groups, groups) : 1;
    return bytes <= sb_min(SB_DEPTHWISE_BYTES(cache), SB_IN_PLACE_BYTES(cache) / pieces);
  }
  if (self->form == SB_FORM_BROADCAST && plan->w_in_panels) { /* or each box packs them again */
    const size_t terms = sb_most_pass_turns(context, true) * sb_lanes;
    const size_t passes = sb_divide_up(conv->k, terms); /* of each chain */
    return bytes <= sb_min(SB_BOX_BYTES(cache), sb_multiply(SB_PASS_INPUT_BYTES, passes));
  }
  const size_t planes = self->form == SB_FORM_STENCIL ? groups * conv->group_inputs : SIZE_MAX;
  return bytes <= sb_min(sb_multiply(SB_STENCIL_INPUT_BYTES, planes), SB_BOX_BYTES(cache));
}

/* The most positions on the boxing's axis that fit, or 1. */
static size_t longest_box(const samebits_context *context, const sb_conv_plan *plan,
                          const sb_conv_choice *self) {
  size_t low = 1;
  size_t high = plan->conv.axes[self->boxing.axis].output;
  for (size_t count = high; low < high; count = high - (high - low) / 2) {
    if (box_fits(context, plan, self, count)) {
      low = count;
    } else {
      high = count - 1;
    }
  }
  return low;
}

/* Takes the outermost axis on which a box fits and the threads find enough to share. */
static void choose_boxing(const samebits_context *context, const sb_conv_plan *plan,
                          sb_conv_choice *self) {
  const sb_conv_geometry *conv = &plan->conv;
  sb_work *work = &self->work;
  const uint64_t least_ticks = conv->out_floats * sb_peak_ticks(context->kernels, conv->k);
  const size_t workers = sb_useful_workers(context, least_ticks);
  const size_t wanted = workers > 1 ? workers * SB_LEAST_SLICES_EACH : 1;
  const sb_side *columns = &work->columns;
  const size_t finest = columns->fine_unit ? columns->fine_unit : sb_max(columns->unit, 1);
  const size_t column_units = sb_divide_up(columns->size, finest);
  self->boxing = (sb_boxing){SB_DEPTH, 1, conv->output_plane};
  for (;; self->boxing.axis++) {
    const size_t size = conv->axes[self->boxing.axis].output;
    self->boxing.inner_pixels /= size;
    const bool too_few = work->items * size * column_units < wanted;
    if (self->boxing.axis == SB_WIDTH ||
        (size > 1 && !too_few && box_fits(context, plan, self, 1))) {
      work->rows = (sb_side){.size = size, .unit = 1, .most = longest_box(context, plan, self)};
      return;
    }
    self->boxing.outer_positions *= size;
    work->items *= size;
  }
}

static size_t tile_pixels(const sb_kernels *isa, sb_form form) {
  switch (form) {
  case SB_FORM_DOT:
    return isa->dot_strips->rows;
  case SB_FORM_DIRECT:
    return isa->direct_rows;
  case SB_FORM_BROADCAST:
    return isa->broadcast_rows;
  default:
    return sb_strip_columns(isa);
  }
}

/* To copy the input of a box for one group. */
static uint64_t staging_ticks(const sb_conv_plan *plan, const sb_conv_choice *self,
                              const sb_box *box, const sb_stage *stage) {
  const sb_kernels *isa = plan->isa;
  const sb_conv_geometry *conv = &plan->conv;
  const size_t groups = sb_least_piece_groups(plan, self->form);
  const size_t floats = input_floats(plan, self, box->axes[self->boxing.axis].count);
  if (self->form == SB_FORM_DOT) {
    return sb_gather_ticks(floats);
  }
  if (self->form == SB_FORM_DIRECT) {
    return conv->x.pixel > 1 ? sb_copy_ticks(floats) : sb_transpose_ticks(isa, floats);
  }
  if (self->form == SB_FORM_DEPTHWISE) {
    /* Channels first, x's planes stream, which halves a transpose's usual cost. */
    return (conv->x.pixel > 1 ? sb_copy_ticks(floats) : sb_transpose_ticks(isa, floats) / 2) /
           groups;
  }
  uint64_t ticks = SB_STAGED_SEGMENT_CYCLES * SB_CYCLE;
  for (size_t a = 0; a < SB_AXES; a++) {
    ticks *= stage->axes[a].segments;
  }
  const size_t row = stage->axes[SB_WIDTH].length;
  const bool long_rows = sb_stage_runs(stage, box).length > box->axes[SB_WIDTH].count &&
                         conv->axes[SB_WIDTH].kernel == 1;
  if (conv->x.pixel > 1) {
    /* A transpose takes as long for part of a square as for all of it. */
    const size_t channels = groups * conv->group_inputs;
    ticks += sb_transpose_ticks(isa, floats) * sb_round_up(channels, isa->width) / channels *
             (long_rows ? row : sb_round_up(row, isa->width)) / row;
  } else {
    /* A strided copy reads more than it keeps, and each row has its overhead. */
    ticks += sb_copy_ticks(floats) * sb_min(conv->axes[SB_WIDTH].stride, SB_MOST_STRIDE_COST) +
             (long_rows ? 0 : floats / row * SB_STAGED_ROW_CYCLES * SB_CYCLE);
  }
  return ticks / groups;
}

/* For each output, where a box has so many pixels, in runs of `run`. */
static uint64_t kernel_ticks(const sb_conv_plan *plan, const sb_conv_choice *self, size_t pixels,
                             size_t run) {
  const sb_kernels *isa = plan->isa;
  const sb_form form = self->form;
  const size_t channels = plan->conv.group_outputs;
  const size_t k = plan->conv.k;
  switch (form) {
  case SB_FORM_DOT:
    if (plan->pooling) {
      const uint64_t tap = SB_POOLING_STEP_CYCLES * SB_CYCLE + sb_transpose_ticks(isa, isa->width);
      const uint64_t rows = k / plan->conv.axes[SB_WIDTH].kernel + 1;
      return (k * tap + rows * SB_TILE_SLOTS * SB_CYCLE) / sb_least_piece_groups(plan, form);
    }
    return sb_dot_ticks(isa, pixels, channels, k);
  case SB_FORM_DIRECT:
    return (sb_pairs_on_rows(isa, k) ? sb_paired_ticks : sb_direct_ticks)(isa, pixels, channels, k);
  case SB_FORM_STENCIL:
    return sb_stencil_ticks(isa, run, k);
  case SB_FORM_DEPTHWISE:
    return sb_depthwise_ticks(isa, plan->conv.groups, k);
  case SB_FORM_BROADCAST:
    return sb_broadcast_ticks(isa, run, channels, k, self->strip > sb_strip_columns(isa));
  default:
    if (sb_pairs_chains(isa, k) && channels >= isa->paired_rows) {
      return sb_paired_ticks(isa, channels, run, k);
    }
    /* A strip's vectors come from all over the staged input, where no prefetcher follows. */
    return sb_broadcast_ticks(isa, channels, run, k, false) +
           k * SB_CYCLE * SB_FIRST_TOUCH_CYCLES / isa->width / channels;
  }
}

static void estimate(const sb_conv_plan *plan, sb_conv_choice *self) {
  const sb_kernels *isa = plan->isa;
  const sb_conv_geometry *conv = &plan->conv;
  const sb_form form = self->form;
  sb_work *work = &self->work;
  const size_t count =
      sb_divide_up(work->rows.size, sb_divide_up(work->rows.size, work->rows.most));
  const sb_box box = sb_conv_box(conv, self->boxing.axis, 0, (sb_range){0, count});
  const sb_stage stage = sb_stage_layout(conv, &box, form == SB_FORM_PIXELS);

  const size_t run = sb_stage_runs(&stage, &box).length;
  if (form == SB_FORM_BROADCAST && sb_gains_by_wide_tiles(isa, run, conv->group_outputs, conv->k)) {
    work->columns.unit = self->strip = sb_widest_tile(isa, true);
  }
  uint64_t ticks = kernel_ticks(plan, self, count * self->boxing.inner_pixels, run);
  ticks += form == SB_FORM_PIXELS ? ticks / SB_PIXEL_VECTORS_LOSS : 0;
  if (!sb_writes_in_place(plan, form)) {
    const size_t channels = sb_least_piece_groups(plan, form) * conv->group_outputs;
    ticks += sb_transpose_ticks(isa, sb_round_up(channels, isa->width)) / channels;
  }
  const bool packs = !plan->w_in_panels && sb_reads_panels(form);
  work->output_ticks = ticks * self->boxing.inner_pixels;
  work->rows.ticks = staging_ticks(plan, self, &box, &stage) / count;
  work->columns.ticks =
      (plan->pooling ? 0 : sb_copy_ticks(conv->k)) + (packs ? sb_transpose_ticks(isa, conv->k) : 0);
  if (sb_spans_groups(plan, form)) {
    /* Each column is a group, which brings its own input. */
    work->output_ticks = work->output_ticks * conv->group_outputs + work->rows.ticks;
    work->columns.ticks *= conv->group_outputs;
    work->rows.ticks = 0;
  }
}

/* Only to share the work among threads, since there is one form to choose from. */
static void estimate_transposed(const sb_conv_plan *plan, sb_conv_choice *self) {
  const sb_conv_geometry *conv = &plan->conv;
  const size_t terms = sb_most_phase_taps(conv) * conv->group_inputs;
  const size_t channels = sb_spans_groups(plan, self->form) ? conv->group_outputs : 1;
  const uint64_t ticks = sb_peak_ticks(plan->isa, terms) + sb_gather_ticks(1);
  self->work.output_ticks = ticks * self->boxing.inner_pixels * channels;
  self->work.columns.ticks = sb_copy_ticks(conv->k) * channels;
}

static sb_conv_choice consider_form(const samebits_context *context, const sb_conv_plan *plan,
                                    sb_form form) {
  const sb_kernels *isa = plan->isa;
  const sb_conv_geometry *conv = &plan->conv;
  sb_conv_choice self = {
      .form = form, .strip = sb_strip_columns(isa), .work.items = conv->batch * conv->groups};
  sb_side *columns = &self.work.columns;
  *columns = (sb_side){.size = conv->group_outputs, .unit = 1, .most = SIZE_MAX};
  if (sb_spans_groups(plan, form)) {
    self.work.items = conv->batch;
    columns->size = conv->groups;
    columns->unit = sb_least_piece_groups(plan, form);
  } else if (form == SB_FORM_DOT) {
    columns->unit = isa->dot_strips->columns;
  } else if (form == SB_FORM_PIXELS) {
    columns->unit = isa->width;
    columns->most = sb_rows_in(SB_CONV_W_BYTES(context->cache_bytes), conv->k);
  } else if (sb_reads_panels(form)) {
    self.strip = form == SB_FORM_DIRECT ? isa->direct_vectors * isa->width : self.strip;
    columns->unit = self.strip;
    columns->fine_unit = isa->width;
  }
  choose_boxing(context, plan, &self);
  /* Boxes within a row are whole tiles long, where there is room for that. */
  const size_t tile =
      sb_multiply(tile_pixels(isa, form), conv->transposed ? conv->axes[SB_WIDTH].stride : 1);
  if (self.boxing.axis == SB_WIDTH && self.work.rows.most / 2 >= tile) {
    self.work.rows.unit = tile;
    self.work.rows.most -= self.work.rows.most < self.work.rows.size ? tile / 2 : 0;
  }
  if (self.boxing.axis == SB_WIDTH && form == SB_FORM_DIRECT) {
    self.work.rows.unit = tile;
    self.work.rows.whole_units = true;
  }
  (conv->transposed ? estimate_transposed : estimate)(plan, &self);
  return self;
}

/* Whether the layer is a matmul of rows that are cheap to gather, and enough for a tile. */
static bool has_pixel_rows(const samebits_context *context, const sb_conv_plan *plan) {
  const sb_conv_geometry *conv = &plan->conv;
  bool inside = conv->taps == 1;
  for (const sb_axis *axis = conv->axes; axis < conv->axes + SB_AXES; axis++) {
    inside = inside && !axis->pad && sb_input_position(axis, axis->output - 1, 0) < axis->input;
  }
  return inside && (conv->x.pixel > 1 || sb_is_pointwise(conv)) &&
         !sb_spans_groups(plan, SB_FORM_DIRECT) &&
         sb_direct_serves(context, conv->axes[SB_WIDTH].output, conv->group_outputs, conv->k);
}

static bool can_serve(const samebits_context *context, const sb_conv_plan *plan, sb_form form) {
  const size_t k = plan->conv.k;
  const bool reads_panels = sb_reads_panels(form);
  if (plan->pooling && reads_panels) {
    return false;
  }
  if (form == SB_FORM_DIRECT) {
    return has_pixel_rows(context, plan);
  }
  if (plan->w_in_panels) {
    return reads_panels;
  }
  if (form == SB_FORM_DEPTHWISE) {
    const sb_box pixel = {{{0, 1}, {0, 1}, {0, 1}}};
    return plan->conv.group_inputs == 1 && plan->conv.group_outputs == 1 &&
           sb_lay_out_depthwise(plan->isa, &plan->conv, &pixel).floats <=
               SB_MOST_PANEL_BYTES / 2 / sizeof(float);
  }
  const size_t strip_floats = sb_multiply(k, sb_strip_columns(plan->isa));
  if (form == SB_FORM_STENCIL) {
    return k > 0 && k <= SB_MOST_INPUT_BYTES / SB_CACHE_LINE;
  }
  return form == SB_FORM_DOT || (k > 0 && strip_floats <= SB_MOST_PANEL_BYTES / sizeof(float));
}

sb_conv_choice sb_choose_form(const samebits_context *context, const sb_conv_plan *plan) {
  if (plan->conv.transposed) {
    const bool narrow = plan->conv.group_outputs < plan->isa->width;
    return consider_form(context, plan, narrow ? SB_FORM_PIXELS : SB_FORM_BROADCAST);
  }
  if (context->form != SB_FORM_BY_SHAPE && can_serve(context, plan, context->form)) {
    return consider_form(context, plan, context->form);
  }
  sb_conv_choice best = {.form = SB_FORM_BY_SHAPE};
  for (sb_form form = SB_FORM_DOT; form < SB_FORM_COUNT; form++) {
    /* Direct tiles do all that those would, and read their rows in order. */
    const bool outdone = form == SB_FORM_BROADCAST && can_serve(context, plan, SB_FORM_DIRECT);
    if (!outdone && can_serve(context, plan, form)) {
      const sb_conv_choice next = consider_form(context, plan, form);
      if (best.form == SB_FORM_BY_SHAPE || sb_work_ticks(&next.work) < sb_work_ticks(&best.work)) {
        best = next;
      }
    }
  }
  return best;
}
