/* samebits_convert(), against the types' definitions. */
#include "support/buffer.h"
#include "support/data.h"
#include "support/halves.h"
#include "support/platform.h"
#include "support/refusal.h"

#include <stdlib.h>

enum { HALVES = 1 << 16 };

static samebits_status convert(samebits_context *context, samebits_tensor x, samebits_tensor out) {
  return samebits_convert(context,
                          &(samebits_convert_desc){sizeof(samebits_convert_desc), &x, &out});
}

static void convert_row(samebits_context *context, void *x, size_t from, void *out, size_t to,
                        size_t count) {
  assert_ok(convert(context, (samebits_tensor){x, from, 1, {count}, {1}},
                    (samebits_tensor){out, to, 1, {count}, {1}}));
}

static float canonical(float value) { return isnan(value) ? float_of(CANONICAL_NAN) : value; }

Test(convert, every_16_bit_value_widens_exactly_in_any_floating_point_state) {
  static uint16_t halves[HALVES];
  static float expected[HALVES], out[HALVES];
  const uint64_t usual = fp_state();
  for (size_t dtype = SAMEBITS_BFLOAT16; dtype <= SAMEBITS_FLOAT16; dtype++) {
    for (size_t i = 0; i < HALVES; i++) {
      halves[i] = (uint16_t)i;
      expected[i] = canonical(value_of_half(dtype, halves[i]));
    }
    FOR_EACH_ISA(context) {
      uint64_t state = usual;
      for (size_t next = 0; next == 0 || foreign_fp_state(next - 1, &state); next++) {
        set_fp_state(state);
        convert_row(context, halves, dtype, out, SAMEBITS_FLOAT32, HALVES);
        set_fp_state(usual);
        assert_same_bits(out, expected, HALVES, samebits_context_isa(context));
      }
    }
  }
}

static void check_narrowing(float *values, size_t count, size_t dtype) {
  uint16_t *expected = allocate(count * sizeof *expected), *out = allocate(count * sizeof *out);
  for (size_t i = 0; i < count; i++)
    expected[i] = nearest_half(dtype, values[i]);
  FOR_EACH_ISA(context) {
    convert_row(context, values, SAMEBITS_FLOAT32, out, dtype, count);
    size_t i = 0;
    while (i < count && out[i] == expected[i])
      i++;
    cr_assert(i == count, "%08x becomes %04x in dtype %zu on %s, not %04x", bits_of(values[i]),
              out[i], dtype, samebits_context_isa(context), expected[i]);
  }
  free(expected);
  free(out);
}

/* Every tie of either type has its last 12 bits clear. */
Test(convert, every_tie_and_its_neighbours_round_to_nearest_even) {
  static float values[3 * HALVES];
  for (uint32_t low = 0; low < HALVES; low += scaled(100) < 100 ? 0x7000 : 0x1000) {
    for (uint32_t i = 0; i < COUNT_OF(values); i++)
      values[i] = float_of((i / 3 << 16 | low) + i % 3 - 1);
    check_narrowing(values, COUNT_OF(values), SAMEBITS_FLOAT16);
    if (low % 0x8000 == 0x7000) {
      for (uint32_t i = 0; i < COUNT_OF(values); i++)
        values[i] = float_of(bits_of(values[i]) + 0x1000);
      check_narrowing(values, COUNT_OF(values), SAMEBITS_BFLOAT16);
    }
  }
}

Test(convert, the_edges_have_their_known_values) {
  float values[] = {65504, 65519.996f, 65520, 0x1p-25f, 0x1.8p-24f, -0.0f, -1e-30f, -NAN, 3.4e38f};
  const uint16_t float16[] = {0x7bff, 0x7bff, 0x7c00, 0, 2, 0x8000, 0x8000, 0x7e00, 0x7c00};
  const uint16_t bfloat16[] = {0x4780, 0x4780, 0x4780, 0x3300, 0x33c0,
                               0x8000, 0x8da2, 0x7fc0, 0x7f80};
  uint16_t out[COUNT_OF(values)];
  convert_row(NULL, values, SAMEBITS_FLOAT32, out, SAMEBITS_FLOAT16, COUNT_OF(values));
  cr_assert(memcmp(out, float16, sizeof out) == 0, "the rounded values differ");
  convert_row(NULL, values, SAMEBITS_FLOAT32, out, SAMEBITS_BFLOAT16, COUNT_OF(values));
  cr_assert(memcmp(out, bfloat16, sizeof out) == 0, "the rounded values differ");
}

