/* Computes attention for a block of one head's queries: scores by dot tiles, weights row by row,
 * and their sums with v by broadcast tiles. */
#include "core/float_bits.h"
#include "cpu/attention/plan.h"
#include "cpu/tiles/tiles.h"

typedef struct {
  const sb_attention_plan *plan;
  sb_worker *worker;
  size_t batch, head, kv_head;
  sb_range queries;
  /* The keys that any of these queries may see. They start on a multiple of sb_lanes, so that
   * a key's lane is the same in every block, and `terms` extends them to end on one. */
  sb_range keys;
  size_t terms;
  float *scores, *totals, *out;
} task;

static size_t offset(const sb_heads_layout *layout, size_t batch, size_t head, size_t position) {
  return batch * layout->batch + head * layout->head + position * layout->position;
}

static size_t *table(const task *self, size_t at) { return (size_t *)(self->worker->scratch + at); }

static size_t minus(size_t a, size_t b) { return a > b ? a - b : 0; }

/* What `causal` and `window` leave to the queries from `first` to `last`. */
static sb_range keys_in_reach(const sb_attention_plan *plan, size_t first, size_t last) {
  const samebits_attention_desc *desc = plan->desc;
  const size_t end = plan->shape.queries_end;
  const size_t window = desc->window ? desc->window : SIZE_MAX;
  const size_t begin = sb_min(desc->keys, minus(end + first + 1, sb_add(desc->queries, window)));
  const size_t beyond = sb_add(end + last, desc->causal ? 1 : window);
  return (sb_range){begin, minus(sb_min(desc->keys, minus(beyond, desc->queries)), begin)};
}

static void score(const task *self) {
  const sb_attention_plan *plan = self->plan;
  const samebits_attention_desc *desc = plan->desc;
  float *interleaved = (float *)(self->worker->scratch + plan->queries_at);
  const sb_dot_block block = {
      .rows = self->queries.count,
      .columns = self->keys.count,
      .k = desc->head_size,
      .x = desc->q + offset(&plan->shape.q, self->batch, self->head, self->queries.first),
      .w = desc->k + offset(&plan->shape.k, self->batch, self->kv_head, self->keys.first),
      .interleaved = interleaved,
      .out = self->scores,
      .x_stride = plan->shape.q.position,
      .w_stride = plan->shape.k.position,
      .out_stride = plan->score_stride,
  };
  sb_interleave(plan->isa, block.x, block.x_stride, block.rows, block.k, interleaved);
  sb_run_dot(plan->isa, &block);
  const size_t at =
      offset(&plan->shape.bias, self->batch, self->head, self->queries.first) + self->keys.first;
  const sb_query_rows rows = {.count = block.rows,
                              .columns = block.columns,
                              .values = self->scores,
                              .stride = block.out_stride,
                              .other = desc->bias ? desc->bias + at : NULL,
                              .other_stride = plan->shape.bias.position};
  plan->isa->attention_scores(rows, desc->scale, desc->head_size, desc->soft_cap);
}

/* Turns a query's scores into weights. A hidden key's score is replaced, never added to, so that
 * what it holds cannot matter. */
static void weigh(const task *self, size_t row) {
  const sb_attention_plan *plan = self->plan;
  const samebits_attention_desc *desc = plan->desc;
  const size_t query = self->queries.first + row;
  const sb_range reach = keys_in_reach(plan, query, query);
  const size_t first = reach.count ? reach.first - self->keys.first : 0;
  const float hidden = sb_float(SB_MINUS_INFINITY_BITS);
  float *weights = self->scores + row * plan->score_stride;
  float *scores = weights + first;
  if (desc->mask) {
    const uint8_t *mask =
        desc->mask + offset(&plan->shape.mask, self->batch, self->head, query) + reach.first;
    for (size_t i = 0; i < reach.count; i++) {
      scores[i] = mask[i] ? scores[i] : hidden;
    }
  }
  const size_t start = first - first % sb_lanes;
  for (size_t i = start; i < first; i++) {
    weights[i] = hidden;
  }
  plan->isa->attention_weights((sb_row){.n = first + reach.count - start,
                                        .x = weights + start,
                                        .out = weights + start,
                                        .total = self->totals + row});
  memset(weights, 0, start * sizeof(float));
  memset(scores + reach.count, 0, (self->terms - first - reach.count) * sizeof(float));
}

/* Where the rows of v are, as offsets from `base`. */
typedef struct {
  const float *base;
  size_t zeros, first, stride; /* `first` is the row of the block's first key */
} value_rows;

static void copy_values(const task *self, const float *v, size_t rows, float *target) {
  const sb_attention_plan *plan = self->plan;
  if (plan->shape.value_size % plan->isa->width) {
    memset(target, 0, rows * plan->value_stride * sizeof(float));
  }
  sb_copy_rows(plan->isa, (sb_matrix){v, plan->shape.v.position, 1}, rows, plan->shape.value_size,
               target, plan->value_stride);
}

/* The scratch holds a row of zeros, and then any copy: of all the rows that the head's queries
 * reach, so that it serves every block. */
