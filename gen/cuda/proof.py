"""Proves the CUDA kernels' arithmetic, by induction over the turns of the chains.

The chains start at +0. Whatever they hold, one turn adds each lane's next term and moves the
pointers on by one turn. Whatever they end as, the exchanges between threads give the spec's tree of
each output, which one thread stores. A turn sees neither k nor its own number, so this holds for
any k. The copies that fill shared memory are for the suites, as on the CPU.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

from gen import order, terms
from gen.cuda import kernels
from gen.cuda.block import MATH, Block, Value
from gen.cuda.tiles import WARP
from gen.errors import ProofError
from gen.evaluator import Evaluator, Pointer
from gen.expressions import Expression
from gen.indices import Index, within
from gen.proof.trials import compare, for_each, lengths, output
from gen.spec import Spec
from gen.statements import Statement


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ProofError(otherwise)


def _stage(name: str, lines: int, lanes: int, line_step: int, term_step: int) -> Pointer:
    """Only one turn's terms exist."""
    places = product(range(lines), range(lanes))
    return Pointer(name, {i * line_step + p * term_step: (name, i, p) for i, p in places})


def prove_product(kernel: kernels.Product) -> None:
    spec, tile, sums = kernel.spec, kernel.tile, [each.name for each in kernel.sums]
    w_steps = (1, tile.w_pitch) if tile.by_term else (tile.w_pitch, 1)
    block = Block({}, tile.computing)
    block.run(kernel.start)
    for each in kernel.sums:
        _require(set(block.value(each)) == {MATH.zero}, f"{each.name} does not start at +0")
    placed = dict(block.scope)

    def turn(before: Callable[[str], list[Value]]) -> Block:
        stages = {
            "stage_x": _stage("x", tile.rows, spec.lanes, tile.x_pitch, 1),
            "stage_w": _stage("w", tile.columns, spec.lanes, *w_steps),
        }
        block = Block(placed | stages | {name: before(name) for name in sums}, tile.computing, sums)
        block.run(kernel.aim)
        for name in stages:  # a turn that read these would not move on
            del block.scope[name]
        aimed = dict(block.scope)
        block.block(kernel.turn)
        for name in aimed.keys() - sums:
            wanted = aimed[name]
            if name not in placed:
                step = spec.lanes * (w_steps[1] if name == "w" else 1)
                wanted = [pointer + step for pointer in wanted]
            _require(block.scope[name] == wanted, f"a turn leaves {name} in the wrong place")
        return block

    def extended(chain: tuple[int, int, int], before: Value) -> Value:
        row, column, lane = chain
        return order.multiply_add(spec, MATH, ("x", row, lane), ("w", column, lane), before)

    # A first turn shows which chain each register claims to be, and a second that it is.
    chains = product(range(tile.rows), range(tile.columns), range(spec.lanes))
    claims = {extended(chain, "before"): chain for chain in chains}
    first = turn(lambda _: ["before"] * tile.computing)
    held: dict[str, Any] = {name: list(map(claims.get, first.scope[name])) for name in sums}
    second = turn(held.__getitem__)
    for name, own in held.items():
        follows = all(own) and second.scope[name] == list(map(extended, own, own))
        _require(follows, f"a turn does not add the next term of one chain to {name}")

    outputs = {
        r * tile.result_pitch + c: (r, c) for r in range(tile.rows) for c in range(tile.columns)
    }
    cells: dict[Any, Any] = dict.fromkeys(outputs)
    Block(placed | held | {"results": Pointer("results", cells)}, tile.computing).run(kernel.join)
    tree = order.sum_tree(spec)
    for place, at in outputs.items():
        wanted = order.join(MATH, tree, [(*at, lane) for lane in range(spec.lanes)])
        _require(cells[place] == wanted, f"output {at} is not the spec's tree of its chains")


def prove_lone_output(spec: Spec, statements: Sequence[Statement], stored: Expression) -> None:
    """The tiles end with the same statements for the tail and the bias."""

    def term(name: str, k: Index, p: Index) -> terms.Term:
        _require(within(p, k), f"reads {name}[{p}], which is not its to read")
        return terms.at(f"{name}0", p)

    def trial(k: Index) -> None:
        bias = terms.symbol("bias")
        thread = Evaluator(
            {"k": k, "bias": [bias]} | {name: partial(term, name, k) for name in "xw"}
        )
        thread.run(statements)
        compare("the output", thread.value(stored)[0], output(spec, k, 0, 0, bias))

    for_each(spec, lengths(spec), trial)


def prove_row_sum(
    spec: Spec, turns: Sequence[Statement], join: Expression, *, squares: bool
) -> None:
    """A warp sums several rows at once, each in threads of its own."""
    count = kernels.ROW_TURNS * spec.lanes
    owners = [divmod(thread, spec.lanes) for thread in range(WARP)]
    pointers = [Pointer("terms", {p: (row, p) for p in range(count)}, lane) for row, lane in owners]
    block = Block({"terms": pointers, "total": owners}, WARP, ["total"])
    for total, (row, lane) in zip(block.value(join), owners, strict=True):
        wanted = order.join(MATH, order.sum_tree(spec), owners[row * spec.lanes :])
        _require(lane > 0 or total == wanted, "a row's sum is not the spec's tree of its chains")
    block.run(turns)
    for found, (row, lane) in zip(block.scope["total"], owners, strict=True):
        chain: Value = row, lane
        for p in range(lane, count, spec.lanes):
            chain = order.add_to_row(spec, MATH, chain, (row, p), squares=squares)
        _require(found == chain, f"lane {lane} does not add its terms in order")
