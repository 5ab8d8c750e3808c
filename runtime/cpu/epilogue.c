#include "cpu/epilogue.h"

#include "core/status.h"
#include "ops/operations.h"

samebits_status sb_plan_epilogue(const sb_kernels *isa, size_t activation, const float *residual,
                                 const float *out, sb_epilogue *epilogue) {
  if (!sb_op_is(activation, SB_UNARY)) {
    return SB_INVALID("activation is %zu, which is not an elementwise op of one operand",
                      activation);
  }
  *epilogue = (sb_epilogue){
      .add = residual ? isa->map[SAMEBITS_ADD] : NULL,
      .activate = activation != SAMEBITS_IDENTITY ? isa->map[activation] : NULL,
      .residual = residual,
      .out = out,
  };
  return SAMEBITS_OK;
}

void sb_run_epilogue(const sb_epilogue *epilogue, float *out, size_t rows, size_t columns,
                     size_t stride) {
  if (!epilogue->add && !epilogue->activate) {
    return;
  }
  if (columns == stride) {
    columns *= rows;
    rows = 1;
  }
  for (size_t row = 0; row < rows; row++) {
    sb_map map = {
        .rows = 1, .columns = columns, .x = out + row * stride, .out = out + row * stride};
    if (epilogue->add) {
      map.y = epilogue->residual + (map.out - epilogue->out);
      epilogue->add(&map);
    }
    if (epilogue->activate) {
      epilogue->activate(&map);
    }
  }
}
