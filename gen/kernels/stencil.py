"""Stencils: one weight row slides over a plane, with several of its chains side by side.

They serve depthwise layers and small groups, where no other row shares the loads. A vector holds
neighbouring pixels, or one pixel of several channels, each with its own weights.
"""

from typing import NamedTuple

from gen.c_types import FLOATS, OFFSETS, OUTPUT
from gen.expressions import Expression, Operand, Variable, floats, index, vector
from gen.isa import Isa
from gen.kernels.steps import (
    BODY,
    P,
    activating,
    cleared,
    field,
    from_tile,
    multiply_add,
    split_k,
    tail,
)
from gen.order import Tree, describe, leaves, sum_tree
from gen.primitives import vec_add, vec_broadcast, vec_canonical, vec_load, vec_store_first
from gen.spec import Spec
from gen.statements import Assign, Comment, Declare, For, Let, Statement

# A 3x3 kernel is the commonest by far, and its weights and offsets all fit in registers.
UNROLLED_K = 9
_CHAINS_AT_ONCE = 4
_BIAS, _OUT = vector("bias"), Variable("out", OUTPUT)


class Stencil(NamedTuple):
    setup: list[Statement]  # once for the plane
    body: list[Statement]  # for the vectors of outputs that place() describes


class Place(NamedTuple):
    """So many outputs from out[first] on, whose terms count from `x`."""

    x: Variable
    first: Variable
    outputs: Variable


def place(i: int) -> Place:
    return Place(floats(f"at{i}.x"), index(f"at{i}.first"), index(f"at{i}.count"))


def vectors_at_once(isa: Isa) -> int:
    """They share each weight's load. Each needs registers for its chains and a partial sum."""
    return (isa.registers - 1) // (_CHAINS_AT_ONCE + 1)


def _lane(i: int, lane: int) -> Variable:
    return vector(f"out{i}_lane{lane}")


def _sum(i: int, tree: Tree) -> Expression:
    return _lane(i, tree) if isinstance(tree, int) else vec_add(*(_sum(i, side) for side in tree))


def _weight(values: Expression, p: Operand, channels: int) -> Expression:
    return vec_broadcast(values[p]) if channels == 1 else vec_load(values + p * channels)


def _load_bias(channels: int) -> Statement:
    return Let(_BIAS, _weight(field("bias", FLOATS), 0, channels))


def _store(totals: list[Variable]) -> list[Statement]:
    return [
        *(Assign(total, vec_add(total, _BIAS)) for total in totals),
        *activating(totals),
        *(
            vec_store_first(_OUT + place(i).first, vec_canonical(total), place(i).outputs)
            for i, total in enumerate(totals)
        ),
    ]


def stencil_kernel(spec: Spec, channels: int = 1, vectors: int = 1) -> Stencil:
    w, offsets, each = floats("w"), Variable("offsets", OFFSETS), range(vectors)

    def term(lane: int, p: Expression) -> list[Statement]:
        weight, offset = vector(f"w{lane}"), index(f"offset{lane}")
        return [
            Let(weight, _weight(w, p, channels)),
            Let(offset, offsets[p]),
            *(
                multiply_add(spec, _lane(i, lane), vec_load(place(i).x + offset), weight)
                for i in each
            ),
        ]

    def subtree(tree: Tree) -> list[Statement]:
        """Leaves the totals in the subtree's first lane."""
        lanes = leaves(tree)
        if isinstance(tree, int) or len(lanes) <= _CHAINS_AT_ONCE:
            turn = [statement for lane in lanes for statement in term(lane, P + lane)]
            sums = tree
            statements: list[Statement] = [
                Comment(f"Chains: {' beside '.join(map(str, lanes))}."),
                *cleared([_lane(i, lane) for i in each for lane in lanes]),
                For(P, 0, BODY, turn, spec.lanes),
            ]
        else:
            sums = lanes[0], leaves(tree[1])[0]
            statements = subtree(tree[0]) + subtree(tree[1])
        if len(lanes) > 1:
            statements.append(Comment(f"Horizontal sum: {describe(tree)}."))
            statements += [Assign(_lane(i, lanes[0]), _sum(i, sums)) for i in each]
        return statements

    first = leaves(sum_tree(spec))[0]
    return Stencil(
        [*split_k(spec), from_tile(w), from_tile(offsets), from_tile(_OUT)],
        [
            *subtree(sum_tree(spec)),
            *tail(spec, term(first, P)),
            _load_bias(channels),
            *_store([_lane(i, first) for i in each]),
        ],
    )


def unrolled_stencil_kernel(spec: Spec, k: int, channels: int = 1) -> Stencil:
    w, offsets = [vector(f"w{p}") for p in range(k)], [index(f"offset{p}") for p in range(k)]
    total, body = vector("sum"), k - k % spec.lanes

    def term(into: Variable, p: int) -> Statement:
        return multiply_add(spec, into, vec_load(place(0).x + offsets[p]), w[p])

    return Stencil(
        [
            *(Let(w[p], _weight(field("w", FLOATS), p, channels)) for p in range(k)),
            *(Let(offsets[p], field("offsets", OFFSETS)[p]) for p in range(k)),
            _load_bias(channels),
            from_tile(_OUT),
        ],
        [
            Comment(f"Chains: term p goes to lane p mod {spec.lanes}."),
            *cleared([_lane(0, lane) for lane in range(spec.lanes)]),
            *(term(_lane(0, p % spec.lanes), p) for p in range(body)),
            Comment("Horizontal sum."),
            Declare(total, _sum(0, sum_tree(spec))),
            Comment(f"Tail, {spec.tail}."),
            *(term(total, p) for p in sorted(range(body, k), reverse=spec.tail == "descending")),
            *_store([total]),
        ],
    )
