/* A block's sums of weights times values, by broadcast tiles, a span of keys at a time. */
#include "core/float_bits.h"
#include "cpu/attention/plan.h"

typedef struct {
  const sb_queries *block;
  bool careful, copies;
  sb_terms terms;
  sb_range keys; /* the same, counted from the block's first */
} span;

static void make_tables(const span *self) {
  const sb_queries *block = self->block;
  const sb_kernels *isa = block->plan->isa;
  const size_t count = self->keys.count;
  if (self->copies || block->across || block->rows > 1) {
    sb_term_slots(count, isa->width, sb_part(block, SB_BY_TERM));
    sb_panel_offsets(isa, count, sb_part(block, SB_BY_SLOT));
  }
  if (block->across) {
    memset(sb_part(block, SB_WEIGHT_OFFSETS), 0, count * sizeof(size_t));
  } else if (block->rows == 1) {
    sb_slot_terms(count, 1, sb_part(block, SB_WEIGHT_OFFSETS));
  }
  if (!self->copies) {
    sb_slot_terms(count, block->plan->shape.v.position, sb_part(block, SB_VALUE_OFFSETS));
  }
}

static sb_operand panels_in(const span *self, size_t part) {
  const sb_queries *block = self->block;
  return (sb_operand){sb_part(block, part), sb_part(block, SB_BY_SLOT),
                      sb_panel_stride(block->plan->isa, self->keys.count)};
}

static sb_operand ready_weights(const span *self) {
  const sb_queries *block = self->block;
  const sb_kernels *isa = block->plan->isa;
  const float *scores = sb_part(block, SB_SCORES);
  const size_t *by_term = sb_part(block, SB_BY_TERM);
  const sb_operand panels = panels_in(self, SB_WEIGHT_PANELS);
  if (block->across) {
    const size_t pitch = sb_pitch(block);
    isa->attention_panels(scores + self->keys.first * pitch, self->keys.count, pitch,
                          sb_part(block, SB_PEAKS), by_term, sb_part(block, SB_WEIGHT_PANELS),
                          panels.panel_stride);
    return panels;
  }
  const sb_matrix rows = {scores + self->keys.first, block->plan->score_stride, 1};
  if (block->rows == 1) {
    return (sb_operand){rows.data, sb_part(block, SB_WEIGHT_OFFSETS), isa->width};
  }
  sb_pack_panels(isa, rows, block->rows, self->keys.count, by_term,
                 sb_part(block, SB_WEIGHT_PANELS));
  return panels;
}

static sb_operand ready_values(const span *self) {
  const sb_queries *block = self->block;
  const sb_kernels *isa = block->plan->isa;
  const size_t stride = block->plan->shape.v.position, size = block->plan->shape.value_size;
  const float *v = block->v + self->keys.first * stride;
  if (!self->copies) {
    return (sb_operand){v, sb_part(block, SB_VALUE_OFFSETS), isa->width};
  }
  const size_t *by_term = sb_part(block, SB_BY_TERM);
  const sb_operand panels = panels_in(self, SB_VALUE_PANELS);
  float *copy = sb_part(block, SB_VALUE_PANELS);
  sb_pack_panels(isa, (sb_matrix){v, 1, stride}, size, self->keys.count, by_term, copy);
  const float *weights = (const float *)sb_part(block, SB_SCORES) + self->keys.first;
  for (size_t key = 0; self->careful && key < self->keys.count; key++) {
    for (size_t panel = 0; !sb_bits(weights[key]) && panel * isa->width < size; panel++) {
      memset(copy + panel * panels.panel_stride + by_term[key], 0, isa->width * sizeof(float));
    }
  }
  return panels;
}

/* The next span's rows of v, if they lie together. */
static sb_far_rows next_values(const span *self) {
  const sb_queries *block = self->block;
  const size_t size = block->plan->shape.value_size, end = self->keys.first + self->keys.count;
  if (end == block->keys.count || block->plan->shape.v.position != size) {
    return (sb_far_rows){0};
  }
  return sb_rows_at(block->v + end * size, sb_min(self->keys.count, block->keys.count - end), size,
                    size);
}

