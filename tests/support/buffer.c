#include "buffer.h"

#include "check.h"
#include "platform.h"

#include <stdlib.h>

buffer new_buffer(size_t count, placement placement) {
  buffer result = {.count = count};
  size_t bytes = count * sizeof(float), offset = 0;
  if (placement == ON_HEAP) {
    offset = count % 5 * sizeof(float);
    result.block = allocate(offset + bytes);
  } else {
    result.mapped_bytes = bytes;
    result.block = map_guarded(&result.mapped_bytes);
    cr_assert(result.block != NULL, "the test could not map %zu bytes", bytes);
    offset = placement == BEFORE_GUARD ? result.mapped_bytes - bytes : 0;
  }
  result.values = (float *)(void *)(result.block + offset);
  return result;
}

void free_buffer(buffer buffer) {
  if (buffer.mapped_bytes)
    unmap_guarded(buffer.block, buffer.mapped_bytes);
  else
    free(buffer.block);
}
