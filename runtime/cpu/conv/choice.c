/* Prices the forms that can serve a convolution, each with the boxes that suit it. */
#include "cpu/conv/plan.h"
#include "cpu/costs.h"
#include "cpu/tiles/tiles.h"

static size_t input_floats(const sb_kernels *isa, const sb_conv_geometry *conv,
                           const sb_conv_choice *self, size_t count) {
  if (self->form == SB_FORM_DOT) {
    return sb_multiply(sb_multiply(count, self->boxing.inner_pixels), conv->k);
  }
  const sb_box box = sb_conv_box(conv, self->boxing.axis, 0, (sb_range){0, count});
  if (self->form == SB_FORM_DEPTHWISE) {
    return sb_lay_out_depthwise(isa, conv, &box).floats;
  }
  const sb_stage stage = sb_stage_layout(conv, &box, self->form == SB_FORM_PIXELS);
  return sb_stage_floats(&stage, conv->group_inputs);
}

static bool box_fits(const samebits_context *context, const sb_conv_geometry *conv,
                     const sb_conv_choice *self, size_t count) {
  const size_t pixels = count * self->boxing.inner_pixels;
  /* Patches are there twice: gathered, then interleaved. */
  const size_t copies = self->form == SB_FORM_DOT ? 2 : 1;
  const size_t bytes =
      sb_multiply(input_floats(context->kernels, conv, self, count), copies * sizeof(float));
  if (pixels <= SB_WANTED_BOX_PIXELS) {
    return bytes <= SB_MOST_INPUT_BYTES;
  }
  if (self->form == SB_FORM_STENCIL) {
    return bytes <= SB_STENCIL_INPUT_BYTES;
  }
  const size_t cache = context->cache_bytes;
  return bytes <=
             (self->form == SB_FORM_DEPTHWISE ? SB_DEPTHWISE_BYTES(cache) : SB_BOX_BYTES(cache)) &&
         (self->form == SB_FORM_PIXELS || pixels <= SB_MOST_BOX_PIXELS);
}

/* The most positions on the boxing's axis that fit, or 1. */
static size_t longest_box(const samebits_context *context, const sb_conv_geometry *conv,
                          const sb_conv_choice *self) {
  size_t low = 1;
  size_t high = conv->axes[self->boxing.axis].output;
  for (size_t count = high; low < high; count = high - (high - low) / 2) {
    if (box_fits(context, conv, self, count)) {
      low = count;
    } else {
      high = count - 1;
    }
  }
  return low;
}

/* Takes the outermost axis on which a box fits and the threads find enough to share. */
static void choose_boxing(const samebits_context *context, const sb_conv_geometry *conv,
                          sb_conv_choice *self) {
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
        (size > 1 && !too_few && box_fits(context, conv, self, 1))) {
      work->rows = (sb_side){.size = size, .unit = 1, .most = longest_box(context, conv, self)};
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
  case SB_FORM_BROADCAST:
    return isa->broadcast_rows;
  default:
    return sb_strip_columns(isa);
  }
}

