#include "status.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char explanation[256];

void sb_explain(const char *format, ...) {
  va_list values;
  va_start(values, format);
  (void)vsnprintf(explanation, sizeof explanation, format, values);
  va_end(values);
}

const char *samebits_status_message(samebits_status status) {
  switch (status) {
  case SAMEBITS_OK:
    return "success";
  case SAMEBITS_OUT_OF_MEMORY:
    /* Never in `explanation`: a thread's first touch of it can allocate, and abort if it fails. */
    return "out of memory";
  case SAMEBITS_INVALID_ARGUMENT:
    return explanation[0] ? explanation : "invalid argument";
  case SAMEBITS_UNSUPPORTED:
    return explanation[0] ? explanation : "unsupported";
  case SAMEBITS_SELF_TEST_FAILED:
    return explanation[0] ? explanation : "the self-test failed";
  }
  return "not a samebits status";
}
