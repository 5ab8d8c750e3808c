#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/float_bits.h"
#include "core/status.h"
#include "self_test/self_test.h"

/* Half the values have short mantissas, whose sums fall on the ties that expose double rounding. */
void sb_self_test_inputs(float *values, size_t count, uint32_t exponent) {
  uint32_t state = 1;
  for (size_t i = 0; i < count; i++) {
    state = state * 1664525U + 1013904223U;
    const uint32_t fraction = state >> 4 & (state >> 27 & 1 ? 0x7ff800U : 0x7fffffU);
    const uint32_t bits = (state & 0x80000000U) | (exponent + (state >> 28 & 7)) << 23 | fraction;
    memcpy(&values[i], &bits, sizeof bits);
  }
}

void sb_self_test_halves(const float *values, size_t count, uint16_t *halves) {
  for (size_t i = 0; i < count; i++) {
    halves[i] = (uint16_t)(sb_bits(values[i]) >> 16);
  }
}

static size_t arena_floats(const sb_pinned_check *check) {
  return check->inputs + check->results + (check->mask_bytes + sizeof(float) - 1) / sizeof(float);
}

static samebits_status run_way(const sb_device_calls *calls, void *context,
                               const sb_pinned_check *check, size_t way, float *arena) {
  memset(arena + check->inputs, 0xff, check->results * sizeof(float));
  if (!calls->upload) {
    return check->ways[way](calls, context, arena);
  }
  float *copy = NULL;
  SB_TRY(calls->upload(context, arena, arena_floats(check), &copy));
  const samebits_status status = check->ways[way](calls, context, copy);
  const samebits_status copied = calls->download(context, copy, arena_floats(check), arena);
  return status != SAMEBITS_OK ? status : copied;
}

/* Leaves the first wrong hash in `hash`, or else the pin. */
static samebits_status run_check(const sb_tested_device *device, const sb_pinned_check *check,
                                 float *arena, uint64_t *hash) {
  check->fill(arena);
  for (size_t form = 0; form < (check->every_form ? device->context_count : 1); form++) {
    for (size_t way = 0; way < SB_MOST_WAYS && check->ways[way]; way++) {
      SB_TRY(run_way(device->calls, device->contexts[form], check, way, arena));
      *hash = samebits_hash(arena + check->inputs, check->results);
      if (*hash != check->pin.hash) {
        return SB_FAIL(SAMEBITS_SELF_TEST_FAILED,
                       "the self-test's check of %s%s, in form %zu on %s, gave %016" PRIx64
                       " instead of %016" PRIx64,
                       check->pin.name, way ? " as a matmul" : "", form, device->name, *hash,
                       check->pin.hash);
      }
    }
  }
  return SAMEBITS_OK;
}

samebits_status sb_run_self_test(const sb_tested_device *device, const sb_pinned_check *checks,
                                 size_t count, uint64_t *hash) {
  samebits_status verdict = SAMEBITS_OK;
  uint64_t all = 0;
  for (const sb_pinned_check *check = checks; check < checks + count; check++) {
    if (check->cpu_only && device->calls->upload) {
      continue;
    }
    float *arena = calloc(arena_floats(check), sizeof(float));
    uint64_t one = 0;
    const samebits_status status =
        arena ? run_check(device, check, arena, &one) : SAMEBITS_OUT_OF_MEMORY;
    free(arena);
    if (status == SAMEBITS_SELF_TEST_FAILED) {
      verdict = status;
    } else {
      SB_TRY(status);
    }
    all ^= check->in_hash ? one : 0;
  }
  if (hash) {
    *hash = all;
  }
  return verdict;
}
