/* The self-test's runner, on a device that has memory of its own and can be made to err. */
#include "self_test/self_test.h"
#include "support/check.h"
#include "support/functions.h"

#include <stdlib.h>

static size_t faulty_op = SIZE_MAX;

static samebits_status elementwise(void *context, const samebits_elementwise_desc *desc) {
  const samebits_status status = samebits_elementwise(context, desc);
  if (desc->op == faulty_op)
    desc->out[0] = float_of(bits_of(desc->out[0]) ^ 1);
  return status;
}

static samebits_status upload(void *context, const float *arena, size_t floats, float **copy) {
  (void)context;
  *copy = memcpy(allocate(floats * sizeof *arena), arena, floats * sizeof *arena);
  return SAMEBITS_OK;
}

static samebits_status download(void *context, float *copy, size_t floats, float *arena) {
  (void)context;
  memcpy(arena, copy, floats * sizeof *arena);
  free(copy);
  return SAMEBITS_OK;
}

static samebits_status run(const sb_pinned_check *checks, size_t count, uint64_t *hash) {
  sb_device_calls calls = sb_cpu_calls;
  calls.elementwise = elementwise, calls.upload = upload, calls.download = download;
  const sb_tested_device device = {"the mock", &calls, (void *[]){NULL}, 1};
  return sb_run_self_test(&device, checks, count, hash);
}

Test(self_test, another_device_gets_the_same_hash) {
  uint64_t here = 0, there = 1;
  assert_ok(samebits_self_test(NULL, &here));
  assert_ok(run(sb_pinned_checks, sb_pinned_check_count, &there));
  cr_assert(here == there, "the hashes differ");
}

Test(self_test, a_wrong_later_pin_fails_by_name_and_leaves_the_hash_alone) {
  sb_pinned_check checks[] = {sb_pinned_checks[0], sb_pinned_checks[sb_pinned_check_count - 1]};
  checks[1].in_hash = false;
  checks[1].pin.hash ^= 1;
  uint64_t hash = 0;
  const samebits_status status = run(checks, 2, &hash);
  cr_assert(status == SAMEBITS_SELF_TEST_FAILED, "the status is %d", (int)status);
  cr_assert(strstr(samebits_status_message(status), checks[1].pin.name), "the check is not named");
  cr_assert(hash == checks[0].pin.hash, "the later check entered the hash");
}

Test(self_test, one_wrong_bit_in_any_function_fails_and_only_a_released_one_moves_the_hash) {
  size_t first = 0;
  while (sb_pinned_checks[first].every_form) /* the products, which are slow and call none */
    first++;
  uint64_t right = 0, hash = 0;
  assert_ok(run(sb_pinned_checks + first, sb_pinned_check_count - first, &right));
  for (size_t i = 0; function_at(i); i++) {
    faulty_op = function_at(i)->op;
    const samebits_status status =
        run(sb_pinned_checks + first, sb_pinned_check_count - first, &hash);
    faulty_op = SIZE_MAX;
    bool is_later = false;
    for (size_t c = first; c < sb_pinned_check_count; c++)
      is_later |= strcmp(sb_pinned_checks[c].pin.name, function_at(i)->name) == 0;
    cr_assert(status == SAMEBITS_SELF_TEST_FAILED, "%s is not checked", function_at(i)->name);
    cr_assert((hash == right) == is_later, "%s and the hash", function_at(i)->name);
  }
}
