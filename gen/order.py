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

    def join(tree: Tree) -> Value:
        if isinstance(tree, int):
            return accumulate(math.zero, range(tree, body, spec.lanes))
        return math.add(join(tree[0]), join(tree[1]))

    body = len(x) - len(x) % spec.lanes
    tail = range(body, len(x))
    total = accumulate(join(sum_tree(spec)), tail if spec.tail == "ascending" else tail[::-1])
    return math.canonical(total if bias is None else math.add(total, bias))
