/* Quantisation and 8-bit products against their definitions, in any layout. */
#include "cpu/kernels.h"
#include "support/buffer.h"
#include "support/check.h"
#include "support/data.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  RANK = 4,
  F32 = SAMEBITS_FLOAT32,
  I32 = SAMEBITS_INT32,
  I8 = SAMEBITS_INT8,
  U8 = SAMEBITS_UINT8
};

static buffer buffers[12];
static size_t buffer_count;

static void free_tensors(void) {
  while (buffer_count)
    free_buffer(buffers[--buffer_count]);
}

static size_t width_of(const samebits_tensor *t) {
  return t->dtype == I8 || t->dtype == U8 ? 1 : 4;
}

static size_t count_of(const samebits_tensor *t) {
  size_t count = 1;
  for (size_t axis = 0; axis < t->rank; axis++)
    count *= t->shape[axis];
  return count;
}

/* `index` has RANK entries, to whose end the tensor's axes are aligned. Sizes of 1 broadcast. */
static char *place(const samebits_tensor *t, const size_t *index) {
  ptrdiff_t offset = 0;
  for (size_t axis = 0; axis < t->rank; axis++)
    offset += t->shape[axis] > 1 ? (ptrdiff_t)index[RANK - t->rank + axis] * t->strides[axis] : 0;
  return (char *)t->data + offset * (ptrdiff_t)width_of(t);
}

static double value_at(const samebits_tensor *t, const size_t *index) {
  const void *p = t ? place(t, index) : NULL;
  if (!t || t->dtype == F32)
    return t ? *(const float *)p : 0;
  return t->dtype == I32  ? *(const int32_t *)p
         : t->dtype == I8 ? *(const int8_t *)p
                          : *(const uint8_t *)p;
}

/* The same, where a vector lies along one of the RANK axes. */
static double parameter_at(const samebits_tensor *t, const size_t *index, size_t axis) {
  return value_at(t, t && t->rank == 1 ? (size_t[]){0, 0, 0, index[axis]} : index);
}

static void find_index(const samebits_tensor *t, size_t number, size_t *index) {
  for (size_t back = 1; back <= RANK; back++) {
    const size_t size = back <= t->rank ? t->shape[t->rank - back] : 1;
    index[RANK - back] = number % size;
    number /= size;
  }
}

/* Random bytes that end at a guard page. Often dense; otherwise turned, spread or reversed. */
static samebits_tensor new_tensor(rng *rng, size_t dtype, size_t rank, const size_t *shape) {
  samebits_tensor t = {NULL, dtype, rank};
  const bool dense = one_in(rng, 2);
  const size_t turn = dense ? 0 : random_in(rng, 0, 3);
  size_t span = 1, origin = 0;
  for (size_t i = rank; i-- > 0;) {
    const size_t axis = rank > 1 && turn == 1 && i + 2 >= rank ? 2 * rank - 3 - i : i;
    const size_t stride = span + (turn == 2 ? random_in(rng, 0, 2) : 0);
    const size_t reach = shape[axis] ? (shape[axis] - 1) * stride : 0;
    const bool reversed = turn == 3 && one_in(rng, 2);
    t.shape[axis] = shape[axis];
    t.strides[axis] = reversed ? -(ptrdiff_t)stride : (ptrdiff_t)stride;
    origin += reversed ? reach : 0;
    span += reach;
  }
  const size_t bytes = span * width_of(&t);
  const buffer b = buffers[buffer_count++] = new_buffer((bytes + 3) / 4, BEFORE_GUARD);
  char *first = (char *)(b.values + b.count) - bytes;
  for (size_t i = 0; i < bytes; i++)
    first[i] = (char)random_bits(rng);
  t.data = count_of(&t) ? first + origin * width_of(&t) : NULL;
  return t;
}

