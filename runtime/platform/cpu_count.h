#ifndef SB_CPU_COUNT_H
#define SB_CPU_COUNT_H

#include <stddef.h>

/* How many threads this process can keep busy: at least 1. */
size_t sb_cpu_count(void);

/* Linux only. The tightest CPU quota on the process's cgroup and its ancestors, rounded up to whole
 * CPUs, or 0 for none. /proc and /sys are looked for under `root`. */
size_t sb_cgroup_cpu_limit(const char *root);

#endif
