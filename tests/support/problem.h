/* A matmul or a convolution together with its operands and its right result, so that one test can
 * put both operations through the same checks. */
#ifndef TESTS_PROBLEM_H
#define TESTS_PROBLEM_H

#include "buffer.h"
#include "check.h"
#include "data.h"

typedef struct problem {
  bool is_conv;
  samebits_matmul_desc matmul; /* one of these two is in use, and points at the buffers */
  samebits_conv_desc conv;
  size_t k;
  buffer x, w, bias, out;
  /* Where matmul.w_dtype has 16 bits, the library gets these, and evaluate() widens them into w. */
  uint16_t *w16;
  buffer halves;
  float *expected; /* as long as `out`, with UNWRITTEN wherever no output belongs */
  char name[400];
} problem;

/* `shape` holds no pointers. The operands and the bias start as zeros. */
problem *new_matmul(samebits_matmul_desc shape, placement placement);
problem *new_conv(samebits_conv_desc shape, placement placement);
void free_problem(problem *problem);

/* Sets `expected` from the operands as they are now. */
void evaluate(problem *problem);
/* Fills the operands, sometimes drops the bias, and evaluates. Returns `problem`. */
problem *randomise_as(problem *problem, rng *rng, data_kind kind);
problem *randomise(problem *problem, rng *rng);

/* What a call may bring besides the operands. */
typedef struct extras {
  const samebits_weights *packed_w;
  void *scratch;
  size_t scratch_bytes;
  float *out; /* in place of the problem's own */
} extras;

#define NO_EXTRAS ((extras){0})

/* Marks the output unwritten, then calls the library. It asserts nothing, so it suits any thread.
 */
samebits_status solve(const problem *problem, samebits_context *context, extras extras);
samebits_weights *pack(const problem *problem, const samebits_context *context);
size_t scratch_bytes(const problem *problem, const samebits_context *context,
                     const samebits_weights *packed_w);

/* Solves, and compares with `expected`. */
void check_with(const problem *problem, samebits_context *context, extras extras);
/* With the weights unpacked, then packed if they are a single matrix. */
void check_on(const problem *problem, samebits_context *context);
void check_on_every_isa(const problem *problem);
/* The same, and then frees the problem. */
void check_and_free(problem *problem);

#endif
