"""Dot tiles: vectors run along k, so the weights are read as they lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

from gen.isa import Isa
from gen.kernels.horizontal_sum import horizontal_sum
from gen.kernels.steps import LINE_FLOATS, multiply_add, prefetch, split_k, tail
from gen.order import describe, sum_tree
from gen.spec import Spec, Tile
from gen.statements import Assign, Buffer, Call, Comment, For, If, Statement, plus

# As in runtime/cpu/tiles/dot.c: the widest tile that a lone row uses on long rows of weights.
LONE_ROW_STREAMS = 4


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

    @property
    def span(self) -> int:
        """Lanes of one output in a vector."""
        return min(self.isa.width, self.spec.lanes)

    @property
    def parts(self) -> range:
        return range(self.spec.lanes // self.span)

    @property
    def interleaved(self) -> int:
        """Rows of x in one vector. A lone row is read as it lies."""
        return 1 if self.tile.rows == 1 else rows_per_vector(self.spec, self.isa)

    @property
    def groups(self) -> range:
        return range(-(-self.tile.rows // self.interleaved))

    def part_name(self, name: str, part: int) -> str:
        return f"{name}_{part * self.span}" if len(self.parts) > 1 else name

    def accumulator(self, chains: _Chains) -> str:
        return self.part_name(f"x{chains.group}w{chains.column}", chains.part)

    def pointers(self) -> list[Statement]:
        x_rows = self.groups if self.interleaved == 1 else [0]
        rows = [("x", row) for row in x_rows] + [("w", c) for c in range(self.tile.columns)]
        return [
            Assign(f"{name}{i}", plus(f"tile->{name}", i, f"tile->{name}_stride"), "const float *")
            for name, i in rows
        ]

    def passes(self) -> list[list[_Chains]]:
        every = [_Chains(*c) for c in product(self.parts, self.groups, range(self.tile.columns))]
        # The rest of the registers hold a vector of each row of x, and one of w.
        room = max(self.tile.columns, self.isa.registers - len(self.groups) - 1)
        count = -(-len(every) // room)
        return [
            every[len(every) * i // count : len(every) * (i + 1) // count] for i in range(count)
        ]

    def x_vector(self, group: int) -> str:
        if self.interleaved == 1:
            return f"x{group} + p"
        return plus(f"x0 + {len(self.groups) * self.interleaved} * p", group * self.isa.width)

    def step(self, chains: Sequence[_Chains]) -> list[Statement]:
        narrow = "vec_load_repeated" if self.isa.width > self.spec.lanes else "vec_load"
        load_x = "vec_load" if self.interleaved > 1 else narrow
        step: list[Statement] = []
        for part in sorted({c.part for c in chains}):
            here = [c for c in chains if c.part == part]
            for group in sorted({c.group for c in here}):
                address = plus(self.x_vector(group), part * self.span)
                step.append(
                    Assign(self.part_name(f"xv{group}", part), f"{load_x}({address})", "const vec")
                )
            for column in sorted({c.column for c in here}):
                weights = self.part_name(f"wv{column}", part)
                address = plus(f"w{column} + p", part * self.span)
                step.append(Assign(weights, f"{narrow}({address})", "const vec"))
                step += [
                    multiply_add(
                        self.spec,
                        self.accumulator(c),
                        self.part_name(f"xv{c.group}", part),
                        weights,
                    )
                    for c in here
                    if c.column == column
                ]
        return step

    def loops(self, step: list[Statement], *, fetches: bool) -> list[Statement]:
        lanes = self.spec.lanes
        if not (fetches and self.tile.rows == 1 and self.tile.columns <= LONE_ROW_STREAMS):
            fetch = prefetch() if fetches and len(self.groups) > 1 else []
            return [For("p", "0", "body", fetch + step, lanes)]
        line: list[Statement] = [
            *(Call(f"sb_stream(w{column} + line)") for column in range(self.tile.columns)),
            For(
                "at",
                "0",
                str(LINE_FLOATS),
                [Assign("p", "line + at", "const size_t"), *step],
                lanes,
            ),
        ]
        lines = f"k - k % {LINE_FLOATS}"
        return [For("line", "0", lines, line, LINE_FLOATS), For("p", lines, "body", step, lanes)]

    def chains(self) -> list[Statement]:
        passes = self.passes()
        comment = f"Chains: term p goes to lane p mod {self.spec.lanes}"
        statements: list[Statement] = [
            Comment(
                comment
                + (f", in {len(passes)} passes to fit the registers." if passes[1:] else ".")
            ),
        ]
        if len(self.groups) > 1:
            statements.append(Assign("ahead", "tile->ahead.next", "uintptr_t"))
        for chains in passes:
            statements += [Assign(self.accumulator(c), "vec_zero()", "vec") for c in chains]
            statements += self.loops(self.step(chains), fetches=chains is passes[0])
        return statements

    def totals(self) -> dict[str, list[tuple[int, int]]]:
        """The (group, column) pairs whose totals share a vector."""
        every = list(product(self.groups, range(self.tile.columns)))
        return {
            f"sum{i // self.span}": every[i : i + self.span]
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

    def x_term(self, row: int) -> str:
        if self.interleaved == 1:
            return f"x{row}[p]"
        rows = len(self.groups) * self.interleaved
        return f"x0[{plus(plus('p', rows - 1, 'body'), row * self.spec.lanes)}]"

    def finish(self) -> list[Statement]:
        tree = sum_tree(self.spec)
        sums: list[Statement] = [Comment(f"Horizontal sum: {describe(tree)}.")]
        term: list[Statement] = [
            *(Assign(f"xp{row}", self.x_term(row), "const float") for row in range(self.tile.rows)),
            *(Assign(f"wp{c}", f"w{c}[p]", "const float") for c in range(self.tile.columns)),
        ]
        lone = self.tile.rows == 1
        bias: list[Statement] = []
        stores: list[Statement] = [Buffer("results", self.isa.width)]
        for name, members in self.totals().items():
            accumulators = [
                [self.accumulator(_Chains(part, *m)) for part in self.parts] for m in members
            ]
            sums += horizontal_sum(tree, accumulators, self.span, name)
            outputs = self.outputs(members)
            term.append(
                multiply_add(self.spec, name, _gather("xp{0}", outputs), _gather("wp{1}", outputs))
            )
            biases = _gather("bias[{1} * tile->bias_step]" if lone else "bias[{1}]", outputs)
            bias.append(Assign(name, f"vec_add({name}, {biases})"))
            stores += [Call(f"vec_store(results, vec_canonical({name}))"), *_copies(outputs, lone)]
        return [
            *sums,
            *tail(self.spec, term),
            Comment("Bias, then the store."),
            Assign("bias", "tile->bias", "const float *"),
            If("bias", bias),
            Assign("out", "tile->out", "float *"),
            *(
                [Assign("out_stride", "tile->out_stride", "const size_t")]
                if self.tile != (1, 1)
                else []
            ),
            *stores,
        ]


def _gather(element: str, outputs: Sequence[tuple[int, int] | None]) -> str:
    """A vector of `element` for each output. Unused elements repeat the used ones."""
    elements: list[str] = []
    for position, output in enumerate(outputs):
        mirror = position & ~(1 << position.bit_length() >> 1)
        elements.append(element.format(*output) if output else elements[mirror])
    if len(set(elements)) == 1:
        return f"vec_broadcast({elements[0]})"
    return f"vec_set({', '.join(elements)})"


def _copies(outputs: Sequence[tuple[int, int] | None], lone: bool) -> list[Statement]:
    """One copy from `results` for each run of neighbouring outputs. A lone row's lie apart."""
    used = [(position, *output) for position, output in enumerate(outputs) if output]
    copies: list[Statement] = []
    for _, members in groupby(used, key=lambda output: output[2 if lone else 1]):
        run = list(members)
        position, row, column = run[0]
        target = (
            plus("out", column, "out_stride")
            if lone
            else plus(plus("out", row, "out_stride"), column)
        )
        copies.append(Call(f"sb_copy({target}, {plus('results', position)}, {len(run)})"))
    return copies


def dot_kernel(spec: Spec, isa: Isa, tile: Tile) -> list[Statement]:
    builder = _Builder(spec, isa, tile)
    return [*split_k(spec), *builder.pointers(), *builder.chains(), *builder.finish()]
