/* The linker's --wrap sends the static library's calls to libc through wrappers.c, which can count
 * them, fail them or redirect them. */
#ifndef TESTS_WRAPPERS_H
#define TESTS_WRAPPERS_H

#include <stdatomic.h>
#include <stddef.h>

typedef struct resource {
  atomic_size_t requests;
  atomic_size_t limit; /* requests beyond this many fail */
} resource;

extern resource allocations, thread_starts;

/* Counts from zero again, and grants this many requests. */
void ration(resource *resource, size_t limit);
/* Grants every request again. Returns how many came since ration(), failed ones included. */
size_t stop_rationing(resource *resource);

/* If set, fopen looks for /proc and /sys under this directory. */
extern const char *system_root;

#endif
