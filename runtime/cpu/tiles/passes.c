/* Blocking by chain. The outputs are covered in patches, and a patch takes one pass at a time: see
 * sb_pass. A strip's share of the pass stays in the first-level cache while the patch's rows go by.
 * Those rows' share, and the patch's partial sums, stay in the second. */
#include "cpu/tiles/aim.h"

size_t sb_most_pass_turns(const samebits_context *context, bool wide) {
  const size_t strip = sb_widest_tile(context->kernels, wide);
  return sb_max(sb_rows_in(SB_PASS_BYTES(context->l1_bytes), strip), 1);
}

sb_passes sb_plan_passes(const samebits_context *context, size_t rows, size_t columns, size_t k,
                         bool wide) {
  const sb_kernels *isa = context->kernels;
  const size_t steps = sb_max(k / sb_lanes, 1);
  const size_t strip = sb_widest_tile(isa, wide);
  /* Then a strip serves all the rows before the next starts, and its sums are fewer. */
  const bool rows_stay = rows <= sb_rows_in(SB_X_BLOCK_BYTES(context->cache_bytes), k);
  sb_passes passes = {
      .strips = rows_stay ? 1 : sb_even_part(sb_divide_up(columns, strip), SB_PATCH_STRIPS),
      .turns = sb_even_part(steps, sb_most_pass_turns(context, wide)),
  };
  const size_t row_floats = (sb_most_saved + 1) * passes.strips * strip + passes.turns;
  const size_t most = sb_max(sb_rows_in(SB_PATCH_BYTES(context->cache_bytes), row_floats), 1);
  passes.rows = sb_round_up(sb_even_part(rows, most), isa->width);
  return passes;
}

bool sb_gains_by_passes(const samebits_context *context, size_t rows, size_t k) {
  const sb_kernels *isa = context->kernels;
  return rows > isa->broadcast_rows && k >= sb_lanes && !isa->emulates_fma &&
         k > sb_rows_in(SB_WHOLE_K_BYTES(context->l1_bytes), sb_max(isa->width, SB_LEAST_PANEL));
}

/* A lone row's tiles are wider than a strip. */
static size_t patch_floats(const sb_kernels *isa, const sb_passes *passes) {
  const size_t vectors = sb_max(isa->wide_vectors * passes->rows, isa->lone_row_vectors);
  return sb_odd_lines(passes->strips * vectors * isa->width);
}

size_t sb_saved_floats(const sb_kernels *isa, const sb_passes *passes) {
  return passes->turns ? (sb_most_saved + 1) * patch_floats(isa, passes) : 0;
}

static size_t block_floats(const sb_kernels *isa, size_t rows, size_t columns) {
  return sb_odd_lines(sb_multiply(rows, sb_round_up(columns, isa->width)));
}

size_t sb_carried_floats(const sb_kernels *isa, size_t rows, size_t columns) {
  return sb_multiply(sb_lanes, block_floats(isa, rows, columns));
}

typedef struct {
  const sb_kernels *isa;
  const sb_broadcast_block *block;
  sb_terms span;
  size_t all_vectors;
  sb_fetches *asked;
} run;

typedef struct {
  size_t first_row, end_row, first_vector, end_vector, strips;
  size_t earlier_floats; /* the sums of the patches before it */
} patch;

/* An operand whose slots count from the pass's first. */
static sb_operand from_slot(const sb_kernels *isa, sb_operand operand, const sb_slots *slots) {
  if (sb_in_panels(isa, &operand)) {
    operand.data += slots->first * isa->width;
  } else {
    operand.offsets += slots->first;
  }
  return operand;
}

static const sb_slots *b_slots(const sb_broadcast_block *block, const sb_pass *pass) {
  return block->b_has_all ? &pass->in_all : &pass->in_span;
}

