"""Sums along a row, which is taken as zero-extended to whole turns of the chains."""

from gen import primitives as fn
from gen.c_types import OUTPUT
from gen.expressions import Expression, Variable, floats, index, vector
from gen.isa import Isa
from gen.kernels.horizontal_sum import horizontal_sum
from gen.kernels.steps import BODY, P, cleared, multiply_add
from gen.order import describe, sum_tree
from gen.spec import Spec
from gen.statements import Assign, Buffer, Comment, For, If, Let, Statement

# What can be summed, and the input that adds a zero to it.
SUMMANDS = {
    "values": fn.vec_zero(),
    "squares": fn.vec_zero(),
    "exponentials": fn.vec_bits(fn.MINUS_INFINITY),
}
TOTAL = vector("total")


def sequence_sum_kernel(spec: Spec, isa: Isa, of: str) -> list[Statement]:
    """Leaves the sum in every element of TOTAL. It is `of` one of SUMMANDS, for x[0..n)."""
    x, n, last = floats("x"), index("n"), Variable("last", OUTPUT)
    span, size = sorted((isa.width, spec.lanes))
    chains = [vector(f"lanes{first}") for first in range(0, spec.lanes, span)]
    load = fn.vec_load_repeated if isa.width > spec.lanes else fn.vec_load

    def turn(source: Expression) -> list[Statement]:
        statements: list[Statement] = []
        for i, chain in enumerate(chains):
            terms = vector(f"terms{i * span}")
            statements.append(Let(terms, load(source + i * span)))
            if of == "squares":
                statements.append(multiply_add(spec, chain, terms, terms))
            else:
                summand = fn.apply_exp(terms) if of == "exponentials" else terms
                statements.append(Assign(chain, fn.vec_add(summand, chain)))
        return statements

    last_turn: list[Statement] = [
        Buffer(last, size),
        *(fn.vec_store(last + at, SUMMANDS[of]) for at in range(0, size, isa.width)),
        fn.sb_copy(last, x + BODY, n - BODY),
        *turn(last),
    ]
    return [
        Comment(f"Chains: element p goes to lane p mod {spec.lanes}. There is no tail."),
        Let(BODY, n - n % spec.lanes),
        *cleared(chains),
        For(P, 0, BODY, turn(x + P), spec.lanes),
        If(BODY < n, last_turn),  # noqa: SIM300
        Comment(f"Horizontal sum: {describe(sum_tree(spec))}."),
        *horizontal_sum(sum_tree(spec), [chains], span, TOTAL),
    ]
