"""What the MinGW build in $BUILD/windows exports, imports and assumes of the stack."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TREE = Path(os.environ.get("BUILD", ROOT / "build")) / "windows"
ALIGNED_MOVE = re.compile(r"\tvmov(ap[sd]|dqa\d*|nt\w+) +(?=.*\().*%[yz]mm.*")

each_library = pytest.mark.parametrize("library", ["samebits", "samebits_skainet"])


def objdump(option, path):
    return subprocess.check_output(["x86_64-w64-mingw32-objdump", option, path], text=True)


def dll(library):
    return TREE / "bin" / f"lib{library}.dll"


@each_library
def test_the_exports_are_exactly_the_headers_functions(library):
    header = (ROOT / "include" / f"{library}.h").read_text()
    declared = re.findall(r"^SAMEBITS_\w*API [^(]*?(\w+)\(", header, re.M)
    names = objdump("-p", dll(library)).split("[Ordinal/Name Pointer] Table")[1].split("\n\n")[0]
    assert declared
    assert sorted(re.findall(r"(\w+)$", names, re.M)) == sorted(declared)


@each_library
def test_only_windows_own_dlls_are_needed(library):
    needed = re.findall(r"DLL Name: (\S+)", objdump("-p", dll(library)))
    assert {name.lower() for name in needed} == {"kernel32.dll", "msvcrt.dll"}


@each_library
def test_no_wide_vector_move_needs_aligned_memory(library):
    code = objdump("-d", dll(library))
    assert "%zmm" in code
    assert [move[0] for move in ALIGNED_MOVE.finditer(code)] == []


def test_the_builds_flags_turn_an_aligned_spill_into_an_unaligned_one(tmp_path):
    """Debian patches its GCC to avoid such spills, so the DLLs alone would not show a lost flag."""
    settings = (TREE / "samebits/CMakeFiles/samebits_kernels.dir/flags.make").read_text()
    flags = re.search(r"^C_FLAGS = (.*)", settings, re.M)[1].split()
    source, target = tmp_path / "spill.c", tmp_path / "spill.o"
    source.write_text('__asm__("vmovaps %ymm0, 32(%rsp); vmovdqa64 64(%rsp), %zmm0");\n')

    def aligned_moves(options):
        subprocess.run(["x86_64-w64-mingw32-gcc", *options, "-c", source, "-o", target], check=True)
        return len(ALIGNED_MOVE.findall(objdump("-d", target)))

    assert (aligned_moves([]), aligned_moves(flags)) == (2, 0)
