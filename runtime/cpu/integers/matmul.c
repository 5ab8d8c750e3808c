/* The 8-bit matmul. A slice copies its rows of a, and packs its columns of b if need be. */
#include <string.h>

#include "cpu/costs.h"
#include "cpu/integers/integers.h"
#include "cpu/walk.h"

enum { A, B, A_ZERO, B_ZERO, OUT, OPERANDS };

typedef struct {
  sb_job job;
  const sb_integer_tiles *tiles;
  samebits_tensor tensors[OPERANDS]; /* of one rank. An axis that broadcasts has a stride of 0. */
  size_t k, a_stride;
  bool packed, b_in_place;
  bool shifts_b; /* or else b's zero points are known to be 0 once it is signed */
  /* Offsets in a worker's scratch, which starts with the rows of a. */
  size_t a_shifts_at, row_sums_at, b_shifts_at, panels_at, edge_at;
} plan;

static ptrdiff_t offset_of(const plan *self, size_t operand, size_t item) {
  ptrdiff_t offset = 0;
  for (size_t axis = self->tensors[OUT].rank - 2; item > 0;
       item /= self->tensors[OUT].shape[axis]) {
    axis--;
    const size_t index = item % self->tensors[OUT].shape[axis];
    offset += (ptrdiff_t)index * self->tensors[operand].strides[axis];
  }
  return offset;
}

static sb_bytes matrix_of(const plan *self, size_t operand, size_t item) {
  return sb_matrix_of(&self->tensors[operand], offset_of(self, operand, item));
}

/* What to add to each value, as the tiles read it, to take its zero point away. */
static uint32_t shift_of(uint8_t zero_point, size_t dtype, bool as_signed) {
  const uint8_t as_unsigned = zero_point ^ sb_flip(dtype, false);
  return (as_signed ? 0x80U : 0U) - as_unsigned;
}

static void copy_row(const uint8_t *restrict source, ptrdiff_t step, size_t k, uint8_t flip,
                     uint8_t *restrict target) {
  for (ptrdiff_t p = 0; p < (ptrdiff_t)k; p++) {
    target[p] = source[p * step] ^ flip;
  }
}

static void ready_rows(const plan *self, const sb_slice *slice, char *scratch) {
  const sb_bytes a = matrix_of(self, A, slice->item), zeros = matrix_of(self, A_ZERO, slice->item);
  const size_t dtype = self->tensors[A].dtype, k = self->k;
  const size_t padded = sb_round_up(k, SB_GROUP_BYTES);
  const uint8_t flip = sb_flip(dtype, self->tiles->signed_a);
  uint32_t *shifts = (uint32_t *)(scratch + self->a_shifts_at);
  uint32_t *sums = (uint32_t *)(scratch + self->row_sums_at);
  for (size_t i = 0; i < slice->rows.count; i++) {
    const ptrdiff_t row = (ptrdiff_t)(slice->rows.first + i);
    const uint8_t *source = a.data + row * a.row_step;
    uint8_t *target = (uint8_t *)scratch + i * self->a_stride;
    if (a.column_step != 1) {
      copy_row(source, a.column_step, k, flip, target);
    } else if (flip) {
      copy_row(source, 1, k, flip, target);
    } else {
      memcpy(target, source, k);
    }
    memset(target + k, 0, padded - k);
    shifts[i] = shift_of(zeros.data[row * zeros.row_step], dtype, self->tiles->signed_a);
    sums[i] = self->shifts_b ? self->tiles->sum_row(target, padded) + (uint32_t)k * shifts[i] : 0;
  }
}

static const uint8_t *ready_panels(const plan *self, sb_worker *worker, const sb_slice *slice) {
  const sb_bytes b = matrix_of(self, B, slice->item);
  const sb_range bytes = {sb_panels_bytes(slice->columns.first, self->k),
                          sb_panels_bytes(slice->columns.count, self->k)};
  if (self->b_in_place) {
    return b.data + bytes.first;
  }
  uint8_t *panels = (uint8_t *)worker->scratch + self->panels_at;
  const size_t label = slice->item * self->tensors[OUT].shape[self->tensors[OUT].rank - 1];
  if (!sb_needs_making(&worker->ready_columns, label + slice->columns.first)) {
    return panels;
  }
  if (self->packed) {
    sb_transfer_bytes(&b, bytes, panels, true);
  } else {
    sb_pack_columns(self->tiles, &b, self->tensors[B].dtype, slice->columns, panels);
  }
  return panels;
}

