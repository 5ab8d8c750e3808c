/* The default thread count under an affinity mask or a cgroup quota. The cgroup files are made up,
 * in a temporary directory. */
#include "platform/os.h"
#include "support/linux/process.h"
#include "support/linux/wrappers.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define V2 "sys/fs/cgroup/"
#define V1 "sys/fs/cgroup/cpu/"

typedef struct file {
  const char *path, *text;
} file;

typedef struct container {
  const char *groups; /* proc/self/cgroup, or NULL for none */
  file files[4];
} container;

static void write_file(const char *root, file file) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", root, file.path);
  for (char *slash = strchr(path + strlen(root) + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  FILE *stream = fopen(path, "w");
  cr_assert(stream && fputs(file.text, stream) >= 0 && fclose(stream) == 0, "cannot write %s",
            path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status;
  (void)kind;
  (void)place;
  return remove(path);
}

static size_t measure_in(container container, size_t (*measure)(const char *root)) {
  char root[] = "/tmp/samebits-cgroup-XXXXXX";
  cr_assert(mkdtemp(root) != NULL, "cannot make %s", root);
  if (container.groups)
    write_file(root, (file){"proc/self/cgroup", container.groups});
  for (size_t i = 0; i < COUNT_OF(container.files) && container.files[i].path; i++)
    write_file(root, container.files[i]);
  size_t result = measure(root);
  nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  return result;
}

#define ASSERT_LIMIT(expected, ...)                                                                \
  do {                                                                                             \
    size_t limit = measure_in((container){__VA_ARGS__}, sb_cgroup_cpu_limit);                      \
    cr_assert(limit == (expected), "the limit is %zu, not %d", limit, expected);                   \
  } while (0)

Test(containers, a_quota_is_rounded_up_to_whole_cpus) {
  ASSERT_LIMIT(1, "0::/\n", {{V2 "cpu.max", "50000 100000\n"}});
  ASSERT_LIMIT(2, "0::/\n", {{V2 "cpu.max", "200000 100000\n"}});
  ASSERT_LIMIT(3, "0::/\n", {{V2 "cpu.max", "100001 50000"}});
}

Test(containers, the_tightest_of_a_group_and_its_ancestors_holds) {
  ASSERT_LIMIT(2, "0::/a/b\n",
               {{V2 "a/b/cpu.max", "200000 100000\n"}, {V2 "a/cpu.max", "800000 100000\n"}});
  ASSERT_LIMIT(3, "0::/a/b\n",
               {{V2 "a/b/cpu.max", "800000 100000\n"}, {V2 "a/cpu.max", "300000 100000\n"}});
  ASSERT_LIMIT(4, "0::/a/b\n",
               {{V2 "a/b/cpu.max", "max 100000\n"}, {V2 "cpu.max", "400000 100000\n"}});
  ASSERT_LIMIT(0, "0::/a\n",
               {{V2 "b/cpu.max", "100000 100000\n"}, {V2 "a/b/cpu.max", "100000 100000\n"}});
}

Test(containers, version_1_is_read_too) {
  const char *groups = "5:cpuset:/other\n4:memory:/other\n3:cpu,cpuacct:/job\n0::/\n";
  ASSERT_LIMIT(2, groups,
               {{V1 "job/cpu.cfs_quota_us", "150000\n"},
                {V1 "job/cpu.cfs_period_us", "100000\n"},
                {V1 "other/cpu.cfs_quota_us", "1000\n"},
                {V1 "other/cpu.cfs_period_us", "100000\n"}});
  /* Docker names the host's group, but mounts it as the root. */
  ASSERT_LIMIT(3, groups,
               {{V1 "cpu.cfs_quota_us", "300000\n"}, {V1 "cpu.cfs_period_us", "100000\n"}});
  ASSERT_LIMIT(0, groups, {{V1 "cpu.cfs_quota_us", "-1\n"}, {V1 "cpu.cfs_period_us", "100000\n"}});
}

Test(containers, missing_or_garbled_files_set_no_limit) {
  ASSERT_LIMIT(0, NULL);
  ASSERT_LIMIT(0, "0::/\n");
  ASSERT_LIMIT(0, "garbled");
  const char *texts[] = {"max 100000\n", "", "50000\n", "50000 0\n", "garbled"};
  for (size_t i = 0; i < COUNT_OF(texts); i++)
    ASSERT_LIMIT(0, "0::/\n", {{V2 "cpu.max", texts[i]}});
}

static bool has_threads(void *expected) {
  samebits_context *context = NULL;
  return samebits_context_create(NULL, &context) == SAMEBITS_OK &&
         samebits_context_threads(context) == *(size_t *)expected &&
         samebits_context_threads(NULL) == *(size_t *)expected;
}

/* 1 or 2, or 0 for anything else. Each try has a process of its own, in case the count is cached.
 */
static size_t default_threads(const char *root) {
  unsetenv("SAMEBITS_NUM_THREADS");
  system_root = root;
  size_t threads = 2;
  while (threads > 0 && !succeeds_in_child(has_threads, &threads))
    threads--;
  system_root = NULL;
  return threads;
}

static size_t default_threads_with(const char *cpu_max) {
  return measure_in((container){"0::/\n", {{V2 "cpu.max", cpu_max}}}, default_threads);
}

Test(containers, the_default_follows_the_quota) {
  if (keep_cpus(2) < 2)
    cr_skip_test("one CPU gives one thread whatever the quota");
  cr_assert(default_threads_with("max 100000\n") == 2, "no quota did not give two threads");
  cr_assert(default_threads_with("50000 100000\n") == 1, "half a CPU did not give one thread");
}

Test(containers, the_default_follows_the_affinity) {
  keep_cpus(1);
  cr_assert(default_threads_with("800000 100000\n") == 1, "one CPU did not give one thread");
}
