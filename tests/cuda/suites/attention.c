#include <math.h>

#include "support/problems.h"

static samebits_attention_desc random_sizes(rng *random, size_t most_queries, size_t most_keys) {
  samebits_attention_desc d = {.batch = random_in(random, 1, 2)};
  d.kv_heads = random_in(random, 1, 2);
  d.heads = d.kv_heads * random_in(random, 1, 3);
  d.queries = random_in(random, 1, most_queries);
  d.keys = size_around(random, 8, most_keys);
  d.head_size = size_around(random, 8, 24);
  d.value_size = one_in(random, 3) ? random_in(random, 1, 20) : 0;
  d.causal = one_in(random, 2);
  d.upper_left = one_in(random, 3);
  d.soft_cap = one_in(random, 3) ? (float)random_in(random, 1, 8) / 4 : 0;
  d.window = one_in(random, 3) ? random_in(random, 1, d.keys + 2) : 0;
  return d;
}

Test(attention, any_options_have_the_cpus_bits) {
  rng random = {31};
  for (size_t i = 0; i < cases(30); i++) {
    run(attention_trial(&random, random_sizes(&random, i % 3 ? 12 : 1, 40)));
  }
  assert_all_matched();
}

/* Whole tiles and stages are skipped only when there are several. */
Test(attention, long_bands_have_the_cpus_bits) {
  rng random = {32};
  for (size_t i = 0; i < cases(4); i++) {
    samebits_attention_desc d = {1, 1, .head_size = 9, .causal = i % 4 != 3,
                                 .upper_left = i % 3 == 1};
    d.queries = random_in(&random, 60, 260);
    d.keys = i % 4 == 0 ? d.queries : random_in(&random, 200, 450);
    d.window = i % 2 ? random_in(&random, 1, 50) : 0;
    run(attention_trial(&random, d));
  }
  assert_all_matched();
}

Test(attention, a_call_in_parts_has_the_cpus_bits) {
  rng random = {33};
  for (size_t i = 0; i < cases(1); i++) {
    samebits_attention_desc d = {1, 1, .head_size = 2, .causal = i % 2 == 0,
                                 .upper_left = i % 4 < 2};
    d.queries = random_in(&random, 1025, 1060);
    d.keys = i % 3 ? random_in(&random, 20, 1100) : 100;
    d.window = random_in(&random, 1, 20);
    run(attention_trial(&random, d));
  }
  assert_all_matched();
}

Test(attention, decoding_over_many_keys_has_the_cpus_bits) {
  rng random = {34};
  run(attention_trial(&random, (samebits_attention_desc){1, 2, 1, 16500, 2, .kv_heads = 1}));
  run(attention_trial(&random,
                      (samebits_attention_desc){1, 2, 1, 2001, 8, .causal = 1, .window = 77}));
  assert_all_matched();
}

static void spoil(const float *operand, const size_t strides[3], size_t size, size_t key,
                  float value) {
  fill_constant((float *)operand + key * (strides[2] ? strides[2] : size), size, value);
}

/* Earlier queries cannot see the last keys, and under a window later ones cannot see the first. */
Test(attention, what_a_hidden_key_holds_has_no_effect) {
  rng random = {35};
  for (size_t i = 0; i < cases(12); i++) {
    samebits_attention_desc sizes = random_sizes(&random, 12, 30);
    sizes.causal = 1;
    sizes.value_size = 0;
    trial *self = attention_trial(&random, sizes);
    const samebits_attention_desc *d = &self->cpu.attention;
    const size_t key = d->window && i % 2 ? 0 : d->keys - 1;
    spoil(d->v, d->v_stride, d->head_size, key, i % 3 ? NAN : INFINITY);
    if (i % 4 < 2) {
      spoil(d->k, d->k_stride, d->head_size, key, NAN);
    }
    run(self);
  }
  assert_all_matched();
}

/* The CPU makes one call. The GPU makes one for each position, on the keys so far. */
Test(attention, decoding_has_the_bits_of_the_prefill) {
  enum { HEADS = 2, POSITIONS = 19, SIZE = 12, FLOATS = HEADS * POSITIONS * SIZE };
  rng random = {36};
  for (size_t window = 0; window <= 5; window += 5) {
    trial *self = new_trial(&attention_call, &random);
    samebits_attention_desc *d = &self->cpu.attention;
    *d = (samebits_attention_desc){1,    HEADS,         POSITIONS,   POSITIONS,
                                   SIZE, .kv_heads = 1, .causal = 1, .window = window};
    d->q = new_floats(self, FLOATS, DATA_ORDINARY, SIZE);
    d->k = new_floats(self, FLOATS / HEADS, DATA_ORDINARY, SIZE);
    d->v = new_floats(self, FLOATS / HEADS, DATA_ORDINARY, SIZE);
    d->out = new_output(self, FLOATS);
    upload(self);
    compute_expected(self);
    samebits_attention_desc step = self->gpu.attention;
    step.queries = 1;
    step.q_stride[1] = step.out_stride[1] = FLOATS / HEADS;
    for (step.keys = 1; step.keys <= POSITIONS; step.keys++, step.q += SIZE, step.out += SIZE) {
      assert_ok(samebits_cuda_attention(NULL, &step));
    }
    output_matches(self, NULL, "decoding");
    free_trial(self);
  }
  assert_all_matched();
}

Test(attention, empty_sizes_are_as_on_the_cpu) {
  rng random = {37};
  for (size_t i = 0; i < 8; i++) {
    size_t sizes[] = {2, 2, 3, 5};
    sizes[i % 4] = 0;
    run(attention_trial(&random, (samebits_attention_desc){sizes[0], sizes[1], sizes[2], sizes[3],
                                                           4, .causal = i / 4}));
  }
  assert_all_matched();
}
