"""Stencils."""

from functools import partial
from typing import Any

from gen.evaluator import Place, places
from gen.indices import Index, unknown
from gen.isa import Isa
from gen.primitives import ACTIVATIONS
from gen.proof.trials import (
    OUT_STRIDE,
    X_STRIDE,
    Kernel,
    bias_at,
    by_table,
    check_tile,
    for_each,
    in_panels_of,
    lengths,
    operand,
    term_below,
)
from gen.spec import Spec
from gen.terms import Term


def prove_stencil(
    spec: Spec, isa: Isa, kernel: Kernel, channels: int, vectors: int = 1, only_k: int = 0
) -> None:
    """A vector holds pixels, which share one row of weights, or `channels` with a row each."""
    biases, bias = bias_at(range(channels))
    counts = [1 + unknown(f"edge{v}", isa.width) if isa.width > 1 else 1 for v in range(vectors)]
    outputs: dict[Place, tuple[int, int, Term | None]] = {
        place: (v * isa.width + i, i % channels, bias[i % channels])
        for v, count in enumerate(counts)
        for i, place in enumerate(places(v * OUT_STRIDE, count, isa.width))
    }

    def trial(k: Index) -> None:
        offsets, layout = by_table("offsets", partial(term_below, k))
        x = operand("x", layout, vectors, isa.width)
        scope: dict[str, Any] = {}
        for v, count in enumerate(counts):
            scope |= {f"at{v}.x": x + v * X_STRIDE, f"at{v}.count": count}
            scope[f"at{v}.first"] = v * OUT_STRIDE
        w = operand("w", in_panels_of(partial(term_below, k), channels), size=channels)
        fields = {"k": k, "w": w, "offsets": offsets, "bias": biases}
        for epilogue in (), *zip(ACTIVATIONS):
            check_tile(spec, isa, kernel, outputs, scope, False, 0, epilogue=epilogue, **fields)

    for_each(spec, [only_k] if only_k else lengths(spec), trial)
