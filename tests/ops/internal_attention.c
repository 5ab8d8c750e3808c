/* Attention against its recipe. attention.c has what follows from the recipe. */
#include "core/context.h"
#include "support/evaluator.h"
#include "support/layer.h"
#include "support/recipes.h"

#include <math.h>

/* Dense, or with gaps and the axes in any order. Returns the operand's span. */
static size_t lay_out(rng *rng, size_t stride[3], const size_t counts[3], size_t size) {
  if (one_in(rng, 2))
    return volume(counts, 3) * size;
  const size_t first = random_in(rng, 0, 2), step = random_in(rng, 1, 2);
  size_t span = size;
  for (size_t i = 0; i < 3; i++) {
    const size_t axis = (first + i * step) % 3;
    stride[axis] = span + random_in(rng, 0, 5);
    span += counts[axis] ? (counts[axis] - 1) * stride[axis] : 0;
  }
  return volume(counts, 3) ? span : 0;
}

/* Broadcasts some axes, and returns the count of elements. */
static size_t shape_mask(rng *rng, const samebits_attention_desc *d, size_t shape[3]) {
  size_t sizes[] = {d->batch, d->heads, d->queries};
  for (size_t i = 0; i < 3; i++) {
    sizes[i] = one_in(rng, 2) ? 1 : sizes[i];
    shape[i] = sizes[i] > 1 && one_in(rng, 2) ? 0 : sizes[i];
  }
  return volume(sizes, 3) * d->keys;
}

static void add_masks(layer *l, rng *rng) {
  samebits_attention_desc *d = &l->attention;
  const size_t rarity = one_in(rng, 2) ? 2 : 10;
  const bool mostly_hidden = one_in(rng, 4);
  d->causal = one_in(rng, 2);
  d->upper_left = one_in(rng, 3);
  d->window = one_in(rng, 2) ? 0 : one_in(rng, 10) ? SIZE_MAX : random_in(rng, 1, d->keys / 2 + 3);
  if (one_in(rng, 3)) {
    const size_t count = shape_mask(rng, d, d->mask_shape), floats = (count + 3) / 4;
    uint8_t *mask = (uint8_t *)(add_input(l, floats, rng, DATA_ORDINARY, 1) + floats) - count;
    for (size_t i = 0; i < count; i++)
      mask[i] = one_in(rng, rarity) != mostly_hidden ? 0 : (uint8_t)random_in(rng, 1, 255);
    d->mask = mask;
  }
  if (one_in(rng, 3)) {
    const size_t count = shape_mask(rng, d, d->bias_shape);
    float *bias = add_input(l, count, rng, DATA_SPECIAL, 4 * d->keys);
    for (size_t i = 0; i < count; i++)
      if (one_in(rng, rarity) != mostly_hidden)
        bias[i] = one_in(rng, 4) ? -1e9f : -INFINITY;
    d->bias = bias;
  }
}

static void check_attention(size_t number, rng *rng, samebits_attention_desc shape) {
  layer l = {ATTENTION, number, .attention = shape};
  samebits_attention_desc *d = &l.attention;
  const samebits_attention_desc full = attention_with_defaults(shape);
  const size_t queries[] = {d->batch, d->heads, d->queries};
  const size_t keys[] = {d->batch, full.kv_heads, d->keys};
  const size_t size = d->head_size, value_size = full.value_size;
  const data_kind kind = one_in(rng, 2) ? DATA_ORDINARY : random_kind(rng, size);
  const data_kind value_kind = one_in(rng, 3) ? DATA_SPECIAL : random_kind(rng, d->keys);
  d->q = add_input(&l, lay_out(rng, d->q_stride, queries, size), rng, kind, size);
  d->k = add_input(&l, lay_out(rng, d->k_stride, keys, size), rng, kind, size * d->keys / 4);
  d->v = add_input(&l, lay_out(rng, d->v_stride, keys, value_size), rng, value_kind, d->keys);
  d->out = add_output(&l, lay_out(rng, d->out_stride, queries, value_size));
  d->scale = one_in(rng, 2) ? 0 : random_value(rng, DATA_ORDINARY, 1) * (number % 4 ? 1.0f : 30.0f);
  d->soft_cap = one_in(rng, 4) ? fabsf(random_value(rng, kind, 1)) : 0;
  d->soft_cap = isfinite(d->soft_cap) ? d->soft_cap : 50;
  add_masks(&l, rng);
  check_layer(&l);
}