/* The weights that follow this pass's: the next pass's, or else the next patch's first. */
static sb_fetches next_weights(const run *self, const patch *at, const sb_pass *pass,
                               size_t tiles) {
  const sb_broadcast_block *block = self->block;
  size_t vector = at->first_vector;
  size_t panels = sb_in_panels(self->isa, &block->b) ? at->end_vector - vector : 0;
  sb_pass next = *pass;
  if (!sb_next_pass(&self->span, block->passes.turns, &next)) {
    next = (sb_pass){0};
    sb_next_pass(&self->span, block->passes.turns, &next);
    if (at->end_row == block->rows) {
      vector = at->end_vector;
      panels = sb_min(panels, self->all_vectors + block->more_panels - vector);
    }
  }
  const sb_operand b = from_slot(self->isa, block->b, b_slots(block, &next));
  sb_fetches weights = {0};
  if (panels && (block->b_is_far || !self->asked->left)) {
    sb_add_fetch(&weights,
                 sb_rows_at(b.data + vector * b.panel_stride, panels,
                            (next.end_turn - next.turn) * self->isa->width, b.panel_stride));
    sb_pace_fetches(&weights, self->asked->left ? tiles / 2 : tiles, pass->end_turn - pass->turn);
  }
  return weights;
}

/* One pass over a patch. */
typedef struct {
  const run *run;
  const patch *at;
  sb_operand a;
  size_t turns;
  bool finishes;
  sb_fetches weights;
  sb_broadcast_tile tile;
} patch_pass;

/* The first of several strips meets the rows first, so it fetches each panel for the next tiles.
 * The others fetch the next weights, and what the caller asked for. */
static bool fetches_rows(const run *self, const patch *at) {
  return at->strips > 1 && sb_in_panels(self->isa, &self->block->a);
}

static void skip_sums(sb_broadcast_tile *tile, size_t floats) {
  tile->saved += floats;
  tile->resume = tile->resume ? tile->resume + floats : NULL;
  tile->pause = tile->pause ? tile->pause + floats : NULL;
}

/* Passes are short, so this loop does as little as it can between tiles. */
static void run_strip(patch_pass *self, size_t vector, size_t vectors) {
  const sb_kernels *isa = self->run->isa;
  const sb_broadcast_block *block = self->run->block;
  const patch *at = self->at;
  const size_t width = isa->width;
  const bool fetches = vector == at->first_vector && fetches_rows(self->run, at);
  sb_broadcast_tile *tile = &self->tile;
  sb_broadcast_kernel *kernel = NULL;
  /* A run of rows is walked as a panel is. */
  const size_t length = block->run ? block->run : width;
  const size_t stride = block->run ? block->run_stride : self->a.panel_stride;
  size_t within = at->first_row % length;
  const float *panel = self->a.data + at->first_row / length * stride;
  for (size_t row = at->first_row, rows = 0; row < at->end_row; row += rows) {
    const size_t left =
        sb_min(at->end_row - row, block->run || block->wide ? length - within : SIZE_MAX);
    if (!kernel || rows != sb_tallest_tile(isa, block->wide) || left < 2 * rows) {
      rows = sb_tile_rows(isa, block, left);
      kernel = sb_tile_kernel(isa, block, rows, vectors);
    }
    tile->a = panel + within;
    if (fetches && row + width < at->end_row) {
      tile->ahead.next = (uintptr_t)(panel + self->a.panel_stride + within * self->turns);
      tile->ahead.step = rows * sizeof(float);
    } else {
      sb_fetches *wanted = self->weights.left ? &self->weights : self->run->asked;
      tile->ahead = sb_next_fetch(wanted, self->turns, tile->b);
    }
    if (self->finishes) {
      sb_aim_outputs(tile, block, width, row, vector, vectors);
    }
    kernel(tile);
    skip_sums(tile, rows * vectors * width);
    for (within += rows; within >= length && row + rows < at->end_row; within -= length) {
      panel += stride;
    }
  }
}

/* Weights that are not in panels come as a few long rows at a time, so a pass has few turns. One
 * call then serves a tile's rows in all the strips of full width. Returns how many vectors. */
static size_t run_sweeps(patch_pass *self) {
  const sb_kernels *isa = self->run->isa;
  const patch *at = self->at;
  const size_t all_rows = at->end_row - at->first_row;
  const size_t vectors = all_rows == 1 ? isa->lone_row_vectors : isa->broadcast_vectors;
  sb_broadcast_tile tile = self->tile;
  tile.saved_stride = all_rows * vectors * isa->width;
  tile.strips = (at->end_vector - at->first_vector) / vectors;
  const size_t left = self->run->all_vectors - at->first_vector;
  while (tile.strips && sb_tile_vectors(isa, self->run->block, all_rows,
                                        left - (tile.strips - 1) * vectors) != vectors) {
    tile.strips--;
  }
  for (size_t done = 0, rows = 0; tile.strips && done < all_rows; done += rows) {
    rows = sb_tile_rows(isa, self->run->block, all_rows - done);
    tile.a = sb_row_of(&self->a, isa->width, at->first_row + done);
    isa->special[SB_FIRST_SWEEP + (all_rows == 1 ? 0 : rows)](&tile);
    skip_sums(&tile, rows * vectors * isa->width);
  }
  skip_sums(&self->tile, tile.strips * tile.saved_stride);
  return tile.strips * vectors;
}

