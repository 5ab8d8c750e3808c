/* Small cases with answers worked out by hand, each a way in which such libraries have failed. */
#include "support/evaluator.h"
#include "support/samples.h"

#include <math.h>

#define T TWO_TO_24

static samebits_conv_desc line_conv(size_t channels, size_t groups, size_t input, size_t kernel,
                                    size_t stride, size_t dilation, size_t pad) {
  return (samebits_conv_desc){.rank = 1,
                              .batch = 1,
                              .in_channels = channels,
                              .out_channels = groups,
                              .groups = groups,
                              .input = {input},
                              .kernel = {kernel},
                              .stride = {stride},
                              .dilation = {dilation},
                              .pad_before = {pad},
                              .pad_after = {pad}};
}

static void check_conv(samebits_conv_desc shape, const float *x, const float *w, float bias,
                       const float *expected) {
  problem *p = new_conv(shape, BEFORE_GUARD);
  memcpy(p->x.values, x, p->x.count * sizeof *x);
  memcpy(p->w.values, w, p->w.count * sizeof *w);
  fill_constant(p->bias.values, p->bias.count, bias);
  memcpy(p->expected, expected, p->out.count * sizeof *expected);
  check_and_free(p);
}

/* A block that started from zero would keep the 1 that T absorbs. */
Test(pitfalls, k_is_never_summed_in_blocks) {
  const size_t lanes = spec_order.lanes, shapes[][2] = {{1, 1}, {9, 17}};
  for (size_t block = 64; block <= 4096; block += block < 512 ? 64 : block / 2 & ~(size_t)255) {
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
      samebits_matmul_desc d = {
          .m = shapes[i / 2][0], .n = shapes[i / 2][1], .k = block + 2 * lanes, .w_layout = i % 2};
      problem *p = new_matmul(d, ON_HEAP);
      fill_constant(p->w.values, p->w.count, 1);
      for (float *x = p->x.values; x < p->x.values + p->x.count; x += d.k) {
        x[0] = T;
        x[block] = 1;
        x[block + lanes] = -T;
      }
      fill_constant(p->expected, d.m * d.n, 0);
      check_and_free(p);
    }
  }
}

/* The product falls short of half the odd addend's last place by less than a double can hold, so
 * rounding through a double would move the addend. One column at a time, lest an emulation's slow
 * path for one element cover for another's. */
Test(pitfalls, a_sum_just_short_of_a_tie_rounds_once_at_every_size) {
  require_default_order();
  enum { COLUMNS = 8 };
  problem *p = new_matmul((samebits_matmul_desc){.m = 1, .n = COLUMNS, .k = 2}, ON_HEAP);
  for (int exponent = -148; exponent < 128; exponent++) {
    const int half_place = (exponent < -126 ? -126 : exponent) - 24;
    const uint32_t ends[] = {bits_of(ldexpf(1, exponent)) + 1, bits_of(ldexpf(2, exponent)) - 1};
    for (size_t i = 0; i / 2 < COLUMNS; i++) {
      const size_t column = i / 2, signs = column + (size_t)(exponent + 148);
      const float addend = signs & 1 ? -float_of(ends[i % 2]) : float_of(ends[i % 2]);
      fill_constant(p->w.values, p->w.count, 0);
      fill_constant(p->expected, COLUMNS, 0);
      p->x.values[0] = 1;
      p->x.values[1] = ldexpf(signs & 2 ? -0x1.000002p0f : 0x1.000002p0f, half_place / 2);
      p->w.values[2 * column] = p->expected[column] = addend;
      p->w.values[2 * column + 1] = ldexpf(0x1.fffffcp-1f, half_place - half_place / 2);
      check_on_every_isa(p);
    }
  }
  free_problem(p);
}

Test(pitfalls, patches_run_channel_by_channel) {
  require_default_order();
  check_conv(line_conv(2, 1, 2, 2, 1, 1, 0), (float[]){T, 1, -T, 1}, (float[]){1, 1, 1, 1}, 0,
             (float[]){1});
}

Test(pitfalls, padding_is_multiplied_like_any_operand) {
  enum { MOST = 17 * 3 };
  float x[MOST], w[MOST], expected[MOST];
  for (size_t i = 0; i < MOST; i++) {
    x[i] = 1;
    w[i] = i % 3 ? 1 : INFINITY;
    expected[i] = i % 3 ? INFINITY : float_of(CANONICAL_NAN);
  }
  for (size_t channels = 1; channels <= 17; channels++) {
    check_conv(line_conv(channels, 1, 3, 3, 1, 1, 1), x, w, 0, expected);
    check_conv(line_conv(channels, channels, 3, 3, 1, 1, 1), x, w, 0, expected);
  }
}