static void fill_floats(rng *rng, const samebits_tensor *t, data_kind kind, float factor) {
  for (size_t i = 0, index[RANK]; i < count_of(t); i++) {
    find_index(t, i, index);
    const float value = random_value(rng, kind, 200) * factor;
    *(float *)place(t, index) = kind == DATA_CANCELLING ? ldexpf(value, -1) : value;
  }
}

/* Varies the threads, the cache and whether the dot-product instructions may be used. */
static void apply_on(const samebits_context *context, size_t variant, samebits_apply_desc desc,
                     rng *rng, samebits_tensor *outputs) {
  samebits_context forced = *context;
  sb_kernels kernels = *context->kernels;
  const sb_integer_tiles lacking = {.cpu_features = ~0U};
  kernels.integer_tiles[0] = variant % 2 ? &lacking : kernels.integer_tiles[0];
  forced.kernels = &kernels;
  forced.threads = 1 + variant / 2 % 3;
  forced.least_task_ticks = 1;
  forced.cache_bytes = variant % 5 ? forced.cache_bytes : 2048;
  desc.size = sizeof desc;
  assert_ok(samebits_apply_outputs(&desc, outputs));
  for (size_t i = 0; i < (desc.op == SAMEBITS_DYNAMIC_QUANTIZE ? 3 : 1); i++) {
    outputs[i] = new_tensor(rng, outputs[i].dtype, outputs[i].rank, outputs[i].shape);
    desc.outputs[i] = &outputs[i];
  }
  assert_ok(samebits_apply(&forced, &desc));
}

static void expect(const samebits_tensor *t, const size_t *index, double expected, size_t number) {
  const double got = value_at(t, index);
  if (got == expected ? got == 0 && signbit(got) : !isnan(got) || !isnan(expected))
    cr_assert(false, "case %zu: %a at (%zu, %zu, %zu, %zu), not %a", number, got, index[0],
              index[1], index[2], index[3], expected);
}

/* ---- Quantisation */

static double quantized(float x, float scale, double zero_point, size_t dtype) {
  const float ratio = x / scale;
  const double level = (isnan(ratio) ? 0 : rint((double)ratio)) + zero_point,
               low = dtype == I8 ? -128 : 0;
  return fmin(fmax(level, low), low + 255);
}

static samebits_tensor new_values(rng *rng, size_t dtype, size_t least_rank) {
  size_t shape[RANK];
  const size_t rank = random_in(rng, least_rank, RANK);
  for (size_t axis = 0; axis < rank; axis++)
    shape[axis] = one_in(rng, 30) ? 0
                                  : random_in(rng, 1,
                                              axis + 1 < rank ? 3
                                              : rank > 2      ? 40
                                                              : 700);
  const samebits_tensor x = new_tensor(rng, dtype, rank, shape);
  if (dtype == F32)
    fill_floats(rng, &x, one_in(rng, 2) ? DATA_ORDINARY : random_kind(rng, 1), 64);
  return x;
}

/* For the whole tensor, along the axis, or broadcast. */
static samebits_tensor new_parameter(rng *rng, size_t dtype, samebits_tensor blocks, size_t axis) {
  const size_t form = random_in(rng, 0, 2), along = blocks.shape[axis];
  for (size_t i = 0; i < blocks.rank; i++)
    blocks.shape[i] = one_in(rng, 3) ? 1 : blocks.shape[i];
  return new_tensor(rng, dtype, form == 2 ? blocks.rank : form, form == 2 ? blocks.shape : &along);
}

