#include "core/checks.h"

#include "core/float_bits.h"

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
  SB_REFUSE_IF(count > SB_MAX_FLOATS, "%s is too large: its size (%s) overflows the address space",
               name, shape);
  return SAMEBITS_OK;
}

samebits_status sb_check_rank_covers(const char *rank_name, size_t rank, const char *name,
                                     const size_t *sizes, size_t room) {
  for (size_t i = rank; i < room; i++) {
    SB_REFUSE_IF(sizes[i] > 1, "%s[%zu] is %zu, but %s is only %zu", name, i, sizes[i], rank_name,
                 rank);
  }
  return SAMEBITS_OK;
}

samebits_status sb_check_stride(const char *name, size_t stride, const char *row, size_t size) {
  SB_REFUSE_IF(stride && stride < size, "%s (%zu) is less than %s (%zu)", name, stride, row, size);
  return SAMEBITS_OK;
}

samebits_status sb_check_broadcast(const char *name, size_t axis, size_t given, size_t full) {
  SB_REFUSE_IF(given > 1 && given != full, "%s[%zu] is %zu; it must be %zu, or 1 to broadcast",
               name, axis, given, full);
  return SAMEBITS_OK;
}

size_t sb_rows_span(size_t rows, size_t columns, size_t stride) {
  return rows && columns ? sb_add(sb_multiply(rows - 1, stride), columns) : 0;
}

samebits_status sb_check_span(sb_span span) {
  if (span.count == 0) {
    return SAMEBITS_OK;
  }
  SB_REFUSE_IF((uintptr_t)span.data % sizeof(float), "%s is not aligned to the 4 bytes of a float",
               span.name);
  return sb_check_given(span.data, span.name);
}

bool sb_overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
  return a_bytes && b_bytes &&
         ((uintptr_t)b - (uintptr_t)a < a_bytes || (uintptr_t)a - (uintptr_t)b < b_bytes);
}

static bool overlaps(sb_span span, const void *memory, size_t bytes) {
  return sb_overlap(span.data, span.count * sizeof(float), memory, bytes);
}

samebits_status sb_check_memory(const sb_span *spans, size_t count, const void *scratch,
                                size_t scratch_bytes) {
  SB_REFUSE_IF(!scratch && scratch_bytes, "scratch is NULL, but scratch_bytes is %zu",
               scratch_bytes);
  for (size_t i = 0; i < count; i++) {
    SB_TRY(sb_check_span(spans[i]));
    SB_REFUSE_IF(i > 0 && overlaps(spans[i], spans[0].data, spans[0].count * sizeof(float)),
                 "%s overlaps %s, gaps between rows included", spans[0].name, spans[i].name);
    SB_REFUSE_IF(overlaps(spans[i], scratch, scratch_bytes), "scratch overlaps %s", spans[i].name);
  }
  return SAMEBITS_OK;
}

samebits_status sb_check_in_place(sb_span *spans, size_t count, size_t replaceable,
                                  const char *shape) {
  if (spans[0].count == 0) {
    return SAMEBITS_OK;
  }
  for (size_t i = 0; i < count; i++) {
    SB_TRY(sb_check_count(spans[i].count, spans[i].name, shape));
    if (i > 0 && i <= replaceable && spans[i].data == spans[0].data &&
        spans[i].count == spans[0].count) {
      spans[i].count = 0;
    }
  }
  return sb_check_memory(spans, count, NULL, 0);
}

/* By its bits, since a comparison could trap in the caller's floating-point state. */
samebits_status sb_check_epsilon(const float *epsilon) {
  const uint32_t bits = sb_bits(*epsilon);
  const bool usable = bits << 1 == 0 || bits < SB_INFINITY_BITS;
  return usable ? SAMEBITS_OK : SB_INVALID("epsilon is negative or not finite");
}

/* Taken in order of stride, each axis must step over all that the smaller ones cover. */
bool sb_rows_collide(sb_step *axes, size_t rank, size_t length) {
  for (size_t i = 0; i < rank; i++) {
    for (size_t j = i + 1; j < rank; j++) {
      if (axes[j].stride < axes[i].stride) {
        const sb_step smaller = axes[j];
        axes[j] = axes[i];
        axes[i] = smaller;
      }
    }
    if (axes[i].count > 1 && axes[i].stride < length) {
      return true;
    }
    length += (axes[i].count - 1) * axes[i].stride;
  }
  return false;
}
