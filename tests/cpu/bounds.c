/* Every operand lies flush against a page that cannot be touched, at one end and then the other. */
#include "support/samples.h"

static void check_matmul(rng *rng, size_t m, size_t n, size_t k) {
  samebits_matmul_desc shape = {.m = m, .n = n, .k = k};
  shape.w_layout = random_in(rng, SAMEBITS_W_NK, SAMEBITS_W_KN);
  shape.out_stride = one_in(rng, 2) ? n + 3 : 0;
  check_and_free(randomise(new_matmul(shape, AFTER_GUARD), rng));
  check_and_free(randomise(new_matmul(shape, BEFORE_GUARD), rng));
}

Test(bounds, small_matmuls_stay_inside_their_operands) {
  rng rng = {80};
  for (size_t i = 0; i < scaled((size_t)9 * 9 * 17); i++)
    check_matmul(&rng, 1 + i / 17 % 9, 1 + (i / 17 + i / 153) % 9, 1 + i % 17);
}

Test(bounds, matmuls_of_several_tiles_stay_inside_their_operands) {
  rng rng = {81};
  for (size_t i = 0; i < scaled(150); i++)
    check_matmul(&rng, 1 + i * 11 % 71, 10 + i * 7 % 90, 1 + i * 5 % 67);
}

Test(bounds, convolutions_stay_inside_their_operands) {
  rng rng = {82};
  for (size_t i = 0; i < scaled(600); i++) {
    size_t groups = random_in(&rng, 1, 3), inputs = random_in(&rng, 1, 3);
    size_t outputs = one_in(&rng, 3) ? 1 : random_in(&rng, 2, 10);
    size_t kernel = random_in(&rng, 1, 3), stride = random_in(&rng, 1, 3);
    size_t pad = random_in(&rng, 0, 1);
    samebits_conv_desc shape =
        square_conv(groups * inputs, groups * outputs, groups, kernel + i % 3, kernel, stride, pad);
    shape.input[1] = kernel + random_in(&rng, 0, 50);
    check_and_free(randomise(new_conv(shape, i % 2 ? AFTER_GUARD : BEFORE_GUARD), &rng));
  }
}
