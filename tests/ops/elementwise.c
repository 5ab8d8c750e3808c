/* The elementwise ops of samebits_apply(), alone and in chains, against their recipes. */
#include "support/buffer.h"
#include "support/data.h"
#include "support/functions.h"
#include "support/platform.h"
#include "support/recipes.h"
#include "support/refusal.h"

#include <math.h>
#include <stdlib.h>

enum { INPUTS = 8, STEPS = 12, RANK = 4, COLUMNS = 6 };

static const size_t float64_ops[] = {SAMEBITS_ADD,    SAMEBITS_SUBTRACT, SAMEBITS_MULTIPLY,
                                     SAMEBITS_DIVIDE, SAMEBITS_SQRT,     SAMEBITS_EXP,
                                     SAMEBITS_LOG,    SAMEBITS_SIN,      SAMEBITS_COS};

typedef struct {
  samebits_tensor view;
  buffer memory;
} tensor;

/* With its axes in any order, some reversed or spread out, and flush against a guard page. An input
 * may also have axes of size 1, or repeat along some, or lack the first. */
static tensor new_tensor(rng *rng, const size_t *shape, size_t dtype, bool is_input) {
  tensor t = {.view = {.dtype = dtype, .rank = RANK}};
  const bool plain = one_in(rng, 2), broadcasts = is_input && one_in(rng, 2);
  size_t order[RANK] = {3, 2, 1, 0}, span = 1, first = 0;
  for (size_t i = 0; !plain && i < RANK; i++) {
    const size_t j = random_in(rng, i, RANK - 1), axis = order[j];
    order[j] = order[i];
    order[i] = axis;
  }
  for (size_t i = 0; i < RANK; i++) {
    const size_t axis = order[i], size = broadcasts && one_in(rng, 2) ? 1 : shape[axis];
    const size_t stride = span * (!plain && one_in(rng, 6) ? 2 : 1);
    const bool reversed = !plain && one_in(rng, 6), repeats = size == 1 && one_in(rng, 4);
    t.view.shape[axis] = repeats ? shape[axis] : size;
    t.view.strides[axis] = repeats ? 0 : reversed ? -(ptrdiff_t)stride : (ptrdiff_t)stride;
    first += reversed ? (size - 1) * stride : 0;
    span += (size - 1) * stride;
  }
  while (is_input && t.view.rank && t.view.shape[0] == 1 && one_in(rng, 2)) {
    t.view.rank--;
    memmove(t.view.shape, t.view.shape + 1, RANK * sizeof *t.view.shape);
    memmove(t.view.strides, t.view.strides + 1, RANK * sizeof *t.view.strides);
  }
  const size_t floats = dtype == SAMEBITS_FLOAT64 ? 2 : 1;
  t.memory = new_buffer(span * floats, one_in(rng, 2) ? AFTER_GUARD : BEFORE_GUARD);
  t.view.data = t.memory.values + first * floats;
  const data_kind kind = one_in(rng, 2) ? DATA_SPECIAL : DATA_CANCELLING;
  for (size_t i = 0; i < span; i++) {
    const float value = random_value(rng, kind, 1);
    const double wide = value / 3.0;
    memcpy(t.memory.values + i * floats, floats == 1 ? (void *)&value : &wide,
           floats * sizeof value);
  }
  return t;
}

static char *element(const samebits_tensor *view, const size_t *shape, size_t index) {
  ptrdiff_t offset = 0;
  for (size_t back = 1; back <= view->rank; index /= shape[RANK - back], back++) {
    const size_t axis = view->rank - back;
    offset += (ptrdiff_t)(index % shape[RANK - back] % view->shape[axis]) * view->strides[axis];
  }
  return (char *)view->data + offset * (view->dtype == SAMEBITS_FLOAT64 ? 8 : 4);
}

typedef struct {
  size_t dtype, shape[RANK], input_count, step_count;
  tensor inputs[INPUTS], out;
  float steps[STEPS][COLUMNS];
} problem;

