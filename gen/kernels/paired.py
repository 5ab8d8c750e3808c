"""Paired tiles: broadcast tiles for short k, where joining the chains costs as much as they do.

They have fewer rows, and the whole tree is written out. The narrower ones run two sibling chains
side by side. One call covers a run of strips.
"""

from dataclasses import dataclass, replace
from itertools import product

from gen.c_types import FLOATS
from gen.expressions import Operand, Variable, floats, index, vector
from gen.isa import Isa
from gen.kernels import steps
from gen.kernels.broadcast import TABLES, A, fetch_residual, store_sums, sum_of
from gen.kernels.schedule import chain_of_lane
from gen.kernels.steps import EXTENDED, STEPS, STRIP, K, P, field, from_tile, tail
from gen.order import Tree, describe, leaves, sum_tree
from gen.primitives import vec_add, vec_broadcast, vec_load, vec_multiply
from gen.spec import Spec, Tile
from gen.statements import Assign, Comment, Declare, For, If, Let, Statement

# More sums than this hide the FMA's latency one chain at a time.
SUMS_IN_FLIGHT = 8


def paired_tiles(isa: Isa) -> list[Tile]:
    """Every width, at full height."""
    columns, rows = isa.paired_tile or (0, 0)
    return [Tile(width, rows) for width in range(isa.width, columns + 1, isa.width)]


@dataclass(frozen=True)
class _Builder:
    spec: Spec
    width: int
    rows: range
    vectors: range
    direct: bool
    extended: bool
    short: bool = False  # k is below the lanes, so that a chain has no term but a last one

    def sums(self, lane: int) -> list[Variable]:
        return [sum_of(row, v, _prefix(lane)) for row, v in product(self.rows, self.vectors)]

    def term(self, lane: int, p: Operand, slot: Operand, *, first: bool = False) -> list[Statement]:
        """A chain's first term is a plain product, which saves clearing the sums."""
        own = _prefix(lane) + ("first_" if first else "")
        a_at, b_at = index(f"{own}a_at"), index(f"{own}b_at")
        bv = [vector(f"{own}bv{v}") for v in self.vectors]
        term: list[Statement] = [
            Let(a_at, p if self.direct else slot * self.width),
            Let(b_at, slot * self.width if self.direct else TABLES["b"][slot]),
            *(Let(bv[v], vec_load(floats(f"b{v}") + b_at)) for v in self.vectors),
        ]
        for row in self.rows:
            av = vector(f"{own}av{row}")
            element = floats(f"a{row}")[a_at] if self.direct else A[a_at + row]
            term.append(Let(av, vec_broadcast(element)))
            for v in self.vectors:
                total = sum_of(row, v, _prefix(lane))
                start = (Declare if lane else Assign)(total, vec_multiply(av, bv[v]))
                term.append(start if first else steps.multiply_add(self.spec, total, av, bv[v]))
        return term

    def chains(self, lanes: list[int]) -> list[Statement]:
        step = index("step")
        first: list[Statement] = []
        turn: list[Statement] = []
        last: list[For] = []
        for lane in lanes:
            start = chain_of_lane(self.spec)[lane] * STEPS
            first += self.term(lane, lane, start, first=True)
            turn += self.term(lane, self.spec.lanes * step + lane, step + start)
            last.append(steps.last_term(self.spec, lane, self.term(lane, P, P)))
        comment = Comment(f"Chains: {' beside '.join(map(str, lanes))}.")
        if self.short:  # as loops, which keep GCC from making a loop over strips of this case alone
            loops = [For(each.index, each.start, each.stop, each.body, each.step) for each in last]
            others = [total for lane in lanes if lane for total in self.sums(lane)]
            return [comment, *steps.cleared(others), *loops]
        return [comment, *first, For(step, 1, STEPS, turn), *(last if self.extended else [])]

    def subtree(self, tree: Tree) -> list[Statement]:
        """Leaves the total in the sums of the subtree's first lane."""
        if isinstance(tree, int):
            return self.chains([tree])
        lanes = leaves(tree)
        pairs_up = len(lanes) == 2 and len(self.sums(0)) <= SUMS_IN_FLIGHT
        sides = self.chains(lanes) if pairs_up else self.subtree(tree[0]) + self.subtree(tree[1])
        pairs = zip(self.sums(lanes[0]), self.sums(leaves(tree[1])[0]), strict=True)
        return [
            *sides,
            Comment(f"Horizontal sum: {describe(tree)}."),
            *(Assign(left, vec_add(left, right)) for left, right in pairs),
        ]


def _prefix(lane: int) -> str:
    """Lane 0's sums become the totals."""
    return f"lane{lane}_" if lane else ""


def paired_kernel(
    spec: Spec, isa: Isa, tile: Tile, *, direct: bool, extended: bool = False
) -> list[Statement]:
    """A direct tile's a is unpacked rows, and its b is in panels. The other's a is in panels,
    and its b goes by a table. Zero-`extended` products have tiles of their own, since at so short a
    k a test for each chain would slow the others."""
    rows, vectors = range(tile.rows), range(tile.columns // isa.width)
    builder = _Builder(spec, isa.width, rows, vectors, direct, extended)
    if extended:
        rest: list[Statement] = [
            If(STEPS < 1, replace(builder, short=True).subtree(sum_tree(spec)))
        ]
    else:
        rest = tail(spec, builder.term(0, P, P))
    a_rows = [Let(floats(f"a{i}"), field("a", FLOATS) + i * field("a_stride")) for i in rows]
    b0, b_stride = floats("b0"), field("b_stride")
    strip: list[Statement] = [
        Let(b0, field("b", FLOATS) + STRIP * len(vectors) * b_stride),
        *(Let(floats(f"b{v}"), b0 + v * b_stride) for v in vectors[1:]),
        fetch_residual(tile, STRIP * tile.columns + tile.rows * field("out_stride")),  # next rows'
        *steps.cleared(builder.sums(0)),
        If(STEPS > 0, builder.subtree(sum_tree(spec))),
        *rest,
        *store_sums(isa.width, rows, vectors, STRIP * tile.columns),
    ]
    return [
        *steps.split_k(spec),
        Let(STEPS, K // spec.lanes),
        *([from_tile(EXTENDED)] if extended else []),
        *(a_rows if direct else [from_tile(A), from_tile(TABLES["b"])]),
        For(STRIP, 0, field("strips"), strip),
    ]
