/* An attention call's slices are blocks of queries (the grid's rows) of one head (its items). */
#ifndef SB_ATTENTION_PLAN_H
#define SB_ATTENTION_PLAN_H

#include "cpu/job.h"
#include "ops/shapes.h"

typedef struct {
  sb_job job;
  const sb_kernels *isa;
  const samebits_attention_desc *desc;
  sb_attention_shape shape;

  bool copies_values;  /* or else v is read in place */
  size_t score_stride; /* floats from one query's scores to the next's */
  size_t value_stride; /* likewise for the copy of v, whose rows are whole vectors */
  /* Offsets in a worker's scratch, which starts with the scores. */
  size_t queries_at, totals_at, panels_at, values_at, by_slot_at, by_term_at, value_offsets_at;
} sb_attention_plan;

/* The job's function, in compute.c. */
void sb_attend(const sb_job *job, sb_worker *worker, const sb_slice *slice);

#endif
