/* Plans a matmul, and has its public calls. */
#include "cpu/matmul/plan.h"

#include "cpu/costs.h"
#include "cpu/weights.h"

/* Not `w16`, which a scratch query may leave NULL. */
static bool has_halves(const sb_matmul_shape *shape) {
  return shape->w_dtype != SAMEBITS_FLOAT32 && shape->k > 0;
}

/* Whether the broadcast and paired tiles read the weights from where they are. */
static bool reads_panels(const sb_matmul_plan *plan) {
  return plan->w_in_panels && (plan->tiles_widen || !has_halves(&plan->shape));
}

static sb_work dot_work(const samebits_context *context, const sb_matmul_shape *shape) {
  const sb_kernels *isa = context->kernels;
  const size_t k = shape->k;
  /* A block of x stays in the core's cache while the weights stream past. Weights in [k, n] layout
   * are first copied, a strip at a time. With one row of weights, x is read in place. */
  const bool copies_w = shape->w_term != 1;
  const bool one_column = shape->n == 1;
  return (sb_work){
      .rows = {.size = shape->rows.size,
               .unit = isa->dot_strips->rows,
               .most =
                   one_column ? SIZE_MAX : sb_rows_in(SB_X_BLOCK_BYTES(context->cache_bytes), k),
               .ticks = sb_copy_ticks(one_column || isa->dot_group == 1 ? k : 2 * k)},
      .columns = {.size = shape->n,
                  .unit = isa->dot_strips->columns,
                  .most = copies_w ? 0 : SIZE_MAX,
                  .ticks = copies_w ? sb_gather_ticks(k) : sb_copy_ticks(k)},
      .output_ticks = one_column ? 1 : sb_dot_ticks(isa, shape->rows.size, shape->n, k),
  };
}

/* For one row. Transposes move whole squares. */
static uint64_t packing_ticks(const sb_kernels *isa, size_t k) {
  return sb_transpose_ticks(isa, sb_round_up(k, isa->width));
}

static size_t strip_vectors(const samebits_context *context, const sb_matmul_plan *plan) {
  const sb_kernels *isa = context->kernels;
  const sb_matmul_shape *shape = &plan->shape;
  if (shape->rows.size == 1 || plan->tiles_widen) {
    return isa->lone_row_vectors;
  }
  const bool fits =
      sb_strip_columns(isa) <= sb_rows_in(SB_W_STRIP_BYTES(context->cache_bytes), shape->k);
  return fits || isa->broadcast_vectors < 3 ? isa->broadcast_vectors : isa->broadcast_vectors - 1;
}

/* A block of weights stays in the core's cache while the rows of x stream past. */
static sb_side panel_columns(const samebits_context *context, const sb_matmul_plan *plan) {
  const sb_kernels *isa = context->kernels;
  const sb_matmul_shape *shape = &plan->shape;
  const size_t k = shape->k;
  const bool read_once = reads_panels(plan) && shape->rows.size < isa->broadcast_rows;
  return (sb_side){
      .size = shape->n,
      .unit = strip_vectors(context, plan) * isa->width,
      .most = read_once ? SIZE_MAX : sb_rows_in(SB_W_BLOCK_BYTES(context->cache_bytes), k),
      .ticks = sb_copy_ticks(k) + (plan->w_in_panels ? 0 : packing_ticks(isa, k)),
      .fine_unit = shape->rows.size == 1 || plan->tiles_widen ? 0 : isa->width,
  };
}

static sb_work form_work(const samebits_context *context, const sb_matmul_plan *plan,
                         sb_form form) {
  const sb_kernels *isa = context->kernels;
  const sb_matmul_shape *shape = &plan->shape;
  const size_t k = shape->k;
  sb_work work = {.rows = {.size = shape->rows.size, .ticks = sb_copy_ticks(k)}};
  if (form == SB_FORM_DOT) {
    work = dot_work(context, shape);
  } else if (form == SB_FORM_PAIRED) {
    work.rows.unit = isa->paired_rows;
    work.rows.whole_units = true;
    work.rows.most = sb_rows_in(SB_X_BLOCK_BYTES(context->cache_bytes), k);
    work.columns = panel_columns(context, plan);
    work.columns.unit = isa->paired_vectors * isa->width;
    work.columns.most = sb_rows_in(SB_PAIRED_W_BYTES, k);
    if (shape->rows.size > isa->paired_rows) {
      work.columns.ticks += sb_copy_ticks(k); /* they come in bursts, and nothing prefetches them */
    }
    work.output_ticks = sb_paired_ticks(isa, shape->rows.size, shape->n, k);
  } else {
    work.rows.unit = isa->width;
    work.rows.most = sb_rows_in(SB_MOST_X_PANEL_BYTES, k);
    work.rows.ticks += packing_ticks(isa, k);
    work.columns = panel_columns(context, plan);
    work.output_ticks = sb_broadcast_ticks(isa, shape->rows.size, shape->n, k);
  }
  work.items = 1;
  for (size_t i = 0; i < shape->batch_rank; i++) {
    work.items *= shape->batch[i].size;
  }
  return work;
}

