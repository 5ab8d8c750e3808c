/* Sizes a matmul's blocks from the caches, and lays out its scratch. */
#include "cpu/costs.h"
#include "cpu/matmul/plan.h"

static size_t rows_that_stay(const samebits_context *context, size_t k) {
  return sb_rows_in(SB_X_BLOCK_BYTES(context->cache_bytes), k);
}

/* A block of x stays in the core's cache while the weights stream past. Where that would leave it
 * few rows, only a piece of each stays. Weights in [k, n] layout are first copied, a strip at a
 * time. With one row of weights, x is read in place. */
static sb_work dot_work(const samebits_context *context, const sb_matmul_shape *shape) {
  const sb_kernels *isa = context->kernels;
  const size_t k = shape->k;
  const bool copies_w = shape->w_term != 1;
  const bool one_column = shape->n == 1;
  size_t most = rows_that_stay(context, k);
  const bool w_is_near = shape->n <= sb_rows_in(SB_SHARED_CACHE_BYTES, k);
  const size_t wanted = w_is_near ? SB_WANTED_ROWS / 2 : SB_WANTED_ROWS;
  uint64_t ticks = one_column ? 1 : sb_dot_ticks(isa, shape->rows.size, shape->n, k);
  if (most < wanted && shape->n > isa->dot_strips->columns && !sb_has_halves(shape)) {
    ticks += shape->rows.size > most ? ticks / SB_PIECES_LOSS : 0;
    most = SB_WANTED_ROWS + isa->dot_strips->rows;
  }
  return (sb_work){
      .rows = {.size = shape->rows.size,
               .unit = isa->dot_strips->rows,
               .most = one_column ? SIZE_MAX : most,
               .ticks = sb_copy_ticks(one_column || isa->dot_group == 1 ? k : 2 * k)},
      .columns = {.size = shape->n,
                  .unit = isa->dot_strips->columns,
                  .most = copies_w ? 0 : SIZE_MAX,
                  .ticks = copies_w ? sb_gather_ticks(k) : sb_copy_ticks(k)},
      .output_ticks = ticks,
  };
}

/* Where x is much the larger operand, it is the one to stream past. */
static bool gains_by_swapping(const sb_matmul_shape *shape) {
  return shape->w_term == 1 && !sb_has_halves(shape) && shape->n > 1 &&
         sb_suits_swapping(shape->n, sb_min(shape->rows.size, shape->k));
}

static sb_work swapped_dot_work(const sb_kernels *isa, const sb_matmul_shape *shape) {
  const size_t k = shape->k;
  return (sb_work){
      .rows = {.size = shape->rows.size,
               .unit = isa->dot_strips->columns,
               .most = SB_SWAPPED_ROWS,
               .ticks =
                   sb_copy_ticks(k) + sb_transpose_ticks(isa, sb_round_up(shape->n, isa->width))},
      .columns = {.size = shape->n, .unit = shape->n, .most = SIZE_MAX},
      .output_ticks = sb_dot_ticks(isa, shape->n, shape->rows.size, k),
  };
}

void sb_leave_matmul_whole(sb_matmul_plan *plan) {
  const sb_matmul_shape *shape = &plan->shape;
  const sb_kernels *isa = plan->isa;
  const bool broadcasts = plan->form == SB_FORM_BROADCAST;
  plan->weights = SB_W_COPIED;
  if (plan->w_in_panels && (plan->tiles_widen || !sb_has_halves(shape))) {
    plan->weights = SB_W_IN_PANELS;
  } else if (broadcasts && shape->w_term != 1 && !plan->w_in_panels && !sb_has_halves(shape) &&
             shape->n >= isa->width &&
             shape->rows.size <= SB_STREAMED_TILES * isa->broadcast_rows) {
    plan->weights = SB_W_AS_IT_LIES;
  }
  plan->few_rows = broadcasts && 2 * shape->rows.size <= isa->broadcast_rows;
  plan->swaps = false;
  plan->spans = 1;
  plan->span_turns = 0;
  plan->block_columns = SIZE_MAX;
}

static void cut_into_spans(sb_matmul_plan *plan, size_t most_terms) {
  const size_t steps = plan->shape.k / sb_lanes;
  if (steps > 0) {
    plan->span_turns = sb_even_part(steps, sb_max(most_terms / sb_lanes, 1));
    plan->spans = sb_divide_up(steps, plan->span_turns);
  }
}

/* The fewest strips for a block of weights. Rows of x that do not stay in the cache are fetched
 * once for each block, and rows of [k, n] weights are slow to fetch in short pieces. */
