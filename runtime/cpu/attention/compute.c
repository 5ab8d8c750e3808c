/* Finds a slice's block of queries, and takes it through attention's steps. */
#include "core/float_bits.h"
#include "cpu/attention/plan.h"

static bool holds_nan(const float *values, size_t count) {
  unsigned found = 0;
  for (size_t i = 0; i < count; i++) {
    found |= sb_bits(values[i]) == SB_NAN_BITS;
  }
  return found;
}

static void compute_block(const sb_queries *block, bool careful) {
  (block->across ? sb_score_across : sb_weigh_in_rows)(block);
  if (careful || !sb_sum_without_faint_keys(block)) {
    sb_sum_values(block, &(sb_summed){{0, block->keys.count}, .careful = careful});
  }
  block->plan->isa->attention_outputs((sb_query_rows){.count = block->rows,
                                                      .columns = block->plan->shape.value_size,
                                                      .values = block->out,
                                                      .stride = block->out_stride,
                                                      .other = sb_part(block, SB_TOTALS),
                                                      .other_stride = 1});
}

/* A weight of zero times a row of v adds a zero, unless the row is not finite. Then the NaN shows
 * which queries to do again without it. */
static void redo_nans(const sb_queries *block) {
  const float *totals = sb_part(block, SB_TOTALS); /* a lone row overwrites only the first */
  for (size_t row = 0; row < block->rows; row++) {
    float *out = block->out + row * block->out_stride;
    if (!holds_nan(out, block->plan->shape.value_size) || holds_nan(totals + row, 1)) {
      continue;
    }
    sb_queries alone = *block;
    alone.rows = 1;
    alone.across = false;
    alone.query += row * block->query_step;
    alone.q += row * block->q_stride;
    alone.bias = block->bias ? block->bias + row * block->bias_stride : NULL;
    alone.mask = block->mask ? block->mask + row * block->mask_stride : NULL;
    alone.out = out;
    compute_block(&alone, true);
  }
}

/* Leaves out the keys at either end that the mask hides from every row, as it does padding. */
static sb_range unmasked(sb_range keys, const uint8_t *mask, size_t rows, size_t stride) {
  size_t first = keys.first + keys.count, end = keys.first;
  for (size_t row = 0; row < (stride ? rows : 1); row++, mask += stride) {
    size_t own_first = keys.first, own_end = keys.first + keys.count;
    while (own_first < first && !mask[own_first]) {
      own_first++;
    }
    while (own_end > end && !mask[own_end - 1]) {
      own_end--;
    }
    first = own_first;
    end = own_end;
  }
  return (sb_range){first, end > first ? end - first : 0};
}

void sb_attend(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const sb_attention_plan *plan = (const sb_attention_plan *)job;
  const samebits_attention_desc *desc = plan->desc;
  const sb_attention_shape *shape = &plan->shape;
  const bool by_heads = desc->queries == 1;
  const size_t whole_heads =
      by_heads ? slice->item * plan->sharing + slice->rows.first : slice->item;
  const size_t batch = whole_heads / desc->heads, head = whole_heads % desc->heads;
  const size_t query = by_heads ? 0 : slice->rows.first;
  sb_queries block = {
      .plan = plan,
      .scratch = worker->scratch,
      .rows = slice->rows.count,
      .query = query,
      .query_step = !by_heads,
      .across = plan->across,
      .q = desc->q + sb_heads_offset(&shape->q, batch, head, query),
      .out = desc->out + sb_heads_offset(&shape->out, batch, head, query),
      .q_stride = by_heads ? shape->q.head : shape->q.position,
      .bias_stride = by_heads ? shape->bias.head : shape->bias.position,
      .mask_stride = by_heads ? shape->mask.head : shape->mask.position,
      .out_stride = by_heads ? shape->out.head : shape->out.position,
  };
  sb_range keys = sb_keys_in_reach(plan, query, query + (block.rows - 1) * block.query_step);
  if (desc->mask) {
    block.mask = desc->mask + sb_heads_offset(&shape->mask, batch, head, query);
    keys = unmasked(keys, block.mask, block.rows, block.mask_stride);
  }
  if (keys.count == 0) {
    for (size_t row = 0; row < block.rows; row++) {
      memset(block.out + row * block.out_stride, 0, shape->value_size * sizeof(float));
    }
    return;
  }
  const size_t lead = keys.first % sb_lanes, key = keys.first - lead;
  block.keys = (sb_range){key, keys.count + lead};
  block.k = desc->k + sb_heads_offset(&shape->k, batch, head / plan->sharing, key);
  block.v = desc->v + sb_heads_offset(&shape->v, batch, head / plan->sharing, key);
  block.mask = desc->mask ? block.mask + key : NULL;
  block.bias =
      desc->bias ? desc->bias + sb_heads_offset(&shape->bias, batch, head, query) + key : NULL;
  compute_block(&block, false);
  redo_nans(&block);
}
