#ifndef SB_DTYPES_H
#define SB_DTYPES_H

#include "samebits.h"

extern const char *const sb_dtype_names[]; /* in lower case, and then NULL */

static inline size_t sb_dtype_bytes(samebits_dtype dtype) {
  switch (dtype) {
  case SAMEBITS_INT8:
  case SAMEBITS_UINT8:
    return 1;
  case SAMEBITS_BFLOAT16:
  case SAMEBITS_FLOAT16:
    return 2;
  case SAMEBITS_INT64:
  case SAMEBITS_FLOAT64:
    return 8;
  default:
    return 4;
  }
}

#endif
