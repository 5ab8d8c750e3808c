#include "core/checks.h"
#include "ops/operations.h"
#include "ops/shapes.h"

samebits_status sb_describe_rowwise(const samebits_rowwise_desc *desc, sb_rowwise_shape *shape) {
  SB_CHECK_DESC(desc);
  SB_REFUSE_IF(
      !sb_op_is(desc->op, SB_ROWWISE),
      "op is %zu, which is not an op along rows that this call takes; see samebits_apply()",
      desc->op);
  SB_REFUSE_IF(!sb_operations[desc->op].takes_weight && (desc->weight || desc->bias),
               "%s is set, but only LayerNorm and RMSNorm take one",
               desc->weight ? "weight" : "bias");
  SB_TRY(sb_check_epsilon(&desc->epsilon));
  const size_t results = sb_operations[desc->op].reduces ? 1 : desc->columns;
  *shape = (sb_rowwise_shape){
      .rows = desc->rows,
      .columns = desc->columns,
      .results = results,
      .x_stride = desc->columns ? sb_max(desc->x_stride, desc->columns) : 0,
      .out_stride = sb_max(desc->out_stride, results),
  };
  SB_TRY(sb_check_stride("x_stride", desc->x_stride, "columns", desc->columns));
  return sb_check_stride("out_stride", desc->out_stride, "columns", results);
}

samebits_status sb_check_rowwise_memory(const samebits_rowwise_desc *desc,
                                        const sb_rowwise_shape *shape) {
  sb_span spans[] = {
      {"out", desc->out, sb_rows_span(shape->rows, shape->results, shape->out_stride)},
      {"x", desc->x, sb_rows_span(shape->rows, shape->columns, shape->x_stride)},
      {"weight", desc->weight, desc->weight ? shape->columns : 0},
      {"bias", desc->bias, desc->bias ? shape->columns : 0},
  };
  return sb_check_in_place(spans, SB_COUNT(spans), shape->results == shape->columns,
                           "rows, columns and the stride");
}
