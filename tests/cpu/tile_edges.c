/* Tiles reach 8 rows by 48 columns and vectors 16 floats, so these sizes give every remainder
 * after none, one and two whole ones. */
#include "support/samples.h"

enum { MAX_M = 20, MAX_N = 100, MAX_K = 40 };

static void check_both_layouts(rng *rng, size_t m, size_t n, size_t k) {
  check_and_free(random_matmul(rng, m, n, k, SAMEBITS_W_NK));
  check_and_free(random_matmul(rng, m, n, k, SAMEBITS_W_KN));
}

/* 1, or more where the build runs a share of the cases. Odd, so that every remainder still comes.
 */
static size_t step(void) { return 100 / scaled(100) | 1; }

Test(tile_edges, every_m_with_every_n) {
  rng rng = {10};
  for (size_t m = 1; m <= MAX_M; m++)
    for (size_t n = 1 + m % step(); n <= MAX_N; n += step())
      check_both_layouts(&rng, m, n, random_in(&rng, 1, MAX_K));
}

Test(tile_edges, every_k_with_every_m) {
  rng rng = {11};
  for (size_t k = 0; k <= MAX_K; k++)
    for (size_t m = 1 + k % step(); m <= MAX_M; m += step())
      check_both_layouts(&rng, m, random_in(&rng, 1, MAX_N), k);
}

Test(tile_edges, every_k_with_every_n) {
  rng rng = {12};
  for (size_t k = 0; k <= MAX_K; k++)
    for (size_t n = 1 + k % step(); n <= MAX_N; n += step())
      check_both_layouts(&rng, random_in(&rng, 1, 9), n, k);
}

Test(tile_edges, every_k_with_every_kind_of_data) {
  rng rng = {13};
  for (size_t k = 0; k <= MAX_K; k++)
    for (size_t kind = k % step(); kind < DATA_KINDS; kind += step()) {
      samebits_matmul_desc shape = {.m = 11, .n = 53, .k = k};
      check_and_free(randomise_as(new_matmul(shape, ON_HEAP), &rng, (data_kind)kind));
    }
}

Test(tile_edges, every_n_below_many_rows) {
  rng rng = {14};
  for (size_t n = 1; n <= MAX_N; n += step())
    check_both_layouts(&rng, 120 + n % 17, n, random_in(&rng, 1, MAX_K));
}

Test(tile_edges, every_small_tile_with_a_long_k) {
  rng rng = {15};
  for (size_t m = 1; m <= 9; m++)
    for (size_t n = 1 + m % step(); n <= 17; n += step())
      check_both_layouts(&rng, m, n, random_in(&rng, 250, 700));
}

Test(tile_edges, k_around_powers_of_two) {
  rng rng = {16};
  for (size_t power = 64; power <= 16384; power *= 2)
    for (size_t k = power - 1; k <= power + 1; k += step())
      check_both_layouts(&rng, power <= 512 ? 13 : 3, power <= 512 ? 50 : 17, k);
}
