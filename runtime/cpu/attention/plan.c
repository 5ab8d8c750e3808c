/* Plans attention, and has its public calls. */
#include "cpu/attention/plan.h"
#include "cpu/costs.h"
#include "cpu/tiles/tiles.h"

/* The most keys that so many neighbouring queries reach, rounded up to a multiple of sb_lanes. */
static size_t most_keys(const samebits_attention_desc *desc, size_t queries) {
  const size_t reach = sb_add(sb_multiply(desc->window, 2), queries + sb_lanes);
  return sb_round_up(desc->window ? sb_min(desc->keys, reach) : desc->keys, sb_lanes);
}

static void lay_out_scratch(sb_attention_plan *plan) {
  const sb_kernels *isa = plan->isa;
  size_t *bytes = &plan->job.worker_bytes;
  const size_t queries = sb_largest_block(&plan->job.grid.rows);
  const size_t keys = most_keys(plan->desc, queries);
  /* A copy pays when queries share it, and is needed where rows end within a vector. */
  plan->copies_values = plan->desc->queries > 1 || plan->shape.value_size % isa->width;
  const size_t copied = plan->copies_values ? most_keys(plan->desc, plan->desc->queries) : 0;
  plan->score_stride = sb_odd_lines(keys);
  plan->value_stride = sb_odd_lines(plan->shape.value_size);
  sb_reserve(bytes, sb_multiply(queries, plan->score_stride), sizeof(float));
  plan->queries_at =
      sb_reserve(bytes, sb_interleaved_floats(isa, queries, plan->desc->head_size), sizeof(float));
  plan->totals_at = sb_reserve(bytes, queries, sizeof(float));
  plan->panels_at =
      sb_reserve(bytes, queries > 1 ? sb_panels_floats(isa, queries, keys) : 0, sizeof(float));
  plan->values_at =
      sb_reserve(bytes, sb_multiply(sb_add(copied, 1), plan->value_stride), sizeof(float));
  plan->by_slot_at = sb_reserve(bytes, keys, sizeof(size_t));
  plan->by_term_at = sb_reserve(bytes, keys, sizeof(size_t));
  plan->value_offsets_at = sb_reserve(bytes, keys, sizeof(size_t));
}

static samebits_status make_plan(const samebits_context *context,
                                 const samebits_attention_desc *desc, sb_attention_plan *plan) {
  const sb_kernels *isa = context->kernels;
  *plan = (sb_attention_plan){.job.compute = sb_attend, .isa = isa, .desc = desc};
  SB_TRY(sb_describe_attention(desc, &plan->shape));
  if (plan->shape.out.span == 0) {
    return SAMEBITS_OK;
  }
  const size_t keys = most_keys(desc, 1);
  const size_t fitting = sb_rows_in(SB_SCORES_BYTES(context->cache_bytes), keys);
  const uint64_t key_ticks = sb_dot_ticks(isa, desc->queries, sb_max(keys, 1), desc->head_size) +
                             sb_op_ticks(isa, SAMEBITS_SOFTMAX);
  const sb_work work = {
      .items = desc->batch * desc->heads,
      .rows = {.size = desc->queries,
               .unit = sb_max(isa->width, SB_QUERY_UNIT),
               .most = sb_min(fitting, SB_MOST_QUERIES)},
      .columns = {.size = 1,
                  .unit = 1,
                  .most = 1,
                  .ticks = keys * sb_copy_ticks(desc->head_size + plan->shape.value_size)},
      .output_ticks = keys * key_ticks +
                      plan->shape.value_size *
                          sb_broadcast_ticks(isa, desc->queries, plan->shape.value_size, keys),
  };
  plan->job.grid = sb_plan_grid(context, &work);
  lay_out_scratch(plan);
  return SAMEBITS_OK;
}

samebits_status samebits_attention(samebits_context *context, const samebits_attention_desc *desc) {
  const samebits_context *settings = sb_context(context);
  sb_attention_plan plan;
  SB_TRY(make_plan(settings, desc, &plan));
  SB_TRY(sb_check_attention_memory(desc, &plan.shape));
  return sb_run_job(settings, &plan.job, desc->scratch, desc->scratch_bytes);
}

samebits_status samebits_attention_scratch_bytes(const samebits_context *context,
                                                 const samebits_attention_desc *desc,
                                                 size_t *bytes) {
  sb_attention_plan plan;
  SB_TRY(make_plan(sb_context(context), desc, &plan));
  return sb_job_scratch_bytes(&plan.job, bytes);
}