static void check_quantization(const samebits_context *context, rng *rng, size_t number,
                               size_t op) {
  const bool quantizes = op == SAMEBITS_QUANTIZE;
  const size_t dtype = (size_t[]){U8, I8, I32}[random_in(rng, 0, quantizes ? 1 : 2)];
  const samebits_tensor x = new_values(rng, quantizes ? F32 : dtype, 1);
  const size_t axis = random_in(rng, 0, x.rank - 1), at = RANK - x.rank + axis;
  const size_t block = one_in(rng, 2) ? 0 : one_in(rng, 9) ? SIZE_MAX : random_in(rng, 1, 20);
  samebits_tensor blocks = x, out;
  if (block && x.shape[axis])
    blocks.shape[axis] = (x.shape[axis] - 1) / block + 1;
  const samebits_tensor scale = new_parameter(rng, F32, blocks, axis);
  const samebits_tensor zeros = new_parameter(rng, dtype, blocks, axis);
  const samebits_tensor *zero = one_in(rng, 4) ? NULL : &zeros;
  fill_floats(rng, &scale, one_in(rng, 2) ? DATA_ORDINARY : random_kind(rng, 1), 1);
  apply_on(context, number,
           (samebits_apply_desc){.op = op,
                                 .inputs = {&x, &scale, zero},
                                 .block_size = block,
                                 .axis = (int64_t)axis - (int64_t)(number % 2 * x.rank)},
           rng, &out);
  cr_assert(out.dtype == (!quantizes ? F32 : zero ? dtype : U8), "the output's dtype");
  for (size_t i = 0, index[RANK], of_block[RANK]; i < count_of(&x); i++) {
    find_index(&x, i, index);
    find_index(&x, i, of_block);
    of_block[at] /= block ? block : 1;
    const float value = (float)value_at(&x, index),
                step = (float)parameter_at(&scale, of_block, at);
    const float origin = (float)parameter_at(zero, of_block, at);
    expect(&out, index,
           quantizes ? quantized(value, step, origin, out.dtype) : (value - origin) * step, number);
  }
  free_tensors();
}

Test(integers, quantizing_and_dequantizing_follow_onnx_by_tensor_axis_and_block) {
  rng rng = {205};
  for (size_t i = 0; i < scaled(300); i++) {
    FOR_EACH_ISA(context) {
      check_quantization(context, &rng, i, SAMEBITS_QUANTIZE);
      check_quantization(context, &rng, i, SAMEBITS_DEQUANTIZE);
    }
  }
}

Test(integers, ties_round_to_even_before_the_zero_point_is_added) {
  float x[] = {0.5f, 1.5f, -0.5f, -2.5f, 126.5f, 1e30f, -INFINITY, NAN}, one = 1;
  int8_t zero = 1, out[8];
  const samebits_tensor in = {x, F32, 1, {8}, {1}}, to = {out, I8, 1, {8}, {1}};
  const samebits_tensor scale = {&one, F32}, zero_point = {&zero, I8};
  const samebits_apply_desc d = {sizeof d, SAMEBITS_QUANTIZE, {&in, &scale, &zero_point}, {&to}};
  FOR_EACH_ISA(context) {
    assert_ok(samebits_apply(context, &d));
    cr_assert(!memcmp(out, (int8_t[]){1, 3, 1, -1, 127, 127, -128, 1}, 8), "the levels");
  }
}

/* Checks the outputs for one row of `count` elements, which may be the whole of x. */
static void check_range(const samebits_tensor *x, const samebits_tensor *outputs, size_t row,
                        size_t count, size_t number) {
  float low = 0, high = 0;
  size_t index[RANK];
  for (size_t i = row * count; i < (row + 1) * count; i++) {
    find_index(x, i, index);
    const float value = (float)value_at(x, index);
    low = value < low || isnan(value) ? value : low;
    high = value > high ? value : high;
  }
  const float scale = low == high ? 1 : (high - low) / 255;
  const double zero_point = quantized(-low, scale, 0, U8);
  find_index(&outputs[1], row, index);
  expect(&outputs[1], index, scale, number);
  expect(&outputs[2], index, zero_point, number);
  for (size_t i = row * count; i < (row + 1) * count; i++) {
    find_index(x, i, index);
    expect(outputs, index, quantized((float)value_at(x, index), scale, zero_point, U8), number);
  }
}