static size_t least_strips(const samebits_context *context, const sb_matmul_plan *plan) {
  const sb_matmul_shape *shape = &plan->shape;
  const bool by_term = !plan->w_in_panels && shape->w_term != 1;
  if (!by_term && shape->rows.size <= rows_that_stay(context, shape->k)) {
    return 1;
  }
  return plan->weights == SB_W_COPIED && shape->rows.size < SB_MANY_ROWS ? SB_PATCH_STRIPS / 2
                                                                         : SB_PATCH_STRIPS;
}

/* How many rows of [k, n] weights are read side by side. Few streams suit memory best, but each row
 * of x adds to the sums that are stored between them, and short rows must repay a call. */
static size_t swept_rows(const sb_matmul_shape *shape) {
  const size_t rows = sb_min(SB_SWEPT_ROWS_EACH * sb_max(shape->rows.size, 2), SB_MOST_SWEPT_ROWS);
  return sb_max(rows, sb_rows_in(SB_SWEEP_BYTES, shape->w_term));
}

/* For one row. Transposes move whole squares. */
static uint64_t packing_ticks(const sb_kernels *isa, size_t k) {
  return sb_transpose_ticks(isa, sb_round_up(k, isa->width));
}

static sb_side panel_columns(const sb_matmul_plan *plan, size_t vectors) {
  const sb_kernels *isa = plan->isa;
  const sb_matmul_shape *shape = &plan->shape;
  const bool copies = plan->weights == SB_W_COPIED && !plan->w_in_panels;
  const uint64_t copy = sb_copy_ticks(shape->k);
  const bool lone = shape->rows.size == 1 || plan->tiles_widen;
  return (sb_side){
      .size = shape->n,
      .unit = (lone ? isa->lone_row_vectors : vectors) * isa->width,
      .ticks = copy + (!copies              ? 0
                       : shape->w_term == 1 ? packing_ticks(isa, shape->k)
                                            : copy),
      .fine_unit = lone || plan->weights == SB_W_AS_IT_LIES ? 0 : isa->width,
  };
}

static sb_work paired_work(const samebits_context *context, const sb_matmul_plan *plan) {
  const sb_kernels *isa = plan->isa;
  const sb_matmul_shape *shape = &plan->shape;
  const size_t k = shape->k;
  sb_work work = {
      .rows = {.size = shape->rows.size,
               .unit = isa->paired_rows,
               .most = rows_that_stay(context, k),
               .ticks = sb_copy_ticks(k),
               .whole_units = true},
      .columns = panel_columns(plan, sb_paired_vectors(isa, k)),
      .output_ticks = sb_paired_ticks(isa, shape->rows.size, shape->n, k),
  };
  work.columns.most = sb_rows_in(SB_PAIRED_W_BYTES(context->l1_bytes), k);
  if (shape->rows.size > isa->paired_rows) {
    work.columns.ticks += sb_copy_ticks(k); /* they come in bursts, and nothing prefetches them */
  }
  return work;
}

/* A block of weights stays in the core's cache while all the rows of x stream past. */
static sb_work direct_work(const samebits_context *context, const sb_matmul_plan *plan) {
  const sb_kernels *isa = plan->isa;
  const sb_matmul_shape *shape = &plan->shape;
  const size_t k = shape->k;
  sb_work work = {
      .rows = {.size = shape->rows.size,
               .unit = isa->direct_rows,
               .most = plan->weights == SB_W_COPIED ? SB_ROWS_FOR_A_COPY : SB_DIRECT_ROWS,
               .ticks = sb_copy_ticks(k),
               .whole_units = true},
      .columns = panel_columns(plan, isa->direct_vectors),
      .output_ticks = sb_direct_ticks(isa, shape->rows.size, shape->n, k),
  };
  work.columns.most = sb_rows_in(SB_DIRECT_BYTES(context->cache_bytes), k);
  if (!sb_direct_rows_stay(context, k)) {
    work.output_ticks += work.output_ticks / SB_LONG_ROWS_LOSS;
  }
  if (shape->rows.size < SB_FETCHING_TILES * isa->direct_rows &&
      shape->n > sb_rows_in(context->cache_bytes, k)) {
    work.columns.ticks += sb_copy_ticks(k); /* too few tiles to prefetch the next block */
  }
  return work;
}

/* A block of weights serves all of a slice's rows. It is a slice's whole share, unless either
 * operand's copy would be too large. Then the slice is larger, and takes k a span at a time. */
