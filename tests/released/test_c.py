"""Programs that were compiled with a release's headers, on today's library."""

import json
import re
import shutil
from pathlib import Path

import pytest
from history import HERE, attempt, judge, run, setting


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", setting("LIBRARY_TREE"), "--prefix", prefix)
    return prefix


def library(prefix, name):
    (found,) = prefix.glob(f"**/lib{name}.so.0")
    return found


def declarations(header):
    return re.sub(r"(?s)/\*.*?\*/", "", header.read_text())


def prototypes(header):
    return re.findall(r"(?m)^SAMEBITS_\w*API [^;]+;", declarations(header))


def constant_expressions(header):
    """Every enum value, and every struct's size and fields."""
    text = declarations(header)
    for body in re.findall(r"\benum\b[^{;]*\{(.*?)\}", text, re.S):
        yield from re.findall(r"(\w+) *=", body)
    for body, name in re.findall(r"typedef struct \w+ \{(.*?)\} (\w+);", text, re.S):
        yield f"sizeof({name})"
        for field in re.findall(r"(\w+)(?:\[\w+\])*[,;]", body):
            if field != "reserved":  # new fields take its place
                yield f"offsetof({name}, {field})"
                yield f"sizeof((({name} *)0)->{field})"


def test_todays_headers_declare_the_same(release, prefix, tmp_path):
    headers = sorted(release.glob("include/*.h"))
    facts = [fact for header in headers for fact in constant_expressions(header)]
    macros = re.findall(
        r"#define (SAMEBITS_(?!VERSION)\w+) +\d", "".join(map(declarations, headers))
    )
    assert facts
    source = tmp_path / "facts.c"
    lines = [
        "#include <stdio.h>",
        *(f"#include <{header.name}>" for header in headers),
        # A prototype that has changed conflicts with its old self.
        *(prototype for header in headers for prototype in prototypes(header)),
        "int main(void) {",
        *(f'printf("{fact} %lld\\n", (long long){fact});' for fact in facts + macros),
        "}",
    ]
    source.write_text("\n".join(lines))

    def values(tree):
        run("cc", "-I", tree / "include", source, "-o", tmp_path / "facts")
        return run(tmp_path / "facts").splitlines()

    assert values(prefix) == values(release)


def test_every_function_is_still_exported(release, prefix):
    for header in release.glob("include/*.h"):
        declared = {re.search(r"(\w+)\(", prototype)[1] for prototype in prototypes(header)}
        exported = run("nm", "--dynamic", "--defined-only", library(prefix, header.stem)).split()
        assert declared
        assert declared - set(exported) == set()


def test_the_suites_pass(commit, release, prefix, tmp_path):
    for private in "runtime", "generated":
        shutil.rmtree(release / private)
    tree = tmp_path / "build"
    options = {
        "RELEASE": release,
        "CMAKE_PREFIX_PATH": prefix,
        "CMAKE_C_FLAGS": "-O1",
        "SAMEBITS_PORTABLE_TESTS": "ON",
        "SAMEBITS_TEST_EFFORT": setting("EFFORT"),
    }
    run("cmake", "-S", HERE, "-B", tree, *(f"-D{key}={value}" for key, value in options.items()))
    run("cmake", "--build", tree, "--parallel", setting("JOBS"))

    tests = json.loads(run("ctest", "--test-dir", tree, "--show-only=json-v1"))["tests"]
    programs = [test["command"] for test in tests if tree in Path(test["command"][0]).parents]
    runs = [attempt(*program, cwd=tree) for program in programs]
    log = "".join(done.stdout for done in runs)
    outcomes = re.findall(r"(?ms)^(\w+/\w+) \.\.\. .*?\b(ok|FAILED|skipped)$", log)
    assert len(re.findall(r"(?m)^\d+ passed, \d+ failed$", log)) == len(programs), log
    results = {name: outcome == "ok" for name, outcome in outcomes if outcome != "skipped"}
    judge(commit, "c", results, log, any(done.returncode for done in runs))


def test_the_examples_run_on_the_shared_library(release, prefix, tmp_path):
    shared, examples = library(prefix, "samebits"), list(release.glob("examples/*.c"))
    assert examples
    for example in examples:
        program = tmp_path / example.stem
        link = shared, f"-Wl,-rpath,{shared.parent}", "-lm"
        run("cc", "-O1", "-I", release / "include", example, *link, "-o", program)
        assert run(program)
