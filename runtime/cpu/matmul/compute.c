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

static sb_halves halves_at(const sb_matmul_plan *plan, size_t offset) {
  const sb_matmul_shape *shape = &plan->shape;
  return (sb_halves){plan->w16 + offset, shape->w_row, shape->w_term, shape->w_dtype};
}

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
  const size_t step = sb_spread_prefetch(plan->w16, bytes, turns).step;
  sb_dot_block piece = *block;
  piece.w = copy;
  piece.w_stride = block->k;
  for (size_t done = 0; done < block->columns; done += piece.columns) {
    const size_t left = block->columns - done;
    const sb_halves w = halves_at(plan, w_at + done * block->w_stride);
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
  const corner at = locate(plan, slice);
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
  };
  if (shape->n > 1 && sb_needs_making(&worker->ready_rows, slice->row_block)) {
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

/* Where the slice's own start among packed panels. */
static size_t first_panel(const sb_matmul_plan *plan, const sb_slice *slice) {
  return slice->columns.first / plan->isa->width * sb_panel_stride(plan->isa, plan->shape.k);
}

/* The slice's weights as floats in panels. */
static const float *weight_panels(const sb_matmul_plan *plan, sb_worker *worker,
                                  const sb_slice *slice, size_t w_at) {
  const sb_matmul_shape *shape = &plan->shape;
  const sb_kernels *isa = plan->isa;
  if (plan->w_in_panels && !plan->w16) {
    return plan->w + first_panel(plan, slice);
  }
  const size_t columns = slice->columns.count;
  const size_t *by_term = (const size_t *)(worker->shared + plan->by_term_at);
  float *panels = (float *)(worker->scratch + plan->w_at);
  if (!sb_needs_making(&worker->ready_columns, slice->item * shape->n + slice->columns.first)) {
    return panels;
  }
  if (plan->w_in_panels) {
    sb_widen_rows(isa, halves_at(plan, first_panel(plan, slice)), 1,
                  sb_panels_floats(isa, columns, shape->k), panels);
  } else if (plan->w16) {
    sb_widen_to_panels(isa, halves_at(plan, w_at), columns, shape->k, by_term, panels);
  } else {
    const sb_matrix w = {plan->w + w_at, shape->w_row, shape->w_term};
    sb_pack_panels(isa, w, columns, shape->k, by_term, panels);
  }
  return panels;
}

/* Spreads the prefetch of the weights that most likely follow the slice's over its tiles. */
static sb_ahead next_weights(const sb_matmul_plan *plan, const sb_slice *slice, size_t w_at) {
  const sb_matmul_shape *shape = &plan->shape;
  const sb_kernels *isa = plan->isa;
  const size_t columns = slice->columns.count;
  const size_t following = sb_min(columns, shape->n - slice->columns.first - columns);
  sb_range next;
  if (plan->w_in_panels) {
    next.count = sb_panels_floats(isa, following, shape->k);
    next.first =
        first_panel(plan, slice) + (following ? sb_panels_floats(isa, columns, shape->k) : 0);
  } else {
    next.count = shape->w_row == shape->k ? following * shape->k : 0;
    next.first = next.count ? w_at + columns * shape->k : w_at;
  }
  const size_t turns = sb_divide_up(slice->rows.count, isa->broadcast_rows) *
                       sb_divide_up(columns, sb_strip_columns(isa)) * shape->k;
  const size_t bytes = next.count * sb_dtype_bytes(shape->w_dtype);
  return plan->w16 ? sb_spread_prefetch(plan->w16 + next.first, bytes, turns)
                   : sb_spread_prefetch(plan->w + next.first, bytes, turns);
}

void sb_matmul_by_broadcast(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const sb_matmul_plan *plan = (const sb_matmul_plan *)job;
  const sb_matmul_shape *shape = &plan->shape;
  const sb_kernels *isa = plan->isa;
  const corner at = locate(plan, slice);
  const bool direct = plan->form == SB_FORM_PAIRED;
  const bool tiles_widen = plan->tiles_widen && plan->w_in_panels;
  const sb_broadcast_block block = {
      .rows = slice->rows.count,
      .columns = slice->columns.count,
      .k = shape->k,
      .extended = plan->extended,
      .a = direct ? (sb_operand){.data = at.x} : packed_x(plan, worker, slice, at.x),
      .b = {tiles_widen ? NULL : weight_panels(plan, worker, slice, at.w),
            (const size_t *)worker->shared, sb_panel_stride(isa, shape->k)},
      .column_bias = at.bias,
      .out = at.out,
      .out_stride = shape->rows.out,
  };
  if (tiles_widen) {
    sb_run_half_panels(isa, shape->w_dtype, &block, plan->w16 + first_panel(plan, slice));
  } else if (direct) {
    sb_run_direct(isa, &block, shape->rows.x);
  } else {
    sb_ahead ahead = next_weights(plan, slice, at.w);
    sb_run_broadcast(isa, &block, &ahead);
  }
  sb_run_epilogue(&plan->epilogue, block.out, block.rows, block.columns, block.out_stride);
}