static sb_work broadcast_work(const samebits_context *context, sb_matmul_plan *plan) {
  const sb_kernels *isa = plan->isa;
  const size_t cache = context->cache_bytes;
  const size_t rows = plan->shape.rows.size;
  const size_t k = plan->shape.k;
  const size_t least = least_strips(context, plan) * sb_strip_columns(isa);
  sb_work work = {
      .rows = {.size = rows,
               .unit = isa->width,
               .most = sb_rows_in(SB_MOST_X_COPY_BYTES, k),
               .ticks = sb_copy_ticks(k) + packing_ticks(isa, k)},
      .columns = panel_columns(plan, isa->broadcast_vectors),
      .output_ticks = sb_broadcast_ticks(isa, rows, plan->shape.n, k, false),
  };
  work.output_ticks += sb_gains_by_passes(context, rows, k) ? work.output_ticks / SB_PASS_LOSS : 0;
  const bool copies = plan->weights == SB_W_COPIED;
  /* Packed 16-bit weights are one stream, which can be prefetched, only if k is taken whole. */
  const size_t most_terms =
      sb_rows_in(plan->w_in_panels ? SB_MOST_WIDENED_BYTES : SB_W_COPY_BYTES(cache), least);
  if (plan->weights == SB_W_AS_IT_LIES) {
    cut_into_spans(plan, sb_lanes * swept_rows(&plan->shape));
  } else if (!(plan->tiles_widen && plan->w_in_panels) &&
             (work.rows.most < sb_min(rows, SB_MANY_ROWS) ||
              (copies && rows < SB_MANY_ROWS && k > most_terms))) {
    const size_t for_x = sb_rows_in(SB_MOST_X_COPY_BYTES, 4 * SB_MANY_ROWS);
    cut_into_spans(plan, copies ? sb_min(most_terms, for_x) : for_x);
    plan->block_columns = copies && plan->spans > 1 ? least : SIZE_MAX;
  }
  if (plan->spans > 1) {
    work.rows.most = 2 * SB_MANY_ROWS;
    work.rows.for_each_slice = true;
    work.columns.widest_is_best = plan->weights == SB_W_AS_IT_LIES;
    const size_t bytes =
        plan->weights == SB_W_AS_IT_LIES ? SB_CHAINS_BYTES(cache) : SB_MOST_CHAINS_BYTES;
    work.columns.most = sb_rows_in(bytes, sb_min(rows, work.rows.most) * sb_lanes);
  } else if (!copies && rows < isa->broadcast_rows) {
    work.columns.most = SIZE_MAX; /* each weight is read once */
  } else {
    const size_t wanted = copies ? SB_ROWS_FOR_A_COPY : SB_ROWS_FOR_A_FETCH;
    const size_t both = copies ? sb_rows_in(SB_MOST_COPIES_BYTES, k) : 0;
    work.rows.most = sb_max(work.rows.most, both - sb_min(both, least));
    work.rows.most = sb_min(work.rows.most, sb_max(rows_that_stay(context, k), wanted));
    const bool x_stays = sb_min(rows, work.rows.most) <= rows_that_stay(context, k);
    work.columns.most = sb_max(sb_rows_in(SB_W_BLOCK_BYTES(cache) * (x_stays ? 1 : 2), k), least);
  }
  return work;
}

sb_work sb_block_matmul(const samebits_context *context, sb_matmul_plan *plan) {
  sb_leave_matmul_whole(plan);
  plan->swaps = plan->form == SB_FORM_DOT && gains_by_swapping(&plan->shape);
  sb_work work = plan->swaps                       ? swapped_dot_work(plan->isa, &plan->shape)
                 : plan->form == SB_FORM_DOT       ? dot_work(context, &plan->shape)
                 : plan->form == SB_FORM_BROADCAST ? broadcast_work(context, plan)
                 : sb_pairs_on_rows(plan->isa, plan->shape.k) ? paired_work(context, plan)
                                                              : direct_work(context, plan);
  work.items = 1;
  for (size_t i = 0; i < plan->shape.batch_rank; i++) {
    work.items *= plan->shape.batch[i].size;
  }
  return work;
}

/* How many of a slice's columns the dot form holds in scratch at once. */
static size_t copied_columns(const sb_matmul_plan *plan, size_t columns) {
  if (!sb_has_halves(&plan->shape)) {
    return plan->shape.w_term != 1 ? columns : 0;
  }
  const size_t strip = plan->isa->dot_strips->columns;
  return plan->tiles_widen ? 0 : sb_min(columns, sb_widened_columns(plan) + strip);
}

static void lay_out_dot(const samebits_context *context, sb_matmul_plan *plan, size_t rows,
                        size_t columns) {
  size_t *bytes = &plan->job.worker_bytes;
  const size_t k = plan->shape.k;
  const bool one_column = plan->shape.n == 1;
  plan->job.prepare = NULL;
  plan->job.compute = sb_matmul_by_dot;
  plan->pieces = (sb_pieces){0};
  const size_t w_floats =
      plan->swaps ? rows * columns : sb_multiply(copied_columns(plan, columns), k);
  if (plan->swaps) {
    plan->job.compute = sb_matmul_by_swapped_dot;
    rows = columns;
  }
  if (k > SB_DOT_PIECE && !one_column && !sb_has_halves(&plan->shape)) {
    plan->pieces = sb_plan_pieces(context, rows, k);
  }
  const size_t terms = plan->pieces.terms ? plan->pieces.terms : k;
  sb_reserve(bytes, one_column ? 0 : sb_interleaved_floats(plan->isa, rows, terms), sizeof(float));
  plan->w_at = sb_reserve(bytes, w_floats, sizeof(float));
  plan->carried_at =
      sb_reserve(bytes, sb_pieces_floats(plan->isa, rows, &plan->pieces), sizeof(float));
}

