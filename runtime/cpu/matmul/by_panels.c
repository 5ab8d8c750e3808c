/* Computes one slice of a matmul with any kind of broadcast tile. */
#include "cpu/matmul/plan.h"

static size_t span_k(const sb_matmul_plan *plan, bool last) {
  const size_t whole = plan->span_turns * sb_lanes;
  return last ? plan->shape.k - (plan->spans - 1) * whole : whole;
}

static size_t *table(const char *shared, size_t at) { return (size_t *)(shared + at); }

void sb_matmul_prepare_panels(const sb_job *job, char *shared) {
  const sb_matmul_plan *plan = (const sb_matmul_plan *)job;
  sb_panel_offsets(plan->isa, sb_matmul_slots(plan), (size_t *)shared);
  for (size_t last = plan->spans == 1; last <= 1; last++) {
    const sb_span_tables *at = &plan->tables[last];
    const size_t k = span_k(plan, last);
    if (sb_matmul_packs(plan)) {
      sb_term_slots(k, plan->isa->width, table(shared, at->by_term));
    }
    if (plan->few_rows) {
      sb_slot_terms(k, plan->shape.rows.size, table(shared, at->x_offsets));
    }
    if (plan->weights == SB_W_AS_IT_LIES) {
      sb_slot_terms(k, plan->shape.w_term, table(shared, at->w_offsets));
    }
  }
}

/* A slice, and the span of its terms that is being run. */
typedef struct {
  const sb_matmul_plan *plan;
  sb_worker *worker;
  const sb_slice *slice;
  sb_corner at;
  sb_terms span;
  size_t first_term, terms;
  const sb_span_tables *tables;
} part;

/* With several spans, nothing in scratch is of use twice. */
static bool needs_making(const part *self, size_t *ready, size_t wanted) {
  return self->plan->spans > 1 || sb_needs_making(ready, wanted);
}

static sb_operand lay_out_x(const part *self) {
  const sb_matmul_plan *plan = self->plan;
  const sb_kernels *isa = plan->isa;
  const char *shared = self->worker->shared;
  const sb_matrix x = {self->at.x + self->first_term, plan->shape.rows.x, 1};
  const size_t rows = self->slice->rows.count;
  float *copy = (float *)self->worker->scratch;
  const bool stale = needs_making(self, &self->worker->ready_rows, self->slice->row_block);
  if (!plan->few_rows) {
    if (stale) {
      sb_pack_panels(isa, x, rows, self->terms, table(shared, self->tables->by_term), copy);
    }
    return (sb_operand){copy, table(shared, 0), sb_panel_stride(isa, self->terms)};
  }
  for (size_t row = 0; stale && rows > 1 && row < rows; row++) {
    for (size_t p = 0; p < self->terms; p++) {
      copy[p * rows + row] = x.data[row * x.row_stride + p];
    }
  }
  return (sb_operand){rows > 1 ? copy : x.data, table(shared, self->tables->x_offsets), isa->width};
}

/* Where a column starts among packed panels. */
static size_t first_panel(const sb_matmul_plan *plan, size_t column) {
  return column / plan->isa->width * sb_panel_stride(plan->isa, plan->shape.k);
}

/* `columns` count from the slice's first. */
static sb_operand lay_out_w(const part *self, sb_range columns) {
  const sb_matmul_plan *plan = self->plan;
  const sb_matmul_shape *shape = &plan->shape;
  const sb_kernels *isa = plan->isa;
  const char *shared = self->worker->shared;
  const size_t column = self->slice->columns.first + columns.first;
  const size_t from = self->at.w + columns.first * shape->w_row + self->first_term * shape->w_term;
  if (plan->weights == SB_W_AS_IT_LIES) {
    return (sb_operand){plan->w + from, table(shared, self->tables->w_offsets), isa->width};
  }
  if (plan->weights == SB_W_IN_PANELS) {
    return (sb_operand){plan->w ? plan->w + first_panel(plan, column) : NULL, table(shared, 0),
                        sb_panel_stride(isa, shape->k)};
  }
  const size_t *by_term = table(shared, self->tables->by_term);
  float *panels = (float *)(self->worker->scratch + plan->w_at);
  if (needs_making(self, &self->worker->ready_columns, self->slice->item * shape->n + column)) {
    if (plan->w_in_panels) {
      sb_widen_panels(isa, sb_matmul_halves(plan, first_panel(plan, column)), columns.count,
                      &self->span, panels);
    } else if (plan->w16) {
      sb_widen_to_panels(isa, sb_matmul_halves(plan, from), columns.count, self->terms, by_term,
                         panels);
    } else {
      const sb_matrix w = {plan->w + from, shape->w_row, shape->w_term};
      sb_pack_panels(isa, w, columns.count, self->terms, by_term, panels);
    }
  }
  return (sb_operand){panels, table(shared, 0), sb_panel_stride(isa, self->terms)};
}

