"""Dot tiles: vectors run along k, so the weights need no packing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

from gen import primitives as fn
from gen.c_types import FLOAT, FLOATS, OUTPUT
from gen.expressions import Expression, Variable, floats, index, vector
from gen.isa import Isa, all_isas
from gen.kernels import steps
from gen.kernels.horizontal_sum import horizontal_sum
from gen.kernels.steps import BODY, EXTENDED, K, P, field, from_tile, tail
from gen.kernels.weights import FLOAT32, WeightType
from gen.order import describe, sum_tree
from gen.spec import Spec, Tile
from gen.statements import Assign, Buffer, Comment, For, If, Let, Statement

# The widest tile that a lone row uses on long rows of weights.
LONE_ROW_STREAMS = 4
_OUT, _OUT_STRIDE = Variable("out", OUTPUT), index("out_stride")
_RESULTS, _COUNT = Variable("results", OUTPUT), index("count")


def rows_per_vector(spec: Spec, isa: Isa) -> int:
    """A vector wider than the lanes holds several rows' chains, never more chains."""
    return max(1, isa.width // spec.lanes)


def dot_strips(spec: Spec, isa: Isa) -> list[Tile]:
    """The tallest tile of each width, widest first. Every shorter tile is emitted too."""
    tiles = [*spec.tiles, *isa.dot_tiles]
    group = rows_per_vector(spec, isa)
    strips: list[Tile] = []
    for columns in sorted({1, *(tile.columns for tile in tiles)}, reverse=True):
        # An edge is as tall as the tiles that it borders.
        rows = max(tile.rows for tile in tiles if tile.columns >= columns)
        strips.append(Tile(columns, rows + -rows % group))
    return strips


def lone_row_isa(spec: Spec, isa: Isa) -> str:
    """Whose dot tiles serve one row of x."""
    return isa.narrower if isa.narrower and isa.width > spec.lanes else isa.name


def has_half_tiles(spec: Spec, isa: Isa) -> bool:
    """Tiles that widen 16-bit weights as they load them. They gain nothing where arithmetic is the
    limit, and they load whole vectors of weights, which must not be wider than the lanes."""
    (serving,) = (each for each in all_isas() if each.name == lone_row_isa(spec, isa))
    return (isa.native_fma or not spec.fused) and serving.width <= spec.lanes


class _Chains(NamedTuple):
    """One vector of lanes, for one group of rows and one column."""

    part: int
    group: int
    column: int


@dataclass(frozen=True)
class _Builder:
    spec: Spec
    isa: Isa
    tile: Tile
    weights: WeightType

    @property
    def span(self) -> int:
        """Lanes of one output in a vector."""
        return min(self.isa.width, self.spec.lanes)

    @property
    def parts(self) -> range:
        return range(self.spec.lanes // self.span)

    @property
    def interleaved(self) -> int:
        """Rows of x in one vector. A lone row is read in place."""
        return 1 if self.tile.rows == 1 else rows_per_vector(self.spec, self.isa)

    @property
    def groups(self) -> range:
        return range(-(-self.tile.rows // self.interleaved))

    def part(self, name: str, part: int) -> Variable:
        return vector(f"{name}_{part * self.span}" if len(self.parts) > 1 else name)

    def accumulator(self, chains: _Chains) -> Variable:
        return self.part(f"x{chains.group}w{chains.column}", chains.part)

    def w(self, column: int) -> Variable:
        return Variable(f"w{column}", self.weights.pointer)

    def pointers(self) -> list[Statement]:
        x_rows = self.groups if self.interleaved == 1 else [0]
        x, w = field("x", FLOATS), field(f"w{self.weights.suffix}", self.weights.pointer)
        return [
            *(Let(floats(f"x{row}"), x + row * field("x_stride")) for row in x_rows),
            *(Let(self.w(c), w + c * field("w_stride")) for c in range(self.tile.columns)),
        ]

    def passes(self) -> list[list[_Chains]]:
        every = [_Chains(*c) for c in product(self.parts, self.groups, range(self.tile.columns))]
        # The rest of the registers hold a vector of each row of x, and one of w.
        room = max(self.tile.columns, self.isa.registers - len(self.groups) - 1)
        count = -(-len(every) // room)
        return [
            every[len(every) * i // count : len(every) * (i + 1) // count] for i in range(count)
        ]

    def x_vector(self, group: int) -> Expression:
        if self.interleaved == 1:
            return floats(f"x{group}") + P
        return floats("x0") + len(self.groups) * self.interleaved * P + group * self.isa.width

    def operands(self, group: int, column: int, first: int) -> tuple[Expression, Expression]:
        """The vectors of x and of w for the lanes from `first` on, in the turn at P."""
        repeats = self.isa.width > self.spec.lanes
        load_x = fn.vec_load_repeated if repeats and self.interleaved == 1 else fn.vec_load
        load_w = fn.vec_load_repeated if repeats else self.weights.load
        return load_x(self.x_vector(group) + first), load_w(self.w(column) + P + first)

    def last_operands(self, group: int, column: int, first: int) -> tuple[Expression, Expression]:
        """The same for the rows' last terms, with zeros after them."""
        x, lanes = self.x_vector(group) + first, self.spec.lanes
        copies = range(rows_per_vector(self.spec, self.isa))
        xs = [fn.vec_load_first(x + i % self.interleaved * lanes, _COUNT) for i in copies]
        ws = [self.weights.load_first(self.w(column) + P + first, _COUNT) for _ in copies]
        return _side_by_side(xs, lanes), _side_by_side(ws, lanes)

    def step(self, chains: Sequence[_Chains], *, last: bool = False) -> list[Statement]:
        operands = self.last_operands if last else self.operands
        step: list[Statement] = []
        for part in sorted({c.part for c in chains}):
            here, first = [c for c in chains if c.part == part], part * self.span
            xv = {group: self.part(f"xv{group}", part) for group in sorted({c.group for c in here})}
            turn: list[Statement] = [
                Let(x, operands(group, 0, first)[0]) for group, x in xv.items()
            ]
            for column in sorted({c.column for c in here}):
                wv = self.part(f"wv{column}", part)
                turn.append(Let(wv, operands(0, column, first)[1]))
                turn += [
                    steps.multiply_add(self.spec, self.accumulator(c), xv[c.group], wv)
                    for c in here
                    if c.column == column
                ]
            if last:
                count = fn.sb_min(EXTENDED - first if first else EXTENDED, self.span)
                turn = [If(EXTENDED > first, [Let(P, BODY), Let(_COUNT, count), *turn])]  # noqa: SIM300
            step += turn
        return step

    def loops(self, step: list[Statement], *, fetches: bool) -> list[Statement]:
        lanes, in_line = self.spec.lanes, self.weights.in_line
        if not (fetches and self.tile.rows == 1 and self.tile.columns <= LONE_ROW_STREAMS):
            fetch = steps.PREFETCH if fetches and len(self.groups) > 1 else []
            return [For(P, 0, BODY, fetch + step, lanes)]
        line, at, lines = index("line"), index("at"), K - K % in_line
        one_line: list[Statement] = [
            *(self.weights.stream(self.w(column) + line) for column in range(self.tile.columns)),
            For(at, 0, in_line, [Let(P, line + at), *step], lanes),
        ]
        return [For(line, 0, lines, one_line, in_line), For(P, lines, BODY, step, lanes)]

    def fetch_outputs(self) -> If:
        """Each row's last, since the tile before has brought in the line of its first."""
        last = steps.TILE_OUT + (self.tile.columns - 1)
        rows = range(self.tile.rows)
        return If(
            steps.TILE_OUT, [fn.sb_fetch_far(last + row * field("out_stride")) for row in rows]
        )

    def chains(self) -> list[Statement]:
        passes = self.passes()
        comment = f"Chains: term p goes to lane p mod {self.spec.lanes}"
        comment += f", in {len(passes)} passes to fit the registers." if passes[1:] else "."
        statements: list[Statement] = [Comment(comment)]
        if len(self.groups) > 1:
            statements += [steps.START_PREFETCH, self.fetch_outputs()]
        carries, sums = self.weights is FLOAT32, list[Variable]()
        statements += map(from_tile, [steps.RESUME, steps.PAUSE] * carries)
        for chains in passes:
            statements += steps.cleared(own := [self.accumulator(c) for c in chains])
            statements += [
                steps.resuming(own, self.isa.width, len(sums) * self.isa.width)
            ] * carries
            statements += self.loops(self.step(chains), fetches=chains is passes[0])
            statements += self.step(chains, last=True)
            sums += own
        return statements + [steps.pausing(sums, self.isa.width)] * carries

    def totals(self) -> dict[Variable, list[tuple[int, int]]]:
        """The (group, column) pairs whose totals share a vector."""
        every = list(product(self.groups, range(self.tile.columns)))
        return {
            vector(f"sum{i // self.span}"): every[i : i + self.span]
            for i in range(0, len(every), self.span)
        }

    def outputs(self, members: Sequence[tuple[int, int]]) -> list[tuple[int, int] | None]:
        """The (row, column) in each element of a vector of totals."""
        elements: list[tuple[int, int] | None] = [None] * self.isa.width
        for within, (position, (group, column)) in product(
            range(self.interleaved), enumerate(members)
        ):
            if (row := group * self.interleaved + within) < self.tile.rows:
                elements[within * self.span + position] = (row, column)
        return elements

    def x_term(self, row: int) -> Expression:
        if self.interleaved == 1:
            return floats(f"x{row}")[P]
        rows = len(self.groups) * self.interleaved
        return floats("x0")[P + (rows - 1) * BODY + row * self.spec.lanes]

    def finish(self) -> list[Statement]:
        tree, lone, bias = sum_tree(self.spec), self.tile.rows == 1, floats("bias")
        xp = [Variable(f"xp{row}", FLOAT) for row in range(self.tile.rows)]
        wp = [Variable(f"wp{column}", FLOAT) for column in range(self.tile.columns)]
        sums: list[Statement] = [Comment(f"Horizontal sum: {describe(tree)}.")]
        term: list[Statement] = [
            *(Let(x, self.x_term(row)) for row, x in enumerate(xp)),
            *(Let(w, self.weights.widen(self.w(c)[P])) for c, w in enumerate(wp)),
        ]
        add_bias: list[Statement] = []
        stores: list[Statement] = [Buffer(_RESULTS, self.isa.width)]
        for total, members in self.totals().items():
            accumulators = [
                [self.accumulator(_Chains(part, *m)) for part in self.parts] for m in members
            ]
            sums += horizontal_sum(tree, accumulators, self.span, total)
            outputs = self.outputs(members)
            xs, ws = _gather(outputs, lambda row, _: xp[row]), _gather(outputs, lambda _, c: wp[c])
            term.append(steps.multiply_add(self.spec, total, xs, ws))
            biases = _gather(outputs, lambda _, c: bias[c * field("bias_step") if lone else c])
            add_bias.append(Assign(total, fn.vec_add(total, biases)))
            stores += [fn.vec_store(_RESULTS, fn.vec_canonical(total)), *_copies(outputs, lone)]
        return [
            *sums,
            *tail(self.spec, term, BODY + EXTENDED),
            Comment("Bias, then the store."),
            from_tile(bias),
            If(bias, add_bias),
            from_tile(_OUT),
            *([from_tile(_OUT_STRIDE)] if self.tile != (1, 1) else []),
            *stores,
        ]


def _side_by_side(vectors: Sequence[Expression], size: int) -> Expression:
    """A vector of the first `size` floats of each."""
    if len(vectors) == 1:
        return vectors[0]
    pairs = [
        fn.shuffle(size, False)(a, b) for a, b in zip(vectors[::2], vectors[1::2], strict=True)
    ]
    return _side_by_side(pairs, 2 * size)


def _gather(
    outputs: Sequence[tuple[int, int] | None], element: Callable[[int, int], Expression]
) -> Expression:
    """A vector of `element` for each output. Unused elements repeat the used ones."""
    elements: list[Expression] = []
    for position, output in enumerate(outputs):
        mirror = position & ~(1 << position.bit_length() >> 1)
        elements.append(element(*output) if output else elements[mirror])
    return fn.vec_broadcast(elements[0]) if len(set(elements)) == 1 else fn.vec_set(*elements)


def _copies(outputs: Sequence[tuple[int, int] | None], lone: bool) -> list[Statement]:
    """One copy from `results` for each run of neighbouring outputs. A lone row's lie apart."""
    used = [(position, *output) for position, output in enumerate(outputs) if output]
    copies: list[Statement] = []
    for _, members in groupby(used, key=lambda output: output[2 if lone else 1]):
        run = list(members)
        position, row, column = run[0]
        target = _OUT + column * _OUT_STRIDE if lone else _OUT + row * _OUT_STRIDE + column
        copies.append(fn.sb_copy(target, _RESULTS + position, len(run)))
    return copies


def dot_kernel(spec: Spec, isa: Isa, tile: Tile, weights: WeightType = FLOAT32) -> list[Statement]:
    builder = _Builder(spec, isa, tile, weights)
    start = *steps.split_k(spec), from_tile(EXTENDED), *builder.pointers()
    return [*start, *builder.chains(), *builder.finish()]
