"""The variables and statements that every form shares."""

from collections.abc import Sequence

from gen.c_types import ADDRESS, CONDITION, INDEX, OUTPUT, Type
from gen.expressions import Expression, Operand, Variable, floats, index
from gen.primitives import (
    ACTIVATIONS,
    sb_prefetch_far,
    vec_add,
    vec_fma,
    vec_load,
    vec_multiply,
    vec_store,
    vec_zero,
)
from gen.spec import Spec
from gen.statements import Assign, Comment, Declare, For, If, Let, Once, Return, Statement

FLOAT_BYTES = 4
LINE_FLOATS = 16  # in a cache line

# `BODY` of the K terms go to the chains, `STEPS` to each. P is the term that a loop is at.
K, BODY, STEPS, P = map(index, ("k", "body", "steps", "p"))
# How many of the terms past BODY go to the lanes too: none, or in a zero-extended product all.
EXTENDED = index("extended")
_AHEAD = Variable("ahead", ADDRESS)


def field(name: str, kind: Type = INDEX) -> Variable:
    """A member of the struct that the kernel is called with."""
    return Variable(f"tile->{name}", kind)


STRIP = index("strip")  # of a kernel that computes several tiles side by side
TILE_OUT = field("out", OUTPUT)
RESUME, PAUSE = floats("resume"), Variable("pause", OUTPUT)


def from_tile(variable: Variable) -> Let:
    return Let(variable, field(variable.name, variable.type))


def cleared(sums: Sequence[Variable]) -> list[Statement]:
    return [Declare(total, vec_zero()) for total in sums]


def multiply_add(spec: Spec, total: Variable, a: Expression, b: Expression) -> Assign:
    return Assign(total, vec_fma(a, b, total) if spec.fused else vec_add(vec_multiply(a, b), total))


START_PREFETCH = Declare(_AHEAD, field("ahead.next", ADDRESS))
# Once in each turn of a loop.
PREFETCH: list[Statement] = [
    sb_prefetch_far(_AHEAD),
    Assign(_AHEAD, _AHEAD + field("ahead.step")),
]


def split_k(spec: Spec) -> list[Statement]:
    return [from_tile(K), Let(BODY, K - K % spec.lanes)]


def last_term(spec: Spec, lane: Operand, term: Sequence[Statement]) -> Once:
    """Runs `term` for the P past BODY that a zero-extended product gives this lane, if any."""
    return Once(P, BODY + lane, BODY + EXTENDED, term, spec.lanes)


def resuming(sums: Sequence[Variable], width: int, at: Operand = 0) -> If:
    """Takes up the sums where an earlier call paused. They lie `at` that offset."""
    return If(RESUME, [Assign(s, vec_load(RESUME + at + i * width)) for i, s in enumerate(sums)])


def pausing(sums: Sequence[Variable], width: int) -> If:
    return If(PAUSE, [*(vec_store(PAUSE + i * width, s) for i, s in enumerate(sums)), Return()])


def activating(sums: Sequence[Variable]) -> list[Statement]:
    return [
        If(field(name, CONDITION), [Assign(total, apply(total)) for total in sums])
        for name, apply in ACTIVATIONS.items()
    ]


def tail(spec: Spec, term: Sequence[Statement], first: Expression = BODY) -> list[Statement]:
    """Runs `term` for each P from `first` on."""
    comment = Comment(f"Tail: the last k mod {spec.lanes} terms, {spec.tail}.")
    if spec.tail == "ascending":
        return [comment, For(P, first, K, term)]
    done = index("done")
    return [comment, For(done, 0, K - first, [Let(P, K - 1 - done), *term])]
