"""Broadcast tiles, whole or in passes, and the sweeps and paired tiles that are kinds of them."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product
from typing import Any

from gen import order, terms
from gen.evaluator import NULL, Evaluator, Place, Pointer, places, turn_of
from gen.functions import layers
from gen.indices import Index, Polynomial, divide, positive, split, unknown, within
from gen.isa import Isa
from gen.kernels import schedule
from gen.kernels.steps import STRIP
from gen.kernels.weights import FLOAT32, WeightType
from gen.proof.trials import (
    EXTENDED_K,
    OUT_STRIDE,
    W_STRIDE,
    X_STRIDE,
    Kernel,
    bias_at,
    by_table,
    check_tile,
    compare,
    extended_lengths,
    for_each,
    in_panels_of,
    lengths,
    operand,
    run_tile,
)
from gen.spec import Spec, Tile
from gen.terms import Term, at

SAVED_STRIDE = unknown("saved_stride")


def _edge(isa: Isa) -> Index:
    """How many floats of a partial vector there are."""
    return 1 + unknown("edge", isa.width) if isa.width > 1 else 1


def term_in_slot(spec: Spec, k: Index, slot: Index) -> Index | None:
    """Undoes the expression that fills the offset tables."""
    turns = divide(k, spec.lanes)[0]
    chains = Pointer("chain_of_lane", dict(enumerate(schedule.chain_of_lane(spec))))
    for lane in range(spec.lanes):
        scope = {"chain_of_lane": chains, "lane": lane, "turns": turns}
        turn = slot - Evaluator(scope | {"turn": 0}).value(schedule.SLOT)
        if within(turn, turns) and Evaluator(scope | {"turn": turn}).value(schedule.SLOT) == slot:
            return spec.lanes * turn + lane  # type: ignore[no-any-return]
    return _last_term(spec, k, slot)


def _last_term(spec: Spec, k: Index, p: Index) -> Index | None:
    """p, if it is past the whole turns and below k. A loop that runs only if so shows that too."""
    tail = divide(k, spec.lanes)[1]
    if within(past := p - (k - tail), tail):
        return p
    if not within(past, 2 * spec.lanes):
        return None
    turn, lane = divide(past, spec.lanes)
    return p if isinstance(lane, int) and within(turn, positive(tail - lane)) else None


def _term_in_pass(
    spec: Spec, lane: Index, done: Index, k: Index, tail: Polynomial, slot: Index
) -> Index | None:
    """A pass has k // lanes terms of one chain, and the terms past the whole turns from `tail`."""
    turns = divide(k, spec.lanes)[0]
    if split(slot, tail)[0] == 1:
        return _last_term(spec, spec.lanes * done + k, spec.lanes * (done + turns) + slot - tail)
    return spec.lanes * (done + slot) + lane if within(slot, turns) else None


@cache
def _chain(spec: Spec, lane: Index, turns: Index, row: int, column: int) -> Term:
    x, w = partial(at, f"x{row}"), partial(at, f"w{column}")
    return order.lane_sum(spec, terms, lane, turns, x, w, terms.repeat)


