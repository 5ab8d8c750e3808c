/* Operators that make values: constants, ranges and random numbers. */
#include <string.h>

#include "onnx/operator.h"

static void constant_of_shape(ox_run *run) {
  size_t shape[OX_MAX_RANK];
  const size_t rank = ox_shape_of_list(run, ox_input_ints(run, 0), shape);
  const ox_attribute *given = ox_find_attribute(run, "value", OX_TENSOR);
  const ox_tensor value = given ? ox_value_of(run, given->items) : ox_real_tensor(run, 0);
  ox_output(run, 0, ox_expand(run, ox_reshape(run, value, 0, NULL), rank, shape));
}

ox_tensor ox_iota(ox_run *run, size_t count) {
  const ox_tensor x = ox_new(run, OX_INT64, OX_SHAPE(count));
  for (size_t i = 0; i < count; i++) {
    ((int64_t *)x.data)[i] = (int64_t)i;
  }
  return x;
}

static bool holds(ox_run *run, int comparison, ox_tensor x, ox_tensor y) {
  return *(const uint8_t *)ox_binary(run, comparison, x, y).data;
}

/* Element i is start + i * delta. Integers are worked on as int64. */
static void range(ox_run *run) {
  const ox_type type = ox_input(run, 0).type;
  ox_tensor given[3];
  for (size_t i = 0; i < 3; i++) {
    given[i] = ox_reshape(run, ox_widened(run, i), 0, NULL);
    given[i] = ox_is_float(type) ? given[i] : ox_cast(run, given[i], OX_INT64);
  }
  const ox_tensor start = given[0];
  const ox_tensor delta = given[2];
  const ox_tensor zero = ox_zeros(run, start.type, 0, NULL);
  OX_REQUIRE(run, !holds(run, OX_EQUAL, delta, zero), "delta is 0");
  const ox_tensor span = ox_binary(run, SAMEBITS_SUBTRACT, given[1], start);
  const ox_tensor steps = ox_binary(run, SAMEBITS_DIVIDE, span, delta);
  const ox_tensor whole = ox_cast(run, steps, OX_INT64);
  const bool has_rest = ox_is_float(type)
                            ? holds(run, OX_GREATER, steps, ox_cast(run, whole, start.type))
                            : holds(run, holds(run, OX_LESS, delta, zero) ? OX_LESS : OX_GREATER,
                                    ox_binary(run, SAMEBITS_FMOD, span, delta), zero);
  const int64_t count = ox_clamp(*(const int64_t *)whole.data, -1, INT64_MAX - 1) + has_rest;
  ox_tensor y = ox_cast(run, ox_iota(run, count < 0 ? 0 : ox_size(run, count)), start.type);
  y = ox_binary(run, SAMEBITS_ADD, ox_binary(run, SAMEBITS_MULTIPLY, y, delta), start);
  ox_output(run, 0, ox_cast(run, y, type));
}

/* Depends only on the run's seed and the node's, the node's place and the loops' trips. */
static ox_tensor draw(ox_run *run, samebits_op op, size_t rank, const size_t *shape,
                      uint64_t seed) {
  samebits_apply_desc desc = {.op = op,
                              .rank = rank,
                              .seed = run->desc->seed ^ seed * 0x9e3779b97f4a7c15,
                              .stream = run->trip * 1000003 + run->node->index};
  memcpy(desc.shape, shape, rank * sizeof *shape);
  return ox_apply(run, desc, NULL, 0);
}

static uint64_t real_seed(ox_run *run) {
  const float seed = ox_real(run, "seed", 0);
  uint32_t bits;
  memcpy(&bits, &seed, sizeof bits);
  return bits;
}

static ox_tensor as_dtype(ox_run *run, ox_tensor x, ox_type absent) {
  return ox_cast(run, x, ox_type_of_number(run, (uint64_t)ox_int(run, "dtype", absent)));
}

