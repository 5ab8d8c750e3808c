#include "core/checks.h"
#include "ops/shapes.h"

const char *sb_dtype_name(size_t dtype) {
  return dtype <= SAMEBITS_UINT8 ? sb_dtype_names[dtype] : "no samebits_dtype";
}

samebits_status sb_check_dtype(const char *name, size_t dtype) {
  if (dtype != SAMEBITS_FLOAT32 && dtype != SAMEBITS_BFLOAT16 && dtype != SAMEBITS_FLOAT16) {
    return SB_INVALID("%s is %zu (%s), which is not a floating-point type that this call takes",
                      name, dtype, sb_dtype_name(dtype));
  }
  return SAMEBITS_OK;
}

samebits_status sb_check_elements(const char *name, const void *data, size_t count,
                                  samebits_dtype dtype) {
  if (dtype == SAMEBITS_FLOAT32 || count == 0) {
    return sb_check_span((sb_span){name, data, count});
  }
  if ((uintptr_t)data % sizeof(uint16_t)) {
    return SB_INVALID("%s is not aligned to the 2 bytes of its elements", name);
  }
  return sb_check_given(data, name);
}
