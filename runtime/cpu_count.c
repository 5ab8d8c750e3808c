#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT: glibc's name, for sched_getaffinity */
#endif

#include "cpu_count.h"

#include "sizes.h"

#ifdef __linux__

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH_BYTES = 4096 };

static FILE *open_in(const char *directory, const char *name) {
  char path[PATH_BYTES];
  const int length = snprintf(path, sizeof path, "%s/%s", directory, name);
  return length > 0 && length < PATH_BYTES ? fopen(path, "re") : NULL;
}

/* A file's first or second number. It is not positive where the file says "max" or is absent. */
static long long read_number(const char *directory, const char *name, int position) {
  char line[64] = "";
  FILE *file = open_in(directory, name);
  if (file) {
    if (!fgets(line, sizeof line, file)) {
      line[0] = '\0';
    }
    (void)fclose(file);
  }
  return strtoll(position == 0 ? line : line + strcspn(line, " "), NULL, 10);
}

static size_t quota_in(const char *directory, int version) {
  const long long quota = read_number(directory, version == 2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
  if (quota <= 0) {
    return 0;
  }
  const long long period = version == 2 ? read_number(directory, "cpu.max", 1)
                                        : read_number(directory, "cpu.cfs_period_us", 0);
  return period > 0 ? (size_t)((quota - 1) / period + 1) : 0;
}

static size_t tighter(size_t a, size_t b) { return a && b ? sb_min(a, b) : sb_max(a, b); }

/* Walking up to the mount point also serves containers, which mount their own group there. */
static size_t quota_above(const char *root, char *group, int version) {
  size_t limit = 0;
  for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
    char directory[PATH_BYTES];
    *end = '\0';
    const int length = snprintf(directory, sizeof directory, "%s/sys/fs/cgroup%s%s", root,
                                version == 2 ? "" : "/cpu", group);
    if (length > 0 && length < PATH_BYTES) {
      limit = tighter(limit, quota_in(directory, version));
    }
  }
  return limit;
}

size_t sb_cgroup_cpu_limit(const char *root) {
  FILE *file = open_in(root, "proc/self/cgroup");
  if (!file) {
    return 0;
  }
  size_t limit = 0;
  char line[PATH_BYTES];
  while (fgets(line, sizeof line, file)) {
    /* "0::/group" in version 2, "4:cpu,cpuacct:/group" in version 1. */
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(controllers + 1, ':') : NULL;
    if (!group) {
      continue;
    }
    const int version = group == controllers + 1 ? 2 : 1;
    *controllers = *group = ',';
    const char *cpu = strstr(controllers, ",cpu,");
    if (version == 2 || (cpu && cpu < group)) {
      group[strcspn(group, "\n")] = '\0';
      limit = tighter(limit, quota_above(root, group + 1, version));
    }
  }
  (void)fclose(file);
  return limit;
}

size_t sb_cpu_count(void) {
  cpu_set_t allowed[8]; /* one set is too small beyond 1024 CPUs */
  const long count = sched_getaffinity(0, sizeof allowed, allowed) == 0
                         ? CPU_COUNT_S(sizeof allowed, allowed)
                         : sysconf(_SC_NPROCESSORS_ONLN);
  return tighter(count > 0 ? (size_t)count : 1, sb_cgroup_cpu_limit(""));
}

#else

#include <unistd.h>

size_t sb_cpu_count(void) {
  const long count = sysconf(_SC_NPROCESSORS_ONLN);
  return count > 0 ? (size_t)count : 1;
}

#endif
