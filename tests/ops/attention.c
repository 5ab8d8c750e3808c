/* What the docs promise of attention, judged without its recipe. */
#include "support/check.h"
#include "support/data.h"
#include "support/recipes.h"

#include <math.h>

enum { HEADS = 2, ROOM = 80, WIDEST = 19, FLOATS = HEADS * ROOM * WIDEST };

static float q[FLOATS], k[FLOATS], v[FLOATS], out[FLOATS], other[FLOATS];

/* Fills every operand. The query heads share one head of k and v, and positions are outermost. */
static samebits_attention_desc random_sequence(rng *rng, size_t length) {
  fill_random(q, FLOATS, rng, DATA_ORDINARY, 1);
  fill_random(k, FLOATS, rng, DATA_ORDINARY, 1);
  fill_random(v, FLOATS, rng, DATA_ORDINARY, 1);
  samebits_attention_desc d = {.batch = 1, .heads = HEADS, .kv_heads = 1, .q = q, .k = k, .v = v};
  d.queries = d.keys = length;
  d.head_size = random_in(rng, 1, WIDEST);
  d.value_size = random_in(rng, 1, WIDEST);
  d.q_stride[1] = d.out_stride[1] = d.k_stride[2] = d.v_stride[2] = WIDEST;
  d.q_stride[2] = d.out_stride[2] = (size_t)HEADS * WIDEST;
  d.out = out;
  mark_unwritten(out, FLOATS);
  mark_unwritten(other, FLOATS);
  return d;
}

/* The positions from `first_query` to `end`, against those from `first_key`, written to `other`. */
static void attend_in_part(samebits_context *context, samebits_attention_desc d, size_t first_query,
                           size_t first_key, size_t end) {
  d.queries = end - first_query;
  d.keys = end - first_key;
  d.q += first_query * d.q_stride[2];
  d.k += first_key * WIDEST;
  d.v += first_key * WIDEST;
  d.out = other + first_query * d.out_stride[2];
  assert_ok(samebits_attention(context, &d));
}

static void assert_positions_agree(size_t first, size_t end, const char *what) {
  const size_t row = (size_t)HEADS * WIDEST;
  assert_same_bits(other + first * row, out + first * row, (end - first) * row, what);
}

Test(attention, decoding_equals_prefill_with_windows_and_trimmed_caches) {
  rng rng = {96};
  for (size_t i = 0; i < scaled(36); i++) {
    FOR_EACH_ISA(context) {
      samebits_attention_desc d = random_sequence(&rng, random_in(&rng, 1, ROOM));
      d.causal = 1;
      d.window = i % 3 ? random_in(&rng, 1, 30) : 0;
      assert_ok(samebits_attention(context, &d));
      for (size_t first = 0, end = 0; first < d.keys; first = end) {
        end = i % 2 ? random_in(&rng, first + 1, d.keys) : first + 1;
        const size_t stale = i % 3 == 2 && first >= d.window ? first + 1 - d.window : 0;
        attend_in_part(context, d, first, harmless_left_padding(stale), end);
      }
      assert_positions_agree(0, d.keys, "decoding");
    }
  }
}

Test(attention, upper_left_queries_are_the_first_of_the_whole_sequence) {
  rng rng = {90};
  for (size_t i = 0; i < scaled(12); i++) {
    FOR_EACH_ISA(context) {
      samebits_attention_desc d = random_sequence(&rng, random_in(&rng, 1, ROOM));
      d.causal = i % 3 != 0;
      d.window = i % 3 != 1 ? random_in(&rng, 1, 30) : 0;
      assert_ok(samebits_attention(context, &d));
      d.upper_left = 1;
      d.queries = random_in(&rng, 1, d.keys);
      d.out = other;
      assert_ok(samebits_attention(context, &d));
      assert_positions_agree(0, d.queries, "the first queries");
    }
  }
}

static void poison(float *rows, size_t first, size_t end, size_t choice) {
  const float poisons[] = {NAN, INFINITY, -INFINITY, 3e38f};
  fill_constant(rows + first * WIDEST, (end - first) * WIDEST, poisons[choice % COUNT_OF(poisons)]);
}

Test(attention, padding_on_either_side_changes_nothing_whatever_it_holds) {
  rng rng = {97};
  for (size_t i = 0; i < scaled(96); i++) {
    FOR_EACH_ISA(context) {
      const size_t first = harmless_left_padding(random_in(&rng, 0, 20));
      const size_t end = first + random_in(&rng, 1, 40);
      samebits_attention_desc d = random_sequence(&rng, end + random_in(&rng, 0, 20));
      d.causal = one_in(&rng, 2);
      d.window = one_in(&rng, 2) ? 0 : random_in(&rng, 1, 20);
      attend_in_part(context, d, first, first, end);

      uint8_t mask[ROOM];
      float bias[ROOM];
      for (size_t key = 0; key < d.keys; key++) {
        mask[key] = key >= first && key < end;
        bias[key] = mask[key] ? 0 : -INFINITY;
      }
      d.mask = i % 2 ? mask : NULL;
      d.bias = i % 2 ? NULL : bias;
      d.mask_shape[1] = d.mask_shape[2] = d.bias_shape[1] = d.bias_shape[2] = 1;
      poison(i / 2 % 2 ? k : v, 0, first, i / 4);
      poison(i / 2 % 2 ? k : v, end, d.keys, i / 4);
      assert_ok(samebits_attention(context, &d));
      assert_positions_agree(first, end, "the padded sequence");
    }
  }
}

