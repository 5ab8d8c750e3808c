#include "self_test/self_test.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/context.h"
#include "core/status.h"
#include "ops/shapes.h"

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

/* Runs the case in every form, and as a matmul too where it is one. Returns its status, with the
 * first wrong hash in `hash`. */
static samebits_status run_forms(samebits_context context, const sb_self_test_case *test,
                                 const samebits_conv_desc *conv, size_t outputs, uint64_t *hash) {
  for (context.form = SB_FORM_DOT; context.form < SB_FORM_COUNT; context.form++) {
    for (int matmul = 0; matmul <= (test->side == 1); matmul++) {
      memset(conv->out, 0xff, outputs * sizeof(float));
      SB_TRY(matmul ? samebits_linear(&context, conv->batch, conv->out_channels, conv->in_channels,
                                      conv->x, conv->w, conv->bias, conv->out)
                    : samebits_conv(&context, conv));
      *hash = samebits_hash(conv->out, outputs);
      if (*hash != test->hash) {
        return SB_FAIL(SAMEBITS_SELF_TEST_FAILED,
                       "self-test case %td, as a %s in form %d on %s, gave %016" PRIx64
                       " instead of %016" PRIx64,
                       test - sb_self_test_cases, matmul ? "matmul" : "convolution",
                       (int)context.form, context.kernels->name, *hash, test->hash);
      }
    }
  }
  return SAMEBITS_OK;
}

static samebits_status run_case(const samebits_context *context, const sb_self_test_case *test,
                                uint64_t *hash) {
  samebits_conv_desc desc = {
      .rank = 2,
      .batch = test->batch,
      .in_channels = test->in_channels,
      .out_channels = test->out_channels,
      .input = {test->side, test->side},
      .kernel = {test->kernel, test->kernel},
      .groups = test->groups,
      .stride = {test->stride, test->stride},
      .dilation = {test->dilation, test->dilation},
      .pad_before = {test->pad, test->pad},
      .pad_after = {test->pad, test->pad},
  };
  sb_conv_geometry conv;
  SB_TRY(sb_conv_whole_geometry(&desc, &conv));
  const size_t inputs = conv.x_floats + conv.w_floats + test->out_channels;
  float *memory = malloc((inputs + conv.out_floats) * sizeof(float));
  if (!memory) {
    return SAMEBITS_OUT_OF_MEMORY;
  }
  sb_self_test_inputs(memory, inputs, test->exponent);
  desc.x = memory;
  desc.w = desc.x + conv.x_floats;
  desc.bias = test->has_bias ? desc.w + conv.w_floats : NULL;
  desc.out = memory + inputs;
  const samebits_status status = run_forms(*context, test, &desc, conv.out_floats, hash);
  free(memory);
  return status;
}

static samebits_status run_block(samebits_context *context, size_t index, uint64_t *hash) {
  const sb_self_test_block *block = &sb_self_test_blocks[index];
  SB_TRY(sb_run_self_test_block(context, index, hash));
  if (*hash != block->hash) {
    return SB_FAIL(SAMEBITS_SELF_TEST_FAILED,
                   "the self-test's %s block, on %s, gave %016" PRIx64 " instead of %016" PRIx64,
                   block->name, context->kernels->name, *hash, block->hash);
  }
  return SAMEBITS_OK;
}

samebits_status samebits_self_test(samebits_context *context, uint64_t *hash) {
  samebits_context eager = *sb_context(context);
  eager.least_task_ticks = 1;
  samebits_status verdict = SAMEBITS_OK;
  uint64_t all = 0;
  for (size_t i = 0; i < sb_self_test_case_count + SB_SELF_TEST_BLOCKS; i++) {
    uint64_t one = 0;
    const samebits_status status = i < sb_self_test_case_count
                                       ? run_case(&eager, &sb_self_test_cases[i], &one)
                                       : run_block(&eager, i - sb_self_test_case_count, &one);
    if (status == SAMEBITS_SELF_TEST_FAILED) {
      verdict = status;
    } else {
      SB_TRY(status);
    }
    all ^= one;
  }
  if (hash) {
    *hash = all;
  }
  return verdict;
}
