/* Cuts a call's outputs into slices, and shares the slices among workers. Never k: an output is
 * always computed whole. */
#ifndef SB_SLICES_H
#define SB_SLICES_H

#include "core/context.h"
#include "tuning.h"

typedef struct {
  size_t first, count;
} sb_range;

/* The index-th of `parts` ranges that cover the units and differ by one at most. None is empty if
 * parts <= units. */
sb_range sb_split(size_t units, size_t parts, size_t index);

/* One side of a matrix of outputs. */
typedef struct {
  size_t size;
  size_t unit;      /* blocks start on multiples of this */
  size_t most;      /* the largest block that suits the cache; one unit is always allowed */
  uint64_t ticks;   /* to make one row or column ready */
  size_t fine_unit; /* a slower unit, for when threads would otherwise idle; or 0 */
  bool whole_units; /* no block may be shorter than a unit */
} sb_side;

/* `items` matrices of outputs. A worker readies a block of rows once for all the slices in a run
 * that share it, and readies the columns for every slice. */
typedef struct {
  size_t items;
  sb_side rows, columns;
  uint64_t output_ticks;
} sb_work;

typedef struct {
  size_t size, unit, units, blocks;
} sb_cut;

typedef struct {
  size_t workers, slices;
  sb_cut rows, columns;
} sb_grid;

typedef struct {
  size_t item;
  sb_range rows, columns;
  size_t row_block; /* numbered through all items */
} sb_slice;

/* How many threads that much work can use. */
size_t sb_useful_workers(const samebits_context *context, uint64_t ticks);

/* On one thread. */
uint64_t sb_work_ticks(const sb_work *work);

sb_grid sb_plan_grid(const samebits_context *context, const sb_work *work);

static inline sb_grid sb_one_slice(size_t rows, size_t columns) {
  return (sb_grid){1, 1, {rows, rows, 1, 1}, {columns, columns, 1, 1}};
}

/* Slices are numbered by item, then rows, then columns. */
sb_slice sb_grid_slice(const sb_grid *grid, size_t index);

size_t sb_largest_block(const sb_cut *cut);

#endif
