"""Dot tiles, whole or in pieces."""

from functools import cache, partial
from itertools import product
from typing import Any

from gen.errors import ProofError
from gen.evaluator import NULL, Place, Pointer
from gen.indices import Index, divide, unknown, within
from gen.isa import Isa
from gen.kernels import dot
from gen.kernels.weights import FLOAT32, WeightType
from gen.proof.trials import (
    BIAS_STEP,
    EXTENDED_K,
    OUT_STRIDE,
    Kernel,
    bias_at,
    check_tile,
    extended_lengths,
    for_each,
    lengths,
    operand,
    run_tile,
)
from gen.spec import Spec, Tile
from gen.terms import Term


def prove_dot(
    spec: Spec, isa: Isa, tile: Tile, kernel: Kernel, weights: WeightType = FLOAT32
) -> None:
    lone = tile.rows == 1
    group = 1 if lone else dot.rows_per_vector(spec, isa)
    whole_rows = tile.rows + -tile.rows % group
    out_step, bias_step = (OUT_STRIDE, BIAS_STEP) if lone else (1, 1)
    biases, bias = bias_at(column * bias_step for column in range(tile.columns))

    def operands(k: Index, done: Index = 0) -> dict[str, Any]:
        """k terms of each row, which follow `done` turns."""
        first, most = spec.lanes * done, spec.lanes * (divide(k, spec.lanes)[0] + 1)

        def in_rows(offset: Index) -> tuple[Index | None, Index]:
            return first + offset if within(offset, most) else None, 0

        def interleaved(offset: Index) -> tuple[Index | None, Index]:
            piece, lane = divide(offset, spec.lanes)
            turn, row = divide(piece, whole_rows)
            return in_rows(turn * spec.lanes + lane)[0], row

        x = operand("x", in_rows, tile.rows, k=first + k)
        if group > 1:
            x = operand("x", interleaved, size=whole_rows, k=first + k)
        w = operand("w", in_rows, tile.columns, k=first + k)
        return {"k": k, "x": x, f"w{weights.suffix}": w}

    def paused(turns: Index, done: Index) -> Pointer:
        """What a call leaves for the next. How it lays the sums out is its own affair."""
        floats = whole_rows * tile.columns * max(spec.lanes, isa.width // group)
        sums, fields = (
            Pointer("sums", dict.fromkeys(range(floats))),
            operands(spec.lanes * turns, done),
        )
        run_tile(spec, isa, kernel, {}, resume=resumed(done), pause=sums, **fields)
        return sums

    @cache
    def resumed(done: Index) -> Pointer:
        return NULL if done == 0 else paused(done, 0)

    def trial(k: Index, extended: bool = False, done: Index = 0) -> None:
        fields = operands(k, done) | {"resume": resumed(done)}
        for given in [biases] if extended or done != 0 else [NULL, biases]:
            outputs: dict[Place, tuple[int, int, Term | None]] = {
                row * OUT_STRIDE + c * out_step: (row, c, None if given is NULL else bias[c])
                for row, c in product(range(tile.rows), range(tile.columns))
            }
            check_tile(
                spec, isa, kernel, outputs, {}, extended, done, epilogue=(), bias=given, **fields
            )

    streams = lone and tile.columns <= dot.LONE_ROW_STREAMS
    period = max(weights.in_line, spec.lanes) if streams else spec.lanes
    earlier, more = (period // spec.lanes * (1 + unknown(name)) for name in "UV")
    for done in (0, earlier) if weights is FLOAT32 else (0,):
        for_each(spec, lengths(spec, period), partial(trial, done=done))
        extensions = extended_lengths(spec, isa.width, period)
        for_each(spec, extensions, partial(trial, extended=True, done=done), EXTENDED_K)
    if weights is FLOAT32 and paused(more, earlier).cells != resumed(earlier + more).cells:
        raise ProofError("pausing twice leaves other sums than pausing once")
