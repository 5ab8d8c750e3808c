/* Runs one matmul on AVX2 as it would be planned for some other CPU's caches, for misses.sh. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/context.h"

int main(int count, char **words) {
  enum { L1 = 1, L2, M, N, K, LAYOUT, CALLS, WORDS };
  if (count != WORDS) {
    (void)fputs("usage: misses L1_KIB L2_KIB M N K nk|kn|packed CALLS\n", stderr);
    return EXIT_FAILURE;
  }
  size_t given[WORDS] = {0};
  for (int i = L1; i < WORDS; i++) {
    given[i] = strtoul(words[i], NULL, 10);
  }
  samebits_context *real = NULL;
  samebits_status status =
      samebits_context_create(&(samebits_context_options){.threads = 1, .isa = "avx2"}, &real);
  const size_t m = given[M];
  const size_t n = given[N];
  const size_t k = given[K];
  float *floats = calloc(m * k + n * k + m * n, sizeof *floats);
  if (status == SAMEBITS_OK && floats) {
    samebits_context context = *real;
    context.l1_bytes = given[L1] * 1024;
    context.cache_bytes = given[L2] * 1024;
    samebits_matmul_desc desc = {.m = m, .n = n, .k = k, .x = floats, .w = floats + m * k};
    desc.out = floats + m * k + n * k;
    desc.w_layout = strcmp(words[LAYOUT], "kn") == 0 ? SAMEBITS_W_KN : SAMEBITS_W_NK;
    samebits_weights *packed = NULL;
    if (strcmp(words[LAYOUT], "packed") == 0) {
      status = samebits_matmul_pack(&context, &desc, &packed);
      desc.packed_w = packed;
      desc.w = NULL;
    }
    for (size_t call = 0; call < given[CALLS] && status == SAMEBITS_OK; call++) {
      status = samebits_matmul(&context, &desc);
    }
    samebits_weights_free(packed);
  } else if (status == SAMEBITS_OK) {
    status = SAMEBITS_OUT_OF_MEMORY;
  }
  free(floats);
  samebits_context_free(real);
  if (status != SAMEBITS_OK) {
    (void)fprintf(stderr, "misses: %s\n", samebits_status_message(status));
  }
  return status == SAMEBITS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
