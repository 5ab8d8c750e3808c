"""Builds every kernel, proves it, and prints it through its template."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product

from gen import float32, proof
from gen.errors import ProofError
from gen.functions import angles, layers
from gen.functions.answers import answers
from gen.functions.elementary import LARGE_ANGLE
from gen.functions.expression import parameters, to_expression, to_statements
from gen.functions.formulas import ELEMENTWISE, FORMULAS
from gen.functions.passes import steps
from gen.isa import Isa, all_isas
from gen.kernels import broadcast, dot, paired, stencil
from gen.kernels.rows import row_kernels
from gen.kernels.sequence_sum import SUMMANDS, sequence_sum_kernel
from gen.kernels.transpose import transpose_block
from gen.order import sum_tree
from gen.self_test.checks import all_checks
from gen.spec import Spec, Tile
from gen.statements import Statement, to_c
from gen.templating import ENVIRONMENT, render_template


def _dedent(text: str) -> str:
    return textwrap.dedent(text).strip()


def _function_body(spelling: str, lead: str = "return ") -> str:
    """An ISA's spelling is an expression or a whole body."""
    text = _dedent(spelling)
    if text.endswith((";", "}")):
        return "{\n" + textwrap.indent(text, "  ") + "\n}"
    return f"{{ {lead}{text}; }}"


ENVIRONMENT.filters.update(
    c=to_c, dedent=_dedent, hex=hex, bits=float32.to_bits, body=_function_body
)
ENVIRONMENT.globals.update(absent=layers.ABSENT, epilogue=layers.epilogue)


@contextmanager
def _proving(kernel: str) -> Iterator[str]:
    try:
        yield kernel
    except ProofError as error:
        raise ProofError(f"{kernel} breaks the order: {error}") from error


def _dot(spec: Spec, isa: Isa) -> dict[str, object]:
    strips = {}
    for strip in dot.dot_strips(spec, isa):
        kernels = {}
        for tile in (Tile(strip.columns, rows) for rows in range(1, strip.rows + 1)):
            with _proving(f"dot_{tile.columns}x{tile.rows}_{isa.name}") as name:
                kernels[name] = dot.dot_kernel(spec, isa, tile)
                proof.prove_dot(spec, isa, tile, kernels[name])
        strips[strip] = kernels
    return {"strips": strips, "group": dot.rows_per_vector(spec, isa)}


def _broadcast(spec: Spec, isa: Isa) -> dict[str, object]:
    def family(prefix: str, in_panels: str, *tiles: Tile) -> dict[str, list[Statement]]:
        kernels = {}
        for tile in tiles:
            with _proving(f"{prefix}_{tile.rows}x{tile.columns}_{isa.name}") as name:
                kernels[name] = broadcast.broadcast_kernel(spec, isa, tile, in_panels=in_panels)
                proof.prove_broadcast(spec, isa, tile, kernels[name], in_panels=in_panels)
        return kernels

    lone_row = broadcast.lone_row_tile(isa)
    return {
        "kernels": family("broadcast", "", *broadcast.broadcast_tiles(isa)),
        # In the order that runtime/cpu/kernels.h gives them.
        "special": family("broadcast_ab_panels", "ab", isa.broadcast_tile)
        | family("broadcast_b_panels", "b", isa.broadcast_tile)
        | family("broadcast_row", "", lone_row)
        | family("broadcast_row_b_panels", "b", lone_row),
        "joins": broadcast.joins_after_chain(sum_tree(spec)),
    }


def _paired(spec: Spec, isa: Isa) -> dict[str, object]:
    kernels = {}
    for direct, tile in product((False, True), paired.paired_tiles(isa)):
        layout = "direct" if direct else "tables"
        with _proving(f"paired_{layout}_{tile.rows}x{tile.columns}_{isa.name}") as name:
            kernels[name] = paired.paired_kernel(spec, isa, tile, direct=direct)
            for strips in (1, 2):
                proof.prove_broadcast(
                    spec, isa, tile, kernels[name], in_panels="a", direct=direct, strips=strips
                )
    return {"kernels": kernels}


