/* Agreeing with the evaluator proves the order. These show that the order computes the right thing,
 * by formulas that owe nothing to the evaluator. */
#include "support/evaluator.h"
#include "support/samples.h"

#include <float.h>
#include <math.h>

typedef struct reference {
  double sum, magnitude;
} reference;

static void add_term(reference *reference, double term) {
  reference->sum += term;
  reference->magnitude += fabs(term);
}

/* No term is rounded more often than its product, its chain, the joins, the tail and the bias. */
static void assert_near(const problem *p, size_t index, reference reference) {
  size_t roundings = 1 + p->k / spec_order.lanes + 2 * spec_order.lanes;
  double bound = (double)roundings * FLT_EPSILON / 2 * reference.magnitude;
  cr_assert(fabs(p->out.values[index] - reference.sum) <= bound, "%s: value %zu is %.9g, not %.9g",
            p->name, index, p->out.values[index], reference.sum);
}

Test(accuracy, linear_is_within_the_rounding_bound_of_doubles) {
  const size_t m = 9, n = 21;
  rng rng = {20};
  for (size_t k = 1; k < 5000; k = 3 * k + 2) {
    problem *p = new_matmul((samebits_matmul_desc){.m = m, .n = n, .k = k}, ON_HEAP);
    randomise_as(p, &rng, k % 4 == 1 ? DATA_ORDINARY : DATA_WIDE_EXPONENTS);
    FOR_EACH_ISA(context) {
      mark_unwritten(p->out.values, p->out.count);
      assert_ok(samebits_linear(context, m, n, k, p->x.values, p->w.values, p->bias.values,
                                p->out.values));
      for (size_t i = 0; i < m * n; i++) {
        reference reference = {0};
        add_term(&reference, p->bias.values[i % n]);
        for (size_t term = 0; term < k; term++)
          add_term(&reference,
                   (double)p->x.values[i / n * k + term] * p->w.values[i % n * k + term]);
        assert_near(p, i, reference);
      }
    }
    free_problem(p);
  }
}

Test(accuracy, convolution_is_within_the_rounding_bound_of_doubles) {
  enum { IN = 11, OUT = 7, SIZE = 12, KERNEL = 3, STRIDE = 2, PAD = 1, OUT_SIZE = 6 };
  rng rng = {21};
  problem *p = new_conv(square_conv(IN, OUT, 1, SIZE, KERNEL, STRIDE, PAD), ON_HEAP);
  randomise_as(p, &rng, DATA_ORDINARY);
  p->conv.bias = p->bias.values;
  FOR_EACH_ISA(context) {
    assert_ok(solve(p, context, NO_EXTRAS));
    for (int i = 0; i < OUT * OUT_SIZE * OUT_SIZE; i++) {
      int channel = i / (OUT_SIZE * OUT_SIZE);
      reference reference = {0};
      add_term(&reference, p->bias.values[channel]);
      for (int term = 0; term < IN * KERNEL * KERNEL; term++) {
        int row = i / OUT_SIZE % OUT_SIZE * STRIDE + term / KERNEL % KERNEL - PAD;
        int column = i % OUT_SIZE * STRIDE + term % KERNEL - PAD;
        if (row >= 0 && row < SIZE && column >= 0 && column < SIZE)
          add_term(&reference,
                   (double)p->x.values[(term / (KERNEL * KERNEL) * SIZE + row) * SIZE + column] *
                       p->w.values[channel * IN * KERNEL * KERNEL + term]);
      }
      assert_near(p, (size_t)i, reference);
    }
  }
  free_problem(p);
}
