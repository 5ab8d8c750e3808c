/* Strided tensors seen as rows, and cut into groups of rows for the threads. */
#ifndef SB_ROWS_LAYOUT_H
#define SB_ROWS_LAYOUT_H

#include "cpu/job.h"

enum { SB_ROW_X, SB_ROW_OUT, SB_ROW_SECOND_OUT, SB_ROW_WEIGHT, SB_ROW_BIAS, SB_ROW_OPERANDS };

/* Steps count elements. That of an absent operand, or of one that lacks the axis, is 0. */
typedef struct {
  size_t size;
  ptrdiff_t steps[SB_ROW_OPERANDS];
} sb_row_axis;

/* Innermost first. There is always one, and one of size 1 only if there is no other. */
typedef struct {
  size_t rank, count;
  sb_row_axis axes[SAMEBITS_MAX_RANK + 1];
} sb_row_axes;

typedef struct {
  void *data[SB_ROW_OPERANDS];
  sb_row_axes rows;  /* in any order; a group is a stretch of the first */
  sb_row_axes terms; /* of one row */
} sb_row_layout;

static inline void sb_clear_axes(sb_row_axes *axes) {
  axes->rank = axes->count = 1;
  axes->axes[0] = (sb_row_axis){1, {0}};
}

/* Outside the others. It is merged with the last where every operand allows. */
void sb_add_axis(sb_row_axes *axes, const sb_row_axis *axis);

/* The axes of one operand alone, which may merge further. Its steps become those of SB_ROW_X. */
void sb_axes_of(const sb_row_axes *axes, size_t operand, sb_row_axes *own);

static inline bool sb_is_dense(const sb_row_axes *own) {
  return own->count <= 1 || (own->rank == 1 && own->axes->steps[SB_ROW_X] == 1);
}

/* Elements that follow one another along the innermost axis. */
typedef struct {
  size_t first, count;
  ptrdiff_t offsets[SB_ROW_OPERANDS];
} sb_run;

/* Moves `run` on to the next elements before `end`, if there are any. Start with a count of 0. */
bool sb_next_run(const sb_row_axes *axes, size_t end, sb_run *run);

/* Makes the groups stretches of an axis along which vectors can run, and says whether there is one.
 * Otherwise they are stretches of the longest. */
bool sb_choose_group_axis(sb_row_layout *layout, bool writes_rows);

/* The first member of the plan of an op along rows. */
typedef struct sb_group_job {
  sb_job job;
  const sb_row_layout *layout;
  size_t most_rows;
  /* `offsets` are those of the group's first row. */
  void (*visit)(const struct sb_group_job *job, char *scratch, const ptrdiff_t *offsets,
                size_t rows);
} sb_group_job;

/* It allocates nothing unless the job has worker_bytes. */
samebits_status sb_run_groups(const samebits_context *context, sb_group_job *job, bool across,
                              uint64_t element_ticks);

/* ---- The ops. Each may reorder the layout's rows, of which there is at least one. */

typedef struct {
  size_t op;
  float epsilon;
  double correction;
} sb_row_recipe;

/* It cannot fail if the rows of x and out are dense. */
samebits_status sb_run_row_program(const samebits_context *context, const sb_row_recipe *recipe,
                                   sb_row_layout *layout);

samebits_status sb_run_running(const samebits_context *context, size_t op, samebits_dtype dtype,
                               sb_row_layout *layout);

/* Keeps the first k of each sorted row. */
samebits_status sb_run_sort(const samebits_context *context, size_t k, bool descending,
                            sb_row_layout *layout);

#endif
