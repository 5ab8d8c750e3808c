/* Plans attention, and has its public calls. */
#include "cpu/attention/plan.h"
#include "cpu/costs.h"

/* The most keys that so many neighbouring queries reach, rounded up to a multiple of sb_lanes. */
static size_t most_keys(const samebits_attention_desc *desc, size_t queries) {
  size_t keys = desc->causal && desc->upper_left ? sb_min(desc->keys, desc->queries) : desc->keys;
  if (desc->window) {
    keys = sb_min(keys, sb_add(sb_multiply(desc->window, 2), queries + sb_lanes));
  }
  return sb_round_up(sb_max(keys, 1), sb_lanes);
}

/* Each query carries a sum for every lane, so with more lanes the other buffers give way. */
static size_t less_for_lanes(size_t size) { return size / sb_divide_up(sb_lanes, 8); }

static sb_side plan_rows(const sb_attention_plan *plan, size_t rows, size_t keys) {
  const sb_kernels *isa = plan->isa;
  const samebits_attention_desc *desc = plan->desc;
  if (!plan->across) { /* one block, unless threads would idle */
    return (sb_side){.size = rows, .unit = 1, .most = rows};
  }
  size_t most = less_for_lanes(sb_min(SB_MOST_QUERIES, sb_rows_in(SB_MOST_SCORES_BYTES, keys)));
  if (desc->queries > 1 && (desc->causal || desc->window)) {
    most = sb_min(most, keys / SB_KEYS_PER_QUERY);
  }
  return (sb_side){.size = rows,
                   .unit = sb_max(sb_paired_vectors(isa, 0) * isa->width, SB_QUERY_UNIT),
                   .most = most};
}

static void plan_blocks(const samebits_context *context, sb_attention_plan *plan, size_t rows,
                        size_t keys) {
  const sb_kernels *isa = plan->isa;
  const size_t size = plan->desc->head_size, value_size = plan->shape.value_size;
  const size_t pitch = plan->across ? sb_round_up(rows, isa->width) : rows;
  const size_t piece_bytes = less_for_lanes(SB_SCORE_PIECE_BYTES(context->l1_bytes));
  plan->piece = sb_round_up(sb_rows_in(piece_bytes, pitch) + 1, SB_KEY_UNIT);
  plan->piece = sb_min(plan->piece, keys);
  plan->direct = context->form != SB_FORM_BROADCAST &&
                 sb_direct_serves(context, isa->paired_rows, pitch, size);
  plan->copies_values = plan->across || value_size % isa->width;
  const size_t span_bytes = sb_min(SB_SPAN_OF_KEYS_BYTES(context->cache_bytes),
                                   plan->across ? SB_MOST_COPIED_SPAN_BYTES : SIZE_MAX);
  const size_t span_keys =
      sb_rows_in(span_bytes, sb_add(value_size, sb_round_up(rows, isa->width)));
  plan->span_turns = sb_min(sb_max(span_keys / sb_lanes, SB_LEAST_SPAN_TURNS), keys / sb_lanes);
  const size_t terms = plan->span_turns * sb_lanes;
  plan->wide =
      plan->across && sb_gains_by_wide_tiles(isa, sb_min(rows, isa->width), value_size, terms);
  plan->always_passes = sb_gains_by_passes(context, rows, terms);
  if (plan->always_passes || terms < keys || sb_may_skip_keys(keys)) {
    plan->passes = sb_plan_passes(context, rows, value_size, terms, plan->wide);
    plan->total_passes =
        (sb_passes){.rows = 1, .strips = sb_divide_up(rows, isa->width), .turns = plan->span_turns};
    if (!plan->copies_values) { /* so that a pass reads whole rows of v */
      plan->passes.strips = sb_divide_up(value_size, sb_strip_columns(isa));
      plan->passes.turns = plan->span_turns;
    }
  }
}

