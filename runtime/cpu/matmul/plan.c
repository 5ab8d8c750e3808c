/* Plans a matmul, and has its public calls. */
#include "cpu/matmul/plan.h"

#include "cpu/costs.h"
#include "cpu/weights.h"

static bool can_serve(const samebits_context *context, const sb_matmul_plan *plan, sb_form form) {
  const sb_matmul_shape *shape = &plan->shape;
  switch (form) {
  case SB_FORM_DOT:
    return !plan->w_in_panels;
  case SB_FORM_DIRECT:
    return !plan->tiles_widen && sb_direct_serves(context, shape->rows.size, shape->n, shape->k);
  default:
    return shape->k > 0 && form == SB_FORM_BROADCAST;
  }
}

/* Broadcast tiles need a copy of x. Where direct ones can serve, that repays only if the rows are
 * too long for them, or so few that the weights set the pace. */
static bool may_gain_by_broadcast(const samebits_context *context, const sb_matmul_plan *plan) {
  const sb_matmul_shape *shape = &plan->shape;
  return !can_serve(context, plan, SB_FORM_DIRECT) || !sb_direct_rows_stay(context, shape->k) ||
         (shape->rows.size <= SB_STREAMED_TILES * plan->isa->broadcast_rows &&
          (shape->w_term != 1 || plan->w_in_panels) && !sb_pairs_chains(plan->isa, shape->k));
}

/* Leaves the plan blocked for the form that it chooses. */
static sb_work choose_form(const samebits_context *context, sb_matmul_plan *plan) {
  if (can_serve(context, plan, context->form)) {
    plan->form = context->form;
    return sb_block_matmul(context, plan);
  }
  const sb_form last = may_gain_by_broadcast(context, plan) ? SB_FORM_BROADCAST : SB_FORM_DIRECT;
  sb_form best = SB_FORM_BY_SHAPE;
  sb_work work = {0};
  uint64_t best_ticks = UINT64_MAX;
  for (sb_form form = last; form >= SB_FORM_DOT; form--) {
    if (can_serve(context, plan, form)) {
      plan->form = form;
      work = sb_block_matmul(context, plan);
      const size_t table = form == SB_FORM_BROADCAST ? sb_longest_span(plan) : 0;
      const uint64_t ticks = sb_work_ticks(&work) + sb_tables_ticks(table);
      best = ticks <= best_ticks ? form : best;
      best_ticks = ticks <= best_ticks ? ticks : best_ticks;
    }
  }
  if (best == plan->form) {
    return work;
  }
  plan->form = best;
  return sb_block_matmul(context, plan);
}

static bool is_tiny(const samebits_context *context, const sb_matmul_shape *shape) {
  const size_t product = sb_multiply(shape->rows.size * shape->n, sb_max(shape->k, 1));
  return product <= SB_TINY_PRODUCT && shape->batch_rank == 0 && context->form == SB_FORM_BY_SHAPE;
}

static sb_form tiny_form(const samebits_context *context, const sb_matmul_plan *plan) {
  if (!plan->w_in_panels) {
    return SB_FORM_DOT;
  }
  return can_serve(context, plan, SB_FORM_DIRECT) ? SB_FORM_DIRECT : SB_FORM_BROADCAST;
}

static void find_weights(const samebits_matmul_desc *desc, sb_matmul_plan *plan) {
  const sb_matmul_shape *shape = &plan->shape;
  const sb_weights *packed = (const sb_weights *)desc->packed_w;
  plan->w_in_panels = packed && packed->in_panels;
  plan->w = NULL;
  plan->w16 = NULL;
  if (!sb_has_halves(shape)) {
    plan->w = packed ? packed->data : sb_readable(desc->w, desc->k);
  } else {
    plan->w16 = packed ? packed->data : desc->w_data;
  }
  /* Widening panels into scratch costs more than a few passes over them. */
  const size_t rows = shape->rows.size;
  const bool few = rows == 1 || (plan->w_in_panels && 2 * rows <= plan->isa->broadcast_rows);
  plan->tiles_widen = sb_has_halves(shape) && few && shape->w_term == 1 &&
                      plan->isa->halves[shape->w_dtype].lone_row &&
                      sb_isa_for_halves(plan->isa) == plan->isa;
}

void sb_set_matmul_epilogue(sb_matmul_plan *plan, sb_epilogue epilogue) {
  plan->epilogue = epilogue;
  if (plan->form != SB_FORM_DOT) {
    plan->finish = sb_take_finish(&plan->epilogue, true);
  }
}

samebits_status sb_plan_matmul(const samebits_context *context, const samebits_matmul_desc *desc,
                               sb_matmul_plan *plan) {
  const sb_matmul_shape *shape = &plan->shape;
  SB_TRY(sb_describe_matmul(desc, context->kernels->id.name, &plan->shape));
  plan->isa = context->kernels;
  plan->x = sb_readable(desc->x, desc->k);
  plan->bias = desc->bias;
  plan->out = desc->out;
  plan->extended = shape->zero_extended ? desc->k % sb_lanes : 0;
  find_weights(desc, plan);
  if (shape->out_span == 0) {
    plan->job = (sb_job){0};
    plan->form = SB_FORM_DOT;
    return SAMEBITS_OK;
  }
  if (is_tiny(context, shape)) {
    plan->form = tiny_form(context, plan);
    sb_leave_matmul_whole(plan);
    plan->job.grid = sb_one_slice(shape->rows.size, shape->n);
  } else {
    const sb_work work = choose_form(context, plan);
    plan->job.grid = sb_plan_grid(context, &work);
  }
  sb_lay_out_matmul(context, plan);
  sb_set_matmul_epilogue(plan,
                         sb_plan_epilogue(plan->isa, desc->activation, desc->residual, desc->out));
  return SAMEBITS_OK;
}

samebits_status samebits_matmul(samebits_context *context, const samebits_matmul_desc *desc) {
  const samebits_context *settings = sb_context(context);
  sb_matmul_plan plan;
  SB_TRY(sb_plan_matmul(settings, desc, &plan));
  SB_TRY(sb_check_matmul_memory(desc, &plan.shape));
  if (sb_run_rescaled(settings, desc, &plan)) {
    return SAMEBITS_OK;
  }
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
  const bool in_panels = !sb_suits_swapping(shape.n, shape.k);
  return sb_pack_weights(sb_context(context)->kernels, w, 1, shape.n, shape.k, in_panels, weights);
}