Test(pitfalls, padding_may_be_wider_than_the_kernel) {
  check_conv(line_conv(1, 1, 1, 1, 1, 1, 3), (float[]){2}, (float[]){3}, 1,
             (float[]){1, 1, 1, 7, 1, 1, 1});
  check_conv(line_conv(1, 1, 2, 3, 1, 3, 4), (float[]){1, 2}, (float[]){1, 10, 100}, 0,
             (float[]){0, 10, 20, 0});
}

Test(pitfalls, a_stride_does_not_let_an_oversized_kernel_pass) {
  const float x[] = {1, 2, 3, 4}, w[] = {1, 1, 1};
  float out = float_of(UNWRITTEN);
  samebits_conv_desc unpadded = line_conv(1, 1, 4, 3, 2, 2, 0);
  unpadded.x = x;
  unpadded.w = w;
  unpadded.out = &out;
  assert_refused(samebits_conv(NULL, &unpadded), SAMEBITS_INVALID_ARGUMENT, "kernel");
  cr_assert(count_written(&out, 1) == 0, "a refused call wrote its output");
  check_conv(line_conv(1, 1, 4, 3, 2, 2, 1), x, w, 0, (float[]){6});
}

static void check_constant_operands(float x, float w, float bias, uint32_t expected) {
  problem *p;
  for (size_t i = 0; (p = small_sample(i)); i++) {
    fill_constant(p->x.values, p->x.count, x);
    fill_constant(p->w.values, p->w.count, w);
    fill_constant(p->bias.values, p->bias.count, bias);
    p->matmul.bias = p->conv.bias = bits_of(bias) ? p->bias.values : NULL;
    fill_constant(p->expected, count_written(p->expected, p->out.count), float_of(expected));
    check_and_free(p);
  }
}

Test(pitfalls, every_nan_is_stored_alike) {
  check_constant_operands(0, INFINITY, 0, CANONICAL_NAN);
  check_constant_operands(float_of(0xffc12345), float_of(0x7f800001), 1, CANONICAL_NAN);
  check_constant_operands(1, 1, float_of(0xffa54321), CANONICAL_NAN);
  check_constant_operands(1, INFINITY, -INFINITY, CANONICAL_NAN);
}

Test(pitfalls, every_zero_is_stored_as_positive) {
  check_constant_operands(-0x1p-100f, 0x1p-100f, 0, 0); /* the sum underflows to -0 */
  check_constant_operands(-0x1p-100f, 0x1p-100f, -0.0f, 0);
}

Test(pitfalls, an_empty_sum_gives_the_bias) {
  const float bias[] = {2, -0.0f, float_of(0xffc00001)}, zeros[6] = {0};
  const float biased[] = {2, 0, float_of(CANONICAL_NAN), 2, 0, float_of(CANONICAL_NAN)};
  float out[6];
  FOR_EACH_ISA(context) {
    assert_ok(samebits_linear(context, 2, 3, 0, NULL, NULL, bias, out));
    assert_same_bits(out, biased, 6, "k = 0");
    assert_ok(samebits_linear(context, 2, 3, 0, NULL, NULL, NULL, out));
    assert_same_bits(out, zeros, 6, "k = 0 without a bias");
    samebits_conv_desc conv = {.rank = 1,
                               .batch = 2,
                               .out_channels = 3,
                               .input = {1},
                               .kernel = {1},
                               .bias = bias,
                               .out = out};
    assert_ok(samebits_conv(context, &conv));
    assert_same_bits(out, biased, 6, "no input channels");
  }
}

Test(pitfalls, an_empty_output_is_a_success_that_writes_nothing) {
  const float in[4] = {0};
  float out[4];
  mark_unwritten(out, 4);
  assert_ok(samebits_linear(NULL, 0, 2, 2, NULL, in, in, out));
  assert_ok(samebits_linear(NULL, 2, 0, 2, in, NULL, NULL, out));
  assert_ok(samebits_linear(NULL, 0, 0, 0, NULL, NULL, NULL, NULL));
  for (size_t x_batch = 0; x_batch < 2; x_batch++) {
    samebits_matmul_desc batch = {.m = 2,
                                  .n = 2,
                                  .k = 2,
                                  .x = in,
                                  .w = in,
                                  .out = out,
                                  .batch_rank = 1,
                                  .x_batch = {x_batch},
                                  .w_batch = {1 - x_batch}};
    assert_ok(samebits_matmul(NULL, &batch));
    samebits_conv_desc conv = {.rank = 1,
                               .batch = x_batch,
                               .in_channels = 1,
                               .out_channels = 1 - x_batch,
                               .input = {4},
                               .kernel = {1},
                               .x = in,
                               .w = in,
                               .out = out};
    assert_ok(samebits_conv(NULL, &conv));
  }
  cr_assert(count_written(out, 4) == 0, "an empty call wrote something");
}
