"""The CPU probe's macOS branch, with a stand-in for sysctl."""

import platform

import pytest
from projects import ROOT, run

SYSCTL = """
#include <stdio.h>
#include <string.h>
static int sysctlbyname(const char *name, void *value, size_t *size, void *set, size_t set_size) {
  if (!getenv(name)) return -1;
  if (strcmp(name, "kern.osrelease") == 0) snprintf(value, *size, "%s", getenv(name));
  else *(int *)value = atoi(getenv(name));
  return 0;
}
"""
MAIN = """
#define __APPLE__ 1
#include "platform/cpu_features.c"
void sb_call_once(sb_once *once, void (*initialise)(void)) { initialise(); }
size_t sb_cache_bytes(const char *root, int level) { return 0; }
int main(void) { printf("%d", saves_avx512()); }
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the probe is x86-64's")
def test_avx512_is_used_only_where_macos_has_it_and_saves_its_masks(tmp_path):
    (tmp_path / "sys").mkdir()
    (tmp_path / "sys/sysctl.h").write_text(SYSCTL)
    (tmp_path / "main.c").write_text(MAIN)
    probe = tmp_path / "probe"
    run("cc", "-I", tmp_path, "-I", ROOT / "runtime", tmp_path / "main.c", "-o", probe)

    def uses_avx512(release, present):
        return run(probe, **{"kern.osrelease": release, "hw.optional.avx512f": present}) == "1"

    assert uses_avx512("21.3.0", 1)
    assert uses_avx512("22.0.0", 1)
    assert not uses_avx512("21.2.0", 1)
    assert not uses_avx512("20.6.0", 1)
    assert not uses_avx512("22.0.0", 0)
    assert run(probe) == "0"
