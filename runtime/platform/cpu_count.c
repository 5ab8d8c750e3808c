#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT: glibc's name, for sched_getaffinity */
#endif

#include "core/sizes.h"
#include "platform/os.h"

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

/* Sizes are in KiB. A level's cache for data is listed before that for instructions. */
size_t sb_cache_bytes(const char *root, int level) {
  for (int index = 0;; index++) {
    char directory[PATH_BYTES];
    (void)snprintf(directory, sizeof directory, "%s/sys/devices/system/cpu/cpu0/cache/index%d",
                   root, index);
    const long long found = read_number(directory, "level", 0);
    if (found <= 0 || found == level) {
      const long long kib = found == level ? read_number(directory, "size", 0) : 0;
      return kib > 0 ? sb_multiply((size_t)kib, SB_KIB) : 0;
    }
  }
}

size_t sb_cpu_count(void) {
  cpu_set_t allowed[8]; /* one set is too small beyond 1024 CPUs */
  const long count = sched_getaffinity(0, sizeof allowed, allowed) == 0
                         ? CPU_COUNT_S(sizeof allowed, allowed)
                         : sysconf(_SC_NPROCESSORS_ONLN);
  return tighter(count > 0 ? (size_t)count : 1, sb_cgroup_cpu_limit(""));
}

#elif defined(_WIN32)

#include <windows.h>

enum { MOST_GROUPS = 64, WHOLE_MACHINE_RATE = 10000 };

/* A mask describes one group of up to 64 CPUs. Since Windows 11, a process spans every group
 * unless it is confined. */
static size_t allowed_cpus(void) {
  size_t count = 0;
  USHORT groups[MOST_GROUPS];
  USHORT group_count = MOST_GROUPS;
  DWORD_PTR mask = 0;
  DWORD_PTR system_mask = 0;
  if (GetProcessGroupAffinity(GetCurrentProcess(), &group_count, groups) && group_count > 1) {
    for (USHORT i = 0; i < group_count; i++) {
      count += GetActiveProcessorCount(groups[i]);
    }
  } else if (GetProcessAffinityMask(GetCurrentProcess(), &mask, &system_mask)) {
    for (; mask; mask &= mask - 1) {
      count++;
    }
  }
  return count;
}

/* A container's quota is a hard cap on its job's share of the whole machine. */
static size_t quota_cpus(void) {
  const DWORD capped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION job = {0};
  if (!QueryInformationJobObject(NULL, JobObjectCpuRateControlInformation, &job, sizeof job,
                                 NULL) ||
      (job.ControlFlags & capped) != capped) {
    return SIZE_MAX;
  }
  const size_t machine = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
  return sb_divide_up(machine * job.CpuRate, WHOLE_MACHINE_RATE);
}

size_t sb_cpu_count(void) { return sb_max(sb_min(allowed_cpus(), quota_cpus()), 1); }

#else

#include <unistd.h>

size_t sb_cpu_count(void) {
  const long count = sysconf(_SC_NPROCESSORS_ONLN);
  return count > 0 ? (size_t)count : 1;
}

#endif

#ifndef __linux__

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

size_t sb_cache_bytes(const char *root, int level) {
  uint64_t bytes = 0;
  (void)root, (void)level;
#ifdef __APPLE__
  const char *name = level == 1 ? "hw.l1dcachesize" : "hw.l2cachesize";
  (void)sysctlbyname(name, &bytes, &(size_t){sizeof bytes}, NULL, 0);
#endif
  return (size_t)bytes;
}

#endif
