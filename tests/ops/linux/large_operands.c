/* Offsets beyond 2^31 and 2^32 elements, in mappings that are touched in only a few places. */
#include "support/evaluator.h"
#include "support/samples.h"

#define FAR (((uint64_t)1 << 32) + 3)

static void require_64_bits(void) {
  if (SIZE_MAX < FAR)
    cr_skip_test("size_t has 32 bits");
}

/* A copy of dense rows whose last lies beyond FAR. */
static buffer spread(const float *dense, size_t rows, size_t columns, size_t *stride) {
  *stride = FAR / (rows - 1) + 1;
  buffer result = new_buffer((rows - 1) * *stride + columns, BEFORE_GUARD);
  for (size_t row = 0; row < rows; row++)
    memcpy(result.values + row * *stride, dense + row * columns, columns * sizeof *dense);
  return result;
}

/* Runs `d`, whose output is `rows` runs of `columns` floats, `stride` apart. */
static void check_spread(const problem *p, samebits_context *context, samebits_matmul_desc d,
                         size_t rows, size_t columns, size_t stride) {
  for (size_t row = 0; row < rows; row++)
    mark_unwritten(d.out + row * stride, columns);
  assert_ok(samebits_matmul(context, &d));
  for (size_t row = 0; row < rows; row++)
    assert_same_bits(d.out + row * stride, p->expected + row * columns, columns, p->name);
}

static void check_far_rows(problem *p) {
  samebits_matmul_desc d = p->matmul;
  bool kn = d.w_layout == SAMEBITS_W_KN;
  buffer x = spread(d.x, d.m, d.k, &d.x_stride);
  buffer w = spread(d.w, kn ? d.k : d.n, kn ? d.n : d.k, &d.w_stride);
  buffer out = spread(d.out, d.m, d.n, &d.out_stride);
  d.x = x.values;
  d.w = w.values;
  d.out = out.values;
  FOR_EACH_ISA(context) {
    check_spread(p, context, d, d.m, d.n, d.out_stride);
    samebits_weights *weights = NULL;
    assert_ok(samebits_matmul_pack(context, &d, &weights));
    samebits_matmul_desc packed = d;
    packed.w = NULL;
    packed.packed_w = weights;
    check_spread(p, context, packed, d.m, d.n, d.out_stride);
    samebits_weights_free(weights);
  }
  free_buffer(x);
  free_buffer(w);
  free_buffer(out);
  free_problem(p);
}

Test(large_operands, rows_far_apart) {
  require_64_bits();
  rng rng = {120};
  for (size_t layout = SAMEBITS_W_NK; layout <= SAMEBITS_W_KN; layout++) {
    check_far_rows(random_matmul(&rng, 2, 2, 19, layout));
    check_far_rows(random_matmul(&rng, 40, 51, 35, layout));
  }
}

Test(large_operands, matrices_far_apart) {
  require_64_bits();
  rng rng = {121};
  samebits_matmul_desc d = {
      .m = 9, .n = 20, .k = 19, .batch_rank = 1, .x_batch = {3}, .w_batch = {3}};
  problem *p = randomise(new_matmul(d, ON_HEAP), &rng);
  d = p->matmul;
  buffer x = spread(d.x, 3, d.m * d.k, d.x_batch_stride);
  buffer w = spread(d.w, 3, d.n * d.k, d.w_batch_stride);
  buffer out = spread(d.out, 3, d.m * d.n, d.out_batch_stride);
  d.x = x.values;
  d.w = w.values;
  d.out = out.values;
  FOR_EACH_ISA(context) { check_spread(p, context, d, 3, d.m * d.n, d.out_batch_stride[0]); }
  free_buffer(x);
  free_buffer(w);
  free_buffer(out);
  free_problem(p);
}

/* Each channel has 2^31 pixels and more. The values sit on a 3 × 3 grid that reaches its corners.
 */
Test(large_operands, images_of_over_two_billion_pixels) {
  require_64_bits();
  const size_t step = 23171, size = 2 * step + 1, channels = 2;
  rng rng = {122};
  buffer x = new_buffer(channels * size * size, BEFORE_GUARD);
  for (size_t i = 0; i < channels * 9; i++)
    x.values[(i / 9 * size + i / 3 % 3 * step) * size + i % 3 * step] =
        random_value(&rng, DATA_ORDINARY, 0);

  for (size_t i = 0; i < 4; i++) {
    size_t groups = i % 2 ? channels : 1, kernel = i / 2 ? 2 : 1;
    problem *p = new_conv(square_conv(channels, channels, groups, 3, kernel, 1, 0), ON_HEAP);
    fill_random(p->w.values, p->w.count, &rng, DATA_ORDINARY, p->k);
    p->conv.x = x.values;
    for (size_t axis = 0; axis < 2; axis++) {
      p->conv.input[axis] = size;
      p->conv.stride[axis] = p->conv.dilation[axis] = step;
    }
    evaluate(p);
    check_and_free(p);
  }
  free_buffer(x);
}
