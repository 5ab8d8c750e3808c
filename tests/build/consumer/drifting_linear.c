/* Linked with --wrap=samebits_linear, plants the fault that the demo must notice: a single row's
 * first output is off by one bit. */
#include <samebits.h>

typedef samebits_status linear(samebits_context *context, size_t m, size_t n, size_t k,
                               const float *x, const float *w, const float *bias, float *out);
linear __real_samebits_linear, __wrap_samebits_linear;

samebits_status __wrap_samebits_linear(samebits_context *context, size_t m, size_t n, size_t k,
                                       const float *x, const float *w, const float *bias,
                                       float *out) {
  const samebits_status status = __real_samebits_linear(context, m, n, k, x, w, bias, out);
  if (m == 1)
    *(unsigned char *)out ^= 1;
  return status;
}
