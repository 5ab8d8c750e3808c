/* Plans an op that has a program, and takes each group of rows through its steps. */
#include "core/float_bits.h"
#include "cpu/costs.h"
#include "cpu/rows/passes.h"
#include "cpu/walk.h"
#include "ops/operations.h"

static bool any_set(const float *conditions, size_t rows) {
  uint32_t any = 0;
  for (size_t i = 0; i < rows; i++) {
    any |= sb_bits(conditions[i]);
  }
  return any != 0;
}

static void start_group(const sb_program_plan *plan, const ptrdiff_t *offsets, sb_group *group) {
  /* For an operand that is absent or empty. Adding -0 changes nothing. */
  static const float stand_ins[SB_ROW_OPERANDS] = {[SB_ROW_WEIGHT] = 1, [SB_ROW_BIAS] = -0.0F};
  const sb_row_layout *layout = plan->groups.layout;
  for (size_t i = 0; i < SB_ROW_OPERANDS; i++) {
    group->data[i] =
        layout->data[i] ? (float *)layout->data[i] + offsets[i] : (float *)&stand_ins[i];
    group->strides[i] = layout->data[i] ? layout->rows.axes->steps[i] : 0;
  }
  group->slots.n = (float)plan->n;
  group->slots.epsilon = plan->recipe->epsilon;
  group->slots.freedom = (float)((double)plan->n - plan->recipe->correction);
}

static void run_steps(const sb_group_job *job, char *scratch, const ptrdiff_t *offsets,
                      size_t rows) {
  const sb_program_plan *plan = (const sb_program_plan *)job;
  _Alignas(SB_CACHE_LINE) sb_group group;
  double totals[SB_GROUP_ROWS];
  group.plan = plan;
  group.rows = rows;
  group.scratch = (float *)scratch;
  start_group(plan, offsets, &group);
  if (plan->gathered >= plan->n) {
    sb_move_terms(&group, SB_ROW_X, (sb_range){0, plan->n});
  }
  size_t output = SB_ROW_OUT;
  for (const sb_row_step *step = sb_row_programs[plan->recipe->op]; step->kind; step++) {
    float *target = group.slots.of[step->target];
    if (step->kind == SB_STEP_NUMBERS) {
      plan->isa->passes[step->kernel].numbers(&group.slots, rows);
    } else if (step->kind == SB_STEP_STORE) {
      sb_store_group(&group, step);
    } else if (step->kind == SB_STEP_RESULT) {
      if (job->layout->data[output]) {
        sb_copy_elements(group.data[output], group.strides[output] * (ptrdiff_t)sizeof *target,
                         target, sizeof *target, rows, sizeof *target);
      }
      output++;
    } else if (step->condition && !any_set(group.slots.of[step->condition], rows)) {
      for (size_t i = 0; i < rows; i += SB_SLOT_UNIT) {
        memset(target + i, 0, SB_SLOT_UNIT * sizeof *target);
      }
    } else {
      memset(target + (rows - 1) / SB_SLOT_UNIT * SB_SLOT_UNIT, 0, SB_SLOT_UNIT * sizeof *target);
      sb_reduce_group(&group, step, totals);
      for (size_t i = 0; step->kind == SB_STEP_FIRST && i < rows; i++) {
        int64_t *positions = (int64_t *)job->layout->data[output] + offsets[output];
        positions[(ptrdiff_t)i * group.strides[output]] = (int64_t)totals[i];
      }
    }
  }
  if (plan->gathered && plan->writes_rows) {
    sb_move_terms(&group, SB_ROW_OUT, (sb_range){0, plan->n});
  }
}

/* A long row fills the adders with its own blocks, and is better off alone in the cache. */
static size_t rows_along(size_t n) {
  if (n >= SB_LEAST_GROUP_ROWS * sb_block_terms) {
    return 1;
  }
  const size_t fit = sb_min(sb_rows_in(SB_ROW_GROUP_BYTES, n), SB_GROUP_ROWS);
  return sb_max(fit - fit % SB_LEAST_GROUP_ROWS, SB_LEAST_GROUP_ROWS);
}

samebits_status sb_run_row_program(const samebits_context *context, const sb_row_recipe *recipe,
                                   sb_row_layout *layout) {
  sb_program_plan plan;
  plan.isa = context->kernels;
  plan.recipe = recipe;
  const size_t n = plan.n = layout->terms.count;
  plan.writes_rows = !sb_operations[recipe->op].reduces;
  sb_axes_of(&layout->terms, SB_ROW_X, &plan.own[SB_ROW_X]);
  sb_axes_of(&layout->terms, SB_ROW_OUT, &plan.own[SB_ROW_OUT]);
  const bool across = sb_choose_group_axis(layout, plan.writes_rows);
  const bool along =
      sb_is_dense(&plan.own[SB_ROW_X]) && (!plan.writes_rows || sb_is_dense(&plan.own[SB_ROW_OUT]));
  plan.direction = across ? SB_ACROSS : SB_ALONG;
  plan.gathered = across || along ? 0 : plan.writes_rows ? n : sb_min(n, sb_block_terms);

  const size_t size = layout->rows.axes->size;
  const size_t rows = sb_min(size, across ? SB_GROUP_ROWS : rows_along(n));
  plan.groups = (sb_group_job){.layout = layout, .most_rows = rows, .visit = run_steps};
  sb_reserve(&plan.groups.job.worker_bytes, sb_multiply(rows, plan.gathered), sizeof(float));

  const uint64_t ticks =
      sb_op_ticks(plan.isa, recipe->op) + (plan.gathered ? sb_gather_ticks(1) : 0);
  const size_t groups = layout->rows.count / size * sb_divide_up(size, rows);
  plan.sharing = NULL;
  samebits_context outer = *context;
  if (!plan.gathered && n >= SB_LEAST_SHARED_BLOCKS * sb_block_terms && groups < context->threads) {
    plan.sharing = context;
    outer.threads = 1;
  }
  return sb_run_groups(&outer, &plan.groups, across, ticks);
}
