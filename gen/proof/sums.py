"""Sums along and across rows."""

from functools import partial
from itertools import product

from gen import order, terms
from gen.evaluator import Evaluator, Place, Pointer
from gen.indices import Index, unknown
from gen.isa import Isa
from gen.kernels.sequence_sum import TOTAL
from gen.proof.trials import (
    X_STRIDE,
    Kernel,
    by_table,
    compare,
    for_each,
    in_rows_of,
    operand,
    term_below,
)
from gen.spec import Spec
from gen.terms import Term, at


def _row_lengths(spec: Spec) -> list[Index]:
    return [spec.lanes * unknown("T") + r for r in range(spec.lanes)]


def prove_sum_along(spec: Spec, isa: Isa, kernel: Kernel, rows: int, *, squares: bool) -> None:
    """Row i's terms are any function f<i> of its elements."""

    def trial(n: Index) -> None:
        scope = {
            f"x{row}": operand("x", in_rows_of(n), rows) + row * X_STRIDE for row in range(rows)
        }
        evaluator = Evaluator(scope | {"n": n}, isa.width, spec.lanes)
        evaluator.run(kernel)
        for row, found in enumerate(evaluator.value(TOTAL)[:rows]):
            term = partial(at, f"f{row}(x{row})")
            wanted = order.row_sum(spec, terms, n, term, terms.repeat, squares=squares)
            compare(f"the sum of row {row}", terms.canonical(found), wanted)

    for_each(spec, _row_lengths(spec), trial, "n")


def prove_sum_across(spec: Spec, isa: Isa, kernel: Kernel, *, squares: bool) -> None:
    """A call starts from zeros or resumes the lanes in memory, and may pause by leaving its own
    there. So calls on whole turns, one after another, make the chains of the whole row."""
    held = [at("lanes", i) for i in range(spec.lanes * isa.width)]

    def trial(n: Index, resumes: int, pauses: int) -> None:
        offsets, layout = by_table("offsets", partial(term_below, n))
        cells: dict[Place, Term] = dict(enumerate(held))
        scope = {"x": operand("x", layout, size=isa.width), "offsets": offsets, "n": n}
        scope |= {"lanes": Pointer("lanes", cells), "resumes": resumes, "pauses": pauses}
        evaluator = Evaluator(scope, isa.width, spec.lanes)
        evaluator.run(kernel)
        for row, found in enumerate(evaluator.value(TOTAL)):
            start = held[row :: isa.width] if resumes else [terms.zero] * spec.lanes
            term = partial(at, f"f(x{row})")
            lanes = order.row_lanes(spec, terms, n, term, terms.repeat, start, squares=squares)
            compare(f"the sum of row {row}", found, order.join(terms, order.sum_tree(spec), lanes))
            for lane, wanted in enumerate(lanes if pauses else []):
                compare(f"lane {lane} of row {row}", cells[lane * isa.width + row], wanted)

    for resumes, pauses in product((0, 1), repeat=2):
        ns = _row_lengths(spec)[: 1 if pauses else None]
        for_each(spec, ns, partial(trial, resumes=resumes, pauses=pauses), "n")
