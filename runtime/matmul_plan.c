#include "matmul_plan.h"

#include "broadcast.h"
#include "checks.h"
#include "costs.h"
#include "dot.h"
#include "sizes.h"
#include "weights.h"

/* Beyond this a strip of panels outgrows any cache, and dot tiles need no copy at all. */
#define MOST_K_TO_PACK (64 * SB_KIB)

static sb_work dot_work(const samebits_context *context, const sb_matmul_shape *shape) {
  const sb_kernels *isa = context->kernels;
  const size_t k = shape->k;
  /* A block of x stays in the core's cache while the weights stream past. Weights that lie by
   * term are first copied, a strip at a time. */
  const bool copies_w = shape->w_term != 1;
  return (sb_work){
      .rows = {shape->rows.size, isa->dot_strips->rows, sb_rows_in(context->cache_bytes / 2, k),
               sb_copy_ticks(k), 0},
      .columns = {shape->n, isa->dot_strips->columns, copies_w ? 0 : SIZE_MAX,
                  copies_w ? sb_gather_ticks(k) : sb_copy_ticks(k), 0},
      .output_ticks = sb_dot_ticks(isa, shape->rows.size, shape->n, k),
  };
}

static sb_work broadcast_work(const samebits_context *context, const sb_matmul_plan *plan) {
  const sb_kernels *isa = context->kernels;
  const sb_matmul_shape *shape = &plan->shape;
  const size_t k = shape->k;
  const bool transposes_w = !plan->w_in_panels && shape->w_term == 1;
  /* A block of weights stays in the core's cache while the rows of x stream past. */
  return (sb_work){
      .rows = {shape->rows.size, isa->width, sb_rows_in(context->cache_bytes / 2, k),
               sb_transpose_ticks(isa, k), 0},
      .columns = {shape->n, sb_strip_columns(isa), sb_rows_in(context->cache_bytes / 8, k),
                  sb_copy_ticks(k) + (transposes_w ? sb_transpose_ticks(isa, k) : 0), isa->width},
      .output_ticks = sb_broadcast_ticks(isa, shape->rows.size, shape->n, k),
  };
}

static void plan_dot(const samebits_context *context, const sb_work *work, sb_matmul_plan *plan) {
  sb_job *job = &plan->job;
  const size_t k = plan->shape.k;
  job->grid = sb_plan_grid(context, work);
  job->compute = sb_matmul_by_dot;
  const size_t x_floats = sb_interleaved_floats(plan->isa, sb_largest_block(&job->grid.rows), k);
  sb_reserve(&job->worker_bytes, x_floats, sizeof(float));
  if (plan->shape.w_term != 1) {
    const size_t w_floats = sb_multiply(sb_largest_block(&job->grid.columns), k);
    plan->w_at = sb_reserve(&job->worker_bytes, w_floats, sizeof(float));
  }
}

static void plan_broadcast(const samebits_context *context, const sb_work *work,
                           sb_matmul_plan *plan) {
  sb_job *job = &plan->job;
  const size_t k = plan->shape.k;
  job->grid = sb_plan_grid(context, work);
  job->prepare = sb_matmul_prepare_panels;
  job->compute = sb_matmul_by_broadcast;
  sb_reserve(&job->shared_bytes, k, sizeof(size_t));
  plan->by_term_at = sb_reserve(&job->shared_bytes, k, sizeof(size_t));
  const size_t x_floats = sb_panels_floats(plan->isa, sb_largest_block(&job->grid.rows), k);
  sb_reserve(&job->worker_bytes, x_floats, sizeof(float));
  if (!plan->w_in_panels) {
    const size_t w_floats = sb_panels_floats(plan->isa, sb_largest_block(&job->grid.columns), k);
    plan->w_at = sb_reserve(&job->worker_bytes, w_floats, sizeof(float));
  }
}

static void choose_form(const samebits_context *context, sb_matmul_plan *plan) {
  const sb_matmul_shape *shape = &plan->shape;
  sb_work dot = dot_work(context, shape);
  sb_work broadcast = broadcast_work(context, plan);
  dot.items = 1;
  for (size_t i = 0; i < shape->batch_rank; i++) {
    dot.items *= shape->batch[i].size;
  }
  broadcast.items = dot.items;

  const bool can_pack = shape->k > 0 && shape->k <= MOST_K_TO_PACK;
  const bool prefers_broadcast = context->form == SB_FORM_BY_SHAPE
                                     ? sb_work_ticks(&broadcast) < sb_work_ticks(&dot)
                                     : context->form == SB_FORM_BROADCAST;
  if (plan->w_in_panels || (can_pack && prefers_broadcast)) {
    plan_broadcast(context, &broadcast, plan);
  } else {
    plan_dot(context, &dot, plan);
  }
}

samebits_status sb_plan_matmul(const samebits_context *context, const samebits_matmul_desc *desc,
                               sb_matmul_plan *plan) {
  static const float no_terms = 0; /* stands in for NULL operands when k is 0 */
  sb_matmul_shape *shape = &plan->shape;
  SB_TRY(sb_matmul_whole_shape(desc, shape));
  SB_TRY(sb_check_packed(desc->packed_w, desc->w, context->kernels, 1, desc->n, desc->k));
  SB_TRY(sb_plan_epilogue(context->kernels, desc->activation, desc->residual, desc->out,
                          &plan->epilogue));
  plan->job = (sb_job){0};
  plan->isa = context->kernels;
  plan->x = desc->k ? desc->x : &no_terms;
  plan->w = desc->k ? desc->w : &no_terms;
  plan->bias = desc->bias;
  plan->out = desc->out;
  plan->w_in_panels = desc->packed_w && desc->packed_w->in_panels;
  if (desc->packed_w) {
    plan->w = desc->packed_w->data;
    shape->w_row = desc->k;
    shape->w_term = 1;
    shape->w_span = 0;
  }
  if (shape->out_span) {
    choose_form(context, plan);
  }
  return SAMEBITS_OK;
}
