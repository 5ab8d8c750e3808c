#include <pthread.h>

#include "support/problems.h"

static cudaStream_t new_stream(void) {
  cudaStream_t stream = NULL;
  assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

/* This mode makes any allocation or wait fail. */
static void begin_capture(cudaStream_t stream) {
  assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

static cudaGraphExec_t end_capture(cudaStream_t stream, samebits_status status) {
  cudaGraph_t graph = NULL;
  cudaGraphExec_t runnable = NULL;
  const cudaError_t error = cudaStreamEndCapture(stream, &graph);
  assert_ok(status);
  assert_cuda(error);
  assert_cuda(cudaGraphInstantiate(&runnable, graph, 0));
  assert_cuda(cudaGraphDestroy(graph));
  return runnable;
}

/* By its name it comes first, so that no kernel has been loaded yet. */
Test(streams, a_graph_can_capture_and_replay_every_call) {
  rng random = {81};
  cudaStream_t stream = new_stream();
  trial *self = NULL;
  for (size_t index = 0; (self = sample_trial(&random, index)); index++) {
    upload(self);
    begin_capture(stream);
    cudaGraphExec_t graph = end_capture(stream, self->call->on_gpu(stream, &self->gpu, PLANNED));
    output_matches(self, NULL, "captured, so not yet run");
    compute_expected(self);
    memset(&self->gpu, 0xff, sizeof self->gpu);
    for (size_t replay = 0; replay < 2; replay++) {
      assert_cuda(cudaGraphLaunch(graph, stream));
      output_matches(self, stream, "replayed");
    }
    assert_cuda(cudaGraphExecDestroy(graph));
    free_trial(self);
  }
  assert_cuda(cudaStreamDestroy(stream));
  assert_all_matched();
}

/* Each call reads what the last one wrote, and overwrites what that one read. */
static samebits_status run_chain(const samebits_matmul_desc *first, bool on_gpu,
                                 cudaStream_t stream) {
  samebits_matmul_desc product = *first;
  samebits_status status = SAMEBITS_OK;
  for (size_t layer = 0; layer < 21; layer++) {
    float *out = product.out;
    const call *calls[] = {&matmul_call, &rowwise_call, &elementwise_call};
    const any_desc steps[] = {
        {.matmul = product},
        {.rowwise = {SAMEBITS_LAYER_NORM, product.m, product.n, out, out}},
        {.elementwise = {SAMEBITS_ADD, product.m, product.n, out, product.x, out}}};
    for (size_t i = 0; i < COUNT_OF(steps) && status == SAMEBITS_OK; i++) {
      status = on_gpu ? calls[i]->on_gpu(stream, &steps[i], PLANNED) : calls[i]->on_cpu(&steps[i]);
    }
    product.out = (float *)product.x;
    product.x = out;
  }
  return status;
}

Test(streams, each_kernel_waits_for_the_one_before) {
  enum { WIDTH = 640 };
  rng random = {82};
  cudaStream_t stream = new_stream();
  for (size_t i = 0; i < 6; i++) {
    const size_t rows = (size_t[]){1, 37, 1500}[i / 2];
    trial *self = new_trial(&matmul_call, &random);
    samebits_matmul_desc *d = &self->cpu.matmul;
    *d = (samebits_matmul_desc){rows, WIDTH, WIDTH};
    d->x = new_floats(self, rows * WIDTH, DATA_ORDINARY, WIDTH);
    d->w = new_floats(self, (size_t)WIDTH * WIDTH, DATA_ORDINARY, WIDTH);
    d->out = new_output(self, rows * WIDTH);
    upload(self);
    cr_assert(run_chain(d, false, NULL) == SAMEBITS_OK, "the CPU refuses the chain");
    if (i % 2) {
      begin_capture(stream);
      cudaGraphExec_t graph = end_capture(stream, run_chain(&self->gpu.matmul, true, stream));
      assert_cuda(cudaGraphLaunch(graph, stream));
      output_matches(self, stream, "a chain in a graph");
      assert_cuda(cudaGraphExecDestroy(graph));
    } else {
      assert_ok(run_chain(&self->gpu.matmul, true, stream));
      output_matches(self, stream, "a chain in a stream");
    }
    free_trial(self);
  }
  assert_cuda(cudaStreamDestroy(stream));
  assert_all_matched();
}

enum { CALLS = 100 };

typedef struct {
  pthread_t thread;
  cudaStream_t stream;
  trial *trials[CALLS];
  size_t failures;
} caller;

static void *make_calls(void *argument) {
  caller *self = argument;
  for (size_t i = 0; i < CALLS; i++) {
    const trial *each = self->trials[i];
    self->failures += each->call->on_gpu(self->stream, &each->gpu, PLANNED) != SAMEBITS_OK;
  }
  return NULL;
}

Test(streams, two_threads_can_call_on_two_streams) {
  rng random = {83};
  caller callers[2] = {{.stream = new_stream()}, {.stream = new_stream()}};
  for (size_t i = 0, sample = 0; i < COUNT_OF(callers) * CALLS; i++) {
    trial *self = sample_trial(&random, sample++);
    if (!self) {
      self = matmul_trial(&random, (samebits_matmul_desc){700, 500, 100});
      sample = 0;
    }
    upload(self);
    compute_expected(self);
    callers[i % 2].trials[i / 2] = self;
  }
  for (caller *each = callers; each < callers + 2; each++) {
    cr_assert(!pthread_create(&each->thread, NULL, make_calls, each), "no thread");
  }
  pthread_join(callers[0].thread, NULL);
  pthread_join(callers[1].thread, NULL);
  for (caller *each = callers; each < callers + 2; each++) {
    cr_assert(each->failures == 0, "%zu calls failed", each->failures);
    for (size_t i = 0; i < CALLS; i++) {
      output_matches(each->trials[i], each->stream, "on a thread");
      free_trial(each->trials[i]);
    }
    assert_cuda(cudaStreamDestroy(each->stream));
  }
  assert_all_matched();
}
