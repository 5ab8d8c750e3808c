#include <math.h>

#include "support/problems.h"

/* About `most_pixels` at the most, in the input of one image. */
static samebits_conv_desc random_geometry(rng *random, size_t most_pixels) {
  samebits_conv_desc d = {.rank = random_in(random, 1, 3)};
  d.batch = random_in(random, 1, 3);
  d.groups = one_in(random, 3) ? random_in(random, 2, 3) : 1;
  d.in_channels = d.groups * random_in(random, 1, 5);
  d.out_channels = d.groups * random_in(random, 1, 9);
  const size_t side = (size_t)pow((double)most_pixels, 1.0 / (double)d.rank);
  for (size_t i = 0; i < d.rank; i++) {
    d.kernel[i] = random_in(random, 1, d.rank == 1 ? 9 : 3);
    d.stride[i] = one_in(random, 2) ? random_in(random, 1, 3) : 1;
    d.dilation[i] = one_in(random, 3) ? random_in(random, 1, 3) : 1;
    const size_t reach = (d.kernel[i] - 1) * d.dilation[i] + 1;
    d.pad_before[i] = one_in(random, 3) ? 0 : random_in(random, 0, reach);
    d.input[i] = random_in(random, 1, side);
    const size_t so_far = d.pad_before[i] + d.input[i];
    d.pad_after[i] = so_far < reach ? reach - so_far : random_in(random, 0, 2);
    const size_t fitting = (so_far + d.pad_after[i] - reach) / d.stride[i] + 1;
    d.output[i] = one_in(random, 6) ? random_in(random, 1, fitting) : 0;
  }
  return d;
}

Test(conv, every_tile_gathers_the_cpus_patches) {
  rng random = {11};
  for (size_t index = 0; index < tile_count(); index++) {
    const tile_facts tile = facts_of_tile(index);
    for (size_t i = 0; tile.layout == PATCHES && i < cases(8); i++) {
      samebits_conv_desc sizes = random_geometry(&random, 40);
      if (i % 8 == 0) {
        const size_t filters = size_around(&random, tile.rows, 2 * tile.rows);
        sizes = square_conv(2, tile.ring / 9 + random_in(&random, 1, 8), filters, 1, 6, 3, 1);
      }
      sizes.pad_before[0] += sizes.kernel[0] == 1; /* or it could be pointwise, with no patches */
      run_on_tile(conv_trial(&random, sizes), index);
    }
  }
  assert_all_matched();
}

Test(conv, every_tile_takes_pointwise_images_as_they_lie) {
  rng random = {12};
  for (size_t index = 0; index < tile_count(); index++) {
    const tile_facts tile = facts_of_tile(index);
    for (size_t i = 0; tile.layout == BY_TERM && !tile.w_dtype && i < cases(4); i++) {
      const size_t groups = random_in(&random, 1, 2), batch = random_in(&random, 1, 4);
      const size_t inputs = random_in(&random, 1, 40), outputs = random_in(&random, 1, 9);
      const size_t side = random_in(&random, 1, 6);
      run_on_tile(conv_trial(&random, square_conv(batch, groups * inputs, groups * outputs, groups,
                                                  side, 1, 1)),
                  index);
    }
  }
  assert_all_matched();
}

Test(conv, any_geometry_has_the_cpus_bits) {
  rng random = {13};
  for (size_t i = 0; i < cases(60); i++) {
    samebits_conv_desc sizes = random_geometry(&random, 60);
    if (i % 3 == 0) {
      sizes.groups = sizes.in_channels;
      sizes.out_channels = sizes.groups * random_in(&random, 1, 2);
    }
    run(conv_trial(&random, sizes));
  }
  assert_all_matched();
}

/* As planned, and on each tile that can serve. */
static void run_every_way(rng *random, samebits_conv_desc sizes, void (*adjust)(trial *self)) {
  for (size_t index = 0; index <= tile_count(); index++) {
    if (index == tile_count() || facts_of_tile(index).layout == PATCHES) {
      trial *self = conv_trial(random, sizes);
      if (adjust) {
        adjust(self);
      }
      run_on_tile(self, index == tile_count() ? PLANNED : index);
    }
  }
}

static void make_first_weight_infinite(trial *self) { *(float *)self->cpu.conv.w = INFINITY; }

Test(conv, padding_is_a_zero_that_meets_an_infinite_weight) {
  rng random = {14};
  run_every_way(&random, square_conv(1, 2, 3, 1, 5, 3, 1), make_first_weight_infinite);
  run_every_way(&random, square_conv(1, 3, 3, 3, 5, 3, 2), make_first_weight_infinite);
  assert_all_matched();
}

Test(conv, long_kernels_and_huge_steps_find_their_terms) {
  rng random = {15};
  for (size_t taps = 30; taps <= 33; taps++) {
    run_every_way(
        &random,
        (samebits_conv_desc){1, 1, 2, 3, {20}, {taps}, .pad_before = {17}, .pad_after = {9}}, NULL);
  }
  const size_t huge = ((size_t)1 << 32) + 1;
  samebits_conv_desc sparse = square_conv(1, 2, 3, 1, 4, 2, 1);
  sparse.dilation[0] = sparse.pad_before[0] = sparse.stride[1] = sparse.pad_after[1] = huge;
  run_every_way(&random, sparse, NULL);
  assert_all_matched();
}

Test(conv, empty_sizes_are_as_on_the_cpu) {
  rng random = {16};
  for (size_t kernel = 1; kernel <= 3; kernel += 2) {
    run(conv_trial(&random, square_conv(0, 2, 3, 1, 4, kernel, 1)));
    run(conv_trial(&random, square_conv(2, 0, 3, 1, 4, kernel, 1)));
    run(conv_trial(&random, square_conv(2, 2, 0, 1, 4, kernel, 1)));
  }
  run_every_way(&random, square_conv(1, 2, 3, 1, 0, 2, 1), NULL);
  assert_all_matched();
}
