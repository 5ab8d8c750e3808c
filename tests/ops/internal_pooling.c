#include "support/evaluator.h"
#include "support/layer.h"
#include "support/recipes.h"

#include <math.h>

static void check_pooling(size_t number, rng *rng, samebits_pooling_desc shape) {
  layer l = {POOLING, number, .pooling = shape};
  size_t output[SAMEBITS_MAX_CONV_RANK] = {0};
  assert_ok(samebits_pooling_output_shape(&shape, output));
  for (size_t a = 0; a < shape.rank; a++)
    cr_assert(output[a] == pooling_outputs(&shape, a), "case %zu has %zu outputs on axis %zu",
              number, output[a], a);
  const size_t taps = volume(shape.kernel, shape.rank);
  const data_kind kind = random_kind(rng, taps);
  l.pooling.x = add_input(&l, shape.planes * volume(shape.input, shape.rank), rng, kind, taps);
  l.pooling.out = add_output(&l, shape.planes * volume(output, shape.rank));
  check_layer(&l);
}

static samebits_pooling_desc random_pooling(rng *rng) {
  samebits_pooling_desc d = {.rank = random_in(rng, 1, 3)};
  d.op = nth_op(SB_POOLING, random_in(rng, 0, 59));
  d.planes = random_in(rng, 1, one_in(rng, 6) ? 20 : 3);
  d.x_layout = one_in(rng, 2);
  d.out_layout = one_in(rng, 2);
  if (d.x_layout || d.out_layout) {
    d.channels = d.planes;
    d.planes *= random_in(rng, 1, 2);
  }
  d.ceil_mode = one_in(rng, 2);
  const bool strided = !one_in(rng, 4), dilated = one_in(rng, 2), padded = !one_in(rng, 3);
  for (size_t a = 0; a < d.rank; a++) {
    const bool last = a + 1 == d.rank;
    d.kernel[a] = random_in(rng, 1, last ? 5 : 3);
    d.stride[a] = strided ? random_in(rng, 1, 4) : 0;
    d.dilation[a] = dilated ? random_in(rng, 1, 4) : 0;
    d.pad_before[a] = random_in(rng, 0, padded ? 3 : 0);
    d.pad_after[a] = random_in(rng, 0, padded ? 3 : 0);
    d.input[a] = random_in(rng, 0, last && !one_in(rng, 4) ? 120 / d.rank : 6);
    while (pooling_outputs(&d, a) == 0)
      d.input[a]++;
  }
  return d;
}

Test(pooling, follows_the_recipes_with_any_stride_dilation_padding_and_ceil_mode) {
  rng rng = {89};
  for (size_t i = 0; i < scaled(700); i++)
    check_pooling(i, &rng, random_pooling(&rng));
}

Test(pooling, large_planes_and_windows_follow_the_recipes) {
  const samebits_pooling_desc shapes[] = {
      {.rank = 2,
       .planes = 2,
       .input = {112, 112},
       .kernel = {3, 3},
       .stride = {2, 2},
       .pad_before = {1, 1},
       .pad_after = {1, 1},
       .ceil_mode = 1},
      {.rank = 2, .planes = 130, .input = {7, 7}, .kernel = {7, 7}},
      {.rank = 2, .planes = 17, .input = {3, 300}, .kernel = {3, 290}, .stride = {1, 9}},
      {.rank = 2, .planes = 3, .input = {40, 50}, .kernel = {1, 1}},
      {.rank = 1, .planes = 1, .input = {30001}, .kernel = {4}, .pad_before = {2}, .ceil_mode = 1}};
  rng rng = {90};
  for (size_t i = 0; i < scaled(3 * COUNT_OF(shapes)); i++) {
    samebits_pooling_desc shape = shapes[i % COUNT_OF(shapes)];
    shape.op = SAMEBITS_MAX_POOL + i % 3;
    shape.x_layout = shape.out_layout = i % 2;
    shape.channels = shape.planes;
    check_pooling(i, &rng, shape);
  }
}

/* The windows: all padding, then padding and 2, then 4 and 6, then 9 and the overhang. */
Test(pooling, padding_and_overhang_count_as_stated) {
  const float x[] = {2, 4, 6, 9};
  const float expected[][4] = {
      {-INFINITY, 2, 6, 9}, {0, 1, 5, 9}, {float_of(CANONICAL_NAN), 2, 5, 9}};
  samebits_pooling_desc d = {
      .rank = 1, .planes = 1, .input = {4}, .kernel = {2}, .pad_before = {3}, .ceil_mode = 1};
  for (size_t i = 0; i < COUNT_OF(expected); i++) {
    float out[4];
    d.op = SAMEBITS_MAX_POOL + i;
    d.x = x;
    d.out = out;
    assert_ok(samebits_pooling(NULL, &d));
    assert_same_bits(out, expected[i], 4, "the windows");
  }
}
