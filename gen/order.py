"""What the spec means: the tree, and the value of one output."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias, TypeVar

from gen.spec import Spec

# A lane, or the sum of two subtrees.
Tree: TypeAlias = "int | tuple[Tree, Tree]"
Value = TypeVar("Value")


class Arithmetic(Protocol[Value]):
    """Rounded FP32 operations, on symbols for the proof or on numbers for the self-test."""

    zero: Value

    def add(self, a: Value, b: Value) -> Value: ...
    def multiply(self, a: Value, b: Value) -> Value: ...
    def fma(self, a: Value, b: Value, c: Value) -> Value: ...
    def canonical(self, a: Value) -> Value: ...


def sum_tree(spec: Spec) -> Tree:
    nodes: list[Tree] = list(range(spec.lanes))
    while len(nodes) > 1:
        half = len(nodes) // 2
        if spec.horizontal_sum == "halving":
            nodes = list(zip(nodes[:half], nodes[half:], strict=True))
        elif spec.horizontal_sum == "pairwise":
            nodes = list(zip(nodes[::2], nodes[1::2], strict=True))
        else:
            nodes = [(nodes[0], nodes[1]), *nodes[2:]]
    return nodes[0]


def leaves(tree: Tree) -> list[int]:
    """The lanes in the order of a depth-first walk."""
    return [tree] if isinstance(tree, int) else leaves(tree[0]) + leaves(tree[1])


def describe(tree: Tree) -> str:
    return str(tree) if isinstance(tree, int) else f"({describe(tree[0])} + {describe(tree[1])})"


def _join(math: Arithmetic[Value], tree: Tree, lanes: Sequence[Value]) -> Value:
    if isinstance(tree, int):
        return lanes[tree]
    return math.add(_join(math, tree[0], lanes), _join(math, tree[1], lanes))


def output(
    spec: Spec, math: Arithmetic[Value], x: Sequence[Value], w: Sequence[Value], bias: Value | None
) -> Value:
    """The definition that every kernel must equal."""

    def accumulate(total: Value, terms: Sequence[int]) -> Value:
        for p in terms:
            if spec.fused:
                total = math.fma(x[p], w[p], total)
            else:
                total = math.add(math.multiply(x[p], w[p]), total)
        return total

    body = len(x) - len(x) % spec.lanes
    tail = range(body, len(x))
    lanes = [accumulate(math.zero, range(lane, body, spec.lanes)) for lane in range(spec.lanes)]
    total = accumulate(
        _join(math, sum_tree(spec), lanes), tail if spec.tail == "ascending" else tail[::-1]
    )
    return math.canonical(total if bias is None else math.add(total, bias))


def zero_extended(spec: Spec, math: Arithmetic[Value], row: Sequence[Value]) -> list[Value]:
    return [*row, *[math.zero] * (-len(row) % spec.lanes)]


def sequence_sum(
    spec: Spec, math: Arithmetic[Value], row: Sequence[Value], *, squares: bool = False
) -> Value:
    """A sum along a sequence has no tail, so zeros appended to the row change nothing."""
    terms = zero_extended(spec, math, row)
    if squares:
        return output(spec, math, terms, terms, None)
    lanes = [math.zero] * spec.lanes
    for p, term in enumerate(terms):
        lanes[p % spec.lanes] = math.add(term, lanes[p % spec.lanes])
    return math.canonical(_join(math, sum_tree(spec), lanes))
