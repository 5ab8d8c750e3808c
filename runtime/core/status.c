#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char explanation[256];
static _Thread_local samebits_status explained;

void sb_explain(samebits_status status, const char *format, ...) {
  explained = status;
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
    return explained == status ? explanation : "invalid argument";
  case SAMEBITS_UNSUPPORTED:
    return explained == status ? explanation : "unsupported";
  case SAMEBITS_SELF_TEST_FAILED:
    return explained == status ? explanation : "the self-test failed";
  case SAMEBITS_NO_DEVICE:
    return explained == status ? explanation : "no device";
  case SAMEBITS_DEVICE_FAILED:
    return explained == status ? explanation : "the device failed";
  }
  return "not a samebits status";
}