static const uint32_t *ready_b_shifts(const plan *self, const sb_slice *slice, char *scratch) {
  const sb_bytes zeros = matrix_of(self, B_ZERO, slice->item);
  uint32_t *shifts = (uint32_t *)(scratch + self->b_shifts_at);
  for (size_t j = 0; j < sb_round_up(slice->columns.count, SB_PANEL_COLUMNS); j++) {
    const size_t column = slice->columns.first + sb_min(j, slice->columns.count - 1);
    shifts[j] =
        shift_of(zeros.data[(ptrdiff_t)column * zeros.column_step], self->tensors[B].dtype, true);
  }
  return shifts;
}

/* Tiles store whole panels of dense columns. Other outputs go by way of `edge`. */
static void run_tile(const plan *self, sb_integer_tile *tile, size_t rows, size_t columns,
                     int32_t *out, int32_t *edge) {
  const ptrdiff_t *strides = self->tensors[OUT].strides + self->tensors[OUT].rank - 2;
  const bool direct = columns % SB_PANEL_COLUMNS == 0 && strides[0] >= 0 && strides[1] == 1;
  tile->out = direct ? out : edge;
  tile->out_stride = direct ? (size_t)strides[0] : self->tiles->columns;
  self->tiles->kernels[rows - 1][columns > SB_PANEL_COLUMNS](tile);
  const ptrdiff_t bytes = sizeof *out;
  for (size_t i = 0; !direct && i < rows; i++) {
    sb_copy_elements(out + (ptrdiff_t)i * strides[0], strides[1] * bytes,
                     edge + i * tile->out_stride, bytes, columns, sizeof *out);
  }
}

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  const plan *self = (const plan *)job;
  const sb_integer_tiles *tiles = self->tiles;
  char *scratch = worker->scratch;
  if (sb_needs_making(&worker->ready_rows, slice->row_block)) {
    ready_rows(self, slice, scratch);
  }
  const uint8_t *panels = ready_panels(self, worker, slice);
  const uint32_t *b_shifts = self->shifts_b ? ready_b_shifts(self, slice, scratch) : NULL;
  const samebits_tensor *out = &self->tensors[OUT];
  const ptrdiff_t *strides = out->strides + out->rank - 2;
  int32_t *corner = (int32_t *)out->data + offset_of(self, OUT, slice->item) +
                    (ptrdiff_t)slice->rows.first * strides[0] +
                    (ptrdiff_t)slice->columns.first * strides[1];
  sb_integer_tile tile = {.groups = sb_divide_up(self->k, SB_GROUP_TERMS),
                          .a_stride = self->a_stride,
                          .b_stride = sb_panel_bytes(self->k)};
  const size_t bands = sb_divide_up(slice->rows.count, tiles->rows);
  for (size_t band = 0; band < bands; band++) {
    const sb_range rows = sb_split(slice->rows.count, bands, band);
    tile.a = (const uint8_t *)scratch + rows.first * self->a_stride;
    tile.a_shifts = (const uint32_t *)(scratch + self->a_shifts_at) + rows.first;
    tile.row_sums = (const uint32_t *)(scratch + self->row_sums_at) + rows.first;
    for (size_t j = 0, columns = 0; j < slice->columns.count; j += columns) {
      const size_t left = slice->columns.count - j;
      columns = sb_min(left, left + SB_PANEL_COLUMNS > tiles->columns ? tiles->columns
                                                                      : SB_PANEL_COLUMNS);
      tile.b = panels + j / SB_PANEL_COLUMNS * tile.b_stride;
      tile.b_shifts = b_shifts ? b_shifts + j : NULL;
      run_tile(self, &tile, rows.count, columns,
               corner + (ptrdiff_t)rows.first * strides[0] + (ptrdiff_t)j * strides[1],
               (int32_t *)(scratch + self->edge_at));
    }
  }
}

/* Where the same weights serve neighbouring matrices of a, these become one taller matrix. */
static void stack_rows(plan *self) {
  samebits_tensor *tensors = self->tensors;
  const size_t rows = tensors[OUT].rank - 2, stacked[] = {A, A_ZERO, OUT};
  for (size_t axis = rows; axis-- > 0;) {
    const size_t m = tensors[OUT].shape[rows], count = tensors[OUT].shape[axis];
    bool stacks = !tensors[B].strides[axis] && !tensors[B_ZERO].strides[axis];
    for (size_t i = 0; m > 1 && i < SB_COUNT(stacked); i++) {
      const ptrdiff_t *strides = tensors[stacked[i]].strides;
      stacks = stacks && (size_t)strides[axis] == (size_t)strides[rows] * m;
    }
    for (size_t i = 0; stacks && count > 1 && i < SB_COUNT(stacked); i++) {
      samebits_tensor *tensor = &tensors[stacked[i]];
      tensor->strides[rows] = tensor->strides[m > 1 ? rows : axis];
      tensor->shape[rows] = m * count;
      tensor->shape[axis] = 1;
    }
  }
}

