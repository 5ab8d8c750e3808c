/* libsamebits_skainet, opened as SKaiNET opens it. */
#include "support/evaluator.h"
#include "support/linux/process.h"
#include "support/samples.h"

#include <samebits_skainet.h>

enum { GEO_SIZE = 22, INPUT = 4, KERNEL = 7, STRIDE = 10, PAD = 13, DILATION = 16, OUTPUT = 19 };

static __typeof__(skainet_fp32_matmul_wt) *matmul;
static __typeof__(skainet_f32_conv) *conv;

static void load(void) {
  void *library = open_library(SKAINET_LIBRARY);
  find_function(library, "skainet_fp32_matmul_wt", &matmul);
  find_function(library, "skainet_f32_conv", &conv);
}

Test(skainet, matmul_matches_the_spec_at_offsets_counted_in_floats) {
  load();
  rng rng = {130};
  const int32_t shapes[][3] = {{1, 1, 1}, {3, 5, 9}, {1, 70, 64}, {63, 301, 275}};
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    const int32_t m = shapes[i][0], n = shapes[i][1], k = shapes[i][2];
    problem *p = new_matmul((samebits_matmul_desc){.m = m, .n = n, .k = k}, AFTER_GUARD);
    randomise(p, &rng)->matmul.bias = NULL;
    evaluate(p);
    matmul(p->x.values - 3, 3, p->w.values - 5, 5, p->out.values - 7, 7, m, n, k);
    assert_same_bits(p->out.values, p->expected, p->out.count, p->name);
    free_problem(p);
  }
}

Test(skainet, matmul_does_nothing_without_rows_and_writes_zeros_without_terms) {
  load();
  const float in[4] = {1, 1, 1, 1}, zeros[4] = {0};
  float out[6];
  for (int32_t none = 0; none >= -1; none--) {
    mark_unwritten(out, 6);
    capture_stderr();
    matmul(in, 0, in, 0, out, 0, none, 2, 2);
    matmul(in, 0, in, 0, out, 0, 2, none, 2);
    size_t written = count_written(out, 6);
    matmul(NULL, 0, NULL, 0, out, 1, 2, 2, none);
    const char *text = captured_stderr();
    cr_assert(text[0] == '\0', "an empty size drew: %s", text);
    cr_assert(written == 0 && count_written(out, 6) == 4, "the wrong outputs were written");
    assert_same_bits(out + 1, zeros, 4, "no terms");
  }
}

static void describe(const samebits_conv_desc *d, int32_t geo[GEO_SIZE]) {
  const size_t counts[] = {d->batch, d->in_channels, d->out_channels, d->groups};
  const size_t *triples[] = {d->input, d->kernel, d->stride, d->pad_before, d->dilation, d->output};
  for (size_t i = 0; i < GEO_SIZE; i++)
    geo[i] = (int32_t)(i < INPUT ? counts[i] : triples[(i - INPUT) / 3][(i - INPUT) % 3]);
}

Test(skainet, conv_matches_the_spec_for_any_output_size) {
  load();
  rng rng = {131};
  for (size_t i = 0; i < scaled(300); i++) {
    samebits_conv_desc d = {.rank = 3, .batch = 1 + i % 2, .groups = 1 + i % 3};
    d.in_channels = d.groups * random_in(&rng, 1, 3);
    d.out_channels = d.groups * random_in(&rng, 1, 9);
    for (size_t axis = 0; axis < 3; axis++) {
      d.input[axis] = random_in(&rng, 1, 8);
      d.kernel[axis] = random_in(&rng, 1, 3);
      d.stride[axis] = random_in(&rng, 1, 3);
      d.dilation[axis] = random_in(&rng, 1, 2);
      d.pad_before[axis] = random_in(&rng, 0, 2);
      d.output[axis] = random_in(&rng, 1, 5); /* short of the input's end, or past it */
    }
    problem *p = randomise(new_conv(d, BEFORE_GUARD), &rng);
    int32_t geo[GEO_SIZE];
    describe(&d, geo);
    mark_unwritten(p->out.values, p->out.count);
    conv(p->conv.x, p->conv.w, p->conv.bias, p->conv.out, NULL, geo);
    assert_same_bits(p->out.values, p->expected, p->out.count, p->name);
    free_problem(p);
  }
}

Test(skainet, a_refused_call_writes_one_line_and_no_output) {
  load();
  const float in[4] = {1, 2, 3, 4};
  float out[4];
  mark_unwritten(out, 4);
  capture_stderr();
  matmul(NULL, 0, in, 0, out, 0, 2, 2, 2);
  assert_one_line_with(captured_stderr(), "skainet_fp32_matmul_wt");
  capture_stderr();
  conv(in, in, NULL, out, NULL, NULL);
  assert_one_line_with(captured_stderr(), "geo");

  const int32_t faults[][2] = {{0, -1},     {3, 0},          {3, 2},
                               {INPUT, -4}, {KERNEL + 1, 0}, {STRIDE + 2, 0},
                               {PAD, -1},   {DILATION, 0},   {OUTPUT + 2, -1}};
  for (size_t i = 0; i < COUNT_OF(faults); i++) {
    int32_t geo[GEO_SIZE] = {1, 1, 1, 1, 1, 1, 4, 1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 4};
    geo[faults[i][0]] = faults[i][1];
    capture_stderr();
    conv(in, in, NULL, out, NULL, geo);
    assert_one_line_with(captured_stderr(), "skainet_f32_conv");
  }
  cr_assert(count_written(out, 4) == 0, "a refused call wrote its output");
}

/* To samebits_conv(), a zero here would mean every position that fits. */
Test(skainet, conv_with_an_output_size_of_zero_writes_nothing) {
  load();
  const float in[4] = {1, 2, 3, 4};
  float out[4];
  mark_unwritten(out, 4);
  const int32_t geo[GEO_SIZE] = {1, 1, 1, 1, 1, 1, 4, 1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 0};
  conv(in, in, NULL, out, NULL, geo);
  cr_assert(count_written(out, 4) == 0, "it wrote an output that has no room");
}
