/* The library's own parallel_for. A zeroed pool is ready, and starts workers as they are needed. */
#ifndef SB_POOL_H
#define SB_POOL_H

#include <stdatomic.h>

#include "samebits.h"

typedef struct {
  atomic_uint holder;  /* the process generation of the caller that has the workers, or 0 */
  unsigned generation; /* of the process that started them */
  struct sb_pool_worker *workers;
} sb_pool;

/* The caller takes index 0, and any that a worker cannot: so a pool that is busy, late or unable
 * to start threads only costs time. */
samebits_parallel_for sb_pool_run;

/* Joins the workers, unless a call is using them. Later calls run on their callers alone. */
void sb_pool_close(sb_pool *pool);

#endif
