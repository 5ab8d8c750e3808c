/* Computes one slice of a matmul, in either form. */
#include "broadcast.h"
#include "dot.h"
#include "matmul_plan.h"
#include "panels.h"
#include "sizes.h"

/* Where a slice's operands start. */
typedef struct {
  const float *x, *bias;
  size_t w; /* an offset, which also labels a worker's copy */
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
      .interleaved = (float *)worker->scratch,
      .out = at.out,
      .x_stride = shape->rows.x,
      .w_stride = shape->w_row,
      .out_stride = shape->rows.out,
  };
  if (sb_needs_making(&worker->ready_rows, slice->row_block)) {
    sb_interleave(plan->isa, at.x, block.x_stride, block.rows, block.k, (float *)worker->scratch);
  }
  if (shape->w_term != 1) {
    float *rows = (float *)(worker->scratch + plan->w_at);
    const sb_matrix w = {block.w, shape->w_row, shape->w_term};
    sb_copy_dense(plan->isa, w, block.columns, block.k, rows);
    block.w = rows;
    block.w_stride = block.k;
  }
  sb_run_dot(plan->isa, &block);
  sb_run_epilogue(&plan->epilogue, block.out, block.rows, block.columns, block.out_stride);
}

void sb_matmul_prepare_panels(const sb_job *job, char *shared) {
  const sb_matmul_plan *plan = (const sb_matmul_plan *)job;
  sb_panel_offsets(plan->isa, plan->shape.k, (size_t *)shared,
                   (size_t *)(shared + plan->by_term_at));
}

void sb_matmul_by_broadcast(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const sb_matmul_plan *plan = (const sb_matmul_plan *)job;
  const sb_matmul_shape *shape = &plan->shape;
  const sb_kernels *isa = plan->isa;
  const size_t *by_slot = (const size_t *)worker->shared;
  const size_t *by_term = (const size_t *)(worker->shared + plan->by_term_at);
  const size_t stride = sb_panel_stride(isa, shape->k);
  const corner at = locate(plan, slice);
  sb_broadcast_block block = {
      .rows = slice->rows.count,
      .columns = slice->columns.count,
      .k = shape->k,
      .a = {(float *)worker->scratch, by_slot, stride},
      .b = {NULL, by_slot, stride},
      .column_bias = at.bias,
      .out = at.out,
      .out_stride = shape->rows.out,
  };
  if (sb_needs_making(&worker->ready_rows, slice->row_block)) {
    const sb_matrix x = {at.x, shape->rows.x, 1};
    sb_pack_panels(isa, x, block.rows, block.k, by_term, (float *)worker->scratch);
  }

  /* The next slice's weights are most likely the ones that follow these. */
  uintptr_t next = 0;
  size_t next_bytes = 0;
  if (plan->w_in_panels) {
    block.b.data = plan->w + slice->columns.first / isa->width * stride;
    next_bytes = sb_panels_floats(isa, block.columns, block.k) * sizeof(float);
    next = (uintptr_t)block.b.data + next_bytes;
  } else {
    float *panels = (float *)(worker->scratch + plan->w_at);
    const sb_matrix w = {plan->w + at.w, shape->w_row, shape->w_term};
    sb_pack_panels(isa, w, block.columns, block.k, by_term, panels);
    block.b.data = panels;
    next_bytes = shape->w_row == block.k ? block.columns * block.k * sizeof(float) : 0;
    next = (uintptr_t)w.data + next_bytes;
  }
  const size_t tiles = sb_divide_up(block.rows, isa->broadcast_rows) *
                       sb_divide_up(block.columns, sb_strip_columns(isa));
  sb_ahead ahead = sb_spread_prefetch(next, next_bytes, tiles, block.k);
  sb_run_broadcast(isa, &block, &ahead);
  sb_run_epilogue(&plan->epilogue, block.out, block.rows, block.columns, block.out_stride);
}