/* How many floats ahead a sweep prefetches. With one tile of rows memory sets the pace, so it asks
 * early, for the next pass's weights. The distance wraps around if those come first. */
static size_t sweep_lead(const run *self, const size_t *offsets, const sb_pass *pass) {
  if (self->block->rows > self->isa->broadcast_rows) {
    return sb_strip_columns(self->isa);
  }
  const size_t turns = pass->end_turn - pass->turn;
  const size_t next_span = turns * sb_lanes * self->block->passes.swept_stride;
  return (pass->chain + 1 < sb_lanes ? offsets[turns] : next_span) - offsets[0];
}

static void run_pass(const run *self, const patch *at, const sb_pass *pass) {
  const sb_kernels *isa = self->isa;
  const sb_broadcast_block *block = self->block;
  const size_t tiles = sb_divide_up(at->end_row - at->first_row, sb_tallest_tile(isa, block->wide));
  patch_pass each = {
      .run = self,
      .at = at,
      .a = from_slot(isa, block->a, &pass->in_span),
      .turns = pass->end_turn - pass->turn,
      .finishes = !pass->pauses && pass->chain + 1 == sb_lanes,
      .weights = next_weights(self, at, pass, (at->strips - fetches_rows(self, at)) * tiles),
      .tile = sb_first_tile(block),
  };
  const sb_operand b = from_slot(isa, block->b, b_slots(block, pass));
  sb_broadcast_tile *tile = &each.tile;
  tile->a_offsets = each.a.offsets;
  tile->b_offsets = b.offsets;
  tile->a_tail = pass->in_span.tail;
  tile->b_tail = b_slots(block, pass)->tail;
  tile->k = pass->k;
  tile->chain = pass->pauses ? 0 : pass->chain;
  tile->extended = pass->pauses ? 0 : block->extended;
  tile->saved = block->saved;
  tile->saved_stride = patch_floats(isa, &block->passes);
  float *carried = block->saved + sb_most_saved * tile->saved_stride;
  if (block->carried) {
    carried = block->carried + pass->chain * block_floats(isa, block->rows, block->columns) +
              at->earlier_floats;
  }
  tile->resume = pass->resumes ? carried : NULL;
  tile->pause = pass->pauses ? carried : NULL;
  size_t vector = at->first_vector;
  if (pass->pauses && block->passes.swept_stride) {
    tile->b = b.data + vector * b.panel_stride;
    tile->ahead.next = (uintptr_t)tile->b + sweep_lead(self, b.offsets, pass) * sizeof(float);
    vector += run_sweeps(&each);
  }
  for (size_t vectors = 0; vector < at->end_vector; vector += vectors) {
    vectors = sb_tile_vectors(isa, block, block->rows, self->all_vectors - vector);
    tile->b = b.data + vector * b.panel_stride;
    run_strip(&each, vector, vectors);
  }
}

void sb_run_passes(const sb_kernels *isa, const sb_broadcast_block *block, sb_fetches *fetches) {
  const sb_passes *passes = &block->passes;
  const sb_terms all = {block->k, 0, block->k / sb_lanes};
  const run self = {isa, block, block->carried ? block->span : all,
                    sb_divide_up(block->columns, isa->width), fetches};
  for (patch at = {0}; at.end_vector < self.all_vectors;) {
    at.first_vector = at.end_vector;
    for (at.strips = 0; at.strips < passes->strips && at.end_vector < self.all_vectors;) {
      at.end_vector += sb_tile_vectors(isa, block, block->rows, self.all_vectors - at.end_vector);
      at.strips++;
    }
    for (at.first_row = 0; at.first_row < block->rows; at.first_row = at.end_row) {
      at.end_row = sb_min(at.first_row + passes->rows, block->rows);
      for (sb_pass pass = {0}; sb_next_pass(&self.span, passes->turns, &pass);) {
        run_pass(&self, &at, &pass);
      }
      at.earlier_floats +=
          (at.end_row - at.first_row) * (at.end_vector - at.first_vector) * isa->width;
    }
  }
}
