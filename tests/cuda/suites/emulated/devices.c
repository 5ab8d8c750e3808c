/* Devices and failures that only the emulator can stage. Each test has a process to itself. */
#include "support/problems.h"

static void assert_fails(samebits_status status, samebits_status expected, const char *cause) {
  const char *message = samebits_cuda_status_message(status);
  cr_assert(status == expected && strstr(message, cause), "status %d (%s), not %d with \"%s\"",
            (int)status, message, (int)expected, cause);
}

/* Every call must fail so, and write nothing, while `change` holds. */
static void assert_calls_fail(void (*change)(void), samebits_status expected, const char *cause) {
  rng random = {91};
  trial *self = NULL;
  for (size_t index = 0; (self = sample_trial(&random, index)); index++) {
    upload(self);
    const emulator_state usual = emulator;
    change();
    assert_fails(self->call->on_gpu(NULL, &self->gpu, PLANNED), expected, cause);
    if (expected != SAMEBITS_INVALID_ARGUMENT) {
      assert_fails(samebits_cuda_self_test(NULL, NULL), expected, cause);
    }
    cr_assert(cudaGetLastError() == cudaSuccess, "the error would be reported again");
    emulator = usual;
    assert_cuda(cudaSetDevice(0));
    output_matches(self, NULL, cause);
    free_trial(self);
  }
  assert_all_matched();
}

static void lose_the_driver(void) { emulator.driver_error = cudaErrorInsufficientDriver; }
static void lose_the_device(void) { emulator.device_count = 0; }
static void become_sm_75(void) { emulator.devices[0] = (emulated_device){7, 5, 40, 64 << 10}; }
static void fail_launches(void) { emulator.launch_error = cudaErrorLaunchFailure; }

static void move_to_a_second_device(void) {
  emulator.devices[emulator.device_count++] = emulator.devices[0];
  assert_cuda(cudaSetDevice(1));
}

Test(devices, a_missing_or_old_one_is_reported) {
  assert_calls_fail(lose_the_driver, SAMEBITS_NO_DEVICE, "cudaErrorInsufficientDriver");
  assert_calls_fail(lose_the_device, SAMEBITS_NO_DEVICE, "cudaErrorNoDevice");
  assert_calls_fail(become_sm_75, SAMEBITS_NO_DEVICE, "sm_80");
}

Test(devices, memory_of_another_is_refused) {
  assert_calls_fail(move_to_a_second_device, SAMEBITS_INVALID_ARGUMENT, "on device 0");
}

Test(devices, a_failed_launch_is_reported) {
  assert_calls_fail(fail_launches, SAMEBITS_DEVICE_FAILED, "cudaErrorLaunchFailure");
}

Test(devices, each_launch_of_a_call_is_on_its_stream_and_may_fail) {
  rng random = {92};
  trial *self = NULL;
  for (size_t index = 0; (self = sample_trial(&random, index)); index++) {
    upload(self);
    emulator.launch_error = cudaErrorLaunchFailure;
    samebits_status status = SAMEBITS_DEVICE_FAILED;
    for (size_t good = 0; status == SAMEBITS_DEVICE_FAILED; good++) {
      emulator.good_launches = good;
      emulator.launches = 0;
      emulator.last_stream = NULL;
      status = self->call->on_gpu(cudaStreamPerThread, &self->gpu, PLANNED);
      cr_assert(good == 0 || emulator.last_stream == cudaStreamPerThread, "on another stream");
      cr_assert(good > 0 || status == SAMEBITS_DEVICE_FAILED, "the first failure is lost");
    }
    assert_ok(status);
    const size_t before_success = emulator.launches;
    emulator.launch_error = cudaSuccess;
    assert_ok(self->call->on_gpu(NULL, &self->gpu, PLANNED));
    cr_assert(emulator.launches == 2 * before_success, "a later failure is lost");
    free_trial(self);
  }
}

Test(devices, a_self_test_that_fails_frees_its_memory) {
  emulator.launch_error = cudaErrorLaunchFailure;
  emulator.good_launches = 1;
  assert_fails(samebits_cuda_self_test(NULL, NULL), SAMEBITS_DEVICE_FAILED, "launch");
  cr_assert(emulator.allocations > 0 && emulator.allocations == emulator.frees, "memory is lost");
  emulator.allocation_error = cudaErrorMemoryAllocation;
  assert_fails(samebits_cuda_self_test(NULL, NULL), SAMEBITS_OUT_OF_MEMORY, "memory");
}

/* With few cores, small calls get the plans that large ones get on a real device. */
Test(devices, each_kind_gives_the_same_bits) {
  static const emulated_device kinds[] = {
      {8, 0, 3, 163 << 10}, {8, 6, 1, 99 << 10}, {9, 0, 1, 227 << 10}, {12, 0, 2, 99 << 10}};
  rng random = {93};
  for (size_t i = 0; i < cases(1) * COUNT_OF(kinds); i++) {
    const int number = (int)(i % COUNT_OF(kinds));
    emulator.device_count = COUNT_OF(kinds);
    emulator.devices[number] = kinds[number];
    assert_cuda(cudaSetDevice(number));
    assert_ok(samebits_cuda_prepare());
    run(matmul_trial(&random, (samebits_matmul_desc){128, 64, 70, .w_layout = i / 2 % 2}));
    run(conv_trial(&random, square_conv(1, 7, 64, 1, 8, 3, 1)));
    run(attention_trial(&random, (samebits_attention_desc){1, 1, 170, 170, 8, .causal = 1}));
    run(rowwise_trial(&random, nth_op(SB_ROWWISE, i + 2), 7, 8300));
    for (size_t op = 0; op < op_count(SB_ROWWISE); op++) {
      const size_t rows = random_in(&random, 7, 40);
      run(rowwise_trial(&random, nth_op(SB_ROWWISE, op), rows, size_around(&random, 64, 500)));
    }
  }
  assert_all_matched();
}
