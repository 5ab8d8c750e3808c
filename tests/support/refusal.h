/* For calls that must be refused, name the field at fault and write nothing. */
#ifndef TESTS_REFUSAL_H
#define TESTS_REFUSAL_H

#include "check.h"

#define INVALID SAMEBITS_INVALID_ARGUMENT
/* Its square overflows. */
#define ROOT_OF_RANGE ((size_t)1 << sizeof(size_t) * 4)

enum { ROOM = 1024 };

/* Operands take the odd rows, which leaves room on both sides of each for the overlap cases. */
extern float memory[9][ROOM];

void mark_memory(void);
void assert_refused_cleanly(samebits_status status, samebits_status expected, const char *field);

/* Applies the assignments to a valid descriptor `d`, and expects the call to be refused. */
#define REFUSES(operation, status, field, ...)                                                     \
  do {                                                                                             \
    samebits_##operation##_desc d = valid_##operation();                                           \
    (void)(__VA_ARGS__);                                                                           \
    mark_memory();                                                                                 \
    assert_refused_cleanly(samebits_##operation(NULL, &d), status, field);                         \
  } while (0)

#endif
