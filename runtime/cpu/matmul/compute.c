/* Computes one slice of a matmul, in any form. */
#include "cpu/matmul/plan.h"
#include "cpu/tiles/tiles.h"

/* Where a slice's operands start. */
typedef struct {
  const float *x, *bias;
  size_t w; /* an offset */
  float *out;
} corner;

static corner locate(const sb_matmul_plan *plan, const sb_slice *slice) {
  const sb_matmul_shape *shape = &plan->shape;
  const size_t row = slice->rows.first;
  const size_t column = slice->columns.first;
  corner at = {
      .x = plan->x + row * shape->rows.x,
      .bias = plan->bias ? plan->bias + column : NULL,
      .w = column * shape->w_row,
      .out = plan->out + row * shape->rows.out + column,
  };
  size_t item = slice->item;
  for (const sb_matmul_axis *axis = shape->batch; item > 0; item /= axis->size, axis++) {
    at.x += item % axis->size * axis->x;
    at.w += item % axis->size * axis->w;
    at.out += item % axis->size * axis->out;
  }
  return at;
}

void sb_matmul_by_dot(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const sb_matmul_plan *plan = (const sb_matmul_plan *)job;
  const sb_matmul_shape *shape = &plan->shape;
  const corner at = locate(plan, slice);
  sb_dot_block block = {
      .rows = slice->rows.count,
      .columns = slice->columns.count,
      .k = shape->k,
      .x = at.x,
      .w = plan->w + at.w,
      .bias = at.bias,
      .more_columns =
          shape->w_term == 1 ? shape->n - slice->columns.first - slice->columns.count : 0,
      .interleaved = (float *)worker->scratch,
      .out = at.out,
      .x_stride = shape->rows.x,
      .w_stride = shape->w_row,
      .out_stride = shape->rows.out,
  };
  if (shape->n > 1 && sb_needs_making(&worker->ready_rows, slice->row_block)) {
    sb_interleave(plan->isa, at.x, block.x_stride, block.rows, block.k, (float *)worker->scratch);
  }
  if (shape->w_term != 1) {
    float *rows = (float *)(worker->scratch + plan->w_at);
    const sb_matrix w = {block.w, shape->w_row, shape->w_term};
    sb_copy_rows(plan->isa, w, block.columns, block.k, rows, block.k);
    block.w = rows;
    block.w_stride = block.k;
  }
  if (shape->n > 1) {
    sb_run_dot(plan->isa, &block);
  } else {
    /* Products commute, so x and the one row of weights can swap roles. */
    const sb_dot_block swapped = {.rows = 1,
                                  .columns = block.rows,
                                  .k = block.k,
                                  .x = block.w,
                                  .w = block.x,
                                  .bias = block.bias,
                                  .out = block.out,
                                  .w_stride = block.x_stride};
    sb_run_lone_row(plan->isa, &swapped, block.out_stride, 0);
  }
  sb_run_epilogue(&plan->epilogue, block.out, block.rows, block.columns, block.out_stride);
}

void sb_matmul_prepare_panels(const sb_job *job, char *shared) {
  const sb_matmul_plan *plan = (const sb_matmul_plan *)job;
  const size_t k = plan->shape.k;
  const bool packs_x = plan->form == SB_FORM_BROADCAST && !plan->few_rows;
  if (plan->form == SB_FORM_BROADCAST) {
    sb_panel_offsets(plan->isa, k, (size_t *)shared);
  }
  if (packs_x || !plan->w_in_panels) {
    sb_term_slots(k, plan->isa->width, (size_t *)(shared + plan->by_term_at));
  }
  if (plan->few_rows) {
    sb_slot_terms(k, plan->shape.rows.size, (size_t *)(shared + plan->x_offsets_at));
  }
}

static sb_operand packed_x(const sb_matmul_plan *plan, sb_worker *worker, const sb_slice *slice,
                           const float *x) {
  const sb_kernels *isa = plan->isa;
  const size_t k = plan->shape.k;
  const size_t rows = slice->rows.count;
  float *copy = (float *)worker->scratch;
  const bool stale = sb_needs_making(&worker->ready_rows, slice->row_block);
  if (!plan->few_rows) {
    if (stale) {
      sb_pack_panels(isa, (sb_matrix){x, plan->shape.rows.x, 1}, rows, k,
                     (const size_t *)(worker->shared + plan->by_term_at), copy);
    }
    return (sb_operand){copy, (const size_t *)worker->shared, sb_panel_stride(isa, k)};
  }
  for (size_t row = 0; stale && rows > 1 && row < rows; row++) {
    const float *terms = x + row * plan->shape.rows.x;
    for (size_t p = 0; p < k; p++) {
      copy[p * rows + row] = terms[p];
    }
  }
  return (sb_operand){rows > 1 ? copy : x, (const size_t *)(worker->shared + plan->x_offsets_at),
                      isa->width};
}

/* The slice's weights in panels. `next` becomes the weights that most likely follow them. */
static const float *weight_panels(const sb_matmul_plan *plan, sb_worker *worker,
                                  const sb_slice *slice, size_t w_at, sb_range *next) {
  const sb_matmul_shape *shape = &plan->shape;
  const sb_kernels *isa = plan->isa;
  const size_t columns = slice->columns.count;
  const size_t following = sb_min(columns, shape->n - slice->columns.first - columns);
  if (plan->w_in_panels) {
    const size_t first = slice->columns.first / isa->width * sb_panel_stride(isa, shape->k);
    next->count = sb_panels_floats(isa, following, shape->k);
    next->first = following ? first + sb_panels_floats(isa, columns, shape->k) : first;
    return plan->w + first;
  }
  float *panels = (float *)(worker->scratch + plan->w_at);
  if (sb_needs_making(&worker->ready_columns, slice->item * shape->n + slice->columns.first)) {
    const sb_matrix w = {plan->w + w_at, shape->w_row, shape->w_term};
    sb_pack_panels(isa, w, columns, shape->k, (const size_t *)(worker->shared + plan->by_term_at),
                   panels);
  }
  next->count = shape->w_row == shape->k ? following * shape->k : 0;
  next->first = next->count ? w_at + columns * shape->k : w_at;
  return panels;
}

void sb_matmul_by_broadcast(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const sb_matmul_plan *plan = (const sb_matmul_plan *)job;
  const sb_matmul_shape *shape = &plan->shape;
  const sb_kernels *isa = plan->isa;
  const size_t *by_slot = (const size_t *)worker->shared;
  const size_t stride = sb_panel_stride(isa, shape->k);
  const corner at = locate(plan, slice);
  const bool direct = plan->form == SB_FORM_PAIRED;
  sb_range next;
  const sb_broadcast_block block = {
      .rows = slice->rows.count,
      .columns = slice->columns.count,
      .k = shape->k,
      .a = direct ? (sb_operand){.data = at.x} : packed_x(plan, worker, slice, at.x),
      .b = {weight_panels(plan, worker, slice, at.w, &next), by_slot, stride},
      .column_bias = at.bias,
      .out = at.out,
      .out_stride = shape->rows.out,
  };
  if (direct) {
    sb_run_direct(isa, &block, shape->rows.x);
  } else {
    const size_t turns = sb_divide_up(block.rows, isa->broadcast_rows) *
                         sb_divide_up(block.columns, sb_strip_columns(isa)) * block.k;
    sb_ahead ahead = sb_spread_prefetch(plan->w + next.first, next.count, turns);
    sb_run_broadcast(isa, &block, &ahead);
  }
  sb_run_epilogue(&plan->epilogue, block.out, block.rows, block.columns, block.out_stride);
}
