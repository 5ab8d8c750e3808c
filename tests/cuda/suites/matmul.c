#include "support/problems.h"

static samebits_matmul_desc sizes_for(tile_facts tile, size_t m, size_t n, size_t k) {
  return (samebits_matmul_desc){m, n, k,
                                .w_layout = tile.layout == BY_ROW ? SAMEBITS_W_NK : SAMEBITS_W_KN,
                                .w_dtype = tile.w_dtype};
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names to declare */
#define FOR_EACH_TILE(index, tile)                                                                 \
  for (size_t index = 0; index < tile_count(); index++)                                            \
    for (tile_facts tile = facts_of_tile(index); tile.name && tile.layout != PATCHES;              \
         tile.name = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

Test(matmul, every_tile_has_the_cpus_bits_at_its_edges) {
  rng random = {1};
  FOR_EACH_TILE(index, tile) {
    for (size_t i = 0; i < cases(4); i++) {
      const size_t m = size_around(&random, tile.rows, tile.rows * (i % 2 + 1) + 1);
      const size_t n = size_around(&random, tile.columns, tile.columns * (2 - i % 2) + 1) + 1;
      const size_t k = random_in(&random, 2, 48);
      run_on_tile(matmul_trial(&random, sizes_for(tile, m, n, k)), index);
    }
  }
  assert_all_matched();
}

Test(matmul, every_tile_has_the_cpus_bits_for_every_tail) {
  rng random = {2};
  FOR_EACH_TILE(index, tile) {
    for (size_t i = 0; i < cases(8); i++) {
      const size_t k = 2 + i % 8 + 8 * random_in(&random, 0, 2 + i / 8);
      run_on_tile(matmul_trial(&random, sizes_for(tile, 3, 5, k)), index);
    }
  }
  assert_all_matched();
}

Test(matmul, every_tile_goes_round_its_ring_of_stages) {
  rng random = {3};
  FOR_EACH_TILE(index, tile) {
    for (size_t i = 0; i < cases(3); i++) {
      const size_t k = size_around(&random, 32, tile.ring) + (i % 3 ? 1 : tile.ring);
      run_on_tile(matmul_trial(&random, sizes_for(tile, tile.rows, tile.columns, k)), index);
    }
  }
  assert_all_matched();
}

Test(matmul, many_rows_of_tiles_cover_the_output) {
  rng random = {4};
  FOR_EACH_TILE(index, tile) {
    for (size_t i = 0; tile.rows <= 8 && i < cases(1); i++) {
      samebits_matmul_desc sizes = sizes_for(tile, 0, tile.columns + 1, 9);
      sizes.m = random_in(&random, 16 * tile.rows + 1, 35 * tile.rows);
      run_on_tile(matmul_trial(&random, sizes), index);
    }
  }
  assert_all_matched();
}

Test(matmul, batches_broadcast_as_on_the_cpu) {
  rng random = {5};
  for (size_t i = 0; i < cases(40); i++) {
    samebits_matmul_desc sizes = {.batch_rank = random_in(&random, 1, SAMEBITS_MAX_BATCH_RANK)};
    sizes.m = random_in(&random, 1, 9);
    sizes.n = random_in(&random, 1, 20);
    sizes.k = random_in(&random, 1, 30);
    sizes.w_layout = random_in(&random, SAMEBITS_W_NK, SAMEBITS_W_KN);
    sizes.w_dtype = one_in(&random, 3) ? random_in(&random, 1, SAMEBITS_FLOAT16) : 0;
    for (size_t axis = 0; axis < sizes.batch_rank; axis++) {
      const size_t size = random_in(&random, 2, sizes.batch_rank > 2 ? 2 : 4);
      sizes.x_batch[axis] = one_in(&random, 3) ? 1 : size;
      sizes.w_batch[axis] = one_in(&random, 2) ? 1 : size;
    }
    run(matmul_trial(&random, sizes));
  }
  assert_all_matched();
}

Test(matmul, every_activation_follows_the_product) {
  rng random = {6};
  for (size_t i = 0; i < cases(3) * op_count(SB_UNARY); i++) {
    trial *self = matmul_trial(&random, (samebits_matmul_desc){7, 19, 13});
    self->cpu.matmul.activation = nth_op(SB_UNARY, i);
    run(self);
  }
  assert_all_matched();
}

Test(matmul, every_16_bit_value_widens_exactly) {
  rng random = {7};
  for (size_t dtype = SAMEBITS_BFLOAT16; dtype <= SAMEBITS_FLOAT16; dtype++) {
    /* A NaN would hide its neighbours in a sum, so each value has a sum to itself. */
    const size_t step = cases(1) > 1 ? 1 : 61;
    trial *self = new_trial(&matmul_call, &random);
    samebits_matmul_desc *d = &self->cpu.matmul;
    *d = (samebits_matmul_desc){1, 0xffff / step + 1, 1, .w_dtype = dtype, .zero_extended = 1};
    uint16_t *w = new_bytes(self, d->n, sizeof *w);
    for (size_t i = 0; i < d->n; i++) {
      w[i] = (uint16_t)(i * step);
    }
    float *x = new_bytes(self, 1, sizeof *x);
    *x = 1;
    d->x = x;
    d->w_data = w;
    d->out = new_output(self, d->n);
    run(self);
  }
  assert_all_matched();
}

Test(matmul, sizes_of_zero_and_one_are_as_on_the_cpu) {
  rng random = {8};
  static const size_t sizes[] = {0, 1, 9};
  for (size_t i = 0; i < cases(2) * 27; i++) {
    run(matmul_trial(&random, (samebits_matmul_desc){sizes[i % 3], sizes[i / 3 % 3],
                                                     sizes[i / 9 % 3], .w_layout = i / 27 % 2}));
  }
  run(matmul_trial(&random, (samebits_matmul_desc){2, 3, 4, .batch_rank = 1, .w_batch = {1}}));
  assert_all_matched();
}
