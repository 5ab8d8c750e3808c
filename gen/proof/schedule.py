"""Proves that the passes of gen/kernels/schedule.py are those that a broadcast tile's proof takes.

That is: each chain's turns come once and in order, the chains in the tiles' order, and a pass finds
its terms where the offset tables put them. One step is checked for any state, which is the
induction over the passes.
"""

from collections.abc import Sequence
from itertools import product

from gen.errors import ProofError
from gen.evaluator import Evaluator
from gen.expressions import index
from gen.indices import Index, positive, unknown
from gen.kernels.schedule import PASS_FIELDS, PLACE_FIELDS, SPAN_FIELDS
from gen.order import leaves, sum_tree
from gen.proof.broadcast import term_in_slot
from gen.spec import Spec
from gen.statements import Statement


def _step(
    step: Sequence[Statement], span: Sequence[Index], most: Index, chain: int, stop: Index
) -> dict[str, Index]:
    given = {f"span->{name}": value for name, value in zip(SPAN_FIELDS, span, strict=True)}
    evaluator = Evaluator(given | {"most": most})
    names = (*PASS_FIELDS, *PLACE_FIELDS)
    for name in names:
        value = {"chain": chain, "end_turn": stop}.get(name, unknown(f"stale {name}"))
        evaluator.declare(index(f"pass->{name}"), value, assignable=True)
    evaluator.run(step)
    return {name: evaluator.scope[f"pass->{name}"] for name in names}


def _require(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise ProofError(f"a pass's {what} is {found}, but should be {wanted}")


def prove_schedule(spec: Spec, step: Sequence[Statement]) -> None:
    lanes, turns, tail = spec.lanes, 1 + unknown("turns"), unknown("r", spec.lanes)
    none_or_some = [(0, 1 + unknown(name)) for name in ("first", "before", "after", "later")]
    for (chain, lane), sizes in product(enumerate(leaves(sum_tree(spec))), product(*none_or_some)):
        # The turns before the span, before and after the pass within it, and after the span.
        first, before, after, later = sizes
        turn, end = first + before, first + before + turns + after
        k = lanes * (end + later) + tail
        last = (chain, turn) if before != 0 else (chain - 1, end) if chain else (0, 0)
        most = turns + (unknown("spare") if after == 0 else 0)
        found = _step(step, (k, first, end), most, *last)
        pauses = positive(after + later)
        wanted = {"chain": chain, "turn": turn, "end_turn": turn + turns, "pauses": pauses}
        wanted |= {"resumes": positive(turn), "k": lanes * turns + (tail if pauses == 0 else 0)}
        for name, value in wanted.items():
            _require(name, found[name], value)

        within = unknown("within", turns)
        for layout, start, stop in ("in_all", 0, end + later), ("in_span", first, end):
            slot, body = found[f"{layout}.first"], lanes * (stop - start)
            term = term_in_slot(spec, body + tail, slot + within)
            _require(f"term {layout}", term, lanes * (turn - start + within) + lane)
            _require(f"tail {layout}", slot + found[f"{layout}.tail"], body)

    end = 1 + unknown("end")
    _require("successor", _step(step, (lanes * end, 0, end), end, lanes - 1, end)["chain"], lanes)
