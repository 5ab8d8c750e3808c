#include "core/checks.h"
#include "ops/operations.h"
#include "ops/shapes.h"

samebits_status sb_check_activation(size_t activation) {
  SB_REFUSE_IF(!sb_op_is(activation, SB_UNARY),
               "activation is %zu, which is not an elementwise op of one operand and no parameters",
               activation);
  return SAMEBITS_OK;
}

static void merge_rows(sb_elementwise_shape *shape) {
  const bool y_continues = shape->y_stride == (shape->y_repeats ? 0 : shape->columns);
  if (shape->x_stride == shape->columns && shape->out_stride == shape->columns && y_continues) {
    shape->columns = sb_multiply(shape->columns, shape->rows);
    shape->rows = 1;
  }
}

samebits_status sb_describe_elementwise(const samebits_elementwise_desc *desc,
                                        sb_elementwise_shape *shape) {
  SB_CHECK_DESC(desc);
  const bool binary = sb_op_is(desc->op, SB_BINARY);
  SB_REFUSE_IF(!sb_op_is(desc->op, SB_ELEMENTWISE), "op is %zu, which is not an elementwise op",
               desc->op);
  SB_REFUSE_IF(!binary && desc->y, "y is set, but op %zu has one operand", desc->op);
  SB_REFUSE_IF(sb_op_is(desc->op, SB_PARAMETRIC) == !desc->parameters,
               "parameters is %s, but %s reads %d", desc->parameters ? "set" : "NULL",
               sb_operations[desc->op].name, sb_operations[desc->op].parameters);
  SB_TRY(sb_check_broadcast("y_shape", 0, desc->y_shape[0], desc->rows));
  SB_TRY(sb_check_broadcast("y_shape", 1, desc->y_shape[1], desc->columns));
  const size_t y_columns = desc->y_shape[1] == 1 ? 1 : desc->columns;
  SB_TRY(sb_check_stride("x_stride", desc->x_stride, "columns", desc->columns));
  SB_TRY(sb_check_stride("y_stride", desc->y_stride, "a row of y", y_columns));
  SB_TRY(sb_check_stride("out_stride", desc->out_stride, "columns", desc->columns));
  *shape = (sb_elementwise_shape){
      .rows = desc->rows,
      .columns = desc->columns,
      .x_stride = sb_max(desc->x_stride, desc->columns),
      .y_stride = !binary || desc->y_shape[0] == 1 ? 0 : sb_max(desc->y_stride, y_columns),
      .out_stride = sb_max(desc->out_stride, desc->columns),
      .has_y = binary,
      .y_repeats = !binary || y_columns < desc->columns,
  };
  merge_rows(shape);
  return SAMEBITS_OK;
}

samebits_status sb_check_elementwise_memory(const samebits_elementwise_desc *desc,
                                            const sb_elementwise_shape *shape) {
  const size_t y_columns = shape->y_repeats ? 1 : shape->columns;
  sb_span spans[] = {
      {"out", desc->out, sb_rows_span(shape->rows, shape->columns, shape->out_stride)},
      {"x", desc->x, sb_rows_span(shape->rows, shape->columns, shape->x_stride)},
      {"y", desc->y, shape->has_y ? sb_rows_span(shape->rows, y_columns, shape->y_stride) : 0},
      {"parameters", desc->parameters, sb_operations[desc->op].parameters},
  };
  return sb_check_in_place(spans, SB_COUNT(spans), shape->y_repeats ? 1 : 2,
                           "rows, columns and the stride");
}
