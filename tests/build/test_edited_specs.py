"""A user edits gen/reduction.toml, and the library follows."""

import json
import re
import tomllib

import pytest
from projects import CONSUMER, attempt, cmake_build, copy_project, report, run, sampled

ORDER_KEYS = ("lanes", "multiply_add", "horizontal_sum", "tail")

# Between them, every value that is not a default.
EDITS = [
    {"lanes": 4, "multiply_add": "separate", "horizontal_sum": "pairwise"},
    {"lanes": 16, "horizontal_sum": "sequential", "tail": "descending", "tiles": ["3x2", "1x1"]},
]
SINGLE_KEY_EDITS = [{key: value} for edit in EDITS for key, value in edit.items()]


def describe(edit):
    return ",".join(f"{key}={value}" for key, value in edit.items())


@pytest.fixture
def project(edit, tmp_path):
    project = copy_project(tmp_path / "project")
    spec = project / "gen/reduction.toml"
    text = spec.read_text()
    for key, value in edit.items():
        text, count = re.subn(rf"(?m)^{key} = .*$", f"{key} = {json.dumps(value)}", text)
        assert count == 1
    spec.write_text(text)
    return project


def assert_library_follows_spec(project, edit, default_report):
    program, library = project / "report", project / "build/release/libsamebits.a"
    run("cc", "-I", project / "include", CONSUMER / "report.c", library, "-o", program, "-pthread")
    facts = report(program)

    spec = tomllib.loads((project / "gen/reduction.toml").read_text())
    assert facts["order"] == "-".join(["v1", *(str(spec[key]) for key in ORDER_KEYS)])
    bits_changed = facts["hash"] != default_report["hash"]
    assert bits_changed == any(key in edit for key in ORDER_KEYS)


@pytest.mark.parametrize("edit", sampled(EDITS, 1), ids=describe)
def test_the_kernels_follow_an_edited_spec(edit, project, default_report):
    run("make", "-C", project, "regen")
    tree = project / "build/release"
    cmake_build(project, tree, "samebits_kernel_tests", SAMEBITS_BUILD_TESTS="ON")
    run("ctest", "--test-dir", tree, "--output-on-failure", "--no-tests=error", "-R", "kernel")
    assert_library_follows_spec(project, edit, default_report)


@pytest.mark.parametrize("edit", EDITS[:1], ids=describe)
def test_make_test_stops_and_asks_for_regen_after_an_edit(project):
    done = attempt("make", "-C", project, "test")
    assert done.returncode != 0
    assert "make regen" in done.stderr
    assert not (project / "build/release").exists()


@pytest.mark.parametrize("edit", SINGLE_KEY_EDITS, ids=describe)
def test_make_test_passes_after_a_single_key_changes(edit, project, default_report):
    # The proof's own tests try every order, and never read the spec file.
    options = "--ignore-glob=*/test_proof.py --ignore-glob=*/test_cuda_proof.py"
    run("make", "-C", project, "regen", "test", PYTEST_ADDOPTS=options)
    assert_library_follows_spec(project, edit, default_report)
