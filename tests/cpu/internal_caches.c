/* Plans for other CPUs' caches, whichever this one has. `make bench-misses` counts their misses. */
#include "cpu/matmul/plan.h"
#include "cpu/weights.h"
#include "support/samples.h"

static const struct {
  size_t l1, l2;
} kib[] = {{32, 512}, {32, 1024}, {48, 1024}, {48, 1280}, {48, 2048}, {64, 1024}};

static samebits_context with_caches(const samebits_context *context, size_t index) {
  samebits_context changed = *context;
  changed.threads = 1;
  changed.l1_bytes = kib[index].l1 * SB_KIB;
  changed.cache_bytes = kib[index].l2 * SB_KIB;
  return changed;
}

/* What the tiles read again and again, before they move on to other operands. */
static size_t reused_floats(const sb_matmul_plan *plan) {
  const sb_kernels *isa = plan->isa;
  const size_t rows = sb_largest_block(&plan->job.grid.rows);
  if (plan->form == SB_FORM_DOT) {
    return rows * (plan->pieces.terms ? plan->pieces.terms : plan->shape.k) +
           sb_pieces_floats(isa, rows, &plan->pieces);
  }
  const sb_passes *passes = &plan->passes;
  if (!passes->turns) {
    return sb_strip_columns(isa) * plan->shape.k;
  }
  return passes->turns * (passes->rows + sb_strip_columns(isa)) +
         (passes->swept_stride ? 0 : sb_saved_floats(isa, passes));
}

Test(caches, a_matmul_reuses_no_more_than_the_second_level_holds_and_bounds_its_scratch) {
  rng rng = {80};
  for (size_t i = 0; i < 600; i++) {
    samebits_matmul_desc shape = {.w_layout = i % 2};
    shape.m = random_in(&rng, 16, (size_t)16 << random_in(&rng, 1, 9));
    shape.n = random_in(&rng, 64, (size_t)64 << random_in(&rng, 1, 7));
    shape.k = random_in(&rng, 8, (size_t)8 << random_in(&rng, 1, 12));
    FOR_EACH_ISA(context) {
      const samebits_context other = with_caches(context, i / 2 % COUNT_OF(kib));
      sb_matmul_plan plan;
      size_t bytes = 0;
      assert_ok(sb_plan_matmul(&other, &shape, &plan));
      assert_ok(sb_job_scratch_bytes(&plan.job, &bytes));
      cr_assert(bytes <= SB_KEPT_SCRATCH_BYTES, "%zux%zux%zu on %s needs %zu bytes", shape.m,
                shape.n, shape.k, samebits_context_isa(context), bytes);
      /* Emulated arithmetic is slower than any memory. */
      cr_assert(plan.isa->emulates_fma || reused_floats(&plan) * sizeof(float) <= other.cache_bytes,
                "%zux%zux%zu on %s reuses %zu floats", shape.m, shape.n, shape.k,
                samebits_context_isa(context), reused_floats(&plan));
    }
  }
}

Test(caches, widening_packed_weights_bounds_its_scratch) {
  for (size_t k = 1024; k <= sb_min(1 << 20, SIZE_MAX / 16 / 4096); k += k / 2) {
    for (size_t m = 5; m < 3000; m *= 3) {
      const sb_weights packed = {
          {samebits_context_isa(isa_context(0)), 1, 4096, k, SAMEBITS_BFLOAT16, 0},
          .in_panels = true};
      const samebits_matmul_desc shape = {.m = m, .n = 4096, .k = k, .packed_w = &packed.shape};
      const samebits_context other = with_caches(isa_context(0), m % COUNT_OF(kib));
      size_t bytes = 0;
      assert_ok(samebits_matmul_scratch_bytes(&other, &shape, &bytes));
      cr_assert(bytes <= SB_KEPT_SCRATCH_BYTES, "%zu rows of %zu need %zu bytes", m, k, bytes);
    }
  }
}

Test(caches, of_any_size_give_the_same_bits) {
  rng rng = {81};
  const samebits_matmul_desc shapes[] = {
      {.m = 20, .n = 50, .k = 6011},
      {.m = 40, .n = 17, .k = 9001, .w_layout = SAMEBITS_W_KN, .zero_extended = 1},
      {.m = 3, .n = 333, .k = 2500, .w_layout = SAMEBITS_W_KN},
  };
  for (size_t i = 0; i < sb_min(scaled(COUNT_OF(shapes)), COUNT_OF(shapes)); i++) {
    problem *p = randomise(new_matmul(shapes[i], BEFORE_GUARD), &rng);
    for (size_t index = 0; index < sb_min(scaled(COUNT_OF(kib)), COUNT_OF(kib)); index++) {
      samebits_context other = with_caches(isa_context(0), index);
      check_on(p, &other);
    }
    free_problem(p);
  }
}