static bool can_serve(const sb_matmul_plan *plan, sb_form form) {
  const sb_matmul_shape *shape = &plan->shape;
  const bool has_panels = plan->w_in_panels || (shape->k > 0 && shape->k <= SB_MOST_K_TO_PACK);
  switch (form) {
  case SB_FORM_DOT:
    return !plan->w_in_panels;
  case SB_FORM_PAIRED:
    return has_panels && !plan->tiles_widen && plan->isa->paired_rows &&
           shape->rows.size >= plan->isa->paired_rows;
  default:
    return has_panels && form == SB_FORM_BROADCAST;
  }
}

static sb_form choose_form(const samebits_context *context, const sb_matmul_plan *plan) {
  if (can_serve(plan, context->form)) {
    return context->form;
  }
  const sb_matmul_shape *shape = &plan->shape;
  sb_form best = SB_FORM_BY_SHAPE;
  /* At short k the broadcast form would run paired tiles too, after a needless copy of x. */
  const bool pairs = sb_pairs_chains(plan->isa, shape->k) && can_serve(plan, SB_FORM_PAIRED);
  const sb_form last = pairs ? SB_FORM_PAIRED : SB_FORM_BROADCAST;
  uint64_t best_ticks = UINT64_MAX;
  for (sb_form form = SB_FORM_DOT; form <= last; form++) {
    if (can_serve(plan, form)) {
      const sb_work work = form_work(context, plan, form);
      const uint64_t ticks =
          sb_work_ticks(&work) + (form == SB_FORM_BROADCAST ? sb_tables_ticks(shape->k) : 0);
      best = ticks < best_ticks ? form : best;
      best_ticks = ticks < best_ticks ? ticks : best_ticks;
    }
  }
  return best;
}

static bool is_tiny(const samebits_context *context, const sb_matmul_shape *shape) {
  const size_t product = sb_multiply(shape->rows.size * shape->n, sb_max(shape->k, 1));
  return product <= SB_TINY_PRODUCT && shape->batch_rank == 0 && context->form == SB_FORM_BY_SHAPE;
}

static sb_form tiny_form(const sb_matmul_plan *plan) {
  if (!plan->w_in_panels) {
    return SB_FORM_DOT;
  }
  return can_serve(plan, SB_FORM_PAIRED) ? SB_FORM_PAIRED : SB_FORM_BROADCAST;
}

/* How many of a slice's columns the dot form holds in scratch at once. */
static size_t copied_columns(const sb_matmul_plan *plan, size_t columns) {
  if (!has_halves(&plan->shape)) {
    return plan->shape.w_term != 1 ? columns : 0;
  }
  const size_t strip = plan->isa->dot_strips->columns;
  return plan->tiles_widen ? 0 : sb_min(columns, sb_widened_columns(plan) + strip);
}

static void lay_out_scratch(sb_matmul_plan *plan) {
  sb_job *job = &plan->job;
  const size_t k = plan->shape.k;
  const size_t rows = sb_largest_block(&job->grid.rows);
  const size_t columns = sb_largest_block(&job->grid.columns);
  size_t x_floats = 0;
  size_t w_floats = 0;
  job->shared_bytes = job->worker_bytes = 0;
  if (plan->form == SB_FORM_DOT) {
    job->prepare = NULL;
    job->compute = sb_matmul_by_dot;
    x_floats = plan->shape.n > 1 ? sb_interleaved_floats(plan->isa, rows, k) : 0;
    w_floats = sb_multiply(copied_columns(plan, columns), k);
  } else {
    job->prepare = sb_matmul_prepare_panels;
    job->compute = sb_matmul_by_broadcast;
    plan->few_rows =
        plan->form == SB_FORM_BROADCAST && 2 * plan->shape.rows.size <= plan->isa->broadcast_rows;
    sb_reserve(&job->shared_bytes, k, sizeof(size_t));
    plan->by_term_at = sb_reserve(&job->shared_bytes, k, sizeof(size_t));
    plan->x_offsets_at = sb_reserve(&job->shared_bytes, plan->few_rows ? k : 0, sizeof(size_t));
    if (plan->form == SB_FORM_BROADCAST) {
      x_floats = plan->few_rows ? rows * k : sb_panels_floats(plan->isa, rows, k);
    }
    w_floats = reads_panels(plan) ? 0 : sb_panels_floats(plan->isa, columns, k);
  }
  sb_reserve(&job->worker_bytes, x_floats, sizeof(float));
  plan->w_at = sb_reserve(&job->worker_bytes, w_floats, sizeof(float));
}

