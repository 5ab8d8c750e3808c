/* Visits the elements of several strided tensors together, on the context's threads. */
#ifndef SB_WALK_H
#define SB_WALK_H

#include "cpu/job.h"

enum { SB_MOST_WALKED = SAMEBITS_MAX_INPUTS + SAMEBITS_MAX_OUTPUTS };

/* Element (i, j) of tensor t is at data[t] + i * row_steps[t] + j * steps[t]. Steps count bytes. */
typedef struct {
  size_t rows, columns; /* neither is 0 */
  char *data[SB_MOST_WALKED];
  ptrdiff_t row_steps[SB_MOST_WALKED], steps[SB_MOST_WALKED];
  size_t index, row_index; /* if in_order, (i, j) is element index + i * row_index + j */
  char *scratch;           /* the thread's own, on a cache line */
} sb_patch;

typedef struct {
  /* The first gives the shape, and the others broadcast to it. One that is NULL gives NULL data.
   * To walk whole rows, pass copies in which the rows' axes have size 1. */
  const samebits_tensor *tensors[SB_MOST_WALKED];
  size_t count;
  bool in_order;  /* keeps the axes' order; otherwise the first tensor's strides decide it */
  uint64_t ticks; /* for each element */
  size_t unit;    /* threads split a row at multiples of this; default: SB_LIGHT_COLUMN_UNIT */
  size_t scratch_bytes;
  /* Runs in the default floating-point state. Axes are merged wherever every tensor allows. */
  void (*visit)(const void *plan, const sb_patch *patch);
  const void *plan;
} sb_walk;

samebits_status sb_run_walk(const samebits_context *context, const sb_walk *walk);

/* Gathers or scatters elements of 1, 2, 4 or 8 bytes. The steps count bytes. */
void sb_copy_elements(void *target, ptrdiff_t target_step, const void *source,
                      ptrdiff_t source_step, size_t count, size_t bytes);

#endif
