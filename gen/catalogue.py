"""Which tiles and sums an ISA has, each built and proven, as the values of their templates."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import product
from typing import Any

from gen import proof
from gen.errors import ProofError
from gen.isa import Isa
from gen.kernels import broadcast, direct, dot, paired, schedule, sequence_sum, stencil
from gen.kernels.transpose import transpose_block
from gen.kernels.weights import HALVES, WeightType
from gen.spec import Spec, Tile


@contextmanager
def proving(kernel: str) -> Iterator[str]:
    try:
        yield kernel
    except ProofError as error:
        raise ProofError(f"{kernel} breaks the order: {error}") from error


def _proving(kernel: str, isa: Isa) -> AbstractContextManager[str]:
    return proving(f"{kernel}_{isa.name}")


def proven_schedule(spec: Spec) -> proof.Kernel:
    with proving("sb_next_pass"):
        proof.prove_schedule(spec, step := schedule.next_pass(spec))
    return step


def _dot(spec: Spec, isa: Isa) -> dict[str, object]:
    strips: dict[Tile, dict[str, proof.Kernel]] = {s: {} for s in dot.dot_strips(spec, isa)}
    for strip, kernels in strips.items():
        for tile in (Tile(strip.columns, rows) for rows in range(1, strip.rows + 1)):
            with _proving(f"dot_{tile.columns}x{tile.rows}", isa) as name:
                kernels[name] = dot.dot_kernel(spec, isa, tile)
                proof.prove_dot(spec, isa, tile, kernels[name])
    return {"strips": strips, "group": dot.rows_per_vector(spec, isa)}


def _broadcast(spec: Spec, isa: Isa) -> dict[str, object]:
    def family(
        prefix: str, in_panels: str, *tiles: Tile, only_passes: bool = False
    ) -> dict[str, proof.Kernel]:
        kernels: dict[str, proof.Kernel] = {}
        options: dict[str, Any] = {"in_panels": in_panels, "only_passes": only_passes}
        for tile in tiles:
            with _proving(f"{prefix}_{tile.rows}x{tile.columns}", isa) as name:
                kernels[name] = broadcast.broadcast_kernel(spec, isa, tile, **options)
                proof.prove_broadcast(spec, isa, tile, kernels[name], **options)
        return kernels

    sweeps = {}
    for i, tile in enumerate(broadcast.sweep_tiles(isa)):
        prefix = "sweep" if i else "sweep_row"
        with _proving(f"{prefix}_{tile.rows}x{tile.columns}", isa) as name:
            sweeps[name] = broadcast.sweep_kernel(spec, isa, tile)
            proof.prove_sweep(spec, isa, tile, sweeps[name])
    usual, lone_row = isa.broadcast_tile, broadcast.lone_row_tile(isa)
    return {
        "kernels": family("broadcast", "", *broadcast.broadcast_tiles(isa)),
        "special": {
            "SB_TILE_BOTH_IN_PANELS": family("broadcast_ab_panels", "ab", usual),
            "SB_TILE_A_IN_PANELS": family("broadcast_a_panels", "a", usual),
            "SB_PASS_BOTH_IN_PANELS": family("pass_ab_panels", "ab", usual, only_passes=True),
            "SB_PASS_B_IN_PANELS": family("pass_b_panels", "b", usual, only_passes=True),
            "SB_TILE_LONE_ROW": family("broadcast_row", "", lone_row),
            "SB_TILE_LONE_ROW_B_IN_PANELS": family("broadcast_row_b_panels", "b", lone_row),
            "SB_FIRST_SWEEP": sweeps,
        },
        "b_in_panels": family("broadcast_b_panels", "b", *broadcast.b_in_panels_tiles(isa)),
        "most_vectors": broadcast.most_vectors(isa),
        "tables": schedule.chain_tables(spec),
    }


def _paired(spec: Spec, isa: Isa) -> dict[str, object]:
    kernels = {}
    for layout, tile in product(("tables", "direct", "extended"), paired.paired_tiles(isa)):
        options = {"direct": layout != "tables", "extended": layout == "extended"}
        with _proving(f"paired_{layout}_{tile.rows}x{tile.columns}", isa) as name:
            kernels[name] = paired.paired_kernel(spec, isa, tile, **options)
            proof.prove_paired(spec, isa, tile, kernels[name], **options)
    return {"kernels": kernels}


def _direct(spec: Spec, isa: Isa) -> dict[str, object]:
    kernels = {}
    for tile in direct.direct_tiles(isa):
        with _proving(f"direct_{tile.rows}x{tile.columns}", isa) as name:
            kernels[name] = direct.direct_kernel(spec, isa, tile)
            proof.prove_direct(spec, isa, tile, kernels[name])
    return {"kernels": kernels, "tables": schedule.chain_tables(spec)}


def _halves(spec: Spec, isa: Isa) -> dict[str, object]:
    def dots(weights: WeightType) -> dict[int, tuple[str, proof.Kernel]]:
        kernels: dict[int, tuple[str, proof.Kernel]] = {}
        for tile in Tile(dot.LONE_ROW_STREAMS, 1), Tile(1, 1):
            with _proving(f"dot_{weights.name}_{tile.columns}x1", isa) as name:
                kernels[tile.columns] = name, dot.dot_kernel(spec, isa, tile, weights)
                proof.prove_dot(spec, isa, tile, kernels[tile.columns][1], weights)
        return kernels

    def broadcasts(weights: WeightType) -> dict[str, proof.Kernel]:
        kernels: dict[str, proof.Kernel] = {}
        for tile in Tile(isa.width, 1), broadcast.lone_row_tile(isa):
            with _proving(f"broadcast_{weights.name}_1x{tile.columns}", isa) as name:
                kernel = broadcast.broadcast_kernel(spec, isa, tile, in_panels="b", weights=weights)
                proof.prove_broadcast(spec, isa, tile, kernel, in_panels="b", weights=weights)
                kernels[name] = kernel
        return kernels

    if not dot.has_half_tiles(spec, isa):
        return {"tiles": {}, "tables": {}}
    has_dots = dot.lone_row_isa(spec, isa) == isa.name
    return {
        "tiles": {w.name: (dots(w) if has_dots else {}, broadcasts(w)) for w in HALVES},
        "tables": schedule.chain_tables(spec),
    }


def _stencil(spec: Spec, isa: Isa) -> dict[str, object]:
    k, vectors = stencil.UNROLLED_K, stencil.vectors_at_once(isa)
    kernels = {}
    for name, channels in ("stencil", 1), ("depthwise", isa.width):
        general = stencil.stencil_kernel(spec, channels, vectors)
        unrolled = stencil.unrolled_stencil_kernel(spec, k, channels)
        with _proving(name, isa):
            proof.prove_stencil(spec, isa, general.setup + general.body, channels, vectors)
        with _proving(f"{name}_{k}", isa):
            proof.prove_stencil(spec, isa, unrolled.setup + unrolled.body, channels, only_k=k)
        kernels[name] = general, unrolled
    return {"kernels": kernels, "vectors": vectors, "unrolled_k": k}


def _transpose(_spec: Spec, isa: Isa) -> dict[str, object]:
    with _proving("transpose", isa):
        proof.prove_transpose(isa, block := transpose_block(isa))
    return {"block": block}


def _sums(spec: Spec, isa: Isa) -> dict[str, object]:
    along: dict[str, tuple[int, proof.Kernel]] = {}
    across: dict[str, proof.Kernel] = {}
    together = sequence_sum.rows_together(spec, isa)
    for stem, squares in ("sum", False), ("sum_of_squares", True):
        for rows in sorted({1, together}):
            with _proving(name := f"{stem}_along_{rows}", isa):
                along[name] = rows, sequence_sum.along_kernel(spec, isa, rows, squares=squares)
                proof.prove_sum_along(spec, isa, along[name][1], rows, squares=squares)
        with _proving(name := f"{stem}_across", isa):
            across[name] = sequence_sum.across_kernel(spec, isa, squares=squares)
            proof.prove_sum_across(spec, isa, across[name], squares=squares)
    return {"along": along, "across": across}


PROVEN_FILES: dict[str, Callable[[Spec, Isa], dict[str, object]]] = {
    "dot.c": _dot,
    "broadcast.c": _broadcast,
    "paired.c": _paired,
    "direct.c": _direct,
    "halves.c": _halves,
    "stencil.c": _stencil,
    "transpose.c": _transpose,
    "sums.h": _sums,
}
