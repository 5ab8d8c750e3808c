/* Measures the largest error of each elementwise function over every FP32 x, or over every STEP-th.
 * A second operand is pseudo-random. Usage: sweep [STEP [FUNCTION...]] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/bits.h"
#include "support/functions.h"

enum { BLOCK = 4096 };

/* In turn: any float; one from 1/16 to 128; one within a factor of 16 of x. */
static float partner(uint32_t x, size_t turn) {
  uint64_t mixed = x * 0x9e3779b97f4a7c15;
  const uint32_t bits = (uint32_t)((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32);
  const uint32_t moderate = (bits & 0x807fffff) | (123 + (bits >> 23) % 11) << 23;
  return float_of(turn % 3 == 0 ? bits : turn % 3 == 1 ? moderate : x ^ (bits & 0x81ffffff));
}

static int sweep(const function *f, uint64_t step) {
  const bool fused = strstr(samebits_order(), "fused") != NULL;
  double worst = 0;
  float worst_x = 0;
  float worst_y = 0;
  for (uint64_t next = 0; next <= UINT32_MAX;) {
    float x[BLOCK];
    float y[BLOCK];
    float out[BLOCK];
    size_t count = 0;
    for (; count < BLOCK && next <= UINT32_MAX; next += step, count++) {
      x[count] = float_of((uint32_t)next);
      y[count] = f->binary ? partner((uint32_t)next, count) : 0;
    }
    const samebits_elementwise_desc call = call_of(f, x, y, out, count);
    const samebits_status status = samebits_elementwise(NULL, &call);
    if (status != SAMEBITS_OK) {
      fprintf(stderr, "%s\n", samebits_status_message(status));
      return 1;
    }
    for (size_t i = 0; i < count; i++) {
      const double error = ulps_between(out[i], f->exact(x[i], y[i]));
      if (error > worst && !isinf(f->most_ulps(x[i], y[i], fused))) {
        worst = error;
        worst_x = x[i];
        worst_y = y[i];
      }
    }
  }
  const double stated = f->most_ulps(worst_x, worst_y, fused);
  printf("%-12s %.4f ULP at %.9g, %.9g (stated: %g)\n", f->name, worst, worst_x, worst_y, stated);
  fflush(stdout);
  return worst > stated;
}

int main(int argc, char **argv) {
  const long step = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
  int measured = 0;
  int failed = 0;
  for (size_t i = 0; step > 0 && function_at(i); i++) {
    bool wanted = argc < 3;
    for (int name = 2; name < argc; name++) {
      wanted |= strcmp(argv[name], function_at(i)->name) == 0;
    }
    if (wanted) {
      failed |= sweep(function_at(i), (uint64_t)step);
      measured++;
    }
  }
  if (!measured) {
    fprintf(stderr, "usage: %s [STEP [FUNCTION...]]\n", argv[0]);
  }
  return failed || !measured;
}
