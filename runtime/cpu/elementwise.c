#include "core/checks.h"
#include "core/sizes.h"
#include "cpu/costs.h"
#include "cpu/job.h"
#include "ops/operations.h"

typedef struct {
  sb_job job;
  sb_map_kernel *kernel;
  sb_map map;
} plan;

static void compute(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  (void)worker;
  const plan *self = (const plan *)job;
  const size_t row = slice->rows.first;
  const size_t column = slice->columns.first;
  sb_map map = self->map;
  map.rows = slice->rows.count;
  map.columns = slice->columns.count;
  map.x += row * map.x_stride + column;
  map.y += row * map.y_stride + (map.y_repeats ? 0 : column);
  map.out += row * map.out_stride + column;
  self->kernel(&map);
}

static samebits_status describe(const samebits_elementwise_desc *desc, sb_map *map) {
  const bool binary = sb_op_is(desc->op, SB_BINARY);
  if (!binary && desc->y) {
    return SB_INVALID("y is set, but op %zu has one operand", desc->op);
  }
  SB_TRY(sb_check_broadcast("y_shape", 0, desc->y_shape[0], desc->rows));
  SB_TRY(sb_check_broadcast("y_shape", 1, desc->y_shape[1], desc->columns));
  const size_t y_columns = desc->y_shape[1] == 1 ? 1 : desc->columns;
  SB_TRY(sb_check_stride("x_stride", desc->x_stride, "columns", desc->columns));
  SB_TRY(sb_check_stride("y_stride", desc->y_stride, "a row of y", y_columns));
  SB_TRY(sb_check_stride("out_stride", desc->out_stride, "columns", desc->columns));
  *map = (sb_map){
      .rows = desc->rows,
      .columns = desc->columns,
      .x = desc->x,
      .y = binary ? desc->y : desc->x,
      .out = desc->out,
      .x_stride = sb_max(desc->x_stride, desc->columns),
      .y_stride = !binary || desc->y_shape[0] == 1 ? 0 : sb_max(desc->y_stride, y_columns),
      .out_stride = sb_max(desc->out_stride, desc->columns),
      .y_repeats = !binary || y_columns < desc->columns,
  };
  return SAMEBITS_OK;
}

static samebits_status check_operands(const sb_map *map, bool binary) {
  const size_t y_columns = map->y_repeats ? 1 : map->columns;
  sb_span spans[] = {
      {"out", map->out, sb_rows_span(map->rows, map->columns, map->out_stride)},
      {"x", map->x, sb_rows_span(map->rows, map->columns, map->x_stride)},
      {"y", map->y, binary ? sb_rows_span(map->rows, y_columns, map->y_stride) : 0},
  };
  return sb_check_in_place(spans, 3, map->y_repeats ? 1 : 2, "rows, columns and the stride");
}

/* Rows that follow one another in every operand are one long row. */
static void merge_rows(sb_map *map) {
  const bool y_continues = map->y_stride == (map->y_repeats ? 0 : map->columns);
  if (map->x_stride == map->columns && map->out_stride == map->columns && y_continues) {
    map->columns *= map->rows;
    map->rows = 1;
  }
}

samebits_status samebits_elementwise(samebits_context *context,
                                     const samebits_elementwise_desc *desc) {
  const samebits_context *settings = sb_context(context);
  const sb_kernels *isa = settings->kernels;
  SB_TRY(sb_check_given(desc, "desc"));
  SB_TRY(sb_check_reserved(desc->reserved, sizeof desc->reserved));
  if (!sb_op_is(desc->op, SB_ELEMENTWISE)) {
    return SB_INVALID("op is %zu, which is not an elementwise op", desc->op);
  }
  plan self = {.job.compute = compute, .kernel = isa->map[desc->op]};
  SB_TRY(describe(desc, &self.map));
  if (desc->rows == 0 || desc->columns == 0) {
    return SAMEBITS_OK;
  }
  SB_TRY(check_operands(&self.map, sb_op_is(desc->op, SB_BINARY)));
  merge_rows(&self.map);
  return sb_run_light_job(settings, &self.job, 1, self.map.rows, self.map.columns,
                          sb_op_ticks(isa, desc->op));
}