static void find_weights(const samebits_matmul_desc *desc, sb_matmul_plan *plan) {
  const sb_matmul_shape *shape = &plan->shape;
  const sb_weights *packed = (const sb_weights *)desc->packed_w;
  plan->w_in_panels = packed && packed->in_panels;
  plan->w = NULL;
  plan->w16 = NULL;
  if (!has_halves(shape)) {
    plan->w = packed ? packed->data : sb_readable(desc->w, desc->k);
  } else {
    plan->w16 = packed ? packed->data : desc->w_data;
  }
  /* Widening panels into scratch costs more than a few passes over them. */
  const size_t rows = shape->rows.size;
  const bool few = rows == 1 || (plan->w_in_panels && 2 * rows <= plan->isa->broadcast_rows);
  plan->tiles_widen = has_halves(shape) && few && shape->w_term == 1 &&
                      plan->isa->halves[shape->w_dtype].lone_row &&
                      sb_isa_for_halves(plan->isa) == plan->isa;
}

samebits_status sb_plan_matmul(const samebits_context *context, const samebits_matmul_desc *desc,
                               sb_matmul_plan *plan) {
  const sb_matmul_shape *shape = &plan->shape;
  SB_TRY(sb_describe_matmul(desc, context->kernels->id.name, &plan->shape));
  plan->epilogue = sb_plan_epilogue(context->kernels, desc->activation, desc->residual, desc->out);
  plan->isa = context->kernels;
  plan->x = sb_readable(desc->x, desc->k);
  plan->bias = desc->bias;
  plan->out = desc->out;
  plan->extended = shape->zero_extended ? desc->k % sb_lanes : 0;
  find_weights(desc, plan);
  if (shape->out_span == 0) {
    plan->job = (sb_job){0};
    return SAMEBITS_OK;
  }
  if (is_tiny(context, shape)) {
    plan->form = tiny_form(plan);
    plan->job.grid = sb_one_slice(shape->rows.size, shape->n);
  } else {
    plan->form = choose_form(context, plan);
    const sb_work work = form_work(context, plan, plan->form);
    plan->job.grid = sb_plan_grid(context, &work);
  }
  lay_out_scratch(plan);
  return SAMEBITS_OK;
}

samebits_status samebits_matmul(samebits_context *context, const samebits_matmul_desc *desc) {
  const samebits_context *settings = sb_context(context);
  sb_matmul_plan plan;
  SB_TRY(sb_plan_matmul(settings, desc, &plan));
  SB_TRY(sb_check_matmul_memory(desc, &plan.shape));
  return sb_run_job(settings, &plan.job, desc->scratch, desc->scratch_bytes);
}

samebits_status samebits_linear(samebits_context *context, size_t m, size_t n, size_t k,
                                const float *x, const float *w, const float *bias, float *out) {
  return samebits_matmul(
      context,
      &(samebits_matmul_desc){.m = m, .n = n, .k = k, .x = x, .w = w, .bias = bias, .out = out});
}

samebits_status samebits_matmul_scratch_bytes(const samebits_context *context,
                                              const samebits_matmul_desc *desc, size_t *bytes) {
  sb_matmul_plan plan;
  SB_TRY(sb_plan_matmul(sb_context(context), desc, &plan));
  return sb_job_scratch_bytes(&plan.job, bytes);
}

samebits_status samebits_matmul_pack(const samebits_context *context,
                                     const samebits_matmul_desc *desc, samebits_weights **weights) {
  sb_matmul_shape shape;
  SB_TRY(sb_describe_matmul_weights(desc, &shape));
  if (shape.w_dtype != SAMEBITS_FLOAT32) {
    const sb_halves w16 = {desc->w_data, shape.w_row, shape.w_term, shape.w_dtype};
    return sb_pack_halves(sb_context(context)->kernels, w16, shape.n, shape.k, weights);
  }
  const sb_matrix w = {desc->w, shape.w_row, shape.w_term};
  return sb_pack_weights(sb_context(context)->kernels, w, 1, shape.n, shape.k, weights);
}
