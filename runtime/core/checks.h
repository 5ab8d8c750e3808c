/* The argument checks that every operation shares. */
#ifndef SB_CHECKS_H
#define SB_CHECKS_H

#include <stdbool.h>

#include "core/sizes.h"
#include "core/status.h"

/* The floats from an operand's first element to its last. */
typedef struct {
  const char *name;
  const float *data;
  size_t count;
} sb_span;

samebits_status sb_check_given(const void *pointer, const char *name);

/* A later release's options must not be ignored in silence. */
samebits_status sb_check_reserved(const size_t *reserved, size_t bytes);

/* The first check of any public descriptor. */
#define SB_CHECK_DESC(desc)                                                                        \
  do {                                                                                             \
    SB_TRY(sb_check_given(desc, "desc"));                                                          \
    SB_TRY(sb_check_reserved((desc)->reserved, sizeof(desc)->reserved));                           \
  } while (0)

/* `count` is a saturated product of the sizes named in `shape`. */
samebits_status sb_check_count(size_t count, const char *name, const char *shape);

/* Sizes beyond the rank mean that the rank was forgotten. */
samebits_status sb_check_rank_covers(const char *rank_name, size_t rank, const char *name,
                                     const size_t *sizes, size_t room);

/* 0 stands for a dense stride. */
samebits_status sb_check_stride(const char *name, size_t stride, const char *row, size_t size);

/* `given` is 0 or `full`, or 1 to broadcast. */
samebits_status sb_check_broadcast(const char *name, size_t axis, size_t given, size_t full);

/* From the first to the last of `rows` rows that are `stride` apart. It saturates. */
size_t sb_rows_span(size_t rows, size_t columns, size_t stride);

/* An operand that has elements is neither NULL nor misaligned. */
samebits_status sb_check_span(sb_span span);

/* Checks each span, and that nothing written overlaps anything else. spans[0] is the output. */
samebits_status sb_check_memory(const sb_span *spans, size_t count, const void *scratch,
                                size_t scratch_bytes);

/* The same with no scratch, and with each size checked. The first `replaceable` inputs may be the
 * very span of the output. A call with no output passes. */
samebits_status sb_check_in_place(sb_span *spans, size_t count, size_t replaceable,
                                  const char *shape);

samebits_status sb_check_epsilon(const float *epsilon);

bool sb_overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes);

typedef struct {
  size_t count, stride;
} sb_step;

/* Whether rows of that length, repeated along these axes, could meet. It sorts the axes. */
bool sb_rows_collide(sb_step *axes, size_t rank, size_t length);

#endif
