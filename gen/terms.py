"""Floats that the proof does not know, as the expressions that give them.

Expressions are numbered. Two get one number only if they differ by commutativity, by where a chain
is cut into loops, or by adding +0, alone or as +0 times +0. That can change only the sign of a
zero: `canonical` drops it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

from gen.errors import ProofError
from gen.indices import Index, Polynomial, split, unknown, within

Term: TypeAlias = int
_NODES: list[tuple[Any, ...]] = []
_EXACT_PRODUCTS: set[str] = set()  # the sequences that are not yet rounded


@cache
def _number(*node: object) -> Term:
    _NODES.append(node)
    return len(_NODES) - 1


def symbol(name: str) -> Term:
    return _number("symbol", name)


@cache
def at(sequence: str, p: Index) -> Term:
    """Element p of an operand, or of what is computed from operands element by element."""
    return _number("at", sequence, p)


zero = symbol("+0")


def when(condition: Index, a: Term) -> Term:
    """`a` if the condition is 1, and +0 if it is 0."""
    if isinstance(condition, int):
        return a if condition else zero
    return _number("when", a, condition)


@cache
def add(a: Term, b: Term) -> Term:
    if zero in (a, b):
        return b if a == zero else a
    match sorted((_NODES[a], _NODES[b]), key=lambda node: node[0]):
        case ("at", added, p), ("chain", sequence, first, stride, count, initial):
            if added == sequence and p == first + stride * count:
                return _number("chain", sequence, first, stride, count + 1, initial)
    return _number("add", min(a, b), max(a, b))


def _exact_product(a: Term, b: Term) -> Term:
    """No float, but what `multiply` rounds and `fma` adds."""
    match _NODES[min(a, b)], _NODES[max(a, b)]:
        case ("at", x, p), ("at", w, q) if p == q:
            _EXACT_PRODUCTS.add(sequence := f"({min(x, w)} * {max(x, w)})")
            return at(sequence, p)
        case ("when", x, condition), ("when", w, other) if condition == other:
            return when(condition, _exact_product(x, w))
    return _number("product", min(a, b), max(a, b))


def apply(function: str, a: Term) -> Term:
    match _NODES[a]:
        case "at", sequence, p:
            return at(f"{function}({sequence})", p)
        case "when", term, condition if function == "round":
            return when(condition, apply(function, term))
    return _number(function, a)


@cache
def multiply(a: Term, b: Term) -> Term:
    return zero if a == b == zero else apply("round", _exact_product(a, b))


@cache
def fma(a: Term, b: Term, c: Term) -> Term:
    if a == b == zero:
        return c
    return multiply(a, b) if c == zero else add(_exact_product(a, b), c)


@cache
def canonical(a: Term) -> Term:
    return _number("canonical", a)


def before_canonical(a: Term) -> Term:
    return int(_NODES[a][1])


@cache
def fold(before: Term, after: Term, turn: Polynomial, turns: Index, initial: Term) -> Term:
    """What a loop makes of `initial`, if any one `turn` makes `after` of any `before`.

    A turn must add the next few elements of one sequence, a fixed stride apart, and nothing else.
    By induction the loop then gives the chain of all of them, which is named by where it starts,
    its stride and its length.
    """
    refusal = ProofError("a loop of unknown length does more than add the next terms to a chain")
    added: list[tuple[Any, ...]] = []
    while after != before:
        kind, *operands = _NODES[after]
        elements = [term for term in operands if kind == "add" and _NODES[term][0] == "at"]
        if len(elements) != 1:
            raise refusal
        added.insert(0, _NODES[elements[0]][1:])
        operands.remove(elements[0])
        (after,) = operands
    if not added:
        return initial
    sequence, p = added[0]
    advance, first = split(p, turn)
    if not isinstance(advance, int) or advance % len(added):
        raise refusal
    stride, count = advance // len(added), turns * len(added)
    if added != [(sequence, p + i * stride) for i in range(len(added))]:
        raise refusal
    if within(count, 2):
        only = at(sequence, first)
        # As in `fma`: a product that is added to +0 is rounded all the same.
        rounds = initial == zero and sequence in _EXACT_PRODUCTS
        return add(when(count, apply("round", only) if rounds else only), initial)
    earlier = at(sequence, first - stride)
    if initial in (earlier, apply("round", earlier)):  # the first term came before the loop
        initial, first, count = zero, first - stride, count + 1
    match _NODES[initial]:
        case "chain", *same, length, start if same == [sequence, first - stride * length, stride]:
            initial, first, count = start, first - stride * length, count + length
    return _number("chain", sequence, first, stride, count, initial)


def repeat(step: Callable[[Term, Index], Term], count: Index, total: Term) -> Term:
    """The loop of gen/order.py, for a count that may be unknown."""
    if isinstance(count, int):
        for i in range(count):
            total = step(total, i)
        return total
    before, turn = symbol("total"), unknown("turn", count)
    return fold(before, step(before, turn), turn, count, total)


def show(term: Term, depth: int = 6) -> str:
    match _NODES[term]:
        case "symbol", name:
            return str(name)
        case "at", sequence, p:
            return f"{sequence}[{p}]"
        case "when", a, condition:
            return f"{show(a, depth)} if {condition}"
        case "chain", sequence, first, stride, count, initial:
            onto = "" if initial == zero else f", onto {show(initial, depth - 1)}"
            return f"chain({sequence}[{first}, {first + stride} ...], {count} terms{onto})"
    name, *operands = _NODES[term]
    return f"{name}({', '.join(show(a, depth - 1) for a in operands)})" if depth > 0 else "..."
