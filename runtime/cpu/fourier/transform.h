/* The forward complex transform of one length, on planes in scratch memory. */
#ifndef SB_TRANSFORM_H
#define SB_TRANSFORM_H

#include "core/scratch.h"
#include "cpu/kernels.h"

enum { SB_MOST_PASSES = 20 }; /* 3^19 is beyond the longest transform */

typedef struct {
  const sb_kernels *isa;
  size_t points;
  size_t padded; /* the passes' length: `points`, or that of Bluestein's convolution */
  size_t count;
  sb_fourier_pass passes[SB_MOST_PASSES]; /* for one lane */
  sb_planes chirp, filter;                /* Bluestein's */
  sb_planes untangling;                   /* for a real signal of twice the points */
  sb_scratch *tables;
  sb_scratch_cache *cache;
} sb_transform;

/* Takes the tables from the context, or makes them. If it succeeds, sb_close_transform() is due. */
samebits_status sb_open_transform(const samebits_context *context, size_t points, bool untangles,
                                  sb_transform *self);
void sb_close_transform(sb_transform *self);

/* Transforms *x, with *spare as room, and may exchange the two. Each holds `padded` points for each
 * lane. Only a transform that is not padded can have several lanes. */
void sb_run_transform(const sb_transform *self, sb_planes *x, sb_planes *spare, size_t lanes);

/* Around a forward transform, this makes it an inverse one. */
static inline sb_planes sb_parts_exchanged(sb_planes x) { return (sb_planes){x.im, x.re}; }

#endif
