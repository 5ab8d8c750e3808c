#include "conv_plan.h"

#include "broadcast.h"
#include "checks.h"
#include "costs.h"
#include "dot.h"
#include "sizes.h"
#include "weights.h"

/* A worker's scratch is a box's input, a block of weights in panels (half as large again at an
 * edge), and the box's results. These limits hold the three under 4 MiB. */
#define MOST_INPUT_BYTES (2048 * SB_KIB)
#define MOST_PANEL_BYTES (1024 * SB_KIB)
#define MOST_BOX_PIXELS 1024
#define STAGED_ROW_CYCLES 4
/* A box may outgrow the cache to reach this many pixels, since each box reads all the weights. */
#define WANTED_BOX_PIXELS 64
/* A stencil reads each input many times, and nothing else: it belongs in the first-level cache. */
#define STENCIL_INPUT_BYTES (16 * SB_KIB)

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

/* One way to run the call. */
typedef struct {
  sb_form form;
  sb_boxing boxing;
  sb_work work;
} candidate;

static size_t input_floats(const sb_kernels *isa, const sb_conv_geometry *conv,
                           const candidate *self, size_t count) {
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
                     const candidate *self, size_t count) {
  const size_t pixels = count * self->boxing.inner_pixels;
  /* Patches are there twice: gathered, then interleaved. */
  const size_t copies = self->form == SB_FORM_DOT ? 2 : 1;
  const size_t bytes =
      sb_multiply(input_floats(context->kernels, conv, self, count), copies * sizeof(float));
  if (pixels <= WANTED_BOX_PIXELS) {
    return bytes <= MOST_INPUT_BYTES;
  }
  if (self->form == SB_FORM_STENCIL) {
    return bytes <= STENCIL_INPUT_BYTES;
  }
  return bytes <= context->cache_bytes / (self->form == SB_FORM_DEPTHWISE ? 6 : 3) &&
         (self->form == SB_FORM_PIXELS || pixels <= MOST_BOX_PIXELS);
}

/* The most positions on the boxing's axis that fit, or 1. */
static size_t longest_box(const samebits_context *context, const sb_conv_geometry *conv,
                          const candidate *self) {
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
                          candidate *self) {
  sb_work *work = &self->work;
  const uint64_t least_ticks = conv->out_floats * sb_peak_ticks(context->kernels, conv->k);
  const size_t workers = sb_useful_workers(context, least_ticks);
  const size_t wanted = workers > 1 ? workers * SB_PIECES_PER_WORKER : 1;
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

static void estimate(const sb_conv_plan *plan, candidate *self) {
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
      sb_copy_ticks(input) * sb_min(conv->axes[SB_WIDTH].stride, 4) +
      (run == box.axes[SB_WIDTH].count ? staged_rows * STAGED_ROW_CYCLES * SB_CYCLE : 0);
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
      const uint64_t first_touch = conv->k * SB_CYCLE * 3 / isa->width / channels;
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

static candidate consider(const samebits_context *context, const sb_conv_plan *plan, sb_form form) {
  const sb_kernels *isa = plan->isa;
  const sb_conv_geometry *conv = &plan->conv;
  candidate self = {.form = form, .work.items = conv->batch * conv->groups};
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
    columns->most = sb_rows_in(context->cache_bytes / 3, conv->k);
  } else {
    columns->unit = sb_strip_columns(isa);
    columns->fine_unit = isa->width;
    columns->most = plan->w_in_panels ? SIZE_MAX : sb_rows_in(context->cache_bytes / 3, conv->k);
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
               MOST_PANEL_BYTES / 2 / sizeof(float);
  }
  const size_t strip_floats = sb_multiply(k, sb_strip_columns(plan->isa));
  return form == SB_FORM_DOT || (k > 0 && strip_floats <= MOST_PANEL_BYTES / sizeof(float));
}

static candidate choose_form(const samebits_context *context, const sb_conv_plan *plan) {
  if (context->form != SB_FORM_BY_SHAPE && can_serve(plan, context->form)) {
    return consider(context, plan, context->form);
  }
  candidate best = {.form = SB_FORM_BY_SHAPE};
  for (sb_form form = SB_FORM_DOT; form < SB_FORM_COUNT; form++) {
    if (can_serve(plan, form)) {
      const candidate next = consider(context, plan, form);
      if (best.form == SB_FORM_BY_SHAPE || sb_work_ticks(&next.work) < sb_work_ticks(&best.work)) {
        best = next;
      }
    }
  }
  return best;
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
         conv->input_plane % (4 * SB_CACHE_LINE / sizeof(float)) &&
         conv->k <= sb_rows_in(context->cache_bytes / 2, conv->input_plane);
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
    const size_t fitting = sb_min(sb_rows_in(STENCIL_INPUT_BYTES, group_floats), conv->groups);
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

static void adopt(const samebits_context *context, candidate chosen, sb_conv_plan *plan) {
  plan->form = chosen.form;
  plan->boxing = chosen.boxing;
  plan->job.grid = sb_plan_grid(context, &chosen.work);
  plan->x_in_place = reads_in_place(context, plan);
  lay_out_scratch(plan);
}

void sb_plan_stencils(const samebits_context *context, sb_conv_plan *plan) {
  adopt(context, consider(context, plan, SB_FORM_STENCIL), plan);
}

samebits_status sb_plan_conv(const samebits_context *context, const samebits_conv_desc *desc,
                             sb_conv_plan *plan) {
  static const float nothing = 0; /* stands in for NULL operands that have no elements */
  const sb_conv_geometry *conv = &plan->conv;
  SB_TRY(sb_conv_whole_geometry(desc, &plan->conv));
  const samebits_weights *packed = desc->packed_w;
  SB_TRY(sb_check_packed(packed, desc->w, context->kernels, conv->groups, conv->group_outputs,
                         conv->k));
  SB_TRY(sb_plan_epilogue(context->kernels, desc->activation, desc->residual, desc->out,
                          &plan->epilogue));
  plan->job = (sb_job){.prepare = sb_conv_prepare, .compute = sb_conv_compute};
  if (conv->out_floats == 0) {
    return SAMEBITS_OK;
  }
  plan->isa = context->kernels;
  plan->x = conv->x_floats ? desc->x : &nothing;
  plan->w = conv->k ? desc->w : &nothing;
  plan->bias = desc->bias;
  plan->out = desc->out;
  plan->w_group_stride = packed ? packed->group_stride : conv->group_outputs * conv->k;
  plan->w_in_panels = packed && packed->in_panels;
  if (packed) {
    plan->w = packed->data;
  }

  adopt(context, choose_form(context, plan), plan);
  return SAMEBITS_OK;
}
