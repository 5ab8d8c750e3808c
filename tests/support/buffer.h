#ifndef TESTS_BUFFER_H
#define TESTS_BUFFER_H

#include <stddef.h>

typedef enum placement {
  ON_HEAP,     /* at an alignment that varies with the size */
  AFTER_GUARD, /* the byte before the first cannot be touched */
  BEFORE_GUARD /* the byte after the last cannot be touched */
} placement;

/* Zeroed floats. */
typedef struct buffer {
  float *values;
  size_t count;
  char *block;
  size_t mapped_bytes; /* 0 on the heap */
} buffer;

buffer new_buffer(size_t count, placement placement);
void free_buffer(buffer buffer);

#endif