/* `sums` has its operands and outputs. */
static void run_span(const span *self, sb_broadcast_block *sums, sb_passes passes, size_t carried,
                     sb_far_rows next) {
  const sb_queries *block = self->block;
  const bool is_all = self->keys.count == self->terms.k;
  sums->k = self->terms.k;
  sums->extended = sums->k % sb_lanes;
  if (!is_all || (block->plan->always_passes && sums->k >= sb_lanes)) {
    sums->passes = passes;
    sums->saved = sb_part(block, SB_SAVED);
    sums->carried = is_all ? NULL : sb_part(block, carried);
    sums->span = self->terms;
  }
  sb_fetches fetches = {0};
  sb_add_fetch(&fetches, next);
  sb_pace_for(block->plan->isa, sums, 1, &fetches);
  sb_run_broadcast(block->plan->isa, sums, &fetches);
}

static void sum_span(const span *self, sb_operand weights, sb_operand values) {
  static const float one = 1;
  const sb_queries *block = self->block;
  const sb_attention_plan *plan = block->plan;
  if (block->across) { /* the weights' totals are their products with ones */
    sb_broadcast_block totals = {.rows = 1,
                                 .columns = block->rows,
                                 .a = {&one, sb_part(block, SB_WEIGHT_OFFSETS), plan->isa->width},
                                 .b = weights,
                                 .out = sb_part(block, SB_TOTALS)};
    run_span(self, &totals, plan->total_passes, SB_CARRIED_TOTALS, (sb_far_rows){0});
  }
  sb_broadcast_block sums = {.rows = block->rows,
                             .columns = plan->shape.value_size,
                             .a = weights,
                             .b = values,
                             .out = block->out,
                             .out_stride = block->out_stride,
                             .wide = plan->wide};
  run_span(self, &sums, plan->passes, SB_CARRIED_SUMS, next_values(self));
}

static sb_operand repeated(const span *self, size_t part, size_t rows, float value) {
  float *panels = sb_part(self->block, part);
  const size_t count = sb_panels_floats(self->block->plan->isa, rows, sb_lanes);
  for (size_t i = 0; i < count; i++) {
    panels[i] = value;
  }
  return panels_in(self, part);
}

/* One turn, in place of the keys that are left out. */
static void sum_stand_ins(const sb_queries *block, const sb_summed *summed, size_t k, size_t turn) {
  const span self = {block, false, true, {k, turn, turn + 1}, {0, sb_lanes}};
  make_tables(&self);
  sum_span(&self, repeated(&self, SB_WEIGHT_PANELS, block->rows, summed->weight),
           repeated(&self, SB_VALUE_PANELS, block->plan->shape.value_size, summed->value));
}

void sb_sum_values(const sb_queries *block, const sb_summed *summed) {
  const sb_range keys = summed->keys;
  const size_t before = keys.first > 0, after = keys.first + keys.count < block->keys.count;
  const size_t k = keys.count + (before + after) * sb_lanes, turns = keys.count / sb_lanes;
  const size_t spans = sb_max(sb_divide_up(turns, block->plan->span_turns), 1);
  if (before) {
    sum_stand_ins(block, summed, k, 0);
  }
  span self = {block, summed->careful, .copies = summed->careful || block->plan->copies_values};
  for (size_t index = 0; index < spans; index++) {
    const sb_range own = sb_split(turns, spans, index);
    const size_t done = own.first * sb_lanes, tabled = self.keys.count;
    self.terms = (sb_terms){k, before + own.first, before + own.first + own.count};
    self.keys =
        (sb_range){keys.first + done, index + 1 < spans ? own.count * sb_lanes : keys.count - done};
    if (self.keys.count != tabled) {
      make_tables(&self);
    }
    const sb_operand weights = ready_weights(&self);
    sum_span(&self, weights, ready_values(&self));
  }
  if (after) {
    sum_stand_ins(block, summed, k, before + turns);
  }
}
