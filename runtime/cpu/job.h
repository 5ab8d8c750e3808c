/* How a call is run. Its outputs are cut into slices: blocks of rows by columns, never parts of k,
 * so an output is always computed whole. Workers, one on each thread, share the slices. */
#ifndef SB_JOB_H
#define SB_JOB_H

#include "core/status.h"
#include "cpu/kernels.h"
#include "tuning.h"

/* A form is one way to compute a product; all give the same bits. A plan picks by shape, unless the
 * context names one that can serve the call. */
typedef enum {
  SB_FORM_BY_SHAPE,
  SB_FORM_DOT,       /* dot tiles; a convolution gathers its patches with im2col */
  SB_FORM_DIRECT,    /* paired or direct tiles, on plain rows of x */
  SB_FORM_BROADCAST, /* broadcast tiles with vectors across weight rows */
  SB_FORM_PIXELS,    /* convolution only: broadcast tiles with vectors across pixels */
  SB_FORM_DEPTHWISE, /* convolution only: stencils with vectors across channels */
  SB_FORM_STENCIL,   /* convolution only: one weight row at a time */
  SB_FORM_COUNT
} sb_form;

/* ---- slices.c */

typedef struct {
  size_t first, count;
} sb_range;

/* The index-th of `parts` ranges that cover the units and differ by one at most. None is empty if
 * parts <= units. */
sb_range sb_split(size_t units, size_t parts, size_t index);

/* One side of a matrix of outputs. */
typedef struct {
  size_t size;
  size_t unit;         /* blocks start on multiples of this */
  size_t most;         /* the largest block that suits the cache; one unit is always allowed */
  uint64_t ticks;      /* to pack or fetch one row or column */
  size_t fine_unit;    /* a slower unit, for when threads would otherwise idle; or 0 */
  bool whole_units;    /* no block may be shorter than a unit */
  bool for_each_slice; /* rows only: they are packed for every slice, as the columns are */
  bool widest_is_best; /* columns only: memory streams faster the longer a slice's rows are */
} sb_side;

/* `items` matrices of outputs. A worker packs a block of rows once for consecutive slices that
 * share it, and packs the columns for every slice. */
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

/* ---- job.c */

#define SB_NOTHING SIZE_MAX

/* What lasts from one of a worker's slices to the next. */
typedef struct {
  const char *shared; /* filled by the job's prepare() */
  char *scratch;      /* this worker's own */
  /* The job's labels for what `scratch` holds now, so that it is not made again. */
  size_t ready_rows, ready_columns, ready_padding;
} sb_worker;

/* Relabels a part of the worker's scratch, and says whether it must be made afresh. */
static inline bool sb_needs_making(size_t *ready, size_t wanted) {
  const bool differs = *ready != wanted;
  *ready = wanted;
  return differs;
}

/* An operand with no elements may be NULL, to which C forbids adding even an offset of 0. */
static inline const float *sb_readable(const float *operand, size_t elements) {
  static const float stand_in = 0;
  return elements ? operand : &stand_in;
}

/* The first member of an operation's plan. */
typedef struct sb_job {
  sb_grid grid; /* no slices means an empty call */
  size_t shared_bytes, worker_bytes;
  void (*prepare)(const struct sb_job *job, char *shared); /* may be NULL */
  void (*compute)(const struct sb_job *job, sb_worker *worker, const sb_slice *slice);
} sb_job;

samebits_status sb_job_scratch_bytes(const sb_job *job, size_t *bytes);

/* `scratch` is the caller's, or NULL. */
samebits_status sb_run_job(const samebits_context *context, const sb_job *job, void *scratch,
                           size_t scratch_bytes);

/* Plans and runs a job that packs nothing and needs no scratch. It may have no outputs. */
samebits_status sb_run_light_job(const samebits_context *context, sb_job *job, size_t items,
                                 size_t rows, size_t columns, uint64_t output_ticks);

#endif
