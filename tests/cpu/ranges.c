#include "cpu/job.h"
#include "support/check.h"

static void check_split(size_t units, size_t parts) {
  size_t next = 0;
  for (size_t index = 0; index < parts; index++) {
    sb_range range = sb_split(units, parts, index);
    cr_assert(range.first == next && range.count >= units / parts &&
                  range.count - 1 <= units / parts,
              "part %zu of %zu, of %zu units, is %zu from %zu", index, parts, units, range.count,
              range.first);
    next += range.count;
  }
  cr_assert(next == units, "%zu parts cover %zu of %zu units", parts, next, units);
}

/* Includes 63 units on 12 tasks and 5 on 4, where rounding the size up leaves the last one empty.
 */
Test(ranges, are_even_and_never_empty_and_cover_exactly) {
  for (size_t units = 1; units <= 100; units++)
    for (size_t parts = 1; parts <= units; parts++)
      check_split(units, parts);
}

Test(ranges, do_not_overflow) { check_split(SIZE_MAX / 4, 1000); }
