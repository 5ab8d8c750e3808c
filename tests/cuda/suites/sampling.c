#include <stdlib.h>

#include "support/draws.h"
#include "support/trial.h"

enum { ROWS = 3 };

typedef struct {
  int64_t seeds[ROWS], steps[ROWS], out[ROWS];
  float logits[];
} operands;

/* `tensors` has room for four. */
static void point_at(operands *memory, size_t columns, bool transposed, samebits_tensor *tensors,
                     samebits_sample_desc *desc) {
  tensors[0] = (samebits_tensor){memory->logits,
                                 SAMEBITS_FLOAT32,
                                 2,
                                 {ROWS, columns},
                                 {transposed ? 1 : (ptrdiff_t)columns, transposed ? ROWS : 1}};
  tensors[1] = integers_at(memory->seeds, ROWS, 1);
  tensors[2] = integers_at(memory->steps, ROWS, transposed ? 0 : 1);
  tensors[3] = integers_at(memory->out + ROWS - 1, ROWS, -1);
  desc->logits = tensors, desc->seeds = tensors + 1, desc->steps = tensors + 2;
  desc->out = tensors + 3;
}

static void compare(rng *random, size_t columns, samebits_sample_desc desc) {
  const size_t bytes = sizeof(operands) + ROWS * columns * sizeof(float);
  operands *host = calloc(1, bytes), *device = NULL;
  cr_assert(host, "no room for %zu bytes", bytes);
  fill_logits(host->logits, ROWS * columns, random);
  for (size_t row = 0; row < ROWS; row++) {
    host->seeds[row] = random_int64(random);
    host->steps[row] = random_int64(random);
    host->out[row] = INT64_MIN;
  }
  assert_cuda(cudaMalloc((void **)&device, bytes));
  assert_cuda(cudaMemcpyAsync(device, host, bytes, cudaMemcpyDefault, NULL));
#ifdef EMULATED
  emulator.backwards = !emulator.backwards;
#endif
  const bool transposed = one_in(random, 3);
  samebits_tensor tensors[4];
  int64_t drawn[ROWS];
  point_at(device, columns, transposed, tensors, &desc);
  assert_ok(samebits_cuda_sample(NULL, &desc));
  assert_cuda(cudaMemcpyAsync(drawn, device->out, sizeof drawn, cudaMemcpyDefault, NULL));
  assert_cuda(cudaStreamSynchronize(NULL));
  point_at(host, columns, transposed, tensors, &desc);
  assert_ok(samebits_sample(NULL, &desc));
  cr_assert(memcmp(drawn, host->out, sizeof drawn) == 0,
            "%zu logits, temperature %g, top_k %zu, top_p %g: the tokens differ", columns,
            desc.temperature, desc.top_k, desc.top_p);
  assert_cuda(cudaFree(device));
  free(host);
}

Test(sampling, short_rows_have_the_cpus_tokens) {
  rng random = {141};
  for (size_t i = 0; i < cases(80); i++) {
    const size_t columns = i < 4 ? i : random_in(&random, 2, i % 2 ? 70 : 1400);
    compare(&random, columns, random_options(&random, columns));
  }
}

Test(sampling, whole_vocabularies_have_the_cpus_tokens) {
  rng random = {142};
  for (size_t i = 0; i < cases(3); i++) {
    const samebits_sample_desc desc = {.size = sizeof desc,
                                       .top_k = i % 3 == 1 ? 5000 : 0,
                                       .top_p = i % 3 ? 0.9F : 1,
                                       .temperature = 0.8F};
    compare(&random, random_in(&random, 30000, 60000), desc);
  }
}

Test(sampling, host_memory_is_refused) {
  static operands host;
  samebits_tensor tensors[4];
  samebits_sample_desc desc = {.size = sizeof desc, .top_p = 1, .temperature = 1};
  point_at(&host, 0, false, tensors, &desc);
  const samebits_status status = samebits_cuda_sample(NULL, &desc);
  const char *message = samebits_cuda_status_message(status);
  cr_assert(status == SAMEBITS_INVALID_ARGUMENT && strstr(message, "seeds is a host pointer"), "%s",
            message);
}