Test(convert, float64_is_rounded_once_and_reached_exactly) {
  /* Through the nearest float32, the first two would become ties of float16 and of bfloat16. */
  double wide[] = {
      0x1.0020000001p0, -0x1.02ffffffffp0, 0x1.000001p0, 0x1.8p-149, 1e300, -1e-300, -NAN};
  const uint16_t float16[] = {0x3c01, 0xbc0c, 0x3c00, 0, 0x7c00, 0x8000, 0x7e00};
  const uint16_t bfloat16[] = {0x3f80, 0xbf81, 0x3f80, 0, 0x7f80, 0x8000, 0x7fc0};
  const float float32[] = {
      0x1.002p0f, -0x1.03p0f, 1, 0x1p-148f, INFINITY, -0.0f, float_of(CANONICAL_NAN)};
  enum { COUNT = COUNT_OF(wide), REPEATS = 600 };
  FOR_EACH_ISA(context) {
    uint16_t halves[COUNT];
    float floats[COUNT];
    convert_row(context, wide, SAMEBITS_FLOAT64, halves, SAMEBITS_FLOAT16, COUNT);
    cr_assert(memcmp(halves, float16, sizeof halves) == 0, "float16 differs");
    convert_row(context, wide, SAMEBITS_FLOAT64, halves, SAMEBITS_BFLOAT16, COUNT);
    cr_assert(memcmp(halves, bfloat16, sizeof halves) == 0, "bfloat16 differs");
    convert_row(context, wide, SAMEBITS_FLOAT64, floats, SAMEBITS_FLOAT32, COUNT);
    assert_same_bits(floats, float32, COUNT, "float32");

    static uint64_t back[COUNT][REPEATS];
    const samebits_tensor out = {back, SAMEBITS_FLOAT64, 2, {COUNT, REPEATS}, {REPEATS, 1}};
    for (int widens = 0; widens < 2; widens++) {
      assert_ok(convert(context,
                        (samebits_tensor){widens ? (void *)floats : wide,
                                          widens ? SAMEBITS_FLOAT32 : SAMEBITS_FLOAT64,
                                          2,
                                          {COUNT, REPEATS},
                                          {1, 0}},
                        out));
      for (size_t i = 0; i + 1 < COUNT; i++) {
        uint64_t expected = 0;
        memcpy(&expected, &(double){widens ? floats[i] : wide[i]}, sizeof expected);
        cr_assert(back[i][0] == expected && back[i][REPEATS - 1] == expected, "value %zu", i);
      }
      cr_assert(back[COUNT - 1][0] == 0x7ff8000000000000, "the NaN is not canonical");
    }
  }
}

/* A tensor whose last element ends at a guard page. */
typedef struct strided {
  samebits_tensor tensor;
  buffer memory;
  size_t bytes; /* of an element */
} strided;

static void lay_out(strided *t, rng *rng, size_t rank, const size_t *shape, bool may_repeat) {
  const size_t dtype = random_in(rng, 0, 2), innermost = random_in(rng, 0, 5);
  const bool dense = one_in(rng, 3);
  size_t span = 1, before = 0;
  t->tensor = (samebits_tensor){.dtype = dtype, .rank = rank};
  memcpy(t->tensor.shape, shape, rank * sizeof *shape);
  for (size_t i = 0; i < rank; i++) {
    const size_t axis = rank - 1 - (i + (dense ? 0 : innermost)) % rank;
    size_t stride = span + (dense || one_in(rng, 2) ? 0 : random_in(rng, 1, 3));
    stride *= dense || !may_repeat || !one_in(rng, 5);
    const bool backwards = !dense && one_in(rng, 3);
    t->tensor.strides[axis] = backwards ? -(ptrdiff_t)stride : (ptrdiff_t)stride;
    before += backwards ? (shape[axis] - 1) * stride : 0;
    span += (shape[axis] - 1) * stride;
  }
  t->bytes = dtype == SAMEBITS_FLOAT32 ? 4 : 2;
  t->memory = new_buffer((span * t->bytes + 3) / 4, BEFORE_GUARD);
  for (size_t i = 0; i < t->memory.count; i++)
    memcpy(t->memory.values + i, &(uint32_t){random_bits(rng)}, 4);
  t->tensor.data = (char *)(t->memory.values + t->memory.count) - (span - before) * t->bytes;
}

static char *element(const strided *t, size_t index) {
  ptrdiff_t offset = 0;
  for (size_t axis = t->tensor.rank; axis-- > 0; index /= t->tensor.shape[axis])
    offset += (ptrdiff_t)(index % t->tensor.shape[axis]) * t->tensor.strides[axis];
  return (char *)t->tensor.data + offset * (ptrdiff_t)t->bytes;
}

