#ifndef SB_CONTEXT_H
#define SB_CONTEXT_H

#include "samebits.h"

/* The first member of an ISA's kernels, and all that a context knows of them. */
typedef struct {
  const char *name;
  unsigned cpu_features; /* that the kernels need */
} sb_isa;
typedef struct sb_kernels sb_kernels;

/* Generated. Those built into this library, fastest first, then NULL. */
extern const sb_kernels *const sb_isas[];

/* Modulo this prime, 12 powers of two in a row all differ. */
enum { SB_KEPT_TABLES = 13 };

/* A copy shares the original's threads and scratch. The self-test alters copies, so that small
 * inputs reach every kernel and every thread. */
struct samebits_context {
  const sb_kernels *kernels;
  size_t threads;
  samebits_parallel_for *parallel_for;
  void *host;
  struct sb_scratch_cache *scratch;
  struct sb_scratch_cache *tables; /* SB_KEPT_TABLES of them, for Fourier transforms */
  size_t l1_bytes, cache_bytes;    /* one core's first-level data cache, and its second level */
  uint64_t least_task_ticks;       /* less work than this is not worth another thread */
  unsigned form;                   /* 0, or a way of computing that plans must use where they can */
};

/* `context`, or the default one for NULL. */
const samebits_context *sb_context(const samebits_context *context);

#endif
