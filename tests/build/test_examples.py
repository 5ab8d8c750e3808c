import re

from projects import CONSUMER, ROOT, attempt, run

# From a plain fmaf loop in the default order, over inputs that the demo's JavaScript line made.
PROJECTION, CONVOLUTION = "1327af20722d9733", "af3d0613b6ac063e"


def test_linear_prints_its_product(default_build):
    assert run(default_build.tree / "examples/linear") == "-1.5 12\n-1.5 30\n"


def test_the_demo_shows_one_hash_across_isas_threads_and_calls(default_build, default_report):
    line = r"(?m)^  (\w+) +(\d+)  (one[a-z ]*?) +[\d.]+ +[\d.]+  (\w{16})$"
    rows = re.findall(line, default_build.demo)
    assert {row[-1] for row in rows} == {PROJECTION, CONVOLUTION}
    for expected in (PROJECTION, CONVOLUTION):
        isas, threads, calls, _ = zip(*(row for row in rows if row[-1] == expected), strict=True)
        assert set(isas) == set(default_report["isas"].split(","))
        assert len(set(threads)) == len(set(calls)) == 2


def test_the_demo_fails_when_one_bit_differs(default_build, tmp_path):
    sources = ROOT / "examples/demo.c", CONSUMER / "drifting_linear.c"
    library = default_build.lib / "libsamebits.a", "-pthread", "-Wl,--wrap=samebits_linear"
    strict = "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"
    run("cc", *strict, "-I", ROOT / "include", *sources, *library, "-o", tmp_path / "demo")
    done = attempt(tmp_path / "demo")
    assert done.returncode == 1
    assert "MISMATCH" in done.stdout
