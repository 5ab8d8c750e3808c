/* A trial makes one call on the CPU and on the GPU, and compares every bit of their outputs and of
 * the memory around them. A mismatch is printed and counted, and the test goes on. */
#ifndef TESTS_CUDA_TRIAL_H
#define TESTS_CUDA_TRIAL_H

#include <criterion/criterion.h>
#include <cuda_runtime_api.h>

#include "calls.h"
#include "support/bits.h"
#include "support/data.h"

#ifdef EMULATED
#include "emulator.h"
#endif

#define assert_cuda(expression)                                                                    \
  do {                                                                                             \
    const cudaError_t error_ = (expression);                                                       \
    cr_assert(error_ == cudaSuccess, "%s: %s", #expression, cudaGetErrorString(error_));           \
  } while (0)

#define assert_ok(expression)                                                                      \
  do {                                                                                             \
    const samebits_status status_ = (expression);                                                  \
    cr_assert(status_ == SAMEBITS_OK, "%s: %s", #expression,                                       \
              samebits_cuda_status_message(status_));                                              \
  } while (0)

typedef struct {
  char *host, *device; /* blocks of the same size */
  size_t start, bytes; /* of the operand in them, and of the whole */
} operand;

typedef struct {
  const call *call;
  any_desc cpu; /* for the test to fill in */
  any_desc gpu;
  rng random;
  bool aligned; /* so that operands start on 16 bytes, and padded_stride() keeps rows so */
  operand operands[8];
  size_t operand_count;
  operand *out;
  char *unwritten; /* the output's block as it was before the call */
  void *scratch;
} trial;

/* The seed is drawn from `random`. */
trial *new_trial(const call *which, rng *random);

/* Each gives host memory that lasts as long as the trial. */
void *new_bytes(trial *self, size_t count, size_t element_bytes);
float *new_floats(trial *self, size_t count, data_kind kind, size_t k);
float *new_output(trial *self, size_t count);
/* Makes the newest operand the output as well. */
float *in_place(trial *self);

/* 0 for dense, or a stride with a gap. */
size_t padded_stride(trial *self, size_t dense);

/* Sets `gpu` up, with device copies of the operands and scratch of junk. */
void upload(trial *self);
/* Makes the CPU's call; it must succeed. */
void compute_expected(trial *self);
/* Waits for the stream, compares, and puts the device's output back as it was before the call. */
bool output_matches(trial *self, cudaStream_t stream, const char *how);
void free_trial(trial *self);

/* All of that, and on the emulator with its threads in both orders. The tile must serve the call,
 * unless the device lacks the shared memory for it. */
void run_on_tile(trial *self, size_t tile);
void run(trial *self);

/* Ends a test that ran trials. */
void assert_all_matched(void);

/* `count`, scaled by the percentage in SAMEBITS_CUDA_EFFORT. With SAMEBITS_CUDA_TRACE set, each
 * trial is printed before it runs. */
size_t cases(size_t count);

#endif