static bool any_shift(const samebits_tensor *zero_points) {
  const size_t last = zero_points->rank - 1;
  bool any = sb_elements(zero_points) != zero_points->shape[last];
  for (size_t j = 0; j < zero_points->shape[last] && !any; j++) {
    const uint8_t *zero_point =
        (uint8_t *)zero_points->data + (ptrdiff_t)j * zero_points->strides[last];
    any = shift_of(*zero_point, zero_points->dtype, true) != 0;
  }
  return any;
}

static void find_operands(const samebits_apply_desc *desc, plan *self) {
  static uint8_t zero;
  const size_t rank = desc->outputs[0]->rank;
  for (size_t t = 0; t < OPERANDS; t++) {
    const samebits_tensor *given = t == OUT ? desc->outputs[0] : desc->inputs[t];
    const samebits_tensor absent = {.data = &zero, .dtype = desc->inputs[t % 2]->dtype};
    self->tensors[t] =
        sb_lined_up(given ? given : &absent, rank, t == A_ZERO ? rank - 2 : rank - 1);
  }
  const sb_bytes b = sb_matrix_of(&self->tensors[B], 0);
  self->k = self->tensors[A].shape[rank - 1];
  self->packed = desc->packed;
  self->b_in_place = desc->packed && sb_is_dense(&b);
  self->shifts_b = any_shift(&self->tensors[B_ZERO]);
  stack_rows(self);
}

static void lay_out_scratch(plan *self) {
  size_t *bytes = &self->job.worker_bytes;
  const size_t rows = sb_largest_block(&self->job.grid.rows);
  const size_t columns = sb_largest_block(&self->job.grid.columns);
  sb_reserve(bytes, rows, self->a_stride);
  self->a_shifts_at = sb_reserve(bytes, rows, sizeof(uint32_t));
  self->row_sums_at = sb_reserve(bytes, rows, sizeof(uint32_t));
  self->b_shifts_at = sb_reserve(bytes, self->shifts_b ? columns : 0, sizeof(uint32_t));
  self->panels_at = sb_reserve(bytes, self->b_in_place ? 0 : sb_panels_bytes(columns, self->k), 1);
  self->edge_at = sb_reserve(bytes, self->tiles->rows * self->tiles->columns, sizeof(int32_t));
}

samebits_status sb_integer_matmul(const samebits_context *context,
                                  const samebits_apply_desc *desc) {
  plan self = {.job.compute = compute, .tiles = sb_usable_tiles(context)};
  find_operands(desc, &self);
  const samebits_tensor *out = &self.tensors[OUT];
  const size_t m = out->shape[out->rank - 2], n = out->shape[out->rank - 1];
  const size_t words = sb_divide_up(self.k, SB_GROUP_TERMS) + 1; /* in a row or a column */
  self.a_stride = sb_odd_lines(words) * sizeof(float);
  const size_t a_bytes =
      self.b_in_place ? SB_INTEGER_A_BYTES(context->cache_bytes) : SB_MOST_X_COPY_BYTES;
  const size_t least_columns =
      self.b_in_place ? 0 : sb_min(SB_PACKED_COLUMNS, sb_rows_in(SB_MOST_PANEL_BYTES, words));
  const sb_work work = {
      .items = sb_elements(out) / m / n,
      .rows = {.size = m,
               .unit = self.tiles->rows,
               .most = sb_rows_in(a_bytes, words),
               .ticks = sb_copy_ticks(words)},
      .columns = {.size = n,
                  .unit = self.tiles->columns,
                  .most = sb_max(sb_rows_in(SB_INTEGER_B_BYTES(context->cache_bytes), words),
                                 least_columns),
                  .ticks = sb_copy_ticks(self.b_in_place ? words : self.k)},
      .output_ticks = sb_divide_up(words * SB_ISSUE_SLOT, context->kernels->width),
  };
  self.job.grid = sb_plan_grid(context, &work);
  lay_out_scratch(&self);
  return sb_run_job(context, &self.job, NULL, 0);
}
