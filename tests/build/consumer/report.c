/* Prints what the library says of itself, one "key value" a line. Valid as C and as C++. */
#include <inttypes.h>
#include <samebits.h>
#include <stdio.h>

int main(void) {
  uint64_t hash = 0;
  const samebits_status status = samebits_self_test(NULL, &hash);
  if (status != SAMEBITS_OK) {
    fprintf(stderr, "%s\n", samebits_status_message(status));
    return 1;
  }
  printf("version %s\norder %s\nisa %s\nhash %016" PRIx64 "\n", samebits_version(),
         samebits_order(), samebits_context_isa(NULL), hash);
  for (size_t i = 0; samebits_isa_name(i); i++)
    printf("%s%s", i == 0 ? "isas " : ",", samebits_isa_name(i));
  printf("\n");
  return 0;
}
