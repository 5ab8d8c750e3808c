#include "cpu/job.h"

sb_range sb_split(size_t units, size_t parts, size_t index) {
  const size_t least = units / parts;
  const size_t longer = units % parts;
  return (sb_range){index * least + sb_min(index, longer), least + (index < longer)};
}

uint64_t sb_work_ticks(const sb_work *work) {
  const uint64_t rows = work->rows.size;
  const uint64_t column_ticks = rows * work->output_ticks + work->columns.ticks;
  return work->items * (rows * work->rows.ticks + work->columns.size * column_ticks);
}

/* A small remainder joins the last unit, where the tiles can be evened out. */
static sb_cut fewest_blocks(const sb_side *side, size_t unit) {
  sb_cut cut = {side->size, unit, 1, 1};
  if (side->size > unit) {
    cut.units = (side->size + (side->whole_units ? 0 : unit / 2)) / unit;
  }
  if (side->size > side->most) {
    cut.blocks = sb_divide_up(cut.units, sb_max(side->most / unit, 1));
  }
  return cut;
}

static sb_range block(const sb_cut *cut, size_t index) {
  if (cut->blocks <= 1) {
    return (sb_range){0, cut->size};
  }
  const sb_range units = sb_split(cut->units, cut->blocks, index);
  const size_t first = units.first * cut->unit;
  return (sb_range){first, index + 1 < cut->blocks ? units.count * cut->unit : cut->size - first};
}

size_t sb_largest_block(const sb_cut *cut) {
  return sb_max(block(cut, 0).count, block(cut, cut->blocks - 1).count);
}

sb_slice sb_grid_slice(const sb_grid *grid, size_t index) {
  if (grid->slices == 1) {
    return (sb_slice){.rows = {0, grid->rows.size}, .columns = {0, grid->columns.size}};
  }
  const size_t row_block = index / grid->columns.blocks;
  return (sb_slice){
      .item = row_block / grid->rows.blocks,
      .rows = block(&grid->rows, row_block % grid->rows.blocks),
      .columns = block(&grid->columns, index % grid->columns.blocks),
      .row_block = row_block,
  };
}

/* When the last worker finishes, allowing for half a slice of lateness. */
static uint64_t finish_ticks(const sb_work *work, const sb_grid *grid) {
  const uint64_t rows = sb_largest_block(&grid->rows);
  const uint64_t largest =
      (rows * work->output_ticks + work->columns.ticks) * sb_largest_block(&grid->columns);
  const uint64_t usual =
      (work->rows.size * work->output_ticks / grid->rows.blocks + work->columns.ticks) *
      work->columns.size / grid->columns.blocks;
  const size_t slices = sb_divide_up(grid->slices, grid->workers);
  const size_t sharing = work->rows.for_each_slice ? 1 : grid->columns.blocks;
  const uint64_t readying = sb_divide_up(slices, sharing) * rows * work->rows.ticks;
  return readying + (slices - 1) * usual + largest + largest / 2;
}

/* Cutting columns costs nothing, so they make up whatever the rows leave short of `wanted`. */
static sb_grid with_row_blocks(sb_grid grid, size_t items, size_t row_blocks, size_t wanted) {
  const size_t column_blocks = sb_divide_up(wanted, items * row_blocks);
  grid.rows.blocks = row_blocks;
  grid.columns.blocks = sb_max(grid.columns.blocks, sb_min(column_blocks, grid.columns.units));
  grid.slices = items * row_blocks * grid.columns.blocks;
  grid.workers = sb_min(grid.workers, grid.slices);
  return grid;
}

size_t sb_useful_workers(const samebits_context *context, uint64_t ticks) {
  if (context->threads == 1 || ticks < 2 * context->least_task_ticks) {
    return 1;
  }
  const uint64_t tasks = ticks / context->least_task_ticks;
  return tasks < context->threads ? (size_t)tasks : context->threads;
}

/* Tries ever finer cuts of the rows. */
static sb_grid best_row_cut(const sb_work *work, sb_grid grid, size_t wanted) {
  sb_grid best = with_row_blocks(grid, work->items, grid.rows.blocks, wanted);
  uint64_t best_ticks = finish_ticks(work, &best);
  size_t blocks = grid.rows.blocks;
  for (int tried = 0; tried < SB_ROW_CUTS_TRIED; tried++) {
    if (blocks == grid.rows.units || work->items * blocks >= wanted) {
      break;
    }
    /* The fewest blocks that are noticeably smaller. */
    const size_t units = sb_divide_up(grid.rows.units, blocks);
    blocks = sb_divide_up(grid.rows.units, units - sb_divide_up(units, SB_ROW_CUT_STEP));
    const sb_grid candidate = with_row_blocks(grid, work->items, blocks, wanted);
    const uint64_t ticks = finish_ticks(work, &candidate);
    if (ticks < best_ticks) {
      best = candidate;
      best_ticks = ticks;
    }
  }
  return best;
}

sb_grid sb_plan_grid(const samebits_context *context, const sb_work *work) {
  const uint64_t ticks = sb_work_ticks(work);
  sb_grid grid = {sb_useful_workers(context, ticks), 0, fewest_blocks(&work->rows, work->rows.unit),
                  fewest_blocks(&work->columns, work->columns.unit)};
  if (grid.workers == 1) {
    grid.slices = work->items * grid.rows.blocks * grid.columns.blocks;
    return grid;
  }
  /* No slice is so short that claiming it shows. */
  const uint64_t each = ticks / grid.workers * SB_LEAST_SLICES_EACH / context->least_task_ticks;
  const size_t most = work->rows.for_each_slice ? SB_COSTLY_SLICES_EACH : SB_MOST_SLICES_EACH;
  const size_t fewest = work->items * grid.rows.blocks * grid.columns.blocks;
  const size_t wanted = work->columns.widest_is_best
                            ? sb_round_up(fewest, grid.workers)
                            : grid.workers * (each < most ? (size_t)each : most);
  const sb_grid coarse = best_row_cut(work, grid, wanted);
  if (!work->columns.fine_unit) {
    return coarse;
  }
  grid.columns = fewest_blocks(&work->columns, work->columns.fine_unit);
  const sb_grid fine = best_row_cut(work, grid, wanted);
  const uint64_t fine_ticks = finish_ticks(work, &fine) / 100 * SB_FINE_UNIT_PERCENT;
  return fine_ticks < finish_ticks(work, &coarse) ? fine : coarse;
}