static void lay_out_tables(sb_matmul_plan *plan) {
  size_t *bytes = &plan->job.shared_bytes;
  const size_t terms = sb_longest_span(plan);
  sb_reserve(bytes, sb_matmul_slots(plan), sizeof(size_t));
  for (size_t last = plan->spans == 1; last <= 1; last++) {
    sb_span_tables *at = &plan->tables[last];
    at->by_term = sb_reserve(bytes, sb_matmul_packs(plan) ? terms : 0, sizeof(size_t));
    at->x_offsets = sb_reserve(bytes, plan->few_rows ? terms : 0, sizeof(size_t));
    at->w_offsets = sb_reserve(bytes, plan->weights == SB_W_AS_IT_LIES ? terms : 0, sizeof(size_t));
  }
}

static sb_passes choose_passes(const samebits_context *context, const sb_matmul_plan *plan,
                               size_t rows, size_t columns) {
  const size_t terms = sb_longest_span(plan);
  if (plan->form == SB_FORM_DIRECT || (plan->tiles_widen && plan->w_in_panels)) {
    return (sb_passes){0};
  }
  if (plan->weights == SB_W_AS_IT_LIES) {
    /* A pass sweeps along its rows of w, so that each is one long stream. */
    const size_t strips = sb_divide_up(columns, sb_strip_columns(plan->isa));
    const bool streams = plan->spans > 1 || (terms >= 2 * sb_lanes &&
                                             columns > sb_rows_in(context->cache_bytes, terms));
    return (sb_passes){rows, strips, streams ? terms / sb_lanes : 0, plan->shape.w_term};
  }
  return plan->spans > 1 || sb_gains_by_passes(context, rows, terms)
             ? sb_plan_passes(context, rows, columns, terms, false)
             : (sb_passes){0};
}

static void lay_out_panels(const samebits_context *context, sb_matmul_plan *plan, size_t rows,
                           size_t columns) {
  const sb_kernels *isa = plan->isa;
  size_t *bytes = &plan->job.worker_bytes;
  const size_t terms = sb_longest_span(plan);
  const size_t block = sb_min(columns, plan->block_columns);
  plan->job.prepare = sb_matmul_prepare_panels;
  plan->job.compute = sb_matmul_by_panels;
  plan->passes = choose_passes(context, plan, rows, block);
  const bool has_room = plan->w_in_panels
                            ? plan->spans == 1
                            : rows + 2 * block <= sb_rows_in(context->cache_bytes, terms);
  plan->fetches_next = plan->weights != SB_W_AS_IT_LIES &&
                       (!plan->passes.turns || (plan->weights == SB_W_COPIED && has_room));
  const size_t near = SB_UNFETCHED_BYTES(context->cache_bytes) / sizeof(float);
  const size_t beside = SB_DIRECT_BYTES(context->cache_bytes) / sizeof(float);
  plan->fetched.a = plan->shape.x_span > (sb_pairs_on_rows(isa, terms) ? near : beside);
  plan->fetched.out = plan->shape.out_span > near;
  lay_out_tables(plan);
  if (plan->form == SB_FORM_BROADCAST) {
    const size_t floats = plan->few_rows ? rows * terms : sb_panels_floats(isa, rows, terms);
    sb_reserve(bytes, floats, sizeof(float));
  }
  const size_t copy = plan->weights == SB_W_COPIED ? sb_panels_floats(isa, block, terms) : 0;
  plan->w_at = sb_reserve(bytes, copy, sizeof(float));
  plan->saved_at = sb_reserve(bytes, sb_saved_floats(isa, &plan->passes), sizeof(float));
  plan->carried_at = *bytes;
  if (plan->spans > 1) {
    const size_t edge = sb_carried_floats(isa, rows, isa->width);
    sb_reserve(bytes, sb_divide_up(columns, block) * sb_carried_floats(isa, rows, block) + edge,
               sizeof(float));
  }
}

void sb_lay_out_matmul(const samebits_context *context, sb_matmul_plan *plan) {
  const size_t rows = sb_largest_block(&plan->job.grid.rows);
  const size_t columns = sb_largest_block(&plan->job.grid.columns);
  plan->job.shared_bytes = plan->job.worker_bytes = 0;
  (plan->form == SB_FORM_DOT ? lay_out_dot : lay_out_panels)(context, plan, rows, columns);
}
