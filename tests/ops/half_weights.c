/* 16-bit weights have the bits of their float32 copy. internal_forms.c forces each form on them. */
#include "support/evaluator.h"
#include "support/refusal.h"
#include "support/samples.h"

#define FOR_EACH_HALF(dtype)                                                                       \
  for (size_t dtype = SAMEBITS_BFLOAT16; (dtype) <= SAMEBITS_FLOAT16; (dtype)++)

/* Each row of weights has one pattern among zeros, in a lane or in the tail. */
Test(half_weights, every_pattern_is_widened_exactly) {
  const size_t step = 100 / scaled(100) | 1, n = 0x10000 / step, k = spec_order.lanes + 1;
  FOR_EACH_HALF(dtype) {
    for (size_t m = 1; m <= 2; m++) {
      problem *p =
          new_matmul((samebits_matmul_desc){.m = m, .n = n, .k = k, .w_dtype = dtype}, ON_HEAP);
      fill_constant(p->x.values, p->x.count, 0x1p-3f);
      for (size_t j = 0; j < n; j++)
        p->w16[j * k + j % k] = (uint16_t)(j * step);
      evaluate(p);
      check_and_free(p);
    }
  }
}

Test(half_weights, one_row_meets_every_k_and_every_edge_of_its_tiles) {
  rng rng = {80};
  for (size_t k = 0; k <= 100; k += 100 / scaled(100) | 1) {
    FOR_EACH_HALF(dtype) {
      samebits_matmul_desc shape = {.m = 1, .n = random_in(&rng, 1, 150), .k = k, .w_dtype = dtype};
      shape.w_stride = one_in(&rng, 2) ? 0 : k + 3;
      shape.zero_extended = one_in(&rng, 2);
      check_and_free(randomise(new_matmul(shape, k % 3 ? BEFORE_GUARD : AFTER_GUARD), &rng));
    }
  }
}

/* These are widened in several pieces, and shared among threads. */
Test(half_weights, large_products_fit_the_scratch_that_they_ask_for) {
  const size_t sizes[][3] = {{1, 1003, 515}, {5, 211, 1301}, {170, 131, 203}, {9, 1, 5000}};
  rng rng = {81};
  samebits_context *context = new_context(NULL, 3);
  for (size_t i = 0; i < scaled(2 * COUNT_OF(sizes)); i++) {
    const size_t *size = sizes[i / 2];
    const samebits_matmul_desc shape = {
        .m = size[0], .n = size[1], .k = size[2], .w_layout = i % 2, .w_dtype = 1 + i % 3 % 2};
    problem *p = randomise_as(new_matmul(shape, BEFORE_GUARD), &rng, DATA_ORDINARY);
    samebits_weights *weights = pack(p, context);
    for (int packed = 0; packed <= 1; packed++) {
      extras extras = {.packed_w = packed ? weights : NULL};
      extras.scratch_bytes = scratch_bytes(p, context, extras.packed_w);
      const buffer scratch = new_buffer(extras.scratch_bytes / sizeof(float), BEFORE_GUARD);
      extras.scratch = scratch.values;
      check_with(p, context, extras);
      free_buffer(scratch);
    }
    samebits_weights_free(weights);
    free_problem(p);
  }
  samebits_context_free(context);
}

Test(half_weights, unpack_to_their_float32_copy) {
  rng rng = {82};
  FOR_EACH_HALF(dtype) {
    for (size_t n = 1; n < 40; n += 6) {
      const samebits_matmul_desc shape = {.m = 1, .n = n, .k = 19, .w_dtype = dtype};
      problem *p = randomise_as(new_matmul(shape, ON_HEAP), &rng, DATA_WIDE_EXPONENTS);
      FOR_EACH_ISA(context) {
        samebits_weights *weights = pack(p, context);
        assert_ok(samebits_weights_unpack(weights, memory[0], p->w.count));
        assert_same_bits(memory[0], p->w.values, p->w.count, p->name);
        samebits_weights_free(weights);
      }
      free_problem(p);
    }
  }
}

static uint16_t *halves_at(size_t row) { return (uint16_t *)memory[row]; }

static samebits_matmul_desc valid_matmul(void) {
  return (samebits_matmul_desc){.m = 3,
                                .n = 5,
                                .k = 7,
                                .x = memory[1],
                                .out = memory[5],
                                .w_dtype = SAMEBITS_FLOAT16,
                                .w_data = halves_at(3) + 1};
}

Test(half_weights, a_bad_call_is_refused_by_name) {
  REFUSES(matmul, INVALID, "w_dtype", d.w_dtype = SAMEBITS_INT64);
  REFUSES(matmul, INVALID, "w_dtype", d.w_dtype = SAMEBITS_FLOAT32);
  REFUSES(matmul, INVALID, "w_data", d.w = memory[3]);
  REFUSES(matmul, INVALID, "w_data", d.w_data = NULL);
  REFUSES(matmul, INVALID, "w_data", d.w_data = halves_at(5) - 34);
  REFUSES(matmul, INVALID, "w_data", d.w_data = halves_at(5) + 29);
  REFUSES(matmul, INVALID, "w_data", d.scratch = halves_at(3) + 35, d.scratch_bytes = ROOM);
  samebits_matmul_desc touching = valid_matmul();
  touching.w_data = halves_at(5) - 35;
  assert_ok(samebits_matmul(NULL, &touching));
}

Test(half_weights, once_packed_serve_only_a_matmul_without_w_data) {
  const samebits_matmul_desc desc = valid_matmul();
  samebits_weights *weights = NULL;
  assert_ok(samebits_matmul_pack(NULL, &desc, &weights));
  REFUSES(matmul, INVALID, "w_data", d.packed_w = weights);
  samebits_conv_desc conv = square_conv(7, 5, 1, 2, 1, 1, 0);
  conv.x = memory[1];
  conv.out = memory[5];
  conv.packed_w = weights;
  assert_refused_cleanly(samebits_conv(NULL, &conv), SAMEBITS_UNSUPPORTED, "packed_w");
  samebits_weights_free(weights);
}