static void estimate(const sb_conv_plan *plan, sb_conv_choice *self) {
  const sb_kernels *isa = plan->isa;
  const sb_conv_geometry *conv = &plan->conv;
  sb_work *work = &self->work;
  const size_t count =
      sb_divide_up(work->rows.size, sb_divide_up(work->rows.size, work->rows.most));
  const sb_box box = sb_conv_box(conv, self->boxing.axis, 0, (sb_range){0, count});
  const sb_stage stage = sb_stage_layout(conv, &box, self->form == SB_FORM_PIXELS);
  const size_t run = sb_stage_runs(&stage, &box).length;
  const size_t channels = conv->group_outputs;
  const size_t input = input_floats(isa, conv, self, count) / count;

  uint64_t ticks = 0;
  /* A strided copy reads more than it keeps, and each row has its overhead. */
  const size_t staged_rows = input / stage.axes[SB_WIDTH].length;
  work->rows.ticks =
      sb_copy_ticks(input) * sb_min(conv->axes[SB_WIDTH].stride, SB_MOST_STRIDE_COST) +
      (run == box.axes[SB_WIDTH].count ? staged_rows * SB_STAGED_ROW_CYCLES * SB_CYCLE : 0);
  work->columns.ticks = sb_copy_ticks(conv->k);
  switch (self->form) {
  case SB_FORM_DOT:
    ticks = sb_dot_ticks(isa, count * self->boxing.inner_pixels, channels, conv->k) +
            sb_transpose_ticks(isa, 1);
    work->rows.ticks = sb_gather_ticks(input);
    break;
  case SB_FORM_STENCIL:
    ticks = sb_stencil_ticks(isa, run, conv->k);
    break;
  case SB_FORM_DEPTHWISE:
    ticks = sb_depthwise_ticks(isa, conv->groups, conv->k);
    /* In x the channels are planes that stream, which halves the usual cost. */
    work->rows.ticks = sb_transpose_ticks(isa, input) / 2 / sb_min(isa->width, conv->groups);
    break;
  default:
    if (self->form == SB_FORM_BROADCAST) {
      ticks = sb_broadcast_ticks(isa, run, channels, conv->k) + sb_transpose_ticks(isa, 1);
    } else if (sb_pairs_chains(isa, conv->k) && channels >= isa->paired_rows) {
      ticks = sb_paired_ticks(isa, channels, run, conv->k);
    } else {
      /* A strip's vectors come from all over the staged input, where no prefetcher follows. */
      const uint64_t first_touch =
          conv->k * SB_CYCLE * SB_FIRST_TOUCH_CYCLES / isa->width / channels;
      ticks = sb_broadcast_ticks(isa, channels, run, conv->k) + first_touch;
    }
    work->columns.ticks += plan->w_in_panels ? 0 : sb_transpose_ticks(isa, conv->k);
  }
  work->output_ticks = ticks * self->boxing.inner_pixels;
  if (sb_spans_groups(self->form)) {
    /* Its columns bring their own inputs. */
    work->output_ticks += work->rows.ticks / channels;
    work->rows.ticks = 0;
  }
}

sb_conv_choice sb_consider_form(const samebits_context *context, const sb_conv_plan *plan,
                                sb_form form) {
  const sb_kernels *isa = plan->isa;
  const sb_conv_geometry *conv = &plan->conv;
  sb_conv_choice self = {.form = form, .work.items = conv->batch * conv->groups};
  sb_side *columns = &self.work.columns;
  *columns = (sb_side){.size = conv->group_outputs, .most = SIZE_MAX};
  if (sb_spans_groups(form)) {
    self.work.items = conv->batch;
    columns->size *= conv->groups;
    columns->unit = form == SB_FORM_DEPTHWISE ? isa->width : 1;
  } else if (form == SB_FORM_DOT) {
    columns->unit = isa->dot_strips->columns;
  } else if (form == SB_FORM_PIXELS) {
    columns->unit = isa->width;
    columns->most = sb_rows_in(SB_CONV_W_BYTES(context->cache_bytes), conv->k);
  } else {
    columns->unit = sb_strip_columns(isa);
    columns->fine_unit = isa->width;
    columns->most =
        plan->w_in_panels ? SIZE_MAX : sb_rows_in(SB_CONV_W_BYTES(context->cache_bytes), conv->k);
  }
  choose_boxing(context, conv, &self);
  /* Boxes within a row are whole tiles long, where there is room for that. */
  const size_t tile = tile_pixels(isa, form);
  if (self.boxing.axis == SB_WIDTH && self.work.rows.most >= 2 * tile) {
    self.work.rows.unit = tile;
    self.work.rows.most -= self.work.rows.most < self.work.rows.size ? tile / 2 : 0;
  }
  estimate(plan, &self);
  return self;
}

static bool can_serve(const sb_conv_plan *plan, sb_form form) {
  const size_t k = plan->conv.k;
  if (form == SB_FORM_PAIRED) {
    return false;
  }
  const bool reads_panels = form == SB_FORM_BROADCAST || form == SB_FORM_PIXELS;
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
  return form == SB_FORM_DOT || (k > 0 && strip_floats <= SB_MOST_PANEL_BYTES / sizeof(float));
}

sb_conv_choice sb_choose_form(const samebits_context *context, const sb_conv_plan *plan) {
  if (context->form != SB_FORM_BY_SHAPE && can_serve(plan, context->form)) {
    return sb_consider_form(context, plan, context->form);
  }
  sb_conv_choice best = {.form = SB_FORM_BY_SHAPE};
  for (sb_form form = SB_FORM_DOT; form < SB_FORM_COUNT; form++) {
    if (can_serve(plan, form)) {
      const sb_conv_choice next = sb_consider_form(context, plan, form);
      if (best.form == SB_FORM_BY_SHAPE || sb_work_ticks(&next.work) < sb_work_ticks(&best.work)) {
        best = next;
      }
    }
  }
  return best;
}
