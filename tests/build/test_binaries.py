"""What a build with no options puts in the libraries."""

import platform
import re

import pytest
from projects import ROOT, libraries_needed, run

x86_64_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="about x86-64 code")


def declared(header):
    text = (ROOT / "include" / header).read_text()
    return set(re.findall(r"(?m)^SAMEBITS_\w*API [^(]*?(\w+)\(", text))


def defined(*nm_arguments):
    lines = run("nm", "--defined-only", "--extern-only", *nm_arguments).splitlines()
    return {words[2] for words in map(str.split, lines) if len(words) == 3}


def test_every_file_is_compiled_with_optimisation(default_build):
    commands = [line for line in default_build.log.splitlines() if " -c " in line]
    assert commands
    for command in commands:
        assert re.findall(r" (-O\w*)", command)[-1:] in (["-O2"], ["-O3"]), command


@pytest.mark.parametrize("name", ["samebits", "samebits_skainet"])
def test_a_shared_library_exports_exactly_what_its_header_declares(name, default_build):
    exported = defined("--dynamic", default_build.lib / f"lib{name}.so")
    assert exported
    assert exported == declared(f"{name}.h")


def test_the_static_library_keeps_to_its_prefix(default_build):
    symbols = defined(default_build.lib / "libsamebits.a")
    assert symbols >= declared("samebits.h")
    assert {name for name in symbols if not name.startswith(("samebits_", "sb_"))} == set()


def test_the_shared_library_needs_only_the_c_library(default_build):
    needed = libraries_needed(default_build.lib / "libsamebits.so")
    assert needed
    assert [name for name in needed if not re.match(r"lib(c|m|pthread)\.|ld-", name)] == []


@x86_64_only
def test_the_stripped_library_is_under_two_mebibytes(default_build, tmp_path):
    stripped = tmp_path / "stripped.so"
    run("strip", "-o", stripped, default_build.lib / "libsamebits.so")
    assert stripped.stat().st_size < 2 * 2**20


@x86_64_only
def test_only_the_avx_kernels_hold_avx_instructions(default_build):
    # The mnemonic of every VEX or EVEX instruction on vectors or masks starts with v or k.
    def holds_avx(path):
        return re.search(r"(?m)^ *\w+:\t[vk]", run("objdump", "-d", "--no-show-raw-insn", path))

    objects = [path.relative_to(default_build.tree) for path in default_build.tree.rglob("*.o")]
    with_avx = {path for path in objects if holds_avx(default_build.tree / path)}
    assert with_avx
    assert with_avx <= {path for path in objects if re.search(r"generated/.*avx", str(path))}
