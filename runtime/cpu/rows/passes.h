/* One group of rows on its way through a program. */
#ifndef SB_ROWS_PASSES_H
#define SB_ROWS_PASSES_H

#include "cpu/rows/layout.h"

typedef struct {
  sb_group_job groups;
  const sb_kernels *isa;
  const sb_row_recipe *recipe;
  size_t n, direction;
  bool writes_rows;
  sb_row_axes own[SB_ROW_OUT + 1]; /* the terms of x alone, and of out alone */
  /* If not 0, vectors fit neither direction. So many terms of each row are then gathered in
   * scratch memory: the whole row, or else one block for one pass. */
  size_t gathered;
  const samebits_context *sharing; /* whose threads share each pass over a long row; or NULL */
} sb_program_plan;

typedef struct {
  const sb_program_plan *plan;
  size_t rows;
  float *data[SB_ROW_OPERANDS];
  ptrdiff_t strides[SB_ROW_OPERANDS]; /* from one row to the next */
  float *scratch;
  sb_row_slots slots;
} sb_group;

/* Copies terms of the group's x to its scratch memory, or from there to its out. */
void sb_move_terms(const sb_group *group, size_t operand, sb_range terms);

/* Fills the step's slot. `totals` receives the same before rounding, for a long row or a position.
 */
void sb_reduce_group(sb_group *group, const sb_row_step *step, double *totals);

void sb_store_group(const sb_group *group, const sb_row_step *step);

#endif
