"""The schedule of a product that is cut up for the caches: sb_pass in runtime/cpu/kernels.h."""

from itertools import accumulate

from gen.c_types import OFFSETS
from gen.expressions import Variable, index
from gen.order import Tree, leaves, sum_tree
from gen.primitives import sb_min
from gen.spec import Spec
from gen.statements import Assign, Comment, If, Let, Statement

# Where a lane's term for some turn stands in the offset tables. The tail's terms keep their places.
SLOT = Variable("chain_of_lane", OFFSETS)[index("lane")] * index("turns") + index("turn")

SPAN_FIELDS = "k", "first_turn", "end_turn"
PASS_FIELDS = "chain", "turn", "end_turn", "k", "resumes", "pauses"
PLACE_FIELDS = "in_all.first", "in_all.tail", "in_span.first", "in_span.tail"


def chain_of_lane(spec: Spec) -> list[int]:
    """When each lane's chain runs, in a depth-first walk of the tree."""
    walk = leaves(sum_tree(spec))
    return [walk.index(lane) for lane in range(spec.lanes)]


def joins_after_chain(tree: Tree) -> list[int]:
    """For each chain of the walk, how many subtrees end with it."""
    if isinstance(tree, int):
        return [0]
    *earlier, last = joins_after_chain(tree[0]) + joins_after_chain(tree[1])
    return [*earlier, last + 1]


def saved_before_chain(tree: Tree) -> list[int]:
    """For each chain of the walk, how many partial sums wait while it runs."""
    return list(accumulate((1 - joins for joins in joins_after_chain(tree)[:-1]), initial=0))


def most_saved(spec: Spec) -> int:
    return max(saved_before_chain(sum_tree(spec)))


def chain_tables(spec: Spec) -> dict[str, list[int]]:
    """The constant arrays that the broadcast tiles read."""
    tree = sum_tree(spec)
    return {
        "lane_of_chain": leaves(tree),
        "joins_after_chain": joins_after_chain(tree),
        "saved_before_chain": saved_before_chain(tree),
    }


def next_pass(spec: Spec) -> list[Statement]:
    """Moves `pass` on within `span`, by `most` turns at most. A zeroed one becomes the first."""
    k, first, end = (index(f"span->{name}") for name in SPAN_FIELDS)
    chain, turn, stop, terms, resumes, pauses = (index(f"pass->{name}") for name in PASS_FIELDS)
    all_first, all_tail, span_first, span_tail = (index(f"pass->{name}") for name in PLACE_FIELDS)
    steps = index("steps")
    return [
        Let(steps, k // spec.lanes),
        Assign(turn, first),
        If(stop + 1 > end, [Assign(chain, chain + 1)]),
        If(stop > 0, [If(stop < end, [Assign(turn, stop)])]),
        Assign(stop, turn + sb_min(index("most"), end - turn)),
        Assign(resumes, sb_min(turn, 1)),
        Assign(pauses, sb_min(steps - stop, 1)),
        Assign(terms, (stop - turn) * spec.lanes),
        If(pauses < 1, [Assign(terms, terms + k % spec.lanes)]),
        Comment("Where its terms lie, in each layout."),
        Assign(all_first, chain * steps + turn),
        Assign(all_tail, steps * spec.lanes - all_first),
        Assign(span_first, chain * (end - first) + (turn - first)),
        Assign(span_tail, (end - first) * spec.lanes - span_first),
    ]
