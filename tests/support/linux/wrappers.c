#include "wrappers.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

resource allocations = {0, SIZE_MAX}, thread_starts = {0, SIZE_MAX};
const char *system_root;

void ration(resource *resource, size_t limit) {
  resource->requests = 0;
  resource->limit = limit;
}

size_t stop_rationing(resource *resource) {
  resource->limit = SIZE_MAX;
  return resource->requests;
}

#define WRAP(type, function, resource, failure, parameters, arguments)                             \
  type __real_##function parameters;                                                               \
  type __wrap_##function parameters {                                                              \
    return (resource).requests++ < (resource).limit ? __real_##function arguments : (failure);     \
  }

/* clang-format off */
WRAP(void *, malloc, allocations, NULL, (size_t bytes), (bytes))
WRAP(void *, calloc, allocations, NULL, (size_t count, size_t bytes), (count, bytes))
WRAP(void *, realloc, allocations, NULL, (void *old, size_t bytes), (old, bytes))
WRAP(void *, aligned_alloc, allocations, NULL, (size_t alignment, size_t bytes), (alignment, bytes))
WRAP(int, posix_memalign, allocations, ENOMEM,
     (void **result, size_t alignment, size_t bytes), (result, alignment, bytes))
WRAP(int, pthread_create, thread_starts, EAGAIN,
     (pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument),
     (thread, attributes, body, argument))
/* clang-format on */

FILE *__real_fopen(const char *path, const char *mode);

FILE *__wrap_fopen(const char *path, const char *mode) {
  if (!system_root || !(strstr(path, "/proc/") == path || strstr(path, "/sys/") == path))
    return __real_fopen(path, mode);
  char moved[PATH_MAX];
  snprintf(moved, sizeof moved, "%s%s", system_root, path);
  return __real_fopen(moved, mode);
}
