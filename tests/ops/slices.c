/* A result computed in pieces has the bits of the whole. */
#include "support/evaluator.h"
#include "support/samples.h"

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static void check_in_blocks(const problem *p, size_t rows, size_t columns) {
  const samebits_matmul_desc whole = matmul_with_defaults(p->matmul);
  size_t w_step = whole.w_layout == SAMEBITS_W_KN ? 1 : whole.w_stride;
  FOR_EACH_ISA(context) {
    mark_unwritten(p->out.values, p->out.count);
    for (size_t i = 0; i < whole.m; i += rows) {
      for (size_t j = 0; j < whole.n; j += columns) {
        samebits_matmul_desc block = whole;
        block.m = smaller(rows, whole.m - i);
        block.n = smaller(columns, whole.n - j);
        block.x += i * whole.x_stride;
        block.w += j * w_step;
        block.bias = whole.bias ? whole.bias + j : NULL;
        block.out += i * whole.out_stride + j;
        assert_ok(samebits_matmul(context, &block));
      }
    }
    assert_same_bits(p->out.values, p->expected, p->out.count, samebits_context_isa(context));
  }
}

static void check_matmul_slices(size_t rows, size_t columns) {
  rng rng = {30 + rows + columns};
  for (size_t layout = SAMEBITS_W_NK; layout <= SAMEBITS_W_KN; layout++) {
    problem *p = random_matmul(&rng, 63, 101, 77, layout);
    check_in_blocks(p, rows, columns);
    free_problem(p);
  }
}

Test(slices, a_row_at_a_time_gives_the_whole) { check_matmul_slices(1, 101); }

Test(slices, columns_give_the_whole) {
  check_matmul_slices(63, 1);
  check_matmul_slices(63, 17);
}

Test(slices, blocks_give_the_whole) {
  check_matmul_slices(5, 7);
  check_matmul_slices(32, 50);
}

Test(slices, an_image_or_a_channel_at_a_time_gives_the_whole) {
  enum { IMAGES = 3, CHANNELS = 13, PIXELS = 100 };
  rng rng = {31};
  samebits_conv_desc shape = square_conv(5, CHANNELS, 1, 10, 3, 1, 1);
  shape.batch = IMAGES;
  problem *p = randomise(new_conv(shape, ON_HEAP), &rng);
  FOR_EACH_ISA(context) {
    for (size_t channels = 1; channels <= CHANNELS; channels += CHANNELS - 1) {
      mark_unwritten(p->out.values, p->out.count);
      for (size_t i = 0; i < (size_t)IMAGES * CHANNELS; i += channels) {
        samebits_conv_desc part = p->conv;
        part.batch = 1;
        part.out_channels = channels;
        part.x += i / CHANNELS * part.in_channels * PIXELS;
        part.w += i % CHANNELS * p->k;
        part.bias = part.bias ? part.bias + i % CHANNELS : NULL;
        part.out += i * PIXELS;
        assert_ok(samebits_conv(context, &part));
      }
      assert_same_bits(p->out.values, p->expected, p->out.count, samebits_context_isa(context));
    }
  }
  free_problem(p);
}

Test(slices, a_streamed_signal_gives_the_whole) {
  enum { TAPS = 21, OUTPUTS = 300, CHUNK = 20 };
  rng rng = {32};
  samebits_conv_desc shape = {.rank = 1,
                              .batch = 1,
                              .in_channels = 1,
                              .out_channels = 1,
                              .input = {OUTPUTS + TAPS - 1},
                              .kernel = {TAPS}};
  problem *p = randomise(new_conv(shape, ON_HEAP), &rng);
  FOR_EACH_ISA(context) {
    mark_unwritten(p->out.values, p->out.count);
    samebits_conv_desc part = p->conv;
    part.input[0] = CHUNK + TAPS - 1;
    for (size_t at = 0; at < OUTPUTS; at += CHUNK, part.x += CHUNK, part.out += CHUNK)
      assert_ok(samebits_conv(context, &part));
    assert_same_bits(p->out.values, p->expected, p->out.count, samebits_context_isa(context));
  }
  free_problem(p);
}
