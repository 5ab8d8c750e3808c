// The calls of any CBLAS. Include the library's own header first.
#pragma once

#include "library.h"

namespace bench {

// Static, so that each module keeps the copy that is bound to its own library.
static Calls cblas_calls(const Shape &shape, const Operands &at) {
  if (shape.is_conv())
    return {};
  const int m = int(shape.m), n = int(shape.n), k = int(shape.k);
  const CBLAS_TRANSPOSE w_order = shape.kn ? CblasNoTrans : CblasTrans;
  const int w_stride = shape.kn ? n : k;
  Calls calls{[=] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, w_order, m, n, k, 1, at.x, k, at.w, w_stride, 0,
                at.out, n);
  }};
  const auto add_gemv = [&](CBLAS_TRANSPOSE order, int rows, int columns, const float *matrix,
                            const float *vector) {
    calls.emplace_back([=] {
      cblas_sgemv(CblasRowMajor, order, rows, columns, 1, matrix, columns, vector, 1, 0, at.out, 1);
    });
  };
  if (m == 1 && shape.kn)
    add_gemv(CblasTrans, k, n, at.w, at.x);
  else if (m == 1)
    add_gemv(CblasNoTrans, n, k, at.w, at.x);
  else if (n == 1)
    add_gemv(CblasNoTrans, m, k, at.x, at.w);
  return calls;
}

} // namespace bench