/* The weights that most likely follow these columns of the slice, for the same terms. */
static sb_far_rows next_weights(const part *self, sb_range columns) {
  const sb_matmul_plan *plan = self->plan;
  const sb_matmul_shape *shape = &plan->shape;
  const size_t end = columns.first + columns.count, column = self->slice->columns.first + end;
  const size_t count = plan->fetches_next ? sb_min(columns.count, shape->n - column) : 0;
  const size_t size = sb_dtype_bytes(shape->w_dtype);
  const uintptr_t w = plan->w16 ? (uintptr_t)plan->w16 : (uintptr_t)plan->w;
  if (plan->w_in_panels) {
    const size_t bytes = sb_panels_floats(plan->isa, count, shape->k) * size;
    return (sb_far_rows){w + first_panel(plan, column) * size, 1, bytes, bytes};
  }
  return (sb_far_rows){w + (self->at.w + end * shape->w_row + self->first_term) * size,
                       shape->w_term == 1 ? count : 0, self->terms * size, shape->w_row * size};
}

/* Tiles read whole vectors, so weights that are read as they lie end with one that overlaps. */
static sb_range next_columns(const part *self, size_t done) {
  const size_t width = self->plan->isa->width;
  const size_t all = self->slice->columns.count;
  const size_t count = sb_min(all - done, self->plan->block_columns);
  if (self->plan->weights != SB_W_AS_IT_LIES) {
    return (sb_range){done, count};
  }
  return count < width ? (sb_range){all - width, width} : (sb_range){done, count - count % width};
}

static void run_span(const part *self) {
  const sb_matmul_plan *plan = self->plan;
  const sb_kernels *isa = plan->isa;
  const sb_slice *slice = self->slice;
  const bool direct = plan->form == SB_FORM_DIRECT;
  sb_broadcast_block block = {
      .rows = slice->rows.count,
      .k = plan->shape.k,
      .extended = plan->extended,
      .a = direct ? (sb_operand){.data = self->at.x} : lay_out_x(self),
      .out_stride = plan->shape.rows.out,
      .finish = plan->finish,
      .passes = plan->passes,
      .saved = (float *)(self->worker->scratch + plan->saved_at),
      .carried = plan->spans > 1 ? (float *)(self->worker->scratch + plan->carried_at) : NULL,
      .span = self->span,
      .b_has_all = plan->weights == SB_W_IN_PANELS,
  };
  for (size_t done = 0; done < slice->columns.count;) {
    const sb_range columns = next_columns(self, done);
    done = columns.first + columns.count;
    block.columns = columns.count;
    block.b = lay_out_w(self, columns);
    block.column_bias = self->at.bias ? self->at.bias + columns.first : NULL;
    block.out = self->at.out + columns.first;
    if (direct) {
      sb_fetched fetched = plan->fetched;
      fetched.b = next_weights(self, columns);
      sb_run_direct(isa, &block, plan->shape.rows.x, &fetched);
    } else if (plan->tiles_widen && plan->w_in_panels) {
      const uint16_t *panels = plan->w16 + first_panel(plan, slice->columns.first);
      sb_run_half_panels(isa, plan->shape.w_dtype, &block, panels);
    } else {
      sb_fetches fetches = {0};
      sb_add_fetch(&fetches, next_weights(self, columns));
      sb_pace_for(isa, &block, 1, &fetches);
      if (plan->weights == SB_W_IN_PANELS) {
        block.more_panels = (plan->shape.n - slice->columns.first - done) / isa->width;
      }
      sb_run_broadcast(isa, &block, &fetches);
    }
    block.carried += block.carried ? sb_carried_floats(isa, block.rows, block.columns) : 0;
  }
}

void sb_matmul_by_panels(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const sb_matmul_plan *plan = (const sb_matmul_plan *)job;
  part self = {plan, worker, slice, sb_locate(plan, slice), .span = {.k = plan->shape.k}};
  for (size_t span = 1; span <= plan->spans; span++) {
    const bool last = span == plan->spans;
    self.first_term += self.terms;
    self.terms = span_k(plan, last);
    self.tables = &plan->tables[last];
    self.span.first_turn = self.span.end_turn;
    self.span.end_turn += self.terms / sb_lanes;
    run_span(&self);
  }
  sb_run_epilogue(&plan->epilogue, self.at.out, slice->rows.count, slice->columns.count,
                  plan->shape.rows.out);
}