def prove_broadcast(
    spec: Spec,
    isa: Isa,
    tile: Tile,
    kernel: Kernel,
    *,
    in_panels: str = "",
    direct: bool = False,
    strips: Index = 1,
    weights: WeightType = FLOAT32,
    extensions: Sequence[bool] = (False, True),
    only_passes: bool = False,
    only_pauses: bool = False,
) -> None:
    """The operands go by tables, but for those named `in_panels`. With `direct`, a is rows as they
    lie. Of an unknown number of strips, only the one that a turn of their loop is at exists."""
    strip = 0 if strips == 1 else turn_of(STRIP, strips)
    takes_passes = only_pauses or (not direct and strips == 1 and weights is FLOAT32)
    size = tile.rows * tile.columns
    vectors, last = tile.columns // isa.width, _edge(isa)
    scope = {n: Pointer(n, dict(enumerate(v))) for n, v in schedule.chain_tables(spec).items()}

    def columns(start: Index) -> Sequence[Place]:
        start, whole = start + strip * tile.columns, tile.columns - isa.width
        return places(start, whole) + places(start + whole, last, isa.width)

    row_biases, row_bias = bias_at(range(tile.rows))
    column_biases, column_bias = bias_at(columns(0))
    # Between them, these take each step of a tile's ending, leave each out, and fix their order.
    biases = (
        (NULL, NULL, layers.epilogue("identity", has_residual=False)),
        (row_biases, NULL, layers.epilogue("relu6", has_residual=True)),
        (NULL, column_biases, layers.epilogue("relu", has_residual=True)),
    )
    out = [columns(row * OUT_STRIDE) for row in range(tile.rows)]

    def operands(term: dict[str, Callable[[Index], Index | None]], k: Index) -> dict[str, Any]:
        fields: dict[str, Any] = {"k": k, "last_columns": last, "strips": strips}
        layouts = {name: in_panels_of(term[name], isa.width) for name in in_panels}
        for name in {"a", "b"} - set(in_panels) - ({"a"} if direct else set()):
            fields[f"{name}_offsets"], layouts[name] = by_table(f"{name}_offsets", term[name])
        if direct:
            rows = operand(
                "x", lambda p: (p if within(p, k) else _last_term(spec, k, p), 0), tile.rows
            )
            fields |= {"a": rows, "a_stride": X_STRIDE}
        else:
            fields["a"] = operand("x", layouts["a"], size=tile.rows)
        b = operand("w", layouts["b"], vectors, isa.width, strip * vectors)
        return fields | {f"b{weights.suffix}": b, "b_stride": W_STRIDE}

    def check(
        fields: dict[str, Any], by_row: Pointer, by_column: Pointer, epilogue: list[str], *how: Any
    ) -> None:
        outputs = {
            place: (row, c, row_bias[row] if by_row is not NULL else bias)
            for row in range(tile.rows)
            for c, place in enumerate(out[row])
            for bias in [None if by_column is NULL else column_bias[c]]
        }
        check_tile(
            spec,
            isa,
            kernel,
            outputs,
            scope,
            *how,
            epilogue=epilogue,
            row_bias=by_row,
            column_bias=by_column,
            **fields,
        )

    def whole(k: Index, extended: bool = False) -> None:
        fields = operands(dict.fromkeys("ab", cache(partial(term_in_slot, spec, k))), k)
        # The passes below try each kind of bias after a long sum.
        for by in (
            biases[-1:] if extended or (takes_passes and not within(k, spec.lanes)) else biases
        ):
            check(fields, *by, extended)

    @cache
    def sums(lane: Index, turns: Index) -> Pointer:
        each = enumerate(product(range(tile.rows), range(tile.columns)))
        first = strip * SAVED_STRIDE
        return Pointer("sums", {first + i: _chain(spec, lane, turns, *at) for i, at in each})

    def one_pass(lane: Index, done: Index, k: Index) -> dict[str, Any]:
        tails = {name: unknown(f"{name}_tail") for name in "ab"}
        term = {n: cache(partial(_term_in_pass, spec, lane, done, k, t)) for n, t in tails.items()}
        fields = operands(dict(term), k) | {f"{name}_tail": t for name, t in tails.items()}
        resume = NULL if done == 0 else sums(lane, done)
        return fields | {"resume": resume, "saved_stride": SAVED_STRIDE}

    def pause(done: Index, turns: Index) -> None:
        lane = unknown("lane", spec.lanes)
        wanted, first = sums(lane, done + turns), strip * SAVED_STRIDE
        left = Pointer("pause", cells := dict.fromkeys(places(first, size)))
        fields = one_pass(lane, done, spec.lanes * turns)
        run_tile(
            spec, isa, kernel, scope, chain=0, saved=Pointer("saved", {}), pause=left, **fields
        )
        for place, total in zip(cells, (wanted + first).read(size), strict=True):
            compare(f"paused sum {place}", cells[place], total)

    def last_passes(k: Index, extended: bool, done: Index) -> None:
        room = product(range(schedule.most_saved(spec)), range(size))
        saved = Pointer("saved", dict.fromkeys(depth * SAVED_STRIDE + i for depth, i in room))
        for chain, lane in enumerate(order.leaves(order.sum_tree(spec))):
            fields = one_pass(lane, done, k) | {"chain": chain, "saved": saved}
            if chain + 1 < spec.lanes:
                in_lanes = divide(k, spec.lanes)[1] if extended else 0
                run_tile(spec, isa, kernel, scope, extended=in_lanes, **fields)
            else:
                for by in biases[-1:] if extended else biases:
                    check(fields, *by, extended, done)

    (left_over,) = extended_lengths(spec, spec.lanes)
    if False in extensions and not only_passes:
        for_each(spec, lengths(spec), whole)
    if True in extensions and not only_passes:
        # A paired tile tells a k of no whole turn from the others.
        ks = [divide(left_over, spec.lanes)[1], left_over + spec.lanes] if direct else [left_over]
        for_each(spec, ks, partial(whole, extended=True), EXTENDED_K)
    for done in (0, 1 + unknown("U")) if takes_passes else ():
        pause(done, 1 + unknown("T"))
        if not only_pauses:
            last_passes(lengths(spec)[1], False, done)
            last_passes(left_over + spec.lanes, True, done)


def prove_sweep(spec: Spec, isa: Isa, tile: Tile, kernel: Kernel) -> None:
    strips = unknown("strips")
    prove_broadcast(spec, isa, tile, kernel, strips=strips, extensions=(), only_pauses=True)


def prove_direct(spec: Spec, isa: Isa, tile: Tile, kernel: Kernel) -> None:
    prove_broadcast(spec, isa, tile, kernel, in_panels="b", direct=True)


def prove_paired(
    spec: Spec, isa: Isa, tile: Tile, kernel: Kernel, *, direct: bool, extended: bool = False
) -> None:
    panels, strips = "b" if direct else "a", unknown("strips")
    prove_broadcast(
        spec,
        isa,
        tile,
        kernel,
        in_panels=panels,
        direct=direct,
        strips=strips,
        extensions=[extended],
    )