Test(attention, a_key_beyond_the_causal_edge_or_the_window_has_no_effect) {
  rng rng = {98};
  for (size_t i = 0; i < scaled(72); i++) {
    FOR_EACH_ISA(context) {
      samebits_attention_desc d = random_sequence(&rng, random_in(&rng, 20, 50));
      d.causal = i % 3 != 0;
      d.window = i % 3 != 1 ? random_in(&rng, 1, 9) : 0;
      attend_in_part(context, d, 0, 0, d.keys);
      const size_t key = random_in(&rng, 10, d.keys - 10);
      poison(i % 2 ? k : v, key, key + 1, i / 6);
      assert_ok(samebits_attention(context, &d));
      assert_positions_agree(0, d.causal ? key : key + 1 - d.window, "before the key");
      assert_positions_agree(d.window ? key + d.window : d.keys, d.keys, "after the key");
      cr_assert(i / 6 % 4 || isnan(out[key * d.out_stride[2]]), "a visible NaN had no effect");
    }
  }
}

Test(attention, a_query_that_sees_no_key_gives_zeros) {
  const float nans[] = {NAN, NAN, NAN}, bias[] = {-INFINITY, -INFINITY}, zeros[3] = {0};
  const uint8_t mask[2] = {0};
  const samebits_attention_desc cases[] = {{.queries = 3, .keys = 0},
                                           {.queries = 3, .keys = 2, .mask = mask},
                                           {.queries = 1, .keys = 2, .bias = bias},
                                           {.queries = 3, .keys = 1, .causal = 1},
                                           {.queries = 3, .keys = 1, .window = 1}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    samebits_attention_desc d = cases[i];
    d.batch = d.heads = d.head_size = d.mask_shape[2] = 1;
    d.q = nans;
    d.k = d.v = d.keys ? nans : NULL;
    d.out = out;
    FOR_EACH_ISA(context) {
      mark_unwritten(out, 3);
      assert_ok(samebits_attention(context, &d));
      assert_same_bits(out, zeros, d.queries - (d.causal || d.window), "the blind queries");
    }
  }
}

static double attend_in_doubles(const samebits_attention_desc *d, const float *query, size_t keys,
                                size_t column) {
  double sum = 0, total = 0;
  for (size_t key = 0; key < keys; key++) {
    double score = 0;
    for (size_t p = 0; p < d->head_size; p++)
      score += (double)query[p] * k[key * WIDEST + p];
    score /= sqrt((double)d->head_size);
    const double weight = exp(d->soft_cap > 0 ? d->soft_cap * tanh(score / d->soft_cap) : score);
    sum += weight * v[key * WIDEST + column];
    total += weight;
  }
  return sum / total;
}

Test(attention, is_close_to_doubles) {
  rng rng = {99};
  for (size_t i = 0; i < scaled(8); i++) {
    samebits_attention_desc d = random_sequence(&rng, ROOM);
    d.causal = i % 2;
    d.soft_cap = (float[]){0, 0.5f, 50, 3e38f}[i / 2 % 4];
    assert_ok(samebits_attention(NULL, &d));
    double worst = 0;
    for (size_t row = 0; row < (size_t)HEADS * ROOM; row++) {
      for (size_t j = 0; j < d.value_size; j++) {
        const size_t keys = d.causal ? row / HEADS + 1 : ROOM;
        const double exact = attend_in_doubles(&d, q + row * WIDEST, keys, j);
        const double error = fabs(out[row * WIDEST + j] - exact);
        worst = error > worst || isnan(error) ? error : worst;
      }
    }
    cr_assert(worst <= 1e-6, "an average of values below 2 is off by %g", worst);
  }
}

/* For each thread and key: a row of v, and a few words for each query of one block. */
Test(attention, scratch_is_linear_in_the_keys) {
  enum { SIZE = 64, BLOCK = 64 };
  for (size_t isa = 0; samebits_isa_name(isa); isa++) {
    for (size_t threads = 1; threads <= 4; threads *= 4) {
      samebits_context *context = new_context(samebits_isa_name(isa), threads);
      for (size_t length = 64; length <= 65536; length *= 4) {
        samebits_attention_desc d = {.batch = 2, .heads = 8, .head_size = SIZE, .causal = 1};
        d.queries = d.keys = length;
        size_t bytes = SIZE_MAX;
        assert_ok(samebits_attention_scratch_bytes(context, &d, &bytes));
        cr_assert(bytes <= threads * (length + 128) * (SIZE + 3 * BLOCK) * sizeof(float),
                  "%zu bytes for %zu keys and %zu threads", bytes, length, threads);
      }
      samebits_context_free(context);
    }
  }
}

Test(attention, scratch_follows_the_keys_in_reach) {
  for (size_t queries = 1; queries <= 64; queries *= 8) {
    samebits_attention_desc desc = {
        .batch = 1, .heads = 1, .queries = queries, .keys = 1024, .head_size = 128, .window = 128};
    size_t short_cache = 0, long_cache = 0;
    assert_ok(samebits_attention_scratch_bytes(isa_context(0), &desc, &short_cache));
    desc.keys = 1 << 20;
    assert_ok(samebits_attention_scratch_bytes(isa_context(0), &desc, &long_cache));
    cr_assert(long_cache == short_cache, "%zu bytes became %zu", short_cache, long_cache);
  }
}

Test(attention, one_query_needs_no_copy_of_v) {
  const samebits_attention_desc desc = {
      .batch = 1, .heads = 1, .queries = 1, .keys = 65536, .head_size = 128};
  size_t bytes = 0;
  assert_ok(samebits_attention_scratch_bytes(isa_context(0), &desc, &bytes));
  cr_assert(bytes < desc.keys * 64, "%zu bytes for %zu keys", bytes, desc.keys);
}
