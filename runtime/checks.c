#include "checks.h"

#include <stdbool.h>

#include "sizes.h"

samebits_status sb_check_given(const void *pointer, const char *name) {
  return pointer ? SAMEBITS_OK : SB_INVALID("%s is NULL", name);
}

samebits_status sb_check_reserved(const size_t *reserved, size_t bytes) {
  size_t any = 0;
  for (size_t i = 0; i < bytes / sizeof *reserved; i++) {
    any |= reserved[i];
  }
  if (any) {
    return SB_FAIL(SAMEBITS_UNSUPPORTED, "reserved is not zero: the struct was not zeroed, or uses "
                                         "an option newer than samebits " SAMEBITS_VERSION);
  }
  return SAMEBITS_OK;
}

samebits_status sb_check_count(size_t count, const char *name, const char *shape) {
  if (count > SB_MAX_FLOATS) {
    return SB_INVALID("%s is too large: its size (%s) overflows the address space", name, shape);
  }
  return SAMEBITS_OK;
}

samebits_status sb_check_span(sb_span span) {
  if (span.count == 0) {
    return SAMEBITS_OK;
  }
  if ((uintptr_t)span.data % sizeof(float)) {
    return SB_INVALID("%s is not aligned to the 4 bytes of a float", span.name);
  }
  return sb_check_given(span.data, span.name);
}

static bool overlaps(sb_span span, const void *memory, size_t bytes) {
  const uintptr_t a = (uintptr_t)span.data;
  const uintptr_t b = (uintptr_t)memory;
  return span.count && bytes && (a <= b ? b - a < span.count * sizeof(float) : a - b < bytes);
}

samebits_status sb_check_memory(const sb_span *spans, size_t count, const void *scratch,
                                size_t scratch_bytes) {
  if (!scratch && scratch_bytes) {
    return SB_INVALID("scratch is NULL, but scratch_bytes is %zu", scratch_bytes);
  }
  for (size_t i = 0; i < count; i++) {
    SB_TRY(sb_check_span(spans[i]));
    if (i > 0 && overlaps(spans[i], spans[0].data, spans[0].count * sizeof(float))) {
      return SB_INVALID("%s overlaps %s", spans[0].name, spans[i].name);
    }
    if (overlaps(spans[i], scratch, scratch_bytes)) {
      return SB_INVALID("scratch overlaps %s", spans[i].name);
    }
  }
  return SAMEBITS_OK;
}