static void expect(const problem *p, size_t index, void *result) {
  const size_t bytes = p->dtype == SAMEBITS_FLOAT64 ? 8 : 4;
  union {
    float narrow;
    double wide;
  } values[INPUTS + STEPS] = {{0}};
  for (size_t i = 0; i < p->input_count; i++)
    memcpy(&values[i], element(&p->inputs[i].view, p->shape, index), bytes);
  for (int s = 0; s < (int)p->step_count; s++) {
    const float *step = p->steps[s];
    const size_t op = (size_t)step[0];
    const int x = (int)step[1] + (step[1] < 0 ? INPUTS + s : 0);
    const int y = (int)step[2] + (step[2] < 0 ? INPUTS + s : 0);
    const float second = sb_op_is(op, SB_BINARY) ? values[y].narrow : step[3];
    if (bytes == 8)
      values[INPUTS + s].wide = evaluate_float64(op, values[x].wide, values[y].wide);
    else
      values[INPUTS + s].narrow =
          evaluate_function(op, (float[]){values[x].narrow, second, step[4], step[5]});
  }
  memcpy(result, &values[INPUTS + p->step_count - 1], bytes);
}

static void add_step(problem *p, rng *rng, size_t op, bool any_operands) {
  float *step = p->steps[p->step_count];
  step[0] = (float)op;
  for (size_t i = 0; i < (sb_op_is(op, SB_BINARY) ? 2U : 1U); i++) {
    const size_t value = random_in(rng, 0, p->input_count + p->step_count - 1);
    step[1 + i] = any_operands ? (float)value - (float)p->step_count : (float)i;
  }
  for (size_t i = 0; i < sb_operations[op].parameters; i++)
    step[3 + i] = random_value(rng, DATA_ORDINARY, 1);
  p->step_count++;
}

/* One input has the whole shape, and so decides the result's. */
static void check(problem *p, rng *rng, size_t number, samebits_context *context, bool as_chain) {
  const bool in_place = one_in(rng, 4);
  const size_t whole = random_in(rng, 0, p->input_count - 1);
  for (size_t i = 0; i < p->input_count; i++)
    p->inputs[i] = new_tensor(rng, p->shape, p->dtype, i != whole);
  p->out = in_place ? p->inputs[whole] : new_tensor(rng, p->shape, p->dtype, false);
  const size_t bytes = p->out.memory.count * sizeof(float);
  char *expected = memcpy(allocate(bytes), p->out.memory.values, bytes);
  for (size_t i = 0; i < p->shape[0] * p->shape[1] * p->shape[2] * p->shape[3]; i++)
    expect(p, i, expected + (element(&p->out.view, p->shape, i) - (char *)p->out.memory.values));

  const samebits_tensor steps = {
      p->steps, SAMEBITS_FLOAT32, 2, {p->step_count, COLUMNS}, {COLUMNS, 1}};
  samebits_apply_desc desc = {sizeof desc, SAMEBITS_CHAIN, {&steps}, {&p->out.view}};
  for (size_t i = 0; i < p->input_count; i++)
    desc.inputs[as_chain + i] = &p->inputs[i].view;
  if (!as_chain) {
    desc.op = (size_t)p->steps[0][0];
    desc.alpha = p->steps[0][3];
    desc.beta = p->steps[0][4];
    desc.gamma = p->steps[0][5];
  }
  assert_ok(samebits_apply(context, &desc));
  cr_assert(memcmp(p->out.memory.values, expected, bytes) == 0, "case %zu on %s", number,
            samebits_context_isa(context));
  free(expected);
  for (size_t i = 0; i < p->input_count; i++)
    free_buffer(p->inputs[i].memory);
  if (!in_place)
    free_buffer(p->out.memory);
}

static void draw_shape(rng *rng, size_t *shape, size_t elements) {
  const size_t first = random_in(rng, 0, RANK - 1);
  for (size_t i = 0; i < RANK; i++) {
    const size_t most = one_in(rng, 3) ? 3 : one_in(rng, 2) ? 70 : elements;
    const size_t size = random_in(rng, 1, most < elements ? most : elements);
    shape[(first + i) % RANK] = size;
    elements /= size;
  }
}

static samebits_context *any_isa(rng *rng) {
  size_t count = 0;
  while (isa_context(count))
    count++;
  return isa_context(random_in(rng, 0, count - 1));
}

