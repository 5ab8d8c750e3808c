"""Sums of rows, each taken as zero-extended to whole turns of the chains.

A term is some function of an element, which the template supplies.
"""

from functools import partial

from gen import primitives as fn
from gen import terms
from gen.c_types import FLOATS, INDEX, OFFSETS, OUTPUT, VECTOR
from gen.expressions import Expression, Operand, Primitive, Variable, floats, index, vector
from gen.isa import Isa
from gen.kernels.horizontal_sum import horizontal_sum
from gen.kernels.steps import BODY, P, cleared, multiply_add
from gen.order import Tree, describe, sum_tree
from gen.spec import Spec
from gen.statements import Assign, Comment, Declare, For, If, Let, Statement

TOTAL, N = vector("total"), index("n")
CHAINS_IN_FLIGHT = 4  # an addition's latency, in cycles

# The terms for some elements of one row, and for the elements of neighbouring rows at an address.
terms_of_row = Primitive(
    "TERMS_OF_ROW",
    (INDEX, VECTOR),
    VECTOR,
    lambda _, row, v: list(map(partial(terms.apply, f"f{row}"), v)),
)
terms_at = Primitive(
    "TERMS_AT", (FLOATS,), VECTOR, lambda on, p: [terms.apply("f", x) for x in p.read(on.width)]
)


def rows_together(spec: Spec, isa: Isa) -> int:
    span = min(isa.width, spec.lanes)
    return max(1, min(span, CHAINS_IN_FLIGHT * span // spec.lanes))


def _add(spec: Spec, chain: Variable, value: Expression, *, squares: bool) -> list[Statement]:
    if not squares:
        return [Assign(chain, fn.vec_add(value, chain))]
    factors = vector(f"for_{chain.name}")
    return [Let(factors, value), multiply_add(spec, chain, factors, factors)]


def _start(spec: Spec, chains: list[Variable]) -> list[Statement]:
    return [
        Comment(f"Chains: element p goes to lane p mod {spec.lanes}. There is no tail."),
        Let(BODY, N - N % spec.lanes),
        *cleared(chains),
    ]


def along_kernel(spec: Spec, isa: Isa, rows: int, *, squares: bool) -> list[Statement]:
    """Vectors run along the rows x0, x1 ... Leaves the sum of row i in element i of TOTAL."""
    span = min(isa.width, spec.lanes)
    firsts = range(0, spec.lanes, span)
    chains = [[vector(f"x{row}_lanes{first}") for first in firsts] for row in range(rows)]
    load = fn.vec_load_repeated if isa.width > spec.lanes else fn.vec_load

    def step(first: int, at: Expression, count: Operand | None = None) -> list[Statement]:
        statements: list[Statement] = []
        for row in range(rows):
            x = floats(f"x{row}") + at + first
            value = terms_of_row(row, load(x) if count is None else fn.vec_load_some(x, count))
            if count is not None:
                value = fn.vec_first(value, count, fn.vec_zero())
            statements += _add(spec, chains[row][first // span], value, squares=squares)
        return statements

    def last(first: int) -> Statement:
        count = index("count")
        left = Let(count, fn.sb_min(span, N - (BODY + first)))
        return If(BODY + first < N, [left, *step(first, BODY, count)])

    return [
        *_start(spec, [chain for row in chains for chain in row]),
        For(P, 0, BODY, [each for first in firsts for each in step(first, P)], spec.lanes),
        *(last(first) for first in firsts if first < spec.lanes - 1),
        Comment(f"Horizontal sum: {describe(sum_tree(spec))}."),
        *horizontal_sum(sum_tree(spec), chains, span, TOTAL),
    ]


def _joined(tree: Tree, lanes: list[Variable]) -> Expression:
    if isinstance(tree, int):
        return lanes[tree]
    return fn.vec_add(_joined(tree[0], lanes), _joined(tree[1], lanes))


def across_kernel(spec: Spec, isa: Isa, *, squares: bool) -> list[Statement]:
    """A vector holds one lane of neighbouring rows, whose terms p are at x + offsets[p]."""
    x, offsets, held = floats("x"), Variable("offsets", OFFSETS), Variable("lanes", OUTPUT)
    chains = [vector(f"lane{lane}") for lane in range(spec.lanes)]
    homes = {chain: held + lane * isa.width for lane, chain in enumerate(chains)}

    def step(lane: int, at: Expression) -> list[Statement]:
        return _add(spec, chains[lane], terms_at(x + offsets[at + lane]), squares=squares)

    return [
        *_start(spec, chains),
        If(index("resumes") > 0, [Assign(chain, fn.vec_load(p)) for chain, p in homes.items()]),
        For(P, 0, BODY, [each for lane in range(spec.lanes) for each in step(lane, P)], spec.lanes),
        *(If(BODY + lane < N, step(lane, BODY)) for lane in range(spec.lanes - 1)),
        If(index("pauses") > 0, [fn.vec_store(p, chain) for chain, p in homes.items()]),
        Comment("Horizontal sum."),
        Declare(TOTAL, _joined(sum_tree(spec), chains)),
    ]
