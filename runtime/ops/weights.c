#include "core/status.h"
#include "ops/shapes.h"

samebits_status sb_check_packed(const samebits_weights *packed, const float *w, const char *target,
                                size_t groups, size_t rows, size_t k, size_t transposed_taps) {
  if (!packed) {
    return SAMEBITS_OK;
  }
  SB_REFUSE_IF(w, "w and packed_w are both set; give one");
  SB_REFUSE_IF(packed->target != target, "packed_w was packed for %s, but the context's ISA is %s",
               packed->target, target);
  SB_REFUSE_IF(!packed->transposed_taps != !transposed_taps,
               "packed_w is %s a transposed convolution, but this call is %s",
               transposed_taps ? "not for" : "for", transposed_taps ? "one" : "not");
  SB_REFUSE_IF(packed->transposed_taps != transposed_taps,
               "packed_w's kernel has %zu positions, but the call's has %zu",
               packed->transposed_taps, transposed_taps);
  SB_REFUSE_IF(packed->groups != groups || packed->rows != rows || packed->k != k,
               "packed_w holds %zu x %zu weights in %zu group(s), but the call needs %zu x "
               "%zu in %zu",
               packed->groups * packed->rows, packed->k, packed->groups, groups * rows, k, groups);
  return SAMEBITS_OK;
}
