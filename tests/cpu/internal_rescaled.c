/* A matmul with many subnormals in x runs on rescaled copies. A caller's scratch prevents that, so
 * such a call gives the bits to expect. */
#include <math.h>
#include <stdlib.h>

#include "core/float_bits.h"
#include "cpu/matmul/plan.h"
#include "support/problem.h"

/* Half of x is subnormal or nearly so, and so is the whole of every third row, with its sums. */
static problem *with_subnormals(samebits_matmul_desc shape, rng *rng) {
  problem *p = new_matmul(shape, BEFORE_GUARD);
  fill_random(p->x.values, p->x.count, rng, DATA_ORDINARY, shape.k);
  fill_random(p->w.values, p->w.count, rng, DATA_ORDINARY, shape.k);
  for (size_t i = 0; i < p->x.count; i++) {
    const uint32_t tiny = (uint32_t)random_in(rng, 0, 0xffffff) >> random_in(rng, 0, 23);
    if (i / shape.k % 3 == 0 || one_in(rng, 2))
      p->x.values[i] = sb_float(tiny | (sb_bits(p->x.values[i]) & 0x80000000U));
  }
  return p;
}

static void check_rescaling(problem *p, bool runs) {
  samebits_context *context = isa_context(0);
  const size_t bytes = scratch_bytes(p, context, NULL);
  void *scratch = malloc(bytes);
  mark_unwritten(p->expected, p->out.count);
  assert_ok(solve(p, context, (extras){NULL, scratch, bytes, p->expected}));
  free(scratch);
  sb_matmul_plan plan;
  assert_ok(sb_plan_matmul(context, &p->matmul, &plan));
  cr_assert(sb_run_rescaled(context, &p->matmul, &plan) == runs, "%s", p->name);
  check_with(p, context, NO_EXTRAS);
}

Test(rescaled, copies_change_no_bit_in_any_layout_or_number_of_blocks) {
  rng rng = {84};
  const samebits_matmul_desc shapes[] = {
      {.m = 128, .n = 131, .k = 133, .zero_extended = 1},
      {.m = 130, .n = 128, .k = 135, .w_layout = SAMEBITS_W_KN, .w_stride = 140},
      {.m = 129, .n = 129, .k = 128, .x_stride = 131, .w_stride = 130, .out_stride = 133},
      {.m = 385, .n = 128, .k = 4096},
  };
  for (size_t i = 0; i < SB_COUNT(shapes); i++) {
    problem *p = with_subnormals(shapes[i], &rng);
    const buffer residual = new_buffer(p->out.count, BEFORE_GUARD);
    fill_random(residual.values, residual.count, &rng, DATA_ORDINARY, 8);
    p->matmul.residual = i % 2 ? residual.values : NULL;
    p->matmul.activation = i == 1 ? SAMEBITS_RELU : SAMEBITS_IDENTITY;
    check_rescaling(p, true);
    free_buffer(residual);
    free_problem(p);
  }
}

Test(rescaled, a_copy_that_would_overflow_or_round_is_not_used) {
  const struct {
    float x, w;
    bool runs;
  } cases[] = {
      {0x1.fffffep103f, 1, true},   {-0x1p104f, 0x1p-30f, true}, {INFINITY, -0.0f, true},
      {1, -0x1.000002p-102f, true}, {1, 0x1p-149f, false},       {NAN, INFINITY, true},
      {1, 0x1.fffffep-103f, false},
  };
  rng rng = {85};
  for (size_t i = 0; i < SB_COUNT(cases); i++) {
    problem *p = with_subnormals((samebits_matmul_desc){.m = 128, .n = 128, .k = 128}, &rng);
    p->x.values[p->x.count - 1] = cases[i].x;
    p->w.values[p->w.count - 1] = cases[i].w;
    check_rescaling(p, cases[i].runs);
    free_problem(p);
  }
}
