/* Reads calls, one on each line, and prints the hash of each. */
#include "support/pinned_call.h"

#include <stdio.h>
#include <string.h>

int main(void) {
  if (strcmp(samebits_order(), "v1-8-fused-halving-ascending") != 0) {
    fputs("Pins are for the default order.\n", stderr);
    return 1;
  }
  char line[4096];
  while (fgets(line, sizeof line, stdin)) {
    pinned_call call;
    const char *fault = open_pinned_call(&call, line);
    const samebits_status status = fault ? SAMEBITS_OK : samebits_apply(NULL, &call.desc);
    if (fault || status != SAMEBITS_OK) {
      fprintf(stderr, "%s  %s\n", line, fault ? fault : samebits_status_message(status));
      return 1;
    }
    printf("%016llx\n", (unsigned long long)hash_of_outputs(&call.desc));
    close_pinned_call(&call);
  }
  return 0;
}