static void random_numbers(ox_run *run) {
  ox_tensor like = {.type = OX_FLOAT32};
  if (run->node->op->most_inputs) {
    like = ox_input(run, 0);
  } else {
    like.rank = ox_shape_of_list(run, ox_ints(run, "shape"), like.shape);
  }
  const samebits_op op = (samebits_op)ox_variant(run);
  const bool normal = op == SAMEBITS_RANDOM_NORMAL;
  const float offset = ox_real(run, normal ? "mean" : "low", 0);
  ox_tensor scale = ox_real_tensor(run, ox_real(run, normal ? "scale" : "high", 1));
  scale = normal ? scale : ox_by_real(run, SAMEBITS_SUBTRACT, scale, offset);
  ox_tensor y = draw(run, op, like.rank, like.shape, real_seed(run));
  y = ox_by_real(run, SAMEBITS_ADD, ox_binary(run, SAMEBITS_MULTIPLY, y, scale), offset);
  ox_output(run, 0, as_dtype(run, y, like.type));
}

static void bernoulli(ox_run *run) {
  const ox_tensor p = ox_input(run, 0);
  const ox_tensor u = draw(run, SAMEBITS_RANDOM_UNIFORM, p.rank, p.shape, real_seed(run));
  ox_output(run, 0, as_dtype(run, ox_binary(run, OX_LESS, u, ox_cast(run, p, OX_FLOAT32)), p.type));
}

static void multinomial(ox_run *run) {
  const ox_tensor logits = ox_float(run, 0);
  ox_require_rank(run, logits, 2, 2);
  const size_t rows = logits.shape[0];
  const size_t samples = ox_size(run, ox_int(run, "sample_size", 1));
  const ox_tensor sums = OX_APPLY(run, (.op = SAMEBITS_CUMULATIVE_SUM, .axis = 1),
                                  OX_APPLY(run, (.op = SAMEBITS_SOFTMAX), logits));
  OX_REQUIRE(run, logits.shape[1], "there are no classes");
  ox_tensor u = draw(run, SAMEBITS_RANDOM_UNIFORM, OX_SHAPE(samples, rows, 1), real_seed(run));
  u = ox_binary(run, SAMEBITS_MULTIPLY, u, ox_narrow(sums, 1, logits.shape[1] - 1, 1));
  const ox_tensor passed = ox_cast(run, ox_binary(run, OX_GREATER, sums, u), OX_FLOAT32);
  ox_output(run, 0,
            as_dtype(run, ox_transpose(OX_APPLY(run, (.op = SAMEBITS_ARGMAX), passed)), OX_INT32));
}

static void dropout(ox_run *run) {
  ox_tensor x = ox_input(run, 0);
  const ox_type mask_type = ox_opset(run) < 10 ? x.type : OX_BOOL;
  ox_tensor kept = ox_expand(run, ox_cast(run, ox_int_tensor(run, 1), OX_BOOL), x.rank, x.shape);
  if (ox_input_int(run, 2, 0)) {
    const float ratio = ox_input_real(run, 1, 0.5F);
    const ox_tensor share = ox_by_real(run, SAMEBITS_SUBTRACT, ox_real_tensor(run, 1), ratio);
    const uint64_t seed = (uint64_t)ox_int(run, "seed", 0);
    kept = draw(run, SAMEBITS_RANDOM_UNIFORM, x.rank, x.shape, seed);
    kept = ox_by_real(run, OX_GREATER_OR_EQUAL, kept, ratio);
    x = ox_where(run, kept, ox_binary(run, SAMEBITS_DIVIDE, ox_float(run, 0), share),
                 ox_real_tensor(run, 0));
  }
  ox_output(run, 0, x);
  ox_output(run, 1, ox_cast(run, kept, mask_type));
}

#define RANDOM(...) OX_OP(__VA_ARGS__, .never_folded = true)

const ox_operator ox_generators_operators[] = {
    RANDOM("Bernoulli", bernoulli, 1, "dtype seed"),
    OX_OP("ConstantOfShape", constant_of_shape, 1, "value"),
    RANDOM("Dropout", dropout, 3, "ratio seed"),
    RANDOM("Multinomial", multinomial, 1, "dtype sample_size seed"),
    RANDOM("RandomNormal", random_numbers, 0, "dtype mean scale seed shape",
           SAMEBITS_RANDOM_NORMAL),
    RANDOM("RandomNormalLike", random_numbers, 1, "dtype mean scale seed", SAMEBITS_RANDOM_NORMAL),
    RANDOM("RandomUniform", random_numbers, 0, "dtype high low seed shape",
           SAMEBITS_RANDOM_UNIFORM),
    RANDOM("RandomUniformLike", random_numbers, 1, "dtype high low seed", SAMEBITS_RANDOM_UNIFORM),
    OX_OP("Range", range, 3, "stash_type"),
    OX_END};
