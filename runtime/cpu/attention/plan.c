/* Checks and plans attention. */
#include "cpu/attention/plan.h"
#include "core/checks.h"
#include "core/float_bits.h"
#include "core/sizes.h"
#include "cpu/costs.h"
#include "cpu/tiles/dot.h"
#include "cpu/tiles/panels.h"

/* More queries in a block would only add hidden keys to a causal call's work. */
#define MOST_QUERIES 64

static samebits_status lay_out(const char *name, const size_t given[3], size_t batch, size_t heads,
                               size_t positions, size_t size, sb_heads_layout *layout) {
  const size_t head = sb_multiply(positions, size);
  *layout = (sb_heads_layout){sb_multiply(heads, head), head, size, 0};
  const size_t counts[] = {batch, heads, positions};
  if (given && (given[0] || given[1] || given[2])) {
    *layout = (sb_heads_layout){given[0], given[1], given[2], 0};
    for (size_t i = 0; i < 3; i++) {
      if (counts[i] > 1 && given[i] < size) {
        return SB_INVALID("%s_stride[%zu] (%zu) is less than a row (%zu)", name, i, given[i], size);
      }
    }
  }
  layout->span = sb_rows_span(
      batch, sb_rows_span(heads, sb_rows_span(positions, size, layout->position), layout->head),
      layout->batch);
  /* An axis of one position broadcasts. */
  layout->batch *= batch > 1 && layout->span;
  layout->head *= heads > 1 && layout->span;
  layout->position *= positions > 1 && layout->span;
  return sb_check_count(layout->span, name, "its sizes and strides");
}

static samebits_status lay_out_mask(const samebits_attention_desc *desc, const char *name,
                                    const char *shape_name, const size_t shape[3],
                                    sb_heads_layout *layout) {
  size_t sizes[] = {desc->batch, desc->heads, desc->queries};
  for (size_t i = 0; i < 3; i++) {
    SB_TRY(sb_check_broadcast(shape_name, i, shape[i], sizes[i]));
    sizes[i] = shape[i] == 1 ? 1 : sizes[i];
  }
  return lay_out(name, NULL, sizes[0], sizes[1], sizes[2], desc->keys, layout);
}

static samebits_status describe(const samebits_attention_desc *desc, sb_attention_plan *plan) {
  SB_TRY(sb_check_given(desc, "desc"));
  SB_TRY(sb_check_reserved(desc->reserved, sizeof desc->reserved));
  plan->kv_heads = desc->kv_heads ? desc->kv_heads : desc->heads;
  plan->value_size = desc->value_size ? desc->value_size : desc->head_size;
  if (desc->head_size == 0) {
    return SB_INVALID("head_size is 0");
  }
  if ((sb_bits(desc->scale) & SB_INFINITY_BITS) == SB_INFINITY_BITS) {
    return SB_INVALID("scale is not finite");
  }
  if (desc->kv_heads && desc->heads % desc->kv_heads) {
    return SB_INVALID("heads (%zu) is not divisible by kv_heads (%zu)", desc->heads,
                      desc->kv_heads);
  }
  const size_t batch = desc->batch;
  SB_TRY(
      lay_out("q", desc->q_stride, batch, desc->heads, desc->queries, desc->head_size, &plan->q));
  SB_TRY(
      lay_out("k", desc->k_stride, batch, plan->kv_heads, desc->keys, desc->head_size, &plan->k));
  SB_TRY(
      lay_out("v", desc->v_stride, batch, plan->kv_heads, desc->keys, plan->value_size, &plan->v));
  SB_TRY(lay_out("out", desc->out_stride, batch, desc->heads, desc->queries, plan->value_size,
                 &plan->out));
  sb_step steps[] = {
      {batch, plan->out.batch}, {desc->heads, plan->out.head}, {desc->queries, plan->out.position}};
  if (plan->out.span && sb_rows_collide(steps, 3, plan->value_size)) {
    return SB_INVALID("out_stride makes the outputs overlap one another");
  }
  if (desc->mask) {
    SB_TRY(lay_out_mask(desc, "mask", "mask_shape", desc->mask_shape, &plan->mask));
  }
  return desc->bias ? lay_out_mask(desc, "bias", "bias_shape", desc->bias_shape, &plan->bias)
                    : SAMEBITS_OK;
}

/* The most keys that so many neighbouring queries reach, in whole turns of the chains. */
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
  plan->copies_values = plan->desc->queries > 1 || plan->value_size % isa->width;
  const size_t copied = plan->copies_values ? most_keys(plan->desc, plan->desc->queries) : 0;
  plan->score_stride = sb_odd_lines(keys);
  plan->value_stride = sb_odd_lines(plan->value_size);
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
  SB_TRY(describe(desc, plan));
  if (plan->out.span == 0) {
    return SAMEBITS_OK;
  }
  const size_t keys = most_keys(desc, 1);
  const size_t fitting = sb_rows_in(context->cache_bytes / 8, keys);
  const uint64_t key_ticks = sb_dot_ticks(isa, desc->queries, sb_max(keys, 1), desc->head_size) +
                             sb_op_ticks(isa, SAMEBITS_SOFTMAX);
  const sb_work work = {
      .items = desc->batch * desc->heads,
      .rows = {.size = desc->queries,
               .unit = sb_max(isa->width, 8),
               .most = sb_min(fitting, MOST_QUERIES)},
      .columns = {.size = 1,
                  .unit = 1,
                  .most = 1,
                  .ticks = keys * sb_copy_ticks(desc->head_size + plan->value_size)},
      .output_ticks =
          keys * key_ticks +
          plan->value_size * sb_broadcast_ticks(isa, desc->queries, plan->value_size, keys),
  };
  plan->job.grid = sb_plan_grid(context, &work);
  lay_out_scratch(plan);
  return SAMEBITS_OK;
}

samebits_status samebits_attention(samebits_context *context, const samebits_attention_desc *desc) {
  const samebits_context *settings = sb_context(context);
  sb_attention_plan plan;
  SB_TRY(make_plan(settings, desc, &plan));
  if (plan.out.span == 0) {
    return SAMEBITS_OK;
  }
  const sb_span spans[] = {
      {"out", desc->out, plan.out.span},    {"q", desc->q, plan.q.span},
      {"k", desc->k, plan.k.span},          {"v", desc->v, plan.v.span},
      {"bias", desc->bias, plan.bias.span},
  };
  const size_t count = sizeof spans / sizeof *spans;
  SB_TRY(sb_check_memory(spans, count, desc->scratch, desc->scratch_bytes));
  if (sb_overlap(desc->mask, plan.mask.span, desc->out, plan.out.span * sizeof(float))) {
    return SB_INVALID("out overlaps mask");
  }
  if (sb_overlap(desc->mask, plan.mask.span, desc->scratch, desc->scratch_bytes)) {
    return SB_INVALID("scratch overlaps mask");
  }
  return sb_run_job(settings, &plan.job, desc->scratch, desc->scratch_bytes);
}

samebits_status samebits_attention_scratch_bytes(const samebits_context *context,
                                                 const samebits_attention_desc *desc,
                                                 size_t *bytes) {
  sb_attention_plan plan;
  SB_TRY(make_plan(sb_context(context), desc, &plan));
  return sb_job_scratch_bytes(&plan.job, bytes);
}
