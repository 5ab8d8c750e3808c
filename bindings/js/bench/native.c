/* Prints the best time, in seconds, of a packed product on one AVX2 thread. */
#include <samebits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void check(samebits_status status) {
  if (status != SAMEBITS_OK) {
    fprintf(stderr, "native: %s\n", samebits_status_message(status));
    exit(EXIT_FAILURE);
  }
}

static float *new_values(size_t count) {
  float *values = aligned_alloc(64, (count / 16 + 1) * 64);
  check(values ? SAMEBITS_OK : SAMEBITS_OUT_OF_MEMORY);
  for (size_t i = 0; i < count; i++)
    values[i] = (float)(i % 251) / 251;
  return values;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double best_seconds(samebits_context *context, size_t m, size_t n, size_t k, double budget) {
  float *x = new_values(m * k), *w = new_values(n * k), *out = new_values(m * n);
  samebits_weights *packed = NULL;
  check(samebits_matmul_pack(context, &(samebits_matmul_desc){.n = n, .k = k, .w = w}, &packed));
  const samebits_matmul_desc desc = {
      .m = m, .n = n, .k = k, .x = x, .packed_w = packed, .out = out};
  double best = 1e9;
  const double end = now() + budget;
  while (now() < end) {
    const double start = now();
    check(samebits_matmul(context, &desc));
    const double taken = now() - start;
    best = taken < best ? taken : best;
  }
  samebits_weights_free(packed);
  free(x);
  free(w);
  free(out);
  return best;
}

int main(int argc, char **argv) {
  if (argc != 5) {
    fputs("usage: native M N K SECONDS\n", stderr);
    return EXIT_FAILURE;
  }
  samebits_context *context = NULL;
  check(
      samebits_context_create(&(samebits_context_options){.threads = 1, .isa = "avx2"}, &context));
  printf("%.9f\n", best_seconds(context, strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10),
                                strtoul(argv[3], NULL, 10), strtod(argv[4], NULL)));
  samebits_context_free(context);
  return EXIT_SUCCESS;
}
