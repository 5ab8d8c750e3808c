#include "cpu/rows/passes.h"

#include "cpu/costs.h"
#include "cpu/walk.h"

_Static_assert((SB_ACROSS_STREAMS | SB_MOST_ACROSS_TERMS) % SB_MOST_LANES == 0,
               "a sum pauses only after whole turns");

/* A pass, as a job for threads that share it. Its units are stretches of terms. */
typedef struct pass {
  sb_job job;
  const sb_group *group;
  const sb_row_step *step;
  size_t first, unit, end;
  float *results; /* for each block from `first` on, and each row */
  void (*visit)(const struct pass *self, sb_range terms);
} pass;

static void visit_units(const sb_job *job, sb_worker *worker, const sb_slice *slice) {
  (void)worker;
  const pass *self = (const pass *)job;
  const size_t first = self->first + slice->rows.first * self->unit;
  self->visit(self, (sb_range){first, sb_min(slice->rows.count * self->unit, self->end - first)});
}

static void run_pass(pass *self) {
  const sb_program_plan *plan = self->group->plan;
  if (!plan->sharing) {
    self->visit(self, (sb_range){self->first, self->end - self->first});
    return;
  }
  const size_t rows = self->group->rows;
  self->job.compute = visit_units;
  self->unit = sb_block_terms * (rows == 1 ? SB_LEAST_GROUP_ROWS : 1);
  sb_run_light_job(plan->sharing, &self->job, 1, sb_divide_up(self->end - self->first, self->unit),
                   1, sb_copy_ticks(2 * self->unit * rows));
}

static void point_at_numbers(const sb_group *group, const sb_row_step *step,
                             const float **numbers) {
  for (size_t i = 0; i < SB_PASS_NUMBERS; i++) {
    numbers[i] = group->slots.of[step->numbers[i]];
  }
}

/* ---- Reductions */

/* Of a row's lowest element. Kernels count their offsets from there. */
static ptrdiff_t lowest_offset(const sb_row_axes *axes) {
  ptrdiff_t lowest = 0;
  for (const sb_row_axis *axis = axes->axes; axis < axes->axes + axes->rank; axis++) {
    const ptrdiff_t step = axis->steps[SB_ROW_X];
    lowest += step < 0 ? (ptrdiff_t)(axis->size - 1) * step : 0;
  }
  return lowest;
}

static void reduce_across(const sb_group *group, const sb_row_step *step, sb_range terms,
                          float *results) {
  _Alignas(SB_CACHE_LINE) float lanes[SB_MOST_LANES * SB_GROUP_ROWS];
  size_t offsets[SB_MOST_ACROSS_TERMS];
  const size_t source = step->reads_out ? SB_ROW_OUT : SB_ROW_X;
  const sb_row_axes *axes = &group->plan->own[source];
  const ptrdiff_t lowest = lowest_offset(axes);
  const size_t at_once =
      sb_min(SB_GROUP_ROWS / group->rows * SB_ACROSS_STREAMS, SB_MOST_ACROSS_TERMS);
  sb_reduce_pass call = {
      .rows = group->rows, .x = group->data[source] + lowest, .offsets = offsets, .lanes = lanes};
  call.out = results;
  point_at_numbers(group, step, call.numbers);
  for (; call.first < terms.count; call.first += call.n) {
    const size_t first = terms.first + call.first;
    call.n = sb_min(at_once, terms.count - call.first);
    call.pauses = call.first + call.n < terms.count;
    for (sb_run run = {.first = first}; sb_next_run(axes, first + call.n, &run);) {
      const size_t start = (size_t)(run.offsets[SB_ROW_X] - lowest);
      const size_t apart = (size_t)axes->axes->steps[SB_ROW_X];
      for (size_t i = 0, *table = offsets + (run.first - first); i < run.count; i++) {
        table[i] = start + i * apart;
      }
    }
    group->plan->isa->passes[step->kernel].reduce[SB_ACROSS](&call);
  }
}

/* Reduces so many blocks of `terms.count` each. There are several only of a lone, dense row. */
static void reduce(const sb_group *group, const sb_row_step *step, sb_range terms, size_t blocks,
                   float *results) {
  const sb_program_plan *plan = group->plan;
  if (plan->direction == SB_ACROSS) {
    reduce_across(group, step, terms, results);
    return;
  }
  const size_t source = step->reads_out ? SB_ROW_OUT : SB_ROW_X;
  sb_reduce_pass call;
  call.rows = group->rows * blocks;
  call.n = terms.count;
  call.out = results;
  point_at_numbers(group, step, call.numbers);
  if (plan->gathered && plan->gathered < plan->n) {
    sb_move_terms(group, SB_ROW_X, terms);
    terms.first = 0;
  }
  const ptrdiff_t stride = plan->gathered ? (ptrdiff_t)plan->gathered : group->strides[source];
  call.x = (plan->gathered ? group->scratch : group->data[source]) + terms.first;
  call.stride = blocks > 1 ? (ptrdiff_t)terms.count : stride;
  call.number_step = blocks == 1;
  plan->isa->passes[step->kernel].reduce[SB_ALONG](&call);
}

