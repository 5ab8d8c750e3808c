/* Computes one slice of a matmul with dot tiles. */
#include "cpu/matmul/plan.h"
#include "cpu/transpose.h"

static inline void run_dot(const sb_matmul_plan *plan, const sb_dot_block *block, sb_ahead *other) {
  if (plan->shape.n > 1) {
    sb_run_dot_fetching(plan->isa, block, other);
    return;
  }
  /* Products commute, so x and the one row of weights can swap roles. */
  sb_dot_block swapped = *block;
  swapped.rows = 1;
  swapped.columns = block->rows;
  swapped.x = block->w;
  swapped.w = block->x;
  swapped.w_stride = block->x_stride;
  sb_run_lone_row(plan->isa, &swapped, block->out_stride, 0);
}

/* Widens a few rows of weights at a time into `copy`. Their tiles prefetch the next few. */
static void run_dot_widened(const sb_matmul_plan *plan, const sb_dot_block *block, size_t w_at,
                            float *copy) {
  const sb_kernels *isa = plan->isa;
  const size_t strip = isa->dot_strips->columns;
  const size_t most = sb_widened_columns(plan);
  const size_t turns =
      most / strip * sb_divide_up(block->rows, isa->dot_strips->rows) * (block->k / sb_lanes);
  const size_t bytes = block->w_stride == block->k ? most * block->k * sizeof(uint16_t) : 0;
  const size_t rate = bytes / sb_max(turns, 1);
  const size_t step =
      rate <= SB_MOST_PREFETCH_LINES * SB_CACHE_LINE ? sb_min(rate, SB_CACHE_LINE) : 0;
  sb_dot_block piece = *block;
  piece.w = copy;
  piece.w_stride = block->k;
  for (size_t done = 0; done < block->columns; done += piece.columns) {
    const size_t left = block->columns - done;
    const sb_halves w = sb_matmul_halves(plan, w_at + done * block->w_stride);
    piece.columns = left < most + strip ? left : most;
    piece.bias = block->bias ? block->bias + done : NULL;
    piece.out = block->out + done;
    const bool more = left + block->more_columns >= piece.columns + most;
    sb_ahead ahead = {(uintptr_t)(w.data + (more ? piece.columns * w.row_stride : 0)),
                      more ? step : 0};
    sb_widen_rows(isa, w, piece.columns, piece.k, copy);
    run_dot(plan, &piece, &ahead);
  }
}

void sb_matmul_by_dot(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const sb_matmul_plan *plan = (const sb_matmul_plan *)job;
  const sb_matmul_shape *shape = &plan->shape;
  const sb_corner at = sb_locate(plan, slice);
  float *copy = (float *)(worker->scratch + plan->w_at);
  /* Every field is named, since clearing the struct first would show in a tiny call's time. */
  sb_dot_block block = {
      .rows = slice->rows.count,
      .columns = slice->columns.count,
      .k = shape->k,
      .extended = plan->extended,
      .x = at.x,
      .w = plan->w16 ? NULL : plan->w + at.w,
      .bias = at.bias,
      .more_columns =
          shape->w_term == 1 ? shape->n - slice->columns.first - slice->columns.count : 0,
      .interleaved = (float *)worker->scratch,
      .out = at.out,
      .x_stride = shape->rows.x,
      .w_stride = shape->w_row,
      .out_stride = shape->rows.out,
      .pieces = plan->pieces,
      .carried = (float *)(worker->scratch + plan->carried_at),
  };
  if (shape->n > 1 && !plan->pieces.terms &&
      sb_needs_making(&worker->ready_rows, slice->row_block)) {
    sb_interleave(plan->isa, at.x, block.x_stride, block.rows, block.k, (float *)worker->scratch);
  }
  if (plan->tiles_widen) {
    sb_run_half_row(&plan->isa->halves[shape->w_dtype], &block, plan->w16 + at.w);
  } else if (plan->w16) {
    run_dot_widened(plan, &block, at.w, copy);
  } else {
    if (shape->w_term != 1) {
      const sb_matrix w = {block.w, shape->w_row, shape->w_term};
      sb_copy_rows(plan->isa, w, block.columns, block.k, copy, block.k);
      block.w = copy;
      block.w_stride = block.k;
    }
    run_dot(plan, &block, NULL);
  }
  sb_run_epilogue(&plan->epilogue, block.out, block.rows, block.columns, block.out_stride);
}

/* Products commute, so this gives the transpose of the outputs. */
void sb_matmul_by_swapped_dot(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const sb_matmul_plan *plan = (const sb_matmul_plan *)job;
  const sb_matmul_shape *shape = &plan->shape;
  const sb_corner at = sb_locate(plan, slice);
  const size_t rows = slice->rows.count;
  const size_t stride = shape->rows.out;
  const sb_dot_block block = {
      .rows = shape->n,
      .columns = rows,
      .k = shape->k,
      .extended = plan->extended,
      .x = plan->w + at.w,
      .w = at.x,
      .more_columns = shape->rows.size - slice->rows.first - rows,
      .interleaved = (float *)worker->scratch,
      .out = (float *)(worker->scratch + plan->w_at),
      .x_stride = shape->w_row,
      .w_stride = shape->rows.x,
      .out_stride = rows,
      .pieces = plan->pieces,
      .carried = (float *)(worker->scratch + plan->carried_at),
  };
  if (!plan->pieces.terms && sb_needs_making(&worker->ready_columns, at.w)) {
    sb_interleave(plan->isa, block.x, block.x_stride, shape->n, block.k, (float *)worker->scratch);
  }
  sb_run_dot(plan->isa, &block);
  sb_transpose_rows(plan->isa, block.out, rows, shape->n, rows, at.out, stride, 0);
  if (at.bias) {
    plan->isa->map[SAMEBITS_ADD](
        &(sb_map){rows, shape->n, at.out, at.bias, at.out, stride, 0, stride, .parameters = NULL});
  }
  sb_run_epilogue(&plan->epilogue, at.out, rows, shape->n, stride);
}
