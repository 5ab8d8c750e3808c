"""Derives the shuffles and additions that sum the lanes of several accumulators at once.

Exchanging blocks between two vectors swaps one bit of the lane with one bit of the accumulator's
number. That lines up the two sides of the tree's next addition, and in the end leaves the total
of accumulator i in element i.
"""

from collections.abc import Sequence
from itertools import count

from gen.expressions import Expression, Variable, vector
from gen.order import Tree, leaves
from gen.primitives import shuffle, vec_add
from gen.statements import Declare, Let, Statement

# Two subtrees to add, each named by its first lane.
Join = tuple[int, int]


def _levels(tree: Tree) -> list[list[Join]]:
    """The tree's additions, grouped by height."""
    if isinstance(tree, int):
        return []
    left, right = _levels(tree[0]), _levels(tree[1])
    height = max(len(left), len(right))
    below = [
        [join for side in (left, right) for joins in side[h : h + 1] for join in joins]
        for h in range(height)
    ]
    return [*below, [(leaves(tree[0])[0], leaves(tree[1])[0])]]


class _Reduction:
    def __init__(self, accumulators: Sequence[Sequence[Expression]], span: int, name: str) -> None:
        self.statements: list[Statement] = []
        self._names = (f"{name}_{number}" for number in count())
        # The bits of the lane that still choose an element rather than a vector.
        self._lane_bits = span - 1
        # By the first accumulator and the first lane that each vector holds.
        self.vectors = {
            (number, part * span): lanes
            for number, parts in enumerate(accumulators)
            for part, lanes in enumerate(parts)
        }

    def add_level(self, joins: list[Join]) -> None:
        while joins:
            left, right = joins[0]
            bits = self._lane_bits
            alongside = {(left | i, right | i) for i in range(bits + 1) if i & bits == i}
            if (left | right) & bits or not alongside <= set(joins):
                wanted = (left | right) & bits or bits
                self._exchange(wanted & -wanted)
                continue
            for number in [number for number, lane in self.vectors if lane == left]:
                sides = self.vectors[number, left], self.vectors.pop((number, right))
                self.vectors[number, left] = vec_add(*sides)
            joins = [join for join in joins if join not in alongside]

    def _exchange(self, size: int) -> None:
        named = {key: self._named(value) for key, value in self.vectors.items()}
        self.vectors = {}
        for (number, lane), a in named.items():
            if not number & size:
                b = named.get((number | size, lane), a)
                self.vectors[number, lane] = shuffle(size, False)(a, b)
                self.vectors[number, lane | size] = shuffle(size, True)(a, b)
        self._lane_bits &= ~size

    def _named(self, value: Expression) -> Variable:
        if isinstance(value, Variable):
            return value
        variable = vector(next(self._names))
        self.statements.append(Let(variable, value))
        return variable


def horizontal_sum(
    tree: Tree, accumulators: Sequence[Sequence[Expression]], span: int, result: Variable
) -> list[Statement]:
    """Declares `result` with the totals of up to `span` accumulators.

    An accumulator is the vectors that hold its lanes, `span` lanes in each. A vector wider than
    that holds several outputs side by side, and each keeps to its own `span` elements.
    """
    reduction = _Reduction(accumulators, span, result.name)
    for joins in _levels(tree):
        reduction.add_level(joins)
    (total,) = reduction.vectors.values()
    return [*reduction.statements, Declare(result, total)]
