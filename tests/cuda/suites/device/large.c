/* Sizes that fill a GPU, and that would take the emulator too long. */
#include "support/problems.h"

Test(large, every_tile_fills_the_device) {
  rng random = {61};
  for (size_t index = 0; index < tile_count(); index++) {
    const tile_facts tile = facts_of_tile(index);
    const samebits_matmul_desc sizes = {17 * tile.rows + 1, 31 * tile.columns + 3, 523,
                                        .w_layout = tile.layout, .w_dtype = tile.w_dtype};
    run_on_tile(tile.layout == PATCHES ? conv_trial(&random, square_conv(3, 33, 200, 1, 29, 3, 1))
                                       : matmul_trial(&random, sizes),
                index);
  }
  assert_all_matched();
}

Test(large, the_products_of_real_models_have_the_cpus_bits) {
  static const size_t shapes[][3] = {{63, 1024, 1024},  {63, 2624, 1024}, {63, 1024, 2624},
                                     {183, 1024, 1024}, {1, 1024, 1024},  {63, 256, 1024},
                                     {1, 512, 14336},   {8, 14336, 256},  {8192, 384, 128}};
  rng random = {62};
  for (size_t i = 0; i < 3 * COUNT_OF(shapes); i++) {
    const size_t *shape = shapes[i / 3];
    run(matmul_trial(&random,
                     (samebits_matmul_desc){shape[0], shape[1], shape[2],
                                            .w_layout = one_in(&random, 3), .w_dtype = i % 3}));
  }
  run(conv_trial(&random, square_conv(2, 3, 64, 1, 224, 7, 2)));
  run(conv_trial(&random, square_conv(2, 64, 256, 1, 56, 1, 1)));
  run(conv_trial(&random, square_conv(2, 256, 512, 1, 56, 1, 2)));
  run(conv_trial(&random, square_conv(5, 512, 512, 1, 7, 3, 1)));
  run(conv_trial(&random, square_conv(2, 144, 144, 144, 56, 3, 2)));
  assert_all_matched();
}

Test(large, rows_of_every_length_have_the_cpus_bits) {
  static const size_t shapes[][2] = {
      {9001, 77}, {2000, 384}, {301, 4096}, {301, 8200}, {3, 151936}};
  rng random = {63};
  for (size_t i = 0; i < COUNT_OF(shapes) * op_count(SB_ROWWISE); i++) {
    const size_t *shape = shapes[i / op_count(SB_ROWWISE)];
    run(rowwise_trial(&random, nth_op(SB_ROWWISE, i), shape[0], shape[1]));
  }
  assert_all_matched();
}

Test(large, attention_has_the_cpus_bits) {
  static const samebits_attention_desc shapes[] = {
      {4, 12, 128, 128, 32},
      {1, 8, 700, 700, 128, .kv_heads = 2, .causal = 1},
      {1, 2, 3000, 3100, 64, .causal = 1, .window = 300},
      {3, 16, 1, 4099, 64, .kv_heads = 4, .causal = 1},
      /* Too many scores for one part: of a batch, of an item, and of one head of k and v. */
      {70, 1, 1000, 1001, 4},
      {1, 70, 1000, 1001, 4, .causal = 1},
      {1, 8, 3000, 3001, 4, .kv_heads = 1, .causal = 1}};
  rng random = {64};
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    run(attention_trial(&random, shapes[i]));
  }
  assert_all_matched();
}
