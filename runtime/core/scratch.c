#include "core/scratch.h"

#include <stdlib.h>

sb_scratch *sb_scratch_take(sb_scratch_cache *cache, size_t bytes) {
  sb_scratch *scratch = atomic_exchange(&cache->kept, NULL);
  if (scratch && scratch->bytes >= bytes) {
    return scratch;
  }
  free(scratch);
  scratch = malloc(sizeof *scratch + bytes);
  if (scratch) {
    scratch->bytes = bytes;
    scratch->label = 0;
  }
  return scratch;
}

void sb_scratch_return(sb_scratch_cache *cache, sb_scratch *scratch, size_t most_bytes) {
  free(scratch->bytes > most_bytes ? scratch : atomic_exchange(&cache->kept, scratch));
}

void sb_scratch_clear(sb_scratch_cache *cache) { free(atomic_exchange(&cache->kept, NULL)); }
