"""Stencils: one weight row slides over a plane, with all of its chains side by side.

They serve depthwise layers and small groups, where no other row shares the loads. A vector holds
neighbouring pixels, or one pixel of several channels, each with its own weights.
"""

from typing import NamedTuple

from gen.c_types import FLOATS, OFFSETS, OUTPUT
from gen.expressions import Expression, Operand, Variable, floats, index, vector
from gen.kernels.steps import BODY, P, cleared, field, from_tile, multiply_add, split_k, tail
from gen.order import Tree, sum_tree
from gen.primitives import vec_add, vec_broadcast, vec_canonical, vec_load, vec_store_first
from gen.spec import Spec
from gen.statements import Comment, Declare, For, Let, Statement

# A 3x3 kernel is the commonest by far, and its weights and offsets all fit in registers.
UNROLLED_K = 9
_X, _SUM = floats("x"), vector("sum")


class Stencil(NamedTuple):
    setup: list[Statement]  # once for the plane
    body: list[Statement]  # for `count` outputs at `out`, whose terms count from `x`


def _lane(lane: int) -> Variable:
    return vector(f"lane{lane}")


def _sum(tree: Tree) -> Expression:
    return _lane(tree) if isinstance(tree, int) else vec_add(_sum(tree[0]), _sum(tree[1]))


def _weight(values: Expression, p: Operand, channels: int) -> Expression:
    return vec_broadcast(values[p]) if channels == 1 else vec_load(values + p * channels)


def _stencil(
    spec: Spec,
    channels: int,
    setup: list[Statement],
    chains: list[Statement],
    rest: list[Statement],
) -> Stencil:
    bias, out = vector("bias"), Variable("out", OUTPUT)
    return Stencil(
        [*setup, Let(bias, _weight(field("bias", FLOATS), 0, channels))],
        [
            Comment(f"Chains: term p goes to lane p mod {spec.lanes}."),
            *cleared([_lane(lane) for lane in range(spec.lanes)]),
            *chains,
            Comment("Horizontal sum."),
            Declare(_SUM, _sum(sum_tree(spec))),
            *rest,
            vec_store_first(out, vec_canonical(vec_add(_SUM, bias)), index("count")),
        ],
    )


def stencil_kernel(spec: Spec, channels: int = 1) -> Stencil:
    w, offsets = floats("w"), Variable("offsets", OFFSETS)

    def term(total: Variable, p: Expression) -> Statement:
        return multiply_add(spec, total, vec_load(_X + offsets[p]), _weight(w, p, channels))

    setup = [*split_k(spec), from_tile(w), from_tile(offsets)]
    chains = For(P, 0, BODY, [term(_lane(i), P + i) for i in range(spec.lanes)], spec.lanes)
    return _stencil(spec, channels, setup, [chains], tail(spec, [term(_SUM, P)]))


def unrolled_stencil_kernel(spec: Spec, k: int, channels: int = 1) -> Stencil:
    w, offsets = [vector(f"w{p}") for p in range(k)], [index(f"offset{p}") for p in range(k)]

    def term(total: Variable, p: int) -> Statement:
        return multiply_add(spec, total, vec_load(_X + offsets[p]), w[p])

    setup: list[Statement] = [
        *(Let(w[p], _weight(field("w", FLOATS), p, channels)) for p in range(k)),
        *(Let(offsets[p], field("offsets", OFFSETS)[p]) for p in range(k)),
    ]
    body = k - k % spec.lanes
    chains = [term(_lane(p % spec.lanes), p) for p in range(body)]
    rest = [term(_SUM, p) for p in sorted(range(body, k), reverse=spec.tail == "descending")]
    return _stencil(spec, channels, setup, chains, [Comment(f"Tail, {spec.tail}."), *rest])
