"""What a release's users have in their scripts and spec files, and the list of skipped tests."""

import re
import sys

from history import (
    MUST_FAIL,
    RELEASES,
    ROOT,
    SKIPPED,
    attempt,
    edits_of,
    extract,
    remove_internals,
    run,
)

NO_OUTER_MAKE = {"MAKEFLAGS": "", "LC_ALL": "C"}


def test_every_make_target_still_exists(release):
    database = run("make", "--print-data-base", "--dry-run", "help", cwd=release, **NO_OUTER_MAKE)
    targets = re.search(r"(?m)^\.PHONY:(.+)", database)[1].split()

    def exists(target):
        done = attempt("make", "--dry-run", target, **NO_OUTER_MAKE)
        return done.returncode == 0 and f"Nothing to be done for '{target}'" not in done.stdout

    assert "install" in targets
    assert [target for target in targets if not exists(target)] == []


def cmake_options(tree):
    folders = [each for each in tree.iterdir() if each.is_dir() and each.name != "build"]
    files = [tree / "CMakeLists.txt"]
    for pattern in "CMakeLists.txt", "*.cmake":
        files += [file for folder in folders for file in folder.rglob(pattern)]
    text = "".join(file.read_text() for file in files)
    return set(re.findall(r"(?:option\(|set\((?=[^)]* CACHE ))(SAMEBITS_\w+)", text))


def test_every_cmake_option_still_exists(release):
    released = cmake_options(release)
    assert {"SAMEBITS_WERROR", "SAMEBITS_GENERATED_DIR"} <= released
    assert released - cmake_options(ROOT) == set()


def identity(generated):
    """The order's identifier, and the self-test's pins."""
    text = "".join(file.read_text() for file in generated.glob("*.[ch]"))
    return set(re.findall(r'"(v\d+(?:-\w+){4})"', text)), set(re.findall(r"C\((0x\w{16})\)", text))


def test_the_spec_file_gives_the_same_order_and_pins(release, tmp_path):
    spec, output = release / "gen/reduction.toml", tmp_path / "generated"
    run(sys.executable, "-m", "gen", "--spec", spec, "--output", output)
    (order, pins), (todays_order, todays_pins) = identity(release / "generated"), identity(output)
    assert len(order) == 1
    assert todays_order == order
    assert pins
    assert pins - todays_pins == set()


def test_every_skipped_internal_is_in_some_release(tmp_path):
    applied = set().union(*(remove_internals(extract(each, tmp_path / each)) for each in RELEASES))
    listed = {
        (each["file"], text) for each in SKIPPED["internal"] for text in ["", *edits_of(each)]
    }
    assert listed - applied == set()


def test_every_skipped_test_has_a_kind_a_reason_and_a_suite_that_runs_it():
    assert set(SKIPPED) <= {"internal", "supported", "corrected"}
    assert all(entry["reason"] for entries in SKIPPED.values() for entry in entries)
    for entry in MUST_FAIL:
        assert entry["suite"] in ("c", "python", "jvm", "js")
        assert any(commit.startswith(entry["release"]) for commit in RELEASES)
