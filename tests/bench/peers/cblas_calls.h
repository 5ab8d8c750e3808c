// The calls of any CBLAS. Include the library's own header first.
#pragma once

#include "library.h"

namespace bench {

// Static, so that each module keeps the copy that is bound to its own library.
static Calls cblas_calls(const Shape &shape, const Operands &at) {
  if (shape.is_conv())
    return {};
  const int m = int(shape.m), n = int(shape.n), k = int(shape.k);
  Calls calls{[=] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, m, n, k, 1, at.x, k, at.w, k, 0, at.out,
                n);
  }};
  const auto add_gemv = [&](int rows, const float *matrix, const float *vector) {
    calls.emplace_back([=] {
      cblas_sgemv(CblasRowMajor, CblasNoTrans, rows, k, 1, matrix, k, vector, 1, 0, at.out, 1);
    });
  };
  if (m == 1)
    add_gemv(n, at.w, at.x);
  else if (n == 1)
    add_gemv(m, at.x, at.w);
  return calls;
}

} // namespace bench
