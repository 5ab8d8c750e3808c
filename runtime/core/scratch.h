/* A context keeps one block of scratch between calls, since fresh pages cost a fault each. */
#ifndef SB_SCRATCH_H
#define SB_SCRATCH_H

#include <stdatomic.h>
#include <stddef.h>

typedef struct {
  size_t bytes;
  size_t label; /* 0 in a new block; its user may record here what it holds */
  char memory[];
} sb_scratch;

typedef struct sb_scratch_cache {
  _Atomic(sb_scratch *) kept;
} sb_scratch_cache;

/* The kept block if it is free and large enough, or else a new one. NULL if memory runs out. */
sb_scratch *sb_scratch_take(sb_scratch_cache *cache, size_t bytes);

/* Keeps the block for the next call, unless it is larger than `most_bytes`. */
void sb_scratch_return(sb_scratch_cache *cache, sb_scratch *scratch, size_t most_bytes);

void sb_scratch_clear(sb_scratch_cache *cache);

#endif