static void check_layouts(rng *rng, samebits_context *context, size_t rank, const size_t *shape) {
  strided x, out;
  lay_out(&x, rng, rank, shape, true);
  lay_out(&out, rng, rank, shape, false);
  const size_t bytes = out.memory.count * sizeof(float);
  char *expected = memcpy(allocate(bytes), out.memory.values, bytes);
  size_t count = 1;
  for (size_t axis = 0; axis < rank; axis++)
    count *= shape[axis];
  for (size_t i = 0; i < count; i++) {
    float value = 0;
    uint16_t half = 0;
    memcpy(x.bytes == 4 ? (void *)&value : &half, element(&x, i), x.bytes);
    value = canonical(x.bytes == 4 ? value : value_of_half(x.tensor.dtype, half));
    half = nearest_half(out.tensor.dtype, value);
    memcpy(expected + (element(&out, i) - (char *)out.memory.values),
           out.bytes == 4 ? (void *)&value : &half, out.bytes);
  }
  assert_ok(convert(context, x.tensor, out.tensor));
  cr_assert(memcmp(out.memory.values, expected, bytes) == 0,
            "%zu elements from dtype %zu to %zu on %s", count, x.tensor.dtype, out.tensor.dtype,
            samebits_context_isa(context));
  free(expected);
  free_buffer(x.memory);
  free_buffer(out.memory);
}

Test(convert, takes_any_types_and_strides_and_writes_only_out) {
  rng rng = {90};
  for (size_t i = 0; i < scaled(200); i++) {
    size_t shape[3];
    for (size_t axis = 0; axis < 3; axis++)
      shape[axis] = random_in(&rng, 1, axis + 1 == i % 4 ? (one_in(&rng, 6) ? 700 : 40) : 4);
    FOR_EACH_ISA(context) { check_layouts(&rng, context, i % 4, shape); }
  }
}

Test(convert, is_shared_among_threads) {
  rng rng = {91};
  samebits_context *context = new_context(NULL, 3);
  for (size_t i = 0; i < scaled(8); i++)
    check_layouts(&rng, context, 2, i % 2 ? (size_t[]){2, 200001} : (size_t[]){1001, 401});
  samebits_context_free(context);
}

static samebits_tensor x, out;

static samebits_convert_desc valid_convert(void) {
  x = (samebits_tensor){memory[1], SAMEBITS_FLOAT32, 2, {3, 5}, {5, 1}};
  out = (samebits_tensor){memory[3], SAMEBITS_FLOAT16, 2, {3, 5}, {5, 1}};
  return (samebits_convert_desc){sizeof(samebits_convert_desc), &x, &out};
}

Test(convert, a_bad_call_is_refused_by_name) {
  assert_refused(samebits_convert(NULL, NULL), INVALID, "desc");
  REFUSES(convert, INVALID, "size", d.size = 0);
  REFUSES(convert, INVALID, "x", d.x = NULL);
  REFUSES(convert, INVALID, "out", d.out = NULL);
  REFUSES(convert, INVALID, "data", x.data = NULL);
  REFUSES(convert, INVALID, "aligned", out.data = (char *)out.data + 1);
  REFUSES(convert, INVALID, "dtype", out.dtype = SAMEBITS_INT64);
  REFUSES(convert, INVALID, "rank", x.rank = out.rank = SAMEBITS_MAX_RANK + 1);
  REFUSES(convert, INVALID, "rank", x.rank = 1);
  REFUSES(convert, INVALID, "shape", x.shape[1] = 4);
  REFUSES(convert, INVALID, "large", x.shape[0] = out.shape[0] = SIZE_MAX / 2);
  REFUSES(convert, INVALID, "large", x.strides[0] = PTRDIFF_MIN);
  REFUSES(convert, INVALID, "strides", out.strides[0] = 0);
  REFUSES(convert, INVALID, "overlaps", out.data = memory[1] + 14);
  REFUSES(convert, INVALID, "overlaps", x.data = memory[3] + 17, x.strides[0] = -5);
}

Test(convert, an_empty_tensor_needs_no_data_and_tensors_may_touch) {
  const samebits_convert_desc desc = valid_convert();
  x.data = memory[3] + 18;
  x.strides[0] = -5;
  assert_ok(samebits_convert(NULL, &desc));
  x.shape[1] = out.shape[1] = 0;
  x.data = out.data = NULL;
  assert_ok(samebits_convert(NULL, &desc));
}

Test(convert, a_later_releases_descriptor_works_unless_it_uses_a_new_option) {
  struct {
    samebits_convert_desc known;
    size_t option;
  } later = {valid_convert(), 0};
  later.known.size = sizeof later;
  assert_ok(samebits_convert(NULL, &later.known));
  later.option = 1;
  mark_memory();
  assert_refused_cleanly(samebits_convert(NULL, &later.known), SAMEBITS_UNSUPPORTED, "size");
}