static void lay_out_scratch(sb_attention_plan *plan, size_t rows, size_t keys) {
  const sb_kernels *isa = plan->isa;
  const size_t size = plan->desc->head_size, value_size = plan->shape.value_size;
  const size_t pitch = sb_round_up(rows, isa->width), across = plan->across;
  const size_t terms = (plan->span_turns + 1) * sb_lanes; /* the last span has the tail too */
  const size_t carries = plan->passes.turns != 0;
  plan->score_stride = sb_odd_lines(keys);
  const size_t counts[SB_ATTENTION_PARTS] = {
      [SB_SCORES] = across ? sb_multiply(pitch, keys) : sb_multiply(rows, plan->score_stride),
      [SB_OPERAND] = across ? sb_max(sb_panels_floats(isa, rows, size),
                                     sb_interleaved_floats(isa, plan->piece, size))
                            : sb_interleaved_floats(isa, rows, size),
      [SB_BIAS_ROWS] = rows * plan->piece,
      [SB_BIASES_ACROSS] = across * pitch * plan->piece,
      [SB_PEAKS] = across * pitch,
      [SB_TOTALS] = rows,
      [SB_WEIGHT_PANELS] = sb_panels_floats(isa, rows, rows > 1 || across ? terms : sb_lanes),
      [SB_VALUE_PANELS] = sb_panels_floats(isa, value_size, terms),
      [SB_SAVED] =
          sb_max(sb_saved_floats(isa, &plan->passes), sb_saved_floats(isa, &plan->total_passes)),
      [SB_CARRIED_SUMS] = carries * sb_carried_floats(isa, rows, value_size),
      [SB_CARRIED_TOTALS] = carries * sb_carried_floats(isa, 1, rows),
      [SB_UPPER_BOUNDS] = carries * sb_multiply(rows, value_size + 1),
  };
  const size_t entries = across ? sb_max(terms, sb_max(size, plan->piece)) : terms;
  for (size_t part = 0; part < SB_ATTENTION_PARTS; part++) {
    plan->parts[part] = part < SB_BY_TERM
                            ? sb_reserve(&plan->job.worker_bytes, counts[part], sizeof(float))
                            : sb_reserve(&plan->job.worker_bytes, entries, sizeof(size_t));
  }
}

static samebits_status make_plan(const samebits_context *context,
                                 const samebits_attention_desc *desc, sb_attention_plan *plan) {
  const sb_kernels *isa = context->kernels;
  *plan = (sb_attention_plan){.job.compute = sb_attend, .isa = isa, .desc = desc};
  SB_TRY(sb_describe_attention(desc, &plan->shape));
  if (plan->shape.out.span == 0) {
    return SAMEBITS_OK;
  }
  plan->sharing = desc->heads / plan->shape.kv_heads;
  const bool by_heads = desc->queries == 1;
  const size_t rows = by_heads ? plan->sharing : desc->queries;
  const size_t keys = most_keys(desc, 1), value_size = plan->shape.value_size;
  plan->across = rows >= SB_LEAST_QUERIES_ACROSS || context->form == SB_FORM_DIRECT ||
                 context->form == SB_FORM_BROADCAST;
  const uint64_t key_ticks =
      sb_dot_ticks(isa, rows, keys, desc->head_size) + sb_op_ticks(isa, SAMEBITS_SOFTMAX);
  const sb_work work = {
      .items = desc->batch * (by_heads ? plan->shape.kv_heads : desc->heads),
      .rows = plan_rows(plan, rows, keys),
      .columns = {.size = 1,
                  .unit = 1,
                  .most = 1,
                  .ticks = keys * sb_copy_ticks(desc->head_size + value_size)},
      .output_ticks =
          keys * key_ticks + value_size * sb_broadcast_ticks(isa, rows, value_size, keys, false),
  };
  plan->job.grid = sb_plan_grid(context, &work);
  const size_t block_rows = sb_largest_block(&plan->job.grid.rows);
  const size_t block_keys = most_keys(desc, block_rows);
  plan_blocks(context, plan, block_rows, block_keys);
  lay_out_scratch(plan, block_rows, block_keys);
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
