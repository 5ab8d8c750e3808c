#include "refusal.h"

float memory[9][ROOM];

void mark_memory(void) {
  for (size_t i = 0; i < COUNT_OF(memory); i++)
    mark_unwritten(memory[i], ROOM);
}

void assert_refused_cleanly(samebits_status status, samebits_status expected, const char *field) {
  assert_refused(status, expected, field);
  for (size_t i = 0; i < COUNT_OF(memory); i++)
    cr_assert(count_written(memory[i], ROOM) == 0, "a call with a bad %s wrote something", field);
}
