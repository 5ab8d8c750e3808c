"""What the spec means: the tree, and the value of one output."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeAlias, TypeVar

from gen.indices import Index, divide, less, positive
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


def join(math: Arithmetic[Value], tree: Tree, lanes: Sequence[Value]) -> Value:
    if isinstance(tree, int):
        return lanes[tree]
    return math.add(join(math, tree[0], lanes), join(math, tree[1], lanes))


def _repeat(step: Callable[[Value, int], Value], count: int, total: Value) -> Value:
    for i in range(count):
        total = step(total, i)
    return total


def multiply_add(spec: Spec, math: Arithmetic[Value], a: Value, b: Value, total: Value) -> Value:
    return math.fma(a, b, total) if spec.fused else math.add(math.multiply(a, b), total)


def lane_sum(
    spec: Spec,
    math: Arithmetic[Value],
    lane: Index,
    turns: Index,
    x: Callable[[Any], Value],
    w: Callable[[Any], Value],
    repeat: Callable[..., Value] = _repeat,
) -> Value:
    """A chain, after that many turns."""

    def step(total: Value, turn: Index) -> Value:
        p = lane + spec.lanes * turn
        return multiply_add(spec, math, x(p), w(p), total)

    return repeat(step, turns, math.zero)


def dot_product(
    spec: Spec,
    math: Arithmetic[Value],
    k: Index,
    x: Callable[[Any], Value],
    w: Callable[[Any], Value],
    bias: Value | None,
    repeat: Callable[..., Value] = _repeat,
    *,
    extended: bool = False,
) -> Value:
    """The definition that every kernel must equal. The proof's `repeat` takes an unknown count.
    A zero-`extended` product has no tail: those terms go to their lanes as well."""

    def chain(total: Value, first: Index, stride: int, count: Index) -> Value:
        def step(total: Value, i: Index) -> Value:
            p = first + stride * i
            return multiply_add(spec, math, x(p), w(p), total)

        return repeat(step, count, total)

    turns, tail = divide(k, spec.lanes)
    lanes = [lane_sum(spec, math, lane, turns, x, w, repeat) for lane in range(spec.lanes)]
    if extended:
        for lane, total in enumerate(lanes):
            lanes[lane] = chain(total, k - tail + lane, spec.lanes, positive(tail - lane))
        tail = 0
    first, stride = (k - tail, 1) if spec.tail == "ascending" else (k - 1, -1)
    total = chain(join(math, sum_tree(spec), lanes), first, stride, tail)
    return math.canonical(total if bias is None else math.add(total, bias))


def add_to_row(
    spec: Spec, math: Arithmetic[Value], total: Value, term: Value, *, squares: bool
) -> Value:
    return multiply_add(spec, math, term, term, total) if squares else math.add(term, total)


def row_lanes(
    spec: Spec,
    math: Arithmetic[Value],
    n: Index,
    x: Callable[[Any], Value],
    repeat: Callable[..., Value],
    start: Sequence[Value],
    *,
    squares: bool,
) -> list[Value]:
    """What n more terms make of the lanes. There is no tail, so appended zeros change nothing."""
    turns, rest = divide(n, spec.lanes)
    add = partial(add_to_row, spec, math, squares=squares)

    def chain(lane: int) -> Value:
        total = repeat(lambda total, i: add(total, x(spec.lanes * i + lane)), turns, start[lane])
        if rest == 0:
            return total
        return add(total, x(n - rest + lane) if less(lane, rest) else math.zero)

    return list(map(chain, range(spec.lanes)))


def row_sum(
    spec: Spec,
    math: Arithmetic[Value],
    n: Index,
    x: Callable[[Any], Value],
    repeat: Callable[..., Value] = _repeat,
    *,
    squares: bool = False,
) -> Value:
    lanes = row_lanes(spec, math, n, x, repeat, [math.zero] * spec.lanes, squares=squares)
    return math.canonical(join(math, sum_tree(spec), lanes))


def output(
    spec: Spec, math: Arithmetic[Value], x: Sequence[Value], w: Sequence[Value], bias: Value | None
) -> Value:
    return dot_product(spec, math, len(x), x.__getitem__, w.__getitem__, bias)


def zero_extended(spec: Spec, math: Arithmetic[Value], row: Sequence[Value]) -> list[Value]:
    return [*row, *[math.zero] * (-len(row) % spec.lanes)]


def sequence_sum(
    spec: Spec, math: Arithmetic[Value], row: Sequence[Value], *, squares: bool = False
) -> Value:
    return row_sum(spec, math, len(row), row.__getitem__, squares=squares)
