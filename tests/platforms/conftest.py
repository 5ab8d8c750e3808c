import json
import shlex
import subprocess
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CROSS = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"]
COMPILERS = {
    ("gcc", False): ["-DCMAKE_C_COMPILER=gcc"],
    ("clang", False): ["-DCMAKE_C_COMPILER=clang"],
    ("gcc", True): [f"--toolchain={ROOT}/tests/toolchains/aarch64-linux.cmake"],
    ("clang", True): [
        *CROSS,
        "-DCMAKE_C_COMPILER=clang",
        "-DCMAKE_C_COMPILER_TARGET=aarch64-linux-gnu",
    ],
}


@pytest.fixture(scope="session")
def assemble(tmp_path_factory):
    """Compiles generated/ISA/FORM.c, or `source` in its place, as the release build would."""

    @cache
    def commands(compiler, arm):
        tree = tmp_path_factory.mktemp(compiler)
        options = [*COMPILERS[compiler, arm], "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
        subprocess.run(
            ["cmake", "-S", ROOT, "-B", tree, *options], check=True, stdout=subprocess.PIPE
        )
        entries = json.loads((tree / "compile_commands.json").read_text())
        return {Path(entry["file"]): shlex.split(entry["command"]) for entry in entries}

    @cache
    def assembly(compiler, isa, form, source=None):
        path = ROOT / "generated" / isa / f"{form}.c"
        command = commands(compiler, isa == "neon")[path]
        flags = [*command[: command.index("-o")], f"-I{path.parent}", "-S", "-o-", "-xc", "-"]
        return subprocess.check_output(flags, input=source or path.read_text(), text=True)

    return assembly
