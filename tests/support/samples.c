#include "samples.h"

typedef samebits_matmul_desc matmul;

samebits_conv_desc square_conv(size_t in_channels, size_t out_channels, size_t groups, size_t input,
                               size_t kernel, size_t stride, size_t pad) {
  return (samebits_conv_desc){.rank = 2,
                              .batch = 1,
                              .in_channels = in_channels,
                              .out_channels = out_channels,
                              .groups = groups,
                              .input = {input, input},
                              .kernel = {kernel, kernel},
                              .stride = {stride, stride},
                              .dilation = {1, 1},
                              .pad_before = {pad, pad},
                              .pad_after = {pad, pad}};
}

problem *random_matmul(rng *rng, size_t m, size_t n, size_t k, size_t w_layout) {
  return randomise(new_matmul((matmul){.m = m, .n = n, .k = k, .w_layout = w_layout}, ON_HEAP),
                   rng);
}

static problem *filled(problem *p) {
  rng rng = {p->out.count};
  return randomise_as(p, &rng, DATA_ORDINARY);
}

static problem *matmul_sample(matmul shape) { return filled(new_matmul(shape, ON_HEAP)); }

static problem *conv_sample(size_t batch, samebits_conv_desc shape) {
  shape.batch = batch;
  return filled(new_conv(shape, ON_HEAP));
}

problem *large_sample(size_t index) {
  switch (index) {
  case LARGE_MATMUL:
    return matmul_sample((matmul){.m = 63, .n = 301, .k = 275});
  case LARGE_CONV:
    return conv_sample(1, square_conv(19, 35, 1, 30, 3, 1, 1));
  case 2: /* only columns to share */
    return matmul_sample((matmul){.m = 1, .n = 4099, .k = 1031});
  case 3: /* only rows */
    return matmul_sample((matmul){.m = 3001, .n = 3, .k = 517, .out_stride = 5});
  case 4:
    return matmul_sample((matmul){.m = 131, .n = 197, .k = 181, .w_layout = SAMEBITS_W_KN});
  case 5: /* small matrices, but many */
    return matmul_sample((matmul){
        .m = 17, .n = 29, .k = 67, .batch_rank = 2, .x_batch = {13, 1}, .w_batch = {13, 11}});
  case 6: /* depthwise */
    return conv_sample(2, square_conv(37, 37, 37, 50, 5, 1, 2));
  case 7: /* grouped and strided */
    return conv_sample(3, square_conv(30, 42, 3, 41, 3, 2, 1));
  case 8: /* pointwise */
    return conv_sample(1, square_conv(75, 83, 1, 27, 1, 1, 0));
  case 9: /* few positions, many channels */
    return conv_sample(1, square_conv(130, 437, 1, 3, 3, 1, 1));
  default:
    return NULL;
  }
}

problem *small_sample(size_t index) {
  switch (index) {
  case 0:
    return matmul_sample((matmul){.m = 8, .n = 8, .k = 8});
  case 1:
    return conv_sample(2, square_conv(3, 10, 1, 9, 3, 1, 1));
  case 2:
    return matmul_sample((matmul){.m = 1, .n = 53, .k = 91});
  case 3:
    return matmul_sample((matmul){.m = 70, .n = 51, .k = 27});
  case 4:
    return matmul_sample((matmul){.m = 5, .n = 37, .k = 43, .w_layout = SAMEBITS_W_KN});
  case 5:
    return conv_sample(1, square_conv(5, 10, 5, 19, 3, 1, 1));
  case 6:
    return conv_sample(1, square_conv(8, 18, 2, 15, 3, 2, 1));
  case 7:
    return conv_sample(1, square_conv(21, 11, 1, 7, 1, 1, 0));
  default:
    return NULL;
  }
}
