/* Assertions and small helpers for every suite. Call them on the test's own thread. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include "bits.h"

#include <criterion/criterion.h>
#include <samebits.h>
#include <stdbool.h>

#define assert_ok(call)                                                                            \
  do {                                                                                             \
    samebits_status status_ = (call);                                                              \
    cr_assert(status_ == SAMEBITS_OK, "%s: %s", #call, samebits_status_message(status_));          \
  } while (0)

/* The status is the expected one, and its message has `field` as a whole word. */
void assert_refused(samebits_status status, samebits_status expected, const char *field);
void assert_same_bits(const float *actual, const float *expected, size_t count, const char *what);
size_t count_written(const float *values, size_t count);

bool order_is_default(void);
/* Skips the test unless the pinned answers apply. */
void require_default_order(void);

/* The share of `cases` that this build runs: fewer under an emulator or a sanitizer. */
size_t scaled(size_t cases);

/* Zeroed memory, never NULL. */
void *allocate(size_t bytes);

/* NULL stands for the fastest ISA. */
samebits_context *new_context(const char *isa, size_t threads);
/* A lasting one-thread context on each ISA that runs here; NULL past the last. */
samebits_context *isa_context(size_t index);

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare */
#define FOR_EACH_ISA(context)                                                                      \
  for (samebits_context *context = isa_context(0); context; context = next_isa_context(context))
/* NOLINTEND(bugprone-macro-parentheses) */
samebits_context *next_isa_context(const samebits_context *context);

#endif
