#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "onnx/graph.h"

static _Thread_local char message[OX_MESSAGE_BYTES];

const char *samebits_onnx_message(void) { return message; }

samebits_status ox_attempt(ox_run *run, void (*work)(ox_run *run, void *argument), void *argument) {
  jmp_buf escape;
  jmp_buf *const outer = run->escape;
  run->escape = &escape;
  if (setjmp(escape) == 0) {
    work(run, argument);
    run->status = SAMEBITS_OK;
  }
  run->escape = outer;
  return run->status;
}

void ox_fail(ox_run *run, samebits_status status, const char *format, ...) {
  message[0] = 0;
  if (run->step) {
    snprintf(message, sizeof message, "node %zu '%.200s' (%s): ", run->step->index, run->step->name,
             ox_type_of_node(run->step));
  }
  const size_t length = strlen(message);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message + length, sizeof message - length, format, arguments);
  va_end(arguments);
  run->status = status;
  longjmp(*run->escape, 1);
}

void ox_check(ox_run *run, samebits_status status) {
  if (status != SAMEBITS_OK) {
    ox_fail(run, status, "%s", samebits_status_message(status));
  }
}

void *ox_allocated(ox_run *run, void *memory) {
  if (!memory) {
    ox_fail(run, SAMEBITS_OUT_OF_MEMORY, "out of memory");
  }
  return memory;
}

void ox_check_desc(ox_run *run, const void *desc, size_t known_size) {
  OX_REQUIRE(run, desc, "desc is NULL");
  const size_t size = *(const size_t *)desc;
  OX_REQUIRE(run, size >= known_size && size <= 4096, "desc->size is %zu; set it to sizeof *desc",
             size);
  for (size_t i = known_size; i < size; i++) {
    OX_SUPPORT(run, !((const char *)desc)[i], "desc sets an option of a later release");
  }
}
