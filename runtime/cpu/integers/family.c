#include "cpu/integers/integers.h"

sb_family_apply sb_apply_integers;

samebits_status sb_apply_integers(const samebits_context *context,
                                  const samebits_apply_desc *desc) {
  switch (desc->op) {
  case SAMEBITS_DYNAMIC_QUANTIZE:
    return sb_dynamic_quantize(context, desc);
  case SAMEBITS_INTEGER_MATMUL:
    return sb_integer_matmul(context, desc);
  case SAMEBITS_INTEGER_PACK:
    return sb_integer_pack(context, desc);
  default:
    return sb_requantize(context, desc);
  }
}
