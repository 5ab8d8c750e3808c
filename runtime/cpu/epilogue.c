#include "cpu/epilogue.h"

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