static value_rows ready_values(const task *self, size_t label) {
  const sb_attention_plan *plan = self->plan;
  const size_t stride = plan->value_stride;
  const sb_range reach = keys_in_reach(plan, 0, plan->desc->queries - 1);
  const size_t first = reach.first - reach.first % sb_lanes;
  const float *v = plan->desc->v + offset(&plan->shape.v, self->batch, self->kv_head, first);
  float *zeros = (float *)(self->worker->scratch + plan->values_at);
  memset(zeros, 0, stride * sizeof(float));
  if (!plan->copies_values) {
    const size_t apart = ((uintptr_t)zeros - (uintptr_t)v) / sizeof(float);
    return (uintptr_t)zeros > (uintptr_t)v
               ? (value_rows){v, apart, 0, plan->shape.v.position}
               : (value_rows){zeros, 0, ((uintptr_t)v - (uintptr_t)zeros) / sizeof(float),
                              plan->shape.v.position};
  }
  if (sb_needs_making(&self->worker->ready_columns, label)) {
    copy_values(self, v, reach.first + reach.count - first, zeros + stride);
  }
  return (value_rows){zeros, 0, (1 + self->keys.first - first) * stride, stride};
}

static void sum_values(const task *self, const value_rows *values, size_t row, size_t rows,
                       sb_operand weights) {
  const sb_attention_plan *plan = self->plan;
  const sb_broadcast_block block = {
      .rows = rows,
      .columns = plan->shape.value_size,
      .k = self->terms,
      .a = weights,
      .b = {values->base, table(self, plan->value_offsets_at), plan->isa->width},
      .out = self->out + row * plan->shape.out.position,
      .out_stride = plan->shape.out.position,
  };
  sb_run_broadcast(plan->isa, &block, &(sb_ahead){(uintptr_t)values->base, 0});
}

/* Keys of weight zero are pointed at the row of zeros, since theirs may hold NaN. */
static void sum_for_one_query(const task *self, const value_rows *values, size_t row) {
  const sb_attention_plan *plan = self->plan;
  const float *weights = self->scores + row * plan->score_stride;
  size_t *by_slot = table(self, plan->by_slot_at);
  size_t *value_offsets = table(self, plan->value_offsets_at);
  sb_slot_terms(self->terms, 1, by_slot);
  for (size_t slot = 0; slot < self->terms; slot++) {
    const size_t p = by_slot[slot];
    value_offsets[slot] = sb_bits(weights[p]) ? values->first + p * values->stride : values->zeros;
  }
  sum_values(self, values, row, 1, (sb_operand){weights, by_slot, plan->isa->width});
}

static bool holds_nan(const float *values, size_t count) {
  unsigned found = 0;
  for (size_t i = 0; i < count; i++) {
    found |= sb_bits(values[i]) == SB_NAN_BITS;
  }
  return found;
}

/* Queries share the rows of v, so here a weight of zero multiplies its row after all. That adds a
 * zero unless the row is not finite, and then the NaN shows which queries to do again. */
static void sum_for_all_queries(const task *self, const value_rows *values) {
  const sb_attention_plan *plan = self->plan;
  const sb_kernels *isa = plan->isa;
  size_t *by_term = table(self, plan->by_term_at);
  size_t *by_slot = table(self, plan->by_slot_at);
  size_t *value_offsets = table(self, plan->value_offsets_at);
  sb_slot_terms(self->terms, 1, value_offsets);
  for (size_t slot = 0; slot < self->terms; slot++) {
    const size_t p = value_offsets[slot];
    value_offsets[slot] = p < self->keys.count ? values->first + p * values->stride : values->zeros;
  }
  sb_panel_offsets(isa, self->terms, by_slot);
  sb_term_slots(self->terms, isa->width, by_term);
  float *panels = (float *)(self->worker->scratch + plan->panels_at);
  const sb_matrix weights = {self->scores, plan->score_stride, 1};
  sb_pack_panels(isa, weights, self->queries.count, self->terms, by_term, panels);
  sum_values(self, values, 0, self->queries.count,
             (sb_operand){panels, by_slot, sb_panel_stride(isa, self->terms)});
  for (size_t row = 0; row < self->queries.count; row++) {
    if (holds_nan(self->out + row * plan->shape.out.position, plan->shape.value_size)) {
      sum_for_one_query(self, values, row);
    }
  }
}

void sb_attend(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const sb_attention_plan *plan = (const sb_attention_plan *)job;
  const samebits_attention_desc *desc = plan->desc;
  const size_t batch = slice->item / desc->heads;
  const size_t head = slice->item % desc->heads;
  const size_t sharing = desc->heads / plan->shape.kv_heads;
  const sb_range reach =
      keys_in_reach(plan, slice->rows.first, slice->rows.first + slice->rows.count - 1);
  const size_t lead = reach.first % sb_lanes;
  const task self = {
      .plan = plan,
      .worker = worker,
      .batch = batch,
      .head = head,
      .kv_head = head / sharing,
      .queries = slice->rows,
      .keys = {reach.first - lead, reach.count + lead},
      .terms = sb_round_up(reach.count + lead, sb_lanes),
      .scores = (float *)worker->scratch,
      .totals = (float *)(worker->scratch + plan->totals_at),
      .out = desc->out + offset(&plan->shape.out, batch, head, slice->rows.first),
  };
  if (reach.count == 0) {
    for (size_t row = 0; row < self.queries.count; row++) {
      memset(self.out + row * plan->shape.out.position, 0, plan->shape.value_size * sizeof(float));
    }
    return;
  }
  const value_rows values = ready_values(&self, slice->item / sharing);
  score(&self);
  for (size_t row = 0; row < self.queries.count; row++) {
    weigh(&self, row);
  }
  if (self.queries.count == 1) {
    sum_for_one_query(&self, &values, 0);
  } else {
    sum_for_all_queries(&self, &values);
  }
  plan->isa->attention_outputs((sb_query_rows){.count = self.queries.count,
                                               .columns = plan->shape.value_size,
                                               .values = self.out,
                                               .stride = plan->shape.out.position,
                                               .other = self.totals,
                                               .other_stride = 1});
}
