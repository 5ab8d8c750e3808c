/* Arithmetic on sizes. Sums and products saturate, so one test at the end finds any overflow. */
#ifndef SB_SIZES_H
#define SB_SIZES_H

#include <stddef.h>
#include <stdint.h>

#define SB_CACHE_LINE ((size_t)64)
#define SB_KIB ((size_t)1024)

/* The most floats that one object can hold. */
#define SB_MAX_FLOATS ((size_t)PTRDIFF_MAX / sizeof(float))

#define SB_COUNT(array) (sizeof(array) / sizeof *(array))

static inline size_t sb_min(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t sb_max(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t sb_add(size_t a, size_t b) { return a + b < a ? SIZE_MAX : a + b; }

static inline size_t sb_multiply(size_t a, size_t b) {
  const size_t half = sizeof(size_t) * 4;
  if ((a | b) >> half == 0) {
    return a * b; /* the usual case needs no division */
  }
  return b != 0 && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

static inline size_t sb_divide_up(size_t a, size_t b) { return a / b + (a % b != 0); }
static inline size_t sb_round_up(size_t a, size_t b) { return sb_multiply(sb_divide_up(a, b), b); }

/* The largest of the fewest even parts of `count` that hold `most` at most. Neither is 0. */
static inline size_t sb_even_part(size_t count, size_t most) {
  return sb_divide_up(count, sb_divide_up(count, most));
}

/* How many rows of so many floats fit. */
static inline size_t sb_rows_in(size_t bytes, size_t floats) {
  return bytes / sizeof(float) / sb_max(floats, 1);
}

/* Rounds a count of floats up to an odd number of cache lines. Rows that far apart are aligned,
 * and spread over the cache's sets. */
static inline size_t sb_odd_lines(size_t floats) {
  const size_t line = SB_CACHE_LINE / sizeof(float);
  return sb_multiply(sb_divide_up(floats, line) | 1, line);
}

/* Appends an array to a block of `*bytes` so far, on cache lines of its own. Returns its offset. */
static inline size_t sb_reserve(size_t *bytes, size_t count, size_t size) {
  const size_t offset = *bytes;
  *bytes = sb_add(offset, sb_round_up(sb_multiply(count, size), SB_CACHE_LINE));
  return offset;
}

/* The first cache line at or after `memory`. */
static inline char *sb_align(void *memory) {
  return (char *)memory + (SB_CACHE_LINE - (uintptr_t)memory % SB_CACHE_LINE) % SB_CACHE_LINE;
}

#endif
