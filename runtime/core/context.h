#ifndef SB_CONTEXT_H
#define SB_CONTEXT_H

#include "core/scratch.h"
#include "cpu/kernels.h"
#include "samebits.h"

/* Ways to compute the same bits. A plan picks by shape unless the context insists on one that can
 * serve the call. */
typedef enum {
  SB_FORM_BY_SHAPE,
  SB_FORM_DOT,       /* dot tiles; a convolution gathers its patches with im2col */
  SB_FORM_PAIRED,    /* matmul only: paired tiles on x as it lies */
  SB_FORM_BROADCAST, /* broadcast tiles with vectors across weight rows */
  SB_FORM_PIXELS,    /* convolution only: broadcast tiles with vectors across pixels */
  SB_FORM_DEPTHWISE, /* convolution only: stencils with vectors across channels */
  SB_FORM_STENCIL,   /* convolution only: one weight row at a time */
  SB_FORM_COUNT
} sb_form;

/* A copy shares the original's threads and scratch. The self-test alters copies, so that small
 * inputs reach every form and every thread. */
struct samebits_context {
  const sb_kernels *kernels;
  size_t threads;
  samebits_parallel_for *parallel_for;
  void *host;
  sb_scratch_cache *scratch;
  size_t cache_bytes;
  uint64_t least_task_ticks; /* less work than this is not worth another thread */
  sb_form form;
};

/* `context`, or the default one for NULL. */
const samebits_context *sb_context(const samebits_context *context);

#endif
