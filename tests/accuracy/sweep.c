/* Measures the largest error of each function of one operand over every FP32 input, or over every
 * STEP-th. Usage: sweep [STEP [FUNCTION]] */
#include <stdio.h>
#include <stdlib.h>

#include "support/bits.h"
#include "support/functions.h"

enum { BLOCK = 4096 };

static int sweep(const function *f, uint64_t step) {
  double worst = 0;
  float worst_at = 0;
  for (uint64_t next = 0; next <= UINT32_MAX;) {
    float x[BLOCK];
    float y[BLOCK];
    size_t count = 0;
    for (; count < BLOCK && next <= UINT32_MAX; next += step) {
      x[count++] = float_of((uint32_t)next);
    }
    const samebits_elementwise_desc call = {
        .op = f->op, .rows = 1, .columns = count, .x = x, .out = y};
    const samebits_status status = samebits_elementwise(NULL, &call);
    if (status != SAMEBITS_OK) {
      fprintf(stderr, "%s\n", samebits_status_message(status));
      return 1;
    }
    for (size_t i = 0; i < count; i++) {
      const double error = ulps_between(y[i], f->exact(x[i], 0));
      worst_at = error > worst ? x[i] : worst_at;
      worst = error > worst ? error : worst;
    }
  }
  printf("%-10s %.3f ULP at %.9g (stated: %g)\n", f->name, worst, worst_at, f->most_ulps);
  fflush(stdout);
  return worst > f->most_ulps;
}

int main(int argc, char **argv) {
  const long step = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
  int measured = 0;
  int failed = 0;
  for (size_t i = 0; step > 0 && function_at(i); i++) {
    if (!function_at(i)->binary && (argc < 3 || strcmp(argv[2], function_at(i)->name) == 0)) {
      failed |= sweep(function_at(i), (uint64_t)step);
      measured++;
    }
  }
  if (!measured) {
    fprintf(stderr, "usage: %s [STEP [FUNCTION]]\n", argv[0]);
  }
  return failed || !measured;
}
