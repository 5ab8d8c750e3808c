/* Every call of the real library, where it has no driver or may see no device. */
#include <samebits_cuda.h>
#include <stdio.h>
#include <string.h>

static int failures;

static void expect_no_device(const char *call, samebits_status status) {
  const char *message = samebits_cuda_status_message(status);
  printf("%s: %s\n", call, message);
  failures += status != SAMEBITS_NO_DEVICE || !strstr(message, "driver or device");
}

#define EXPECT(call, ...)                                                                          \
  expect_no_device(#call, samebits_cuda_##call(NULL, &(samebits_##call##_desc){__VA_ARGS__}))

int main(void) {
  static float x[1], out[1], scratch[1024];
  expect_no_device("prepare", samebits_cuda_prepare());
  expect_no_device("self_test", samebits_cuda_self_test(NULL, NULL));
  EXPECT(matmul, 1, 1, 1, x, x, .out = out);
  EXPECT(conv, 1, 1, 1, 1, {1}, {1}, x, x, .out = out);
  EXPECT(elementwise, SAMEBITS_EXP, 1, 1, x, .out = out);
  EXPECT(rowwise, SAMEBITS_SUM, 1, 1, x, out);
  EXPECT(batch_norm, 1, 1, 1, x, x, x, .out = out);
  EXPECT(pooling, SAMEBITS_MAX_POOL, 1, 1, {1}, {1}, x, out);
  EXPECT(attention, 1, 1, 1, 1, 1, .q = x, x, x, out, .scratch = scratch, sizeof scratch);
  return failures != 0;
}
