/* Runs a planned call: finds its scratch, then has each worker compute slices. */
#ifndef SB_JOB_H
#define SB_JOB_H

#include "cpu/slices.h"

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

/* Plans and runs a job that readies nothing and needs no scratch. It may have no outputs. */
samebits_status sb_run_light_job(const samebits_context *context, sb_job *job, size_t items,
                                 size_t rows, size_t columns, uint64_t output_ticks);

#endif
