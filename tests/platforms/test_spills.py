"""The tiles' inner loops keep every vector in a register."""

import re
from pathlib import Path

import pytest
from assembly import functions, inner_loops

GENERATED = Path(__file__).resolve().parents[2] / "generated"

pytestmark = [
    pytest.mark.parametrize("compiler", ["gcc", "clang"]),
    pytest.mark.parametrize("isa", ["avx2", "avx512", "neon"]),
]


def faults(source, assembly):
    """What is wrong with each tile in the source."""
    tiles = re.findall(r"^static void (\w+)\(const sb_\w+_tile.*?\n(.*?)^}", source, re.M | re.S)
    assert tiles
    compiled = functions(assembly)
    found = {}
    for name, body in tiles:
        accumulators = re.search(r"(?:\s*vec \w+ = vec_zero\(\);)+", body)[0].count(";")
        loops = [loop for loop in inner_loops(compiled[name]) if loop.multiply_adds]
        if not any(len(loop.multiply_adds) >= accumulators > 0 for loop in loops):
            found[name] = f"no loop runs all {accumulators} accumulators"
        elif spills := [line for loop in loops for line in loop.spills]:
            found[name] = f"spills: {'; '.join(spills)}"
    return found


@pytest.mark.parametrize("form", ["dot", "broadcast", "paired", "direct"])
def test_no_tile_spills(assemble, compiler, isa, form):
    if isa == "neon" and form in ("paired", "direct"):
        pytest.skip(f"neon has no {form} tiles")
    source = (GENERATED / isa / f"{form}.c").read_text()
    assert faults(source, assemble(compiler, isa, form)) == {}


def planted_tile(accumulators, operands):
    """Its operands stay the same from turn to turn, so spilling one takes no store in the loop."""
    sums, kept = range(accumulators), range(operands)
    lines = [
        "const sb_dot_tile t = *tile;",
        *(f"vec sum{i} = vec_zero();" for i in sums),
        *(f"const vec w{j} = vec_add(vec_load(t.w + {16 * j}), vec_load(t.x));" for j in kept),
        "for (size_t p = 0; p < t.k; p++) {",
        "const vec x = vec_load(t.x + p);",
        *(f"sum{i} = vec_fma(sum{i}, x, w{j});" for i in sums for j in kept),
        *(f"sum{i} = vec_fma(x, vec_load(t.bias + p + {16 * i}), sum{i});" for i in sums),
        "}",
        *(f"vec_store(t.out + {16 * i}, sum{i});" for i in sums),
    ]
    body = "".join(f"  {line}\n" for line in lines)
    return (
        f'#include "vector.h"\nstatic void planted(const sb_dot_tile *tile) {{\n{body}}}\n'
        "sb_dot_kernel *kept = planted;\n"
    )


@pytest.mark.parametrize(("accumulators", "operands"), [(40, 1), (1, 40)])
def test_a_tile_too_large_for_the_registers_is_caught(
    assemble, compiler, isa, accumulators, operands
):
    source = planted_tile(accumulators, operands)
    assert faults(source, assemble(compiler, isa, "dot", source))["planted"].startswith("spills")


def test_the_planted_tile_passes_when_it_fits(assemble, compiler, isa):
    source = planted_tile(4, 2)
    assert faults(source, assemble(compiler, isa, "dot", source)) == {}