def _stencil(spec: Spec, isa: Isa) -> dict[str, object]:
    k = stencil.UNROLLED_K

    def family(
        prefix: str, channels: int, prove: Callable[..., None]
    ) -> dict[str, stencil.Stencil]:
        variants = {
            f"{prefix}_{isa.name}": (stencil.stencil_kernel(spec, channels), proof.lengths(spec)),
            f"{prefix}_{k}_{isa.name}": (stencil.unrolled_stencil_kernel(spec, k, channels), [k]),
        }
        for name, (kernel, lengths) in variants.items():
            with _proving(name):
                prove(spec, isa, lengths, kernel.setup + kernel.body)
        return {name: kernel for name, (kernel, _) in variants.items()}

    return {
        "across_pixels": family("stencil", 1, proof.prove_stencil),
        "across_channels": family("depthwise", isa.width, proof.prove_depthwise),
        "unrolled_k": k,
    }


def _transpose(spec: Spec, isa: Isa) -> dict[str, object]:
    block = transpose_block(isa)
    with _proving(f"transpose_{isa.name}"):
        proof.prove_transpose(spec, isa, block)
    return {"block": block}


def _sums(spec: Spec, isa: Isa) -> dict[str, object]:
    sums = {of: sequence_sum_kernel(spec, isa, of) for of in SUMMANDS}
    for of, statements in sums.items():
        with _proving(f"{isa.name}'s sum_of_{of}"):
            proof.prove_sequence_sum(spec, isa, of, statements)
    return {"sums": sums}


def render_isa(spec: Spec, isa: Isa) -> dict[str, str]:
    files: dict[str, dict[str, object]] = {
        "vector.h": {},
        "dot.c": _dot(spec, isa),
        "broadcast.c": _broadcast(spec, isa),
        "paired.c": _paired(spec, isa),
        "stencil.c": _stencil(spec, isa),
        "transpose.c": _transpose(spec, isa),
        "copy.c": {},
        "elementwise.c": {"functions": {name: parameters(f) for name, f in ELEMENTWISE.items()}},
        "sums.h": _sums(spec, isa),
        "rows.c": {"kernels": row_kernels(spec)},
        "planes.c": {
            "batch_norm": steps(layers.batch_norm, per_element=["x"]),
            "spell": partial(to_expression, spec),
        },
        "table.c": {"lone_row": broadcast.lone_row_tile(isa)},
    }
    return {
        f"{isa.name}/{name}": render_template(name, spec=spec, isa=isa, **v)
        for name, v in files.items()
    }


def render_all(spec: Spec) -> dict[str, str]:
    """The text of every file in generated/, by relative path."""
    isas = all_isas()
    shared: dict[str, dict[str, object]] = {
        "order.c": {
            "chain_of_lane": broadcast.chain_of_lane(spec),
            "slot": broadcast.SLOT,
        },
        "im2col.c": {},
        "operations.c": {},
        "references.h": {},
        "answers.txt": {"answers": answers(spec)},
        "formulas.h": {
            "formulas": {n: (parameters(f), to_statements(spec, f)) for n, f in FORMULAS.items()},
            "large_angle": LARGE_ANGLE,
            "angles": angles,
        },
        "isas.c": {"isas": isas},
        "self_test_cases.c": {"checks": list(all_checks(spec))},
    }
    files = {name: render_template(name, spec=spec, **values) for name, values in shared.items()}
    sources = {"": [name for name in files if name.endswith(".c")]}
    for isa in isas:
        kernels = render_isa(spec, isa)
        sources[isa.name] = [name for name in kernels if name.endswith(".c")]
        files |= kernels
    files["sources.cmake"] = render_template("sources.cmake", isas=isas, sources=sources)
    return files
