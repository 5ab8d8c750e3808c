/* Every function of one operand, on all 2^32 inputs from an effort of 500% on. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "support/problems.h"

enum { CHUNK = 1 << 20, CHUNKS = 1 << 12, WORKERS = 12, MOST_REPORTS = 12 };

static atomic_size_t next_chunk, chunks_done, wrong_chunks;
static size_t chunk_count;

typedef struct {
  pthread_t thread;
  samebits_context *context;
  cudaStream_t stream;
  float *host;   /* chunks of inputs, the CPU's results and the GPU's */
  float *device; /* inputs and results */
} worker;

static bool check_op(const worker *self, size_t op) {
  float *x = self->host, *expected = x + CHUNK, *actual = expected + CHUNK;
  const size_t bytes = CHUNK * sizeof(float);
  const samebits_elementwise_desc on_cpu = {op, 1, CHUNK, x, .out = expected};
  const samebits_elementwise_desc on_gpu = {op, 1, CHUNK, self->device,
                                            .out = self->device + CHUNK};
  if (samebits_cuda_elementwise(self->stream, &on_gpu) ||
      cudaMemcpyAsync(actual, on_gpu.out, bytes, cudaMemcpyDefault, self->stream) ||
      samebits_elementwise(self->context, &on_cpu) || cudaStreamSynchronize(self->stream)) {
    return false;
  }
  if (memcmp(actual, expected, bytes) != 0 && wrong_chunks++ < MOST_REPORTS) {
    size_t i = 0;
    while (bits_of(actual[i]) == bits_of(expected[i])) {
      i++;
    }
    printf("\n  %s(%08x) is %08x, not %08x", sb_operations[op].name, bits_of(x[i]),
           bits_of(actual[i]), bits_of(expected[i]));
  }
  return true;
}

static void *work(void *argument) {
  const worker *self = argument;
  for (size_t chunk = next_chunk++; chunk < chunk_count; chunk = next_chunk++) {
    /* An odd factor visits each chunk once, and spreads a sample out. */
    const uint32_t first = (uint32_t)(chunk * 1531 % CHUNKS * CHUNK);
    for (uint32_t i = 0; i < CHUNK; i++) {
      self->host[i] = float_of(first + i);
    }
    bool ran = !cudaMemcpyAsync(self->device, self->host, CHUNK * sizeof(float), cudaMemcpyDefault,
                                self->stream);
    for (size_t op = 0; ran && op < sb_op_limit; op++) {
      ran = !sb_op_is(op, SB_UNARY) || check_op(self, op);
    }
    chunks_done += ran;
  }
  return NULL;
}

Test(exhaustive, every_function_has_the_cpus_bits) {
  chunk_count = cases(CHUNKS / 5 + 1) < CHUNKS ? cases(CHUNKS / 5 + 1) : CHUNKS;
  worker workers[WORKERS];
  for (worker *each = workers; each < workers + WORKERS; each++) {
    cr_assert(!samebits_context_create(&(samebits_context_options){.threads = 1}, &each->context),
              "no context");
    assert_cuda(cudaStreamCreateWithFlags(&each->stream, cudaStreamNonBlocking));
    assert_cuda(cudaMallocHost((void **)&each->host, sizeof(float) * 3 * CHUNK));
    assert_cuda(cudaMalloc((void **)&each->device, sizeof(float) * 2 * CHUNK));
  }
  for (worker *each = workers; each < workers + WORKERS; each++) {
    cr_assert(!pthread_create(&each->thread, NULL, work, each), "no thread");
  }
  for (worker *each = workers; each < workers + WORKERS; each++) {
    pthread_join(each->thread, NULL);
    samebits_context_free(each->context);
    assert_cuda(cudaStreamDestroy(each->stream));
    assert_cuda(cudaFreeHost(each->host));
    assert_cuda(cudaFree(each->device));
  }
  cr_assert(chunks_done == chunk_count, "a call failed");
  cr_assert(wrong_chunks == 0, "results differ in %zu chunks", (size_t)wrong_chunks);
  printf("%zu functions, %zu inputs each ... ", op_count(SB_UNARY), chunk_count * CHUNK);
}
