/* What the CUDA plans assume about a GPU. No value here can change a result. Times are in cycles of
 * one core (a streaming multiprocessor). */
#ifndef SB_CUDA_TUNING_H
#define SB_CUDA_TUNING_H

enum {
  /* ---- A core */
  SB_SCHEDULERS = 4,           /* each issues one warp's instruction in a cycle */
  SB_SHARED_CYCLE_BYTES = 128, /* that shared memory can take in a cycle */
  SB_CACHE_CYCLE_BYTES = 32,   /* that a core gets from the shared cache when all of them ask */
  SB_FETCH_CYCLES = 1000,      /* from asking for a stage to having it */

  /* ---- Instructions of one warp */
  SB_COPY_INSTRUCTIONS = 5,    /* to start one copy in each thread */
  SB_GATHER_INSTRUCTIONS = 9,  /* the same for a term of a patch */
  SB_STAGE_INSTRUCTIONS = 50,  /* to move on to the next stage */
  SB_SUM_INSTRUCTIONS = 2,     /* for each chain, to clear it and join it */
  SB_STORE_INSTRUCTIONS = 12,  /* to finish one output in each thread */
  SB_START_INSTRUCTIONS = 250, /* to find a thread's operands */
  SB_TAP_INSTRUCTIONS = 30,    /* for a stencil's term */
  /* A warp that has a scheduler to itself waits for its own results, and takes this much longer. */
  SB_LONE_WARP_PERCENT = 150,

  /* ---- Along rows */
  SB_ROW_BLOCK_THREADS = 256, /* several such blocks share a core, and hide each other's chains */
  SB_MOST_HOLDING_THREADS = 512, /* beyond this, too few rows fit a core's registers */

  /* ---- Attention */
  SB_MOST_SCORE_MIB = 256, /* of scratch; a larger call is done in parts */
  SB_WINDOW_QUERIES = 1024 /* in one part under a window, whose scores span all of their reach */
};

#endif
