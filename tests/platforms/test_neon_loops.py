"""The largest NEON tiles keep the FMA pipes busy, by llvm-mca's models of Neoverse cores."""

import re
import subprocess

import pytest
from assembly import functions, inner_loops

FMA_PIPES = {"neoverse-n1": 2, "neoverse-n2": 2, "neoverse-v1": 4, "neoverse-v2": 4}
FLOOR = 0.8
TURNS = 300

pytestmark = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def largest_loop(assembly):
    """The name of the tile, and its chain loop, which is longer than its tail loop."""
    loops = [
        (name, loop) for name, body in functions(assembly).items() for loop in inner_loops(body)
    ]
    return max(loops, key=lambda each: (len(each[1].multiply_adds), len(each[1].instructions)))


def utilisation(instructions, core):
    report = subprocess.check_output(
        ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={TURNS}"],
        input="\n".join(instructions),
        text=True,
    )
    cycles = int(re.search(r"Total Cycles: +(\d+)", report)[1])
    return sum(line.startswith("fmla") for line in instructions) * TURNS / cycles / FMA_PIPES[core]


@pytest.mark.parametrize("form", ["dot", "broadcast"])
def test_the_largest_tile_keeps_the_fma_pipes_busy(assemble, compiler, form):
    name, loop = largest_loop(assemble(compiler, "neon", form))
    shares = {core: utilisation(loop.instructions, core) for core in FMA_PIPES}
    print(f"\n{name}, {compiler}:", ", ".join(f"{c} {share:.0%}" for c, share in shares.items()))
    assert all(FLOOR <= share <= 1 for share in shares.values()), shares


def test_a_tile_with_too_few_chains_falls_under_the_floor(assemble, compiler):
    loops = inner_loops(functions(assemble(compiler, "neon", "dot"))["dot_1x1_neon"])
    loop = max(loops, key=lambda each: len(each.multiply_adds))
    assert all(0 < utilisation(loop.instructions, core) < FLOOR for core in FMA_PIPES)


def test_the_broadcast_tile_multiplies_by_element(assemble, compiler):
    _, loop = largest_loop(assemble(compiler, "neon", "broadcast"))
    elements = {re.search(r"(\.s\[\d\])?$", line)[0] for line in loop.multiply_adds}
    assert elements == {".s[0]", ".s[1]", ".s[2]", ".s[3]"}
    assert not [line for line in loop.instructions if line.startswith(("dup", "ld1r"))]
