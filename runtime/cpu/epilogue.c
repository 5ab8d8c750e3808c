#include "cpu/epilogue.h"

void sb_run_epilogue(const sb_epilogue *epilogue, float *out, size_t rows, size_t columns,
                     size_t stride) {
  if (epilogue->ops[0] == SAMEBITS_IDENTITY) {
    return;
  }
  if (columns == stride) {
    columns *= rows;
    rows = 1;
  }
  for (size_t row = 0; row < rows; row++) {
    sb_map map = {
        .rows = 1, .columns = columns, .x = out + row * stride, .out = out + row * stride};
    map.y = epilogue->residual ? epilogue->residual + (map.out - epilogue->out) : NULL;
    for (const uint16_t *op = epilogue->ops; *op != SAMEBITS_IDENTITY; op++) {
      epilogue->kernels[*op](&map);
    }
  }
}