Test(integers, dynamic_scales_cover_the_tensor_or_each_row) {
  rng rng = {207};
  for (size_t i = 0; i < scaled(200); i++) {
    FOR_EACH_ISA(context) {
      const size_t per_row = one_in(&rng, 2);
      samebits_tensor x = new_values(&rng, F32, per_row), outputs[3];
      if (i % 11 == 0)
        fill_floats(&rng, &x, DATA_ORDINARY, 0);
      apply_on(context, i,
               (samebits_apply_desc){
                   .op = SAMEBITS_DYNAMIC_QUANTIZE, .inputs = {&x}, .per_row = per_row},
               &rng, outputs);
      cr_assert(outputs[1].rank == per_row * x.rank, "the scale's rank");
      for (size_t row = 0; row < count_of(&outputs[1]); row++)
        check_range(&x, outputs, row, per_row ? x.shape[x.rank - 1] : count_of(&x), i);
      free_tensors();
    }
  }
}

/* ---- Products */

/* Matrices of this size, with some of the batch's axes. */
static samebits_tensor new_matrices(rng *rng, size_t dtype, const size_t *batch, size_t rows,
                                    size_t columns) {
  size_t shape[] = {batch[0], batch[1], rows, columns};
  for (size_t axis = 0; axis < 2; axis++)
    shape[axis] = one_in(rng, 3) ? 1 : shape[axis];
  const size_t skipped = random_in(rng, 0, 2);
  return new_tensor(rng, dtype, RANK - skipped, shape + skipped);
}

static samebits_tensor new_zero_points(rng *rng, const samebits_tensor *of, bool by_row) {
  samebits_tensor like = *of;
  like.shape[of->rank - 2 + by_row] = 1;
  samebits_tensor zeros = new_parameter(rng, of->dtype, like, of->rank - 1 - by_row);
  if (count_of(&zeros) == 1 && one_in(rng, 2))
    *(uint8_t *)zeros.data = of->dtype == I8 ? 0 : 128;
  return zeros;
}

static void check_product(const samebits_context *context, rng *rng, size_t number) {
  size_t batch[2];
  for (size_t axis = 0; axis < 2; axis++)
    batch[axis] = number % 4 ? random_in(rng, 1, 2) : 1;
  const size_t m = random_in(rng, 1, number % 3 ? 20 : 2),
               n = random_in(rng, 1, number % 4 ? 35 : 130);
  const size_t k = random_in(rng, 0, number % 7 ? 21 : 140), types = random_in(rng, 0, 3);
  const samebits_tensor a = new_matrices(rng, types % 2 ? I8 : U8, batch, m, k);
  const samebits_tensor b = new_matrices(rng, types / 2 ? I8 : U8, batch, k, n);
  const samebits_tensor a_zeros = new_zero_points(rng, &a, true);
  const samebits_tensor b_zeros = new_zero_points(rng, &b, false);
  samebits_tensor packed, out;
  samebits_apply_desc d = {.op = SAMEBITS_INTEGER_MATMUL, .inputs = {&a, &b}};
  d.inputs[2] = one_in(rng, 3) ? NULL : &a_zeros;
  d.inputs[3] = one_in(rng, 3) ? NULL : &b_zeros;
  if (one_in(rng, 2)) {
    apply_on(isa_context(0), number / 2,
             (samebits_apply_desc){.op = SAMEBITS_INTEGER_PACK, .inputs = {&b}}, rng, &packed);
    d.inputs[1] = &packed;
    d.packed = 1;
  }
  apply_on(context, number, d, rng, &out);
  cr_assert(out.shape[out.rank - 2] == m && out.shape[out.rank - 1] == n, "the output's shape");
  for (size_t i = 0, at[RANK]; i < count_of(&out); i++) {
    find_index(&out, i, at);
    const double a_zero = parameter_at(d.inputs[2], at, 2),
                 b_zero = parameter_at(d.inputs[3], at, 3);
    double sum = 0;
    for (size_t p = 0; p < k; p++)
      sum += (value_at(&a, (size_t[]){at[0], at[1], at[2], p}) - a_zero) *
             (value_at(&b, (size_t[]){at[0], at[1], p, at[3]}) - b_zero);
    expect(&out, at, sum, number);
  }
  free_tensors();
}

