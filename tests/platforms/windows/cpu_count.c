/* The default thread count: on this machine, then on larger ones that stand-ins describe. */
#include "support/check.h"

#include <windows.h>

Test(cpu_count, the_default_follows_the_affinity_mask) {
  DWORD_PTR mask = 0, system_mask = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &mask, &system_mask);
  cr_assert(SetProcessAffinityMask(GetCurrentProcess(), mask & (0 - mask)), "cannot set affinity");
  samebits_context *context = new_context(NULL, 0);
  SetProcessAffinityMask(GetCurrentProcess(), mask);
  const size_t threads = samebits_context_threads(context);
  samebits_context_free(context);
  cr_assert(threads == 1, "%zu threads on one CPU", threads);
}

/* Two groups of 48 CPUs. */
static struct machine {
  USHORT groups_of_process;
  DWORD_PTR mask;
  DWORD rate_flags, rate;
} machine;

static BOOL group_affinity(HANDLE process, USHORT *count, USHORT *groups) {
  (void)process;
  *count = machine.groups_of_process;
  for (USHORT i = 0; i < *count; i++)
    groups[i] = i;
  return TRUE;
}

static BOOL affinity_mask(HANDLE process, DWORD_PTR *mask, DWORD_PTR *system_mask) {
  (void)process;
  *mask = *system_mask = machine.mask;
  return TRUE;
}

static BOOL job_rate(JOBOBJECT_CPU_RATE_CONTROL_INFORMATION *job) {
  job->ControlFlags = machine.rate_flags;
  job->CpuRate = machine.rate;
  return TRUE;
}

#define GetProcessGroupAffinity group_affinity
#define GetProcessAffinityMask affinity_mask
#define GetActiveProcessorCount(group) ((group) == ALL_PROCESSOR_GROUPS ? 96U : 48U)
#define QueryInformationJobObject(job, kind, answer, size, written) job_rate(answer)
#define sb_cpu_count count_on_stand_in
#define sb_cache_bytes another_cache_bytes
#include "../../../runtime/platform/cpu_count.c" /* NOLINT(bugprone-suspicious-include) */

static void assert_count(struct machine described, size_t expected) {
  machine = described;
  cr_assert(sb_cpu_count() == expected, "%zu CPUs, not %zu", sb_cpu_count(), expected);
}

Test(cpu_count, a_process_that_spans_groups_counts_them_all) {
  assert_count((struct machine){2, 0}, 96);
}

Test(cpu_count, a_process_in_one_group_counts_its_mask) {
  assert_count((struct machine){1, 0xffffffffffff}, 48);
  assert_count((struct machine){1, 0x800000000101}, 3);
  assert_count((struct machine){1, 0}, 1);
}

Test(cpu_count, only_a_hard_cap_on_the_job_lowers_the_count) {
  const DWORD enabled = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE;
  const DWORD capped = enabled | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  assert_count((struct machine){2, 0, capped, 250}, 3);
  assert_count((struct machine){1, 0x3, capped, 5000}, 2);
  assert_count((struct machine){2, 0, enabled | JOB_OBJECT_CPU_RATE_CONTROL_WEIGHT_BASED, 5}, 96);
}