static void check_shapes(size_t cases, rng rng, size_t queries, size_t keys, size_t size) {
  for (size_t i = 0; i < scaled(cases); i++) {
    samebits_attention_desc d = {.batch = random_in(&rng, 1, 2)};
    d.kv_heads = random_in(&rng, 0, 2);
    d.heads = (d.kv_heads ? d.kv_heads : 1) * random_in(&rng, 1, queries > 50 ? 1 : 3);
    d.queries = random_in(&rng, 1, queries);
    d.keys = random_in(&rng, keys / 4, keys);
    d.head_size = random_in(&rng, 1, size);
    d.value_size = one_in(&rng, 3) ? 0 : random_in(&rng, 1, size);
    check_attention(i, &rng, d);
  }
}

Test(attention, follows_the_recipe_with_any_masks_strides_and_grouping) {
  check_shapes(200, (rng){91}, 20, 40, 20);
}

Test(attention, follows_the_recipe_with_more_queries_than_keys_or_no_keys) {
  check_shapes(120, (rng){92}, 30, 3, 9);
}

Test(attention, follows_the_recipe_with_wide_heads) { check_shapes(40, (rng){93}, 9, 20, 140); }

Test(attention, follows_the_recipe_over_several_blocks_of_queries) {
  check_shapes(24, (rng){94}, 150, 150, 6);
}

Test(attention, follows_the_recipe_for_many_queries_over_several_spans_of_keys) {
  check_shapes(16, (rng){89}, 40, 400, 34);
}

Test(attention, follows_the_recipe_for_one_query_of_heads_that_share_their_keys) {
  rng rng = {88};
  for (size_t i = 0; i < scaled(40); i++) {
    samebits_attention_desc d = {.batch = 1, .queries = 1, .head_size = 9, .kv_heads = 1 + i % 2};
    d.heads = d.kv_heads * random_in(&rng, 1, 20);
    d.keys = random_in(&rng, 1, 200);
    d.value_size = i % 3 ? 16 * random_in(&rng, 1, 5) : 0;
    check_attention(i, &rng, d);
  }
}

/* Weights fall with distance, into the subnormals. Distant values are so large that some of their
 * terms tip a rounding, or are not finite. */
Test(attention, follows_the_recipe_where_most_weights_are_tiny) {
  rng rng = {87};
  for (size_t i = 0; i < scaled(48); i++) {
    layer l = {ATTENTION, i, .attention = {1, 1, .head_size = 3, .value_size = i % 4 ? 5 : 16}};
    samebits_attention_desc *d = &l.attention;
    d->queries = random_in(&rng, 1, i % 2 ? 20 : 2);
    d->keys = random_in(&rng, 130, 200);
    d->q = add_input(&l, d->queries * 3, &rng, DATA_ORDINARY, 1);
    d->k = add_input(&l, d->keys * 3, &rng, DATA_ORDINARY, 1);
    float *v = add_input(&l, d->keys * d->value_size, &rng, DATA_ORDINARY, 1);
    float *bias = add_input(&l, d->queries * d->keys, &rng, DATA_ORDINARY, 1);
    const size_t centre = i % 3 ? random_in(&rng, 0, d->keys) : d->keys - d->queries;
    for (size_t at = 0; at < d->queries * d->keys; at++) {
      const size_t position = centre + at / d->keys;
      bias[at] = -2 * fabsf((float)position - (float)(at % d->keys));
    }
    const float factors[] = {1, 1, 1e9f, -1e12f, 1e15f, 1e30f, INFINITY};
    for (size_t key = 0; key < d->keys; key++)
      if (bias[key] < -44)
        v[key * d->value_size + i % 5] *= factors[i % COUNT_OF(factors)];
    d->v = v;
    d->bias = bias;
    d->out = add_output(&l, d->queries * d->value_size);
    check_layer(&l);
  }
}

Test(attention, follows_the_recipe_against_a_long_cache) {
  check_shapes(14, (rng){95}, 2, 1200, 9);
}

Test(attention, scratch_stays_small_whatever_the_caches) {
  FOR_EACH_ISA(context) {
    samebits_context other = *context;
    for (size_t i = 0; i < 16; i++) {
      other.l1_bytes = (size_t)16384 << i % 4;
      other.cache_bytes = (size_t)262144 << i / 4;
      for (size_t length = 64; length <= 65536; length *= 4) {
        const samebits_attention_desc d = {1, 1, length, length, 64, .causal = 1};
        size_t bytes = SIZE_MAX;
        assert_ok(samebits_attention_scratch_bytes(&other, &d, &bytes));
        cr_assert(bytes <= (length + 128) * 1024, "%zu bytes for %zu keys", bytes, length);
      }
    }
  }
}
