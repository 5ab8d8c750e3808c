"""Paired tiles: broadcast tiles for short k, where joining the chains costs as much as they do.

They are half as tall, so two sibling chains fit the registers side by side, and the whole tree is
written out. One call covers a run of strips.
"""

from dataclasses import dataclass
from itertools import product

from gen.isa import Isa
from gen.kernels.broadcast import chain_of_lane, store_sums
from gen.kernels.steps import multiply_add, split_k, tail
from gen.order import Tree, describe, leaves, sum_tree
from gen.spec import Spec, Tile
from gen.statements import Assign, Comment, For, If, Statement, plus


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

    def sums(self, prefix: str) -> list[str]:
        return [f"{prefix}a{row}b{v}" for row, v in product(self.rows, self.vectors)]

    def term(self, prefix: str, p: str, slot: str, *, first: bool = False) -> list[Statement]:
        """A chain's first term is a plain product, which saves clearing the sums."""
        own = f"{prefix}first_" if first else prefix
        in_panel = f"({slot}) * {self.width}"
        a_at, b_at = (p, in_panel) if self.direct else (in_panel, f"b_offsets[{slot}]")
        term: list[Statement] = [
            Assign(f"{own}a_at", a_at, "const size_t"),
            Assign(f"{own}b_at", b_at, "const size_t"),
        ]
        for v in self.vectors:
            term.append(Assign(f"{own}bv{v}", f"vec_load(b{v} + {own}b_at)", "const vec"))
        for row in self.rows:
            element = f"a{row}[{own}a_at]" if self.direct else f"a[{plus(f'{own}a_at', row)}]"
            term.append(Assign(f"{own}av{row}", f"vec_broadcast({element})", "const vec"))
            for v in self.vectors:
                total, a, b = f"{prefix}a{row}b{v}", f"{own}av{row}", f"{own}bv{v}"
                start = Assign(total, f"vec_multiply({a}, {b})", "vec" if prefix else "")
                term.append(start if first else multiply_add(self.spec, total, a, b))
        return term

    def chains(self, lanes: list[int]) -> list[Statement]:
        first: list[Statement] = []
        turn: list[Statement] = []
        for lane in lanes:
            prefix, chain = _prefix(lane), chain_of_lane(self.spec)[lane]
            first += self.term(prefix, str(lane), f"{chain} * steps", first=True)
            p = plus(f"{self.spec.lanes} * step", lane)
            turn += self.term(prefix, p, plus("step", chain, "steps"))
        return [
            Comment(f"Chains: {' beside '.join(map(str, lanes))}."),
            *first,
            For("step", "1", "steps", turn),
        ]

    def subtree(self, tree: Tree) -> list[Statement]:
        """Leaves the total in the sums of the subtree's first lane."""
        if isinstance(tree, int):
            return self.chains([tree])
        lanes = leaves(tree)
        sides = (
            self.chains(lanes) if len(lanes) == 2 else self.subtree(tree[0]) + self.subtree(tree[1])
        )
        pairs = zip(
            self.sums(_prefix(lanes[0])), self.sums(_prefix(leaves(tree[1])[0])), strict=True
        )
        return [
            *sides,
            Comment(f"Horizontal sum: {describe(tree)}."),
            *(Assign(left, f"vec_add({left}, {right})") for left, right in pairs),
        ]


def _prefix(lane: int) -> str:
    """Lane 0's sums become the totals."""
    return f"lane{lane}_" if lane else ""


def paired_kernel(spec: Spec, isa: Isa, tile: Tile, *, direct: bool) -> list[Statement]:
    """A direct tile's a is rows as they lie, and its b is in panels. The other's a is in panels,
    and its b goes by a table."""
    rows, vectors = range(tile.rows), range(tile.columns // isa.width)
    builder = _Builder(spec, isa.width, rows, vectors, direct)
    if direct:
        operands = [
            Assign(f"a{row}", plus("tile->a", row, "tile->a_stride"), "const float *")
            for row in rows
        ]
    else:
        operands = [
            Assign("a", "tile->a", "const float *"),
            Assign("b_offsets", "tile->b_offsets", "const size_t *"),
        ]
    strip: list[Statement] = [
        Assign("b0", f"tile->b + strip * {len(vectors)} * tile->b_stride", "const float *"),
        *(Assign(f"b{v}", plus("b0", v, "tile->b_stride"), "const float *") for v in vectors[1:]),
        *(Assign(name, "vec_zero()", "vec") for name in builder.sums("")),
        If("steps > 0", builder.subtree(sum_tree(spec))),
        *tail(spec, builder.term("", "p", "p")),
        *store_sums(isa.width, rows, vectors, f" + strip * {tile.columns}"),
    ]
    return [
        *split_k(spec),
        Assign("steps", f"k / {spec.lanes}", "const size_t"),
        *operands,
        For("strip", "0", "tile->strips", strip),
    ]
