/* SKaiNET's two FP32 entry points, exported by libsamebits_skainet. They run on the default
 * context. Neither can return a status, so a refused call writes one line to stderr and leaves
 * `out` untouched. */
#ifndef SAMEBITS_SKAINET_H
#define SAMEBITS_SKAINET_H

#include <stdint.h>

/* Only the library's own build defines this. */
#ifndef SAMEBITS_SKAINET_API
#define SAMEBITS_SKAINET_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* out [m, n] = in [m, k] · w [n, k]ᵀ. Offsets count floats. With m or n <= 0 nothing happens;
 * with k <= 0 the outputs are zeros. */
SAMEBITS_SKAINET_API void skainet_fp32_matmul_wt(const float *in, int32_t in_offset, const float *w,
                                                 int32_t w_offset, float *out, int32_t out_offset,
                                                 int32_t m, int32_t n, int32_t k);

/* `geo` is 22 values: n, c_in, c_out, groups, then (d, h, w) triples of input size, kernel,
 * stride, padding, dilation and output size. Padding comes before the input; the output size
 * decides how much follows it. `bias` may be NULL. `col` is never used. */
SAMEBITS_SKAINET_API void skainet_f32_conv(const float *in, const float *w, const float *bias,
                                           float *out, float *col, const int32_t *geo);

#ifdef __cplusplus
}
#endif

#endif