static size_t cheap_op(rng *rng) {
  for (;;) {
    const size_t op = nth_op(one_in(rng, 2) ? SB_BINARY : SB_ELEMENTWISE, random_in(rng, 0, 999));
    if (!sb_operations[op].has_polynomial)
      return op;
  }
}

static void check_alone(rng *rng, size_t number, size_t op, size_t dtype, size_t elements) {
  problem p = {.dtype = dtype, .input_count = sb_op_is(op, SB_BINARY) ? 2 : 1};
  draw_shape(rng, p.shape, elements);
  add_step(&p, rng, op, false);
  check(&p, rng, number, any_isa(rng), false);
}

Test(elementwise, every_op_broadcasts_and_takes_any_strides) {
  rng rng = {1101};
  for (size_t i = 0; i < scaled(700); i++)
    check_alone(&rng, i, nth_op(SB_ELEMENTWISE, i), SAMEBITS_FLOAT32, 150);
  for (size_t i = 0; i < scaled(150); i++)
    check_alone(&rng, i, float64_ops[i % COUNT_OF(float64_ops)], SAMEBITS_FLOAT64, 150);
}

Test(elementwise, any_layout_may_span_several_blocks) {
  rng rng = {1102};
  for (size_t i = 0; i < scaled(300); i++)
    check_alone(&rng, i, SAMEBITS_SUBTRACT, i % 4 ? SAMEBITS_FLOAT32 : SAMEBITS_FLOAT64, 6000);
}

Test(elementwise, a_chain_has_the_bits_of_its_steps) {
  rng rng = {1103};
  for (size_t i = 0; i < scaled(300); i++) {
    const bool wide = i % 8 == 0, large = i % 3 == 0;
    problem p = {.dtype = wide ? SAMEBITS_FLOAT64 : SAMEBITS_FLOAT32};
    p.input_count = random_in(&rng, 1, one_in(&rng, 4) ? INPUTS : 3);
    draw_shape(&rng, p.shape, large ? 3000 : 100);
    for (size_t left = random_in(&rng, 1, STEPS); left > 0; left--) {
      const size_t pick = random_in(&rng, 0, 999);
      const size_t narrow = large ? cheap_op(&rng) : nth_op(SB_ELEMENTWISE, pick);
      add_step(&p, &rng, wide ? float64_ops[pick % (large ? 4 : 9)] : narrow, true);
    }
    check(&p, &rng, i, any_isa(&rng), true);
  }
}

Test(elementwise, threads_share_a_chain) {
  samebits_context *context = new_context(NULL, 3);
  rng rng = {1104};
  for (size_t i = 0; i < scaled(10); i++) {
    problem p = {.shape = {1 + i % 2, 1, i % 3 ? 151 : 1, i % 3 ? 203 : 30011}, .input_count = 2};
    for (size_t step = 0; step < STEPS; step++)
      add_step(&p, &rng, step % 2 ? SAMEBITS_SUBTRACT : SAMEBITS_MAXIMUM, true);
    check(&p, &rng, i, context, true);
  }
  samebits_context_free(context);
}

/* ---- Small chains */

static samebits_status run_chain(const float *steps, size_t count, size_t columns, size_t dtype) {
  const samebits_tensor table = {
      (float *)steps, SAMEBITS_FLOAT32, 2, {count, columns}, {(ptrdiff_t)columns, 1}};
  static _Alignas(double) float values[3][2] = {{0}, {-1}, {1}};
  const samebits_tensor zero = {values[0], dtype}, minus_one = {values[1], dtype},
                        one = {values[2], dtype};
  const samebits_tensor out = {memory[1], dtype};
  const samebits_apply_desc desc = {
      sizeof desc, SAMEBITS_CHAIN, {&table, &zero, &minus_one, NULL, &one}, {&out}};
  mark_memory();
  return samebits_apply(NULL, &desc);
}

