#include "support/evaluator.h"
#include "support/samples.h"

enum { CANARY = 0xff }; /* as floats, NaNs */

/* Scratch of exactly the size asked for, full of NaNs, ending `slack` bytes before a guard page. */
static void check_with_scratch(const problem *p, samebits_context *context,
                               const samebits_weights *weights, size_t slack) {
  size_t bytes = scratch_bytes(p, context, weights);
  buffer block = new_buffer((bytes + slack) / sizeof(float) + 16, BEFORE_GUARD);
  unsigned char *start = (unsigned char *)block.values;
  unsigned char *end = (unsigned char *)(block.values + block.count),
                *scratch = end - slack - bytes;
  memset(start, CANARY, (size_t)(end - start));

  check_with(p, context, (extras){.packed_w = weights, .scratch = scratch, .scratch_bytes = bytes});

  memset(scratch, CANARY, bytes);
  cr_assert(count_written(block.values, block.count) == 0, "%s wrote outside its scratch", p->name);
  free_buffer(block);
}

Test(scratch, may_have_any_alignment_and_contents) {
  problem *p;
  for (size_t i = 0; (p = small_sample(i)); i++) {
    FOR_EACH_ISA(context) {
      samebits_weights *weights = pack(p, context);
      for (size_t j = 0; j < scaled(64); j++) {
        check_with_scratch(p, context, NULL, j * 21 % 64);
        check_with_scratch(p, context, weights, j * 21 % 64);
      }
      samebits_weights_free(weights);
    }
    free_problem(p);
  }
}

Test(scratch, is_enough_for_every_thread) {
  problem *p;
  for (size_t i = 0; i < scaled(20) && (p = large_sample(i)); i++) {
    samebits_context *context = new_context(NULL, 2 + i % 6);
    check_with_scratch(p, context, NULL, i);
    samebits_context_free(context);
    free_problem(p);
  }
}

Test(scratch, stale_output_and_scratch_do_not_leak_in) {
  for (size_t layout = SAMEBITS_W_NK; layout <= SAMEBITS_W_KN; layout++) {
    problem *p =
        new_matmul((samebits_matmul_desc){.m = 3, .n = 5, .k = 9, .w_layout = layout}, ON_HEAP);
    fill_constant(p->x.values, p->x.count, 1);
    fill_constant(p->w.values, p->w.count, 1);
    fill_constant(p->expected, 15, 9);
    FOR_EACH_ISA(context) { check_with_scratch(p, context, NULL, 0); }
    free_problem(p);
  }
}

Test(scratch, one_byte_too_few_is_refused) {
  size_t refusals = 0;
  problem *p;
  for (size_t i = 0; (p = small_sample(i)); i++) {
    size_t bytes = scratch_bytes(p, NULL, NULL);
    if (bytes > 0) {
      buffer block = new_buffer(bytes / sizeof(float), ON_HEAP);
      extras too_small = {.scratch = block.values, .scratch_bytes = bytes - 1};
      assert_refused(solve(p, NULL, too_small), SAMEBITS_INVALID_ARGUMENT, "scratch_bytes");
      cr_assert(count_written(p->out.values, p->out.count) == 0, "%s wrote its output", p->name);
      free_buffer(block);
      refusals++;
    }
    free_problem(p);
  }
  cr_assert(refusals > 0, "no sample needs scratch");
}

static void assert_within_bound(samebits_conv_desc shape, const char *isa, size_t k) {
  for (size_t threads = 1; threads <= 16; threads *= 4) {
    samebits_context *context = new_context(isa, threads);
    size_t bytes = SIZE_MAX, bound = threads * (((size_t)4 << 20) + 16 * k * sizeof(float));
    assert_ok(samebits_conv_scratch_bytes(context, &shape, &bytes));
    cr_assert(bytes <= bound,
              "%zu bytes on %s with %zu threads, for k = %zu and %zu × %zu pixels%s", bytes, isa,
              threads, k, shape.input[0], shape.input[1], shape.packed_w ? ", packed" : "");
    samebits_context_free(context);
  }
}

static void assert_scratch_is_bounded(samebits_conv_desc shape) {
  enum { MOST_PACKED_FLOATS = 1 << 22 }; /* packing needs the weights to exist */
  size_t k = shape.in_channels / shape.groups * volume(shape.kernel, shape.rank);
  FOR_EACH_ISA(context) { assert_within_bound(shape, samebits_context_isa(context), k); }
  if (shape.out_channels * k > MOST_PACKED_FLOATS)
    return;
  buffer w = new_buffer(shape.out_channels * k, ON_HEAP);
  FOR_EACH_ISA(context) {
    samebits_conv_desc plain = shape, packed = shape;
    samebits_weights *weights = NULL;
    plain.w = w.values;
    assert_ok(samebits_conv_pack(context, &plain, &weights));
    packed.packed_w = weights;
    assert_within_bound(packed, samebits_context_isa(context), k);
    samebits_weights_free(weights);
  }
  free_buffer(w);
}

Test(scratch, of_a_convolution_does_not_grow_with_the_image) {
  /* Small enough that a 32-bit platform could address the operands. */
  const size_t images[][2] = {{32, 32}, {224, 224}, {1000, 1000}, {1, 1000000}, {1000000, 1}};
  for (size_t i = 0; i < COUNT_OF(images); i++) {
    samebits_conv_desc layers[] = {
        square_conv(64, 64, 1, 0, 3, 1, 1),   square_conv(3, 64, 1, 0, 7, 2, 3),
        square_conv(64, 16, 1, 0, 31, 1, 15), square_conv(32, 32, 32, 0, 31, 1, 15),
        square_conv(256, 256, 1, 0, 1, 1, 0), square_conv(256, 8, 1, 0, 1, 2, 0)};
    for (size_t j = 0; j < COUNT_OF(layers); j++) {
      memcpy(layers[j].input, images[i], sizeof images[i]);
      assert_scratch_is_bounded(layers[j]);
    }
  }
  for (size_t step = 2; step < 2000; step *= 3) {
    samebits_conv_desc sparse = square_conv(16, 16, 1, 4000, 3, step, 1);
    assert_scratch_is_bounded(sparse);
    sparse.stride[0] = sparse.stride[1] = 1;
    sparse.dilation[0] = sparse.dilation[1] = step;
    assert_scratch_is_bounded(sparse);
  }
  assert_scratch_is_bounded(square_conv(4096, 4096, 1, 14, 3, 1, 1));
  assert_scratch_is_bounded(square_conv(4096, 64, 1, 14, 3, 1, 1));
  assert_scratch_is_bounded(square_conv(16, 4096, 1, 56, 3, 1, 1));
  assert_scratch_is_bounded(square_conv(1, 1, 1, 2000, 500, 1, 0));
}