Test(integers, products_are_exact_for_any_signs_zero_points_batch_and_packing) {
  rng rng = {208};
  for (size_t i = 0; i < scaled(420); i++) {
    FOR_EACH_ISA(context) { check_product(context, &rng, i); }
  }
}

Test(integers, extreme_products_never_saturate_and_wrap_only_beyond_32_bits) {
  rng rng = {209};
  uint8_t extremes[] = {0, 255, 127, 128};
  for (size_t i = 0; i < 16; i++) {
    const size_t k = i < 12 ? 999 : 33025 + i % 2, dtype = i / 2 % 4 > 1 && i < 12 ? I8 : U8;
    const size_t low = dtype == I8 ? 3 : 0, high = dtype == I8 ? 2 : 1;
    const size_t b_value = i / 2 % 2 ? low : high;
    const samebits_tensor a = {extremes + high, dtype, 2, {1, k}}, a_zero = {extremes + low, dtype};
    const samebits_tensor b = {extremes + b_value, dtype, 2, {k, 1}};
    const samebits_tensor b_zero = {extremes + low + high - b_value, dtype};
    const samebits_apply_desc d = {.op = SAMEBITS_INTEGER_MATMUL,
                                   .inputs = {&a, &b, &a_zero, &b_zero}};
    const int64_t exact = (int64_t)k * (b_value == high ? 255 : -255) * 255;
    FOR_EACH_ISA(context) {
      samebits_tensor out;
      apply_on(context, i, d, &rng, &out);
      cr_assert(*(uint32_t *)out.data == (uint32_t)exact, "case %zu gave %d", i,
                *(int32_t *)out.data);
      free_tensors();
    }
  }
}

/* ---- Refusals */

static void refuses(const char *word, samebits_apply_desc desc) {
  samebits_tensor outputs[SAMEBITS_MAX_OUTPUTS];
  desc.size = sizeof desc;
  assert_refused(samebits_apply_outputs(&desc, outputs), SAMEBITS_INVALID_ARGUMENT, word);
}
#define REFUSES(word, op, ...) refuses(word, (samebits_apply_desc){0, SAMEBITS_##op, __VA_ARGS__})

Test(integers, shapes_and_types_that_disagree_are_named) {
  const samebits_tensor x = {NULL, F32, 2, {4, 6}}, one = {NULL, F32}, six = {NULL, F32, 1, {6}};
  const samebits_tensor a = {NULL, U8, 2, {4, 6}}, b = {NULL, I8, 2, {6, 5}};
  const samebits_tensor row = {NULL, U8, 1, {6}}, column = {NULL, I8, 2, {6, 1}};
  const samebits_tensor packed_for_5 = {NULL, I8, 2, {16, 12}}, deep = {NULL, F32, 3, {1, 4, 6}};
  REFUSES("scale", QUANTIZE, {&x, &six});
  REFUSES("scale", QUANTIZE, {&x, &deep});
  REFUSES("scale", QUANTIZE, {&x, &x}, .axis = 1, .block_size = 2);
  REFUSES("axis", QUANTIZE, {&x, &six}, .axis = 2);
  REFUSES("axis", QUANTIZE, {&one, &one}, .block_size = 2);
  REFUSES("zero_point", QUANTIZE, {&x, &one, &row});
  REFUSES("zero_point", DEQUANTIZE, {&b, &one, &row});
  REFUSES("per_row", DYNAMIC_QUANTIZE, {&one}, .per_row = 1);
  REFUSES("a", INTEGER_MATMUL, {&row, &b});
  REFUSES("b", INTEGER_MATMUL, {&a, &a});
  REFUSES("a_zero_point", INTEGER_MATMUL, {&a, &b, &row});
  REFUSES("b_zero_point", INTEGER_MATMUL, {&a, &b, NULL, &column});
  REFUSES("packed", INTEGER_MATMUL, {&a, &packed_for_5}, .packed = 1);
  REFUSES("b", INTEGER_PACK, {&row});
}
