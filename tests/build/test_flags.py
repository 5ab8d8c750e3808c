"""A parent project takes samebits by add_subdirectory and imposes its compiler flags."""

import platform
import sys
from pathlib import Path

import pytest
from projects import CONSUMER, ROOT, attempt, cmake_build, report, run, sampled

PROBE = Path(__file__).with_name("probe.py")

FLAGS = [
    ("gcc", "-O0"),
    ("gcc", "-O3 -march=native"),
    ("gcc", "-O2 -ffast-math"),
    ("gcc", "-Ofast -march=native"),
    ("clang", "-O0"),
    ("clang", "-O3 -march=native"),
    ("clang", "-O2 -ffast-math"),
    ("clang", "-Ofast -march=native"),
    ("clang", "-O2 -funsafe-math-optimizations"),
]


@pytest.mark.parametrize(("compiler", "flags"), sampled(FLAGS, 1))
def test_a_parents_flags_change_no_bit_and_no_fp_state(compiler, flags, default_report, tmp_path):
    options = {"CMAKE_C_COMPILER": compiler, "CMAKE_C_FLAGS": flags, "CMAKE_BUILD_TYPE": "None"}
    cmake_build(CONSUMER, tmp_path, LANGUAGE="C", SAMEBITS_SOURCE=ROOT, **options)
    assert run(tmp_path / "skainet") == "32\n"
    assert not (tmp_path / "samebits/examples").exists()

    probe = sys.executable, PROBE, tmp_path / "samebits", ROOT / "tests/known-answers.txt"
    for isa in default_report["isas"].split(","):
        for program in ("report_shared", "report_static"):
            assert report(tmp_path / program, SAMEBITS_ISA=isa) == default_report | {"isa": isa}
        assert run(*probe, SAMEBITS_ISA=isa) == "", isa


@pytest.mark.skipif(platform.machine() != "x86_64", reason="uses an x86 flag")
@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ("gcc -ffast-math", "-fno-fast-math"),
        ("gcc -funsafe-math-optimizations", "-fno-fast-math"),
        ("clang -Ofast", "-fno-fast-math"),
        ("gcc -mfpmath=387", "-mfpmath=sse"),
    ],
)
def test_a_flag_that_cmake_did_not_undo_is_refused(flags, remedy):
    includes = "-I", ROOT / "include", "-I", ROOT / "runtime"
    done = attempt(*flags.split(), *includes, "-fsyntax-only", ROOT / "generated/scalar/dot.c")
    assert done.returncode != 0
    assert remedy in done.stderr
