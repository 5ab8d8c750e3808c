"""Sums along a row, which is taken as zero-extended to whole turns of the chains."""

from gen.isa import Isa
from gen.kernels.horizontal_sum import horizontal_sum
from gen.kernels.steps import multiply_add
from gen.order import describe, sum_tree
from gen.spec import Spec
from gen.statements import Assign, Buffer, Call, Comment, For, If, Statement, plus

# What can be summed, and the input that adds a zero to it.
SUMMANDS = {"values": "vec_zero()", "squares": "vec_zero()", "exponentials": "vec_bits(0xff800000)"}


def sequence_sum_kernel(spec: Spec, isa: Isa, of: str) -> list[Statement]:
    """Leaves the sum in every element of `total`. It is `of` one of SUMMANDS, for x[0..n)."""
    span = min(isa.width, spec.lanes)
    chains = {first: f"lanes{first}" for first in range(0, spec.lanes, span)}
    load = "vec_load_repeated" if isa.width > spec.lanes else "vec_load"

    def turn(source: str) -> list[Statement]:
        statements: list[Statement] = []
        for first, chain in chains.items():
            terms = f"terms{first}"
            statements.append(Assign(terms, f"{load}({plus(source, first)})", "const vec"))
            if of == "squares":
                statements.append(multiply_add(spec, chain, terms, terms))
            else:
                summand = f"apply_exp({terms})" if of == "exponentials" else terms
                statements.append(Assign(chain, f"vec_add({summand}, {chain})"))
        return statements

    size = max(isa.width, spec.lanes)
    last_turn: list[Statement] = [
        Buffer("last", size),
        *(
            Call(f"vec_store({plus('last', at)}, {SUMMANDS[of]})")
            for at in range(0, size, isa.width)
        ),
        Call("sb_copy(last, x + body, n - body)"),
        *turn("last"),
    ]
    return [
        Comment(f"Chains: element p goes to lane p mod {spec.lanes}. There is no tail."),
        Assign("body", f"n - n % {spec.lanes}", "const size_t"),
        *(Assign(chain, "vec_zero()", "vec") for chain in chains.values()),
        For("p", "0", "body", turn("x + p"), spec.lanes),
        If("body < n", last_turn),
        Comment(f"Horizontal sum: {describe(sum_tree(spec))}."),
        *horizontal_sum(sum_tree(spec), [list(chains.values())], span, "total"),
    ]