static void reduce_blocks(const pass *self, sb_range terms) {
  const sb_group *group = self->group;
  const bool at_once =
      group->rows == 1 && group->plan->direction == SB_ALONG && !group->plan->gathered;
  float *results = self->results + (terms.first - self->first) / sb_block_terms * group->rows;
  while (terms.count > 0) {
    const size_t length = sb_min(terms.count, sb_block_terms);
    const size_t blocks = at_once ? terms.count / length : 1;
    reduce(group, self->step, (sb_range){terms.first, length}, blocks, results);
    results += blocks * group->rows;
    terms = (sb_range){terms.first + blocks * length, terms.count - blocks * length};
  }
}

static void reduce_long_rows(const sb_group *group, const sb_row_step *step, double *totals) {
  float results[SB_PARTIAL_RESULTS];
  const size_t n = group->plan->n, batch = SB_PARTIAL_RESULTS / group->rows * sb_block_terms;
  pass self = {.group = group, .step = step, .results = results, .visit = reduce_blocks};
  for (; self.first < n; self.first = self.end) {
    self.end = sb_min(n, self.first + batch);
    run_pass(&self);
    const float *next = results;
    for (size_t first = self.first; first < self.end;
         first += sb_block_terms, next += group->rows) {
      sb_join_block((sb_step_kind)step->kind, next, group->rows, first, totals);
    }
  }
}

void sb_reduce_group(sb_group *group, const sb_row_step *step, double *totals) {
  float *slot = group->slots.of[step->target];
  if (group->plan->n > sb_block_terms && step->kind != SB_STEP_UNBROKEN_SUM) {
    reduce_long_rows(group, step, totals);
    sb_round_totals(totals, group->rows, slot);
    return;
  }
  reduce(group, step, (sb_range){0, group->plan->n}, 1, slot);
  if (step->kind == SB_STEP_FIRST) {
    sb_join_block(SB_STEP_FIRST, slot, group->rows, 0, totals);
  }
}

/* ---- Stores */

/* Makes the step of weights or biases one that kernels take, for one short line. */
static void gather_operand(const float **line, ptrdiff_t *step, size_t count, float *room) {
  const ptrdiff_t bytes = sizeof(float);
  sb_copy_elements(room, bytes, *line, *step * bytes, count, sizeof(float));
  *line = room;
  *step = 1;
}

static void store_in_pieces(sb_store_kernel *kernel, bool across, const sb_store_pass *whole) {
  float weights[SB_GROUP_ROWS], biases[SB_GROUP_ROWS];
  for (ptrdiff_t line = 0; line < (ptrdiff_t)whole->lines; line++) {
    for (ptrdiff_t p = 0; p < (ptrdiff_t)whole->length; p += SB_GROUP_ROWS) {
      sb_store_pass call = *whole;
      call.lines = 1;
      call.length = sb_min(SB_GROUP_ROWS, whole->length - (size_t)p);
      call.x += line * call.x_line + p;
      call.out += line * call.out_line + p;
      call.weight += line * call.weight_line + p * call.weight_step;
      call.bias += line * call.bias_line + p * call.bias_step;
      gather_operand(&call.weight, &call.weight_step, call.length, weights);
      gather_operand(&call.bias, &call.bias_step, call.length, biases);
      for (size_t i = 0; !across && i < SB_PASS_NUMBERS; i++) {
        call.numbers[i] += line;
      }
      kernel(&call);
    }
  }
}

static void store_terms(const pass *self, sb_range terms) {
  const sb_group *group = self->group;
  const sb_program_plan *plan = group->plan;
  const sb_row_axes *axes = &plan->groups.layout->terms;
  const bool across = plan->direction == SB_ACROSS;
  const ptrdiff_t *lines = across ? axes->axes->steps : group->strides;
  const ptrdiff_t *steps = across ? group->strides : axes->axes->steps;
  const size_t source = self->step->reads_out ? SB_ROW_OUT : SB_ROW_X;
  for (sb_run run = {.first = terms.first}; sb_next_run(axes, terms.first + terms.count, &run);) {
    sb_store_pass call = {
        .lines = across ? run.count : group->rows,
        .length = across ? group->rows : run.count,
        .x = group->data[source] + run.offsets[source],
        .out = group->data[SB_ROW_OUT] + run.offsets[SB_ROW_OUT],
        .weight = group->data[SB_ROW_WEIGHT] + run.offsets[SB_ROW_WEIGHT],
        .bias = group->data[SB_ROW_BIAS] + run.offsets[SB_ROW_BIAS],
        .x_line = lines[source],
        .out_line = lines[SB_ROW_OUT],
        .weight_line = lines[SB_ROW_WEIGHT],
        .bias_line = lines[SB_ROW_BIAS],
        .weight_step = steps[SB_ROW_WEIGHT],
        .bias_step = steps[SB_ROW_BIAS],
    };
    if (plan->gathered) {
      call.x = call.out = group->scratch + run.first;
      call.x_line = call.out_line = (ptrdiff_t)plan->gathered;
    }
    point_at_numbers(group, self->step, call.numbers);
    sb_store_kernel *kernel = plan->isa->passes[self->step->kernel].store[plan->direction];
    if ((size_t)call.weight_step <= 1 && (size_t)call.bias_step <= 1) {
      kernel(&call);
    } else {
      store_in_pieces(kernel, across, &call);
    }
  }
}

void sb_store_group(const sb_group *group, const sb_row_step *step) {
  run_pass(&(pass){.group = group, .step = step, .end = group->plan->n, .visit = store_terms});
}