Test(elementwise, a_chain_stores_each_zero_as_the_step_alone_would) {
  assert_ok(run_chain((float[]){SAMEBITS_MULTIPLY, 0, 1, SAMEBITS_DIVIDE, 3, -1}, 2, 3, 0));
  cr_assert(memory[1][0] == INFINITY, "%g is not Inf", memory[1][0]);
  assert_ok(run_chain((float[]){SAMEBITS_NEGATE, 0, 0, SAMEBITS_DIVIDE, 3, -1}, 2, 3, 0));
  cr_assert(memory[1][0] == -INFINITY, "%g is not -Inf", memory[1][0]);
}

Test(elementwise, a_bad_step_is_refused) {
  const struct {
    float step[COLUMNS];
    const char *field;
  } cases[] = {
      {{NO_OP}, "op"},
      {{SAMEBITS_SUM}, "op"},
      {{SAMEBITS_CHAIN}, "op"},
      {{-1}, "op"},
      {{1.5f}, "op"},
      {{NAN}, "op"},
      {{SAMEBITS_EXP, 2}, "x"},
      {{SAMEBITS_EXP, 8}, "x"},
      {{SAMEBITS_EXP, -2}, "x"},
      {{SAMEBITS_EXP, 1e-40f}, "x"},
      {{SAMEBITS_ADD, 0, INFINITY}, "y"},
      {{SAMEBITS_EXP, 0, 1}, "exp"},
      {{SAMEBITS_CELU, 0, 0, 1, 1}, "celu"},
  };
  float steps[65][COLUMNS] = {{SAMEBITS_RELU}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    memcpy(steps[1], cases[i].step, sizeof *steps);
    assert_refused_cleanly(run_chain(steps[0], 2, COLUMNS, 0), INVALID, cases[i].field);
  }
  memset(steps[1], 0, sizeof *steps);
  assert_ok(run_chain(steps[0], 64, COLUMNS, 0));
  assert_refused_cleanly(run_chain(steps[0], 65, COLUMNS, 0), INVALID, "steps");
  assert_refused_cleanly(run_chain(steps[0], 0, COLUMNS, 0), INVALID, "steps");
  assert_refused_cleanly(run_chain(steps[0], 1, 2, 0), INVALID, "steps");
  assert_refused_cleanly(run_chain(steps[0], 1, 7, 0), INVALID, "steps");
  assert_refused_cleanly(run_chain(steps[0], 1, 3, SAMEBITS_FLOAT64), INVALID, "relu");
}

Test(elementwise, operands_that_do_not_agree_are_refused) {
  const samebits_tensor x = {memory[1], 0, 1, {3}, {1}}, out = {memory[5], 0, 1, {3}, {1}};
  samebits_tensor y = {memory[3], 0, 1, {2}, {1}};
  const samebits_apply_desc desc = {sizeof desc, SAMEBITS_ADD, {&x, &y}, {&out}};
  mark_memory();
  assert_refused_cleanly(samebits_apply(NULL, &desc), INVALID, "broadcast");
  y = (samebits_tensor){memory[3], SAMEBITS_FLOAT64};
  assert_refused_cleanly(samebits_apply(NULL, &desc), INVALID, "y");
  samebits_elementwise_desc rows = {SAMEBITS_CLIP, 1, 3, memory[1], NULL, memory[5]};
  assert_refused_cleanly(samebits_elementwise(NULL, &rows), INVALID, "parameters");
  rows.op = SAMEBITS_EXP;
  rows.parameters = memory[3];
  assert_refused_cleanly(samebits_elementwise(NULL, &rows), INVALID, "parameters");
}

Test(elementwise, forgotten_parameters_are_refused) {
  const samebits_tensor x = {memory[1], 0, 1, {3}, {1}}, out = {memory[5], 0, 1, {3}, {1}};
  samebits_apply_desc desc = {sizeof desc, SAMEBITS_CELU, {&x}, {&out}};
  mark_memory();
  assert_refused_cleanly(samebits_apply(NULL, &desc), INVALID, "alpha");
  desc.op = SAMEBITS_SOFTPLUS;
  assert_refused_cleanly(samebits_apply(NULL, &desc), INVALID, "alpha");
  desc.op = SAMEBITS_ELU;
  desc.alpha = 1;
  assert_refused_cleanly(samebits_apply(NULL, &desc), INVALID, "gamma");
}
