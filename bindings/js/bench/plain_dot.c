/* The yardstick: one output at a time, on four lanes, unfused. k is a multiple of 4. */
#include <stddef.h>
#include <wasm_simd128.h>

void plain_dot(size_t m, size_t n, size_t k, const float *x, const float *w, float *out) {
  for (size_t i = 0; i < m; i++) {
    for (size_t j = 0; j < n; j++) {
      v128_t sum = wasm_f32x4_splat(0);
      for (size_t p = 0; p < k; p += 4) {
        sum = wasm_f32x4_add(
            sum, wasm_f32x4_mul(wasm_v128_load(x + i * k + p), wasm_v128_load(w + j * k + p)));
      }
      out[i * n + j] = (wasm_f32x4_extract_lane(sum, 0) + wasm_f32x4_extract_lane(sum, 2)) +
                       (wasm_f32x4_extract_lane(sum, 1) + wasm_f32x4_extract_lane(sum, 3));
    }
  }
}
