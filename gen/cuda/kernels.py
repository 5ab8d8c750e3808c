"""The arithmetic of the CUDA kernels. The templates put loops and barriers between the parts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import gcd
from operator import and_

from gen.c_types import INDEX, OUTPUT, VECTOR
from gen.cuda.block import THREAD, WEIGHTS, exchange, floats_of, load, store_if_zero, xor
from gen.cuda.tiles import QUAD, SHARER_STEP, WARP, Tile, is_symmetric
from gen.expressions import Expression, Primitive, Variable, floats, index, vector
from gen.kernels.steps import BODY, K, P, cleared, multiply_add, tail
from gen.order import Tree, describe, leaves, sum_tree
from gen.primitives import vec_add, vec_canonical
from gen.spec import Spec
from gen.statements import Assign, Comment, Declare, For, Let, Statement

TOTAL = vector("total")
RESULTS = Variable("results", OUTPUT)
STAGE_X, STAGE_W = floats("stage_x"), Variable("stage_w", WEIGHTS)
_ROW, _COLUMN, _SHARER = map(index, ("row", "column", "sharer"))
_W = Variable("w", WEIGHTS)


def joined(
    tree: Tree, held: int, step: int, own: Callable[[int, int], Expression], flips: int = 0
) -> Expression:
    """The sum of a tree whose lanes lie in threads `step` apart, `held` lanes in each.

    A subtree that lies in other threads is summed there, and fetched. `own(lane, flips)` is one of
    a thread's lanes, as it is to be sent on to the thread whose number differs by `flips`.
    """
    elsewhere = reduce(and_, (lane // held ^ flips for lane in leaves(tree)))
    if elsewhere:
        return exchange(joined(tree, held, step, own, flips ^ elsewhere), elsewhere * step)
    if isinstance(tree, int):
        return own(tree % held, flips)
    return vec_add(*(joined(side, held, step, own, flips) for side in tree))


@dataclass(frozen=True)
class Product:
    """A thread's rows are cut into shares, which a group's threads number differently: share 0
    is the one that a thread finishes. So all send and keep the same registers, with no select."""

    spec: Spec
    tile: Tile

    @property
    def held(self) -> int:
        return self.spec.lanes // self.tile.sharers

    @cached_property
    def shares(self) -> int:
        return gcd(self.tile.tall, self.tile.sharers) if is_symmetric(self.spec) else 1

    @property
    def share_rows(self) -> int:
        return self.tile.tall // self.shares

    @property
    def adjacent(self) -> int:
        """Columns of one thread that are neighbours, so that one load fetches them."""
        return min(self.tile.wide, QUAD) if self.tile.by_term else 1

    def column(self, j: int) -> int:
        return j // self.adjacent * self.adjacent * self.tile.across + j % self.adjacent

    def sum(self, i: int, j: int, lane: int) -> Variable:
        return vector(f"x{i}w{j}_{lane}")

    @property
    def sums(self) -> list[Variable]:
        sizes = self.tile.tall, self.tile.wide, self.held
        return [self.sum(*at) for at in product(*map(range, sizes))]

    @property
    def x_pointers(self) -> list[Variable]:
        return [floats(f"share{share}") for share in range(self.shares)]

    def _place(self) -> list[Statement]:
        """Deals the digits of the thread's number out in turn, so that a warp's loads are few."""
        tile = self.tile
        left = {_COLUMN: tile.across, _ROW: tile.down, _SHARER: tile.sharers}
        rows = min(tile.down, 2)
        deal = [(_COLUMN, SHARER_STEP // rows), (_ROW, rows), (_SHARER, tile.sharers)]
        deal += [(_COLUMN, 2), (_ROW, 2), (_COLUMN, tile.across), (_ROW, tile.down)]
        values: dict[Variable, Expression] = {}
        dealt, unit = 1, dict.fromkeys(left, 1)
        for name, most in deal:
            if (size := min(most, left[name])) > 1 or name not in values:
                digit = (THREAD // dealt if dealt > 1 else THREAD) % size * unit[name]
                values[name] = values[name] + digit if name in values else digit
                dealt, unit[name], left[name] = dealt * size, unit[name] * size, left[name] // size
        return [Let(name, value) for name, value in values.items()]

    def _first_row(self, share: int) -> Expression:
        own = _SHARER % self.shares
        return _ROW + (xor(own, share) if share else own) * (self.share_rows * self.tile.down)

    @cached_property
    def start(self) -> list[Statement]:
        return [*self._place(), *cleared(self.sums)]

    @cached_property
    def aim(self) -> list[Statement]:
        """Points at the thread's first terms in a stage."""
        tile, lane = self.tile, _SHARER * self.held
        if tile.by_term:
            w = lane * tile.w_pitch + _COLUMN * self.adjacent
        else:
            w = _COLUMN * tile.w_pitch + lane
        return [
            *(
                Declare(pointer, STAGE_X + self._first_row(share) * tile.x_pitch + lane)
                for share, pointer in enumerate(self.x_pointers)
            ),
            Declare(_W, STAGE_W + w),
        ]

    @cached_property
    def turn(self) -> list[Statement]:
        """Adds one term to every chain, and moves the pointers on."""
        tile, lanes = self.tile, self.spec.lanes
        statements: list[Statement] = []

        def loaded(name: str, address: Expression, count: int) -> list[Expression]:
            variable = Variable(name, floats_of(count))
            statements.append(Let(variable, load(count)(address)))
            return [variable[i] for i in range(count)]

        piece = min(self.held, QUAD)
        for first in range(0, self.held, piece):
            x = []
            for i in range(tile.tall):
                share, below = divmod(i, self.share_rows)
                address = self.x_pointers[share] + (below * tile.down * tile.x_pitch + first)
                x.append(loaded(f"x{i}_{first}", address, piece))
            # One load of w has several lanes of a column, or one lane of several columns.
            lanes_in_load = 1 if tile.by_term else piece
            for lane, j in product(
                range(first, first + piece, lanes_in_load), range(0, tile.wide, self.adjacent)
            ):
                major, minor = (lane, self.column(j)) if tile.by_term else (self.column(j), lane)
                terms = list(
                    product(range(j, j + self.adjacent), range(lane, lane + lanes_in_load))
                )
                w = loaded(f"w{j}_{lane}", _W + (major * tile.w_pitch + minor), len(terms))
                statements += [
                    multiply_add(self.spec, self.sum(i, *at), x[i][at[1] - first], weight)
                    for at, weight in zip(terms, w, strict=True)
                    for i in range(tile.tall)
                ]
        return [
            *statements,
            *(Assign(pointer, pointer + lanes) for pointer in self.x_pointers),
            Assign(_W, _W + lanes * (tile.w_pitch if tile.by_term else 1)),
        ]

    @cached_property
    def join(self) -> list[Statement]:
        tile, tree = self.tile, sum_tree(self.spec)
        own, repeats = Variable("own", OUTPUT), index("repeats")

        def total(i: int, j: int) -> Expression:
            def lane(number: int, flips: int) -> Expression:
                return self.sum(flips % self.shares * self.share_rows + i, j, number)

            return joined(tree, self.held, SHARER_STEP, lane)

        corner = self._first_row(0) * tile.result_pitch + _COLUMN * self.adjacent
        return [
            Comment(f"Horizontal sum: {describe(tree)}."),
            Let(own, RESULTS + corner),
            Let(repeats, _SHARER // self.shares),
            *(
                store_if_zero(
                    repeats, own + (i * tile.down * tile.result_pitch + self.column(j)), total(i, j)
                )
                for i, j in product(range(self.share_rows), range(tile.wide))
            ),
        ]

    @property
    def costs(self) -> tuple[int, int]:
        """Instructions and cycles of shared memory in a turn, over all warps, for the plan."""
        tile = self.tile
        loads = sum(isinstance(node, Let) for node in self.turn)
        x_floats, w_floats = tile.tall * self.held, tile.wide * self.held
        widening = w_floats if tile.weight_bytes == 2 else 0
        instructions = len(self.sums) * (1 if self.spec.fused else 2) + loads + widening
        # A cycle brings each thread one float, or two if a neighbour wants the same.
        w_cycles = w_floats * tile.weight_bytes // (8 if tile.down > 1 else 4)
        warps = tile.computing // WARP
        return instructions * warps, max(loads, x_floats // 2 + w_cycles) * warps


# ---- One thread's own sums. Their operands are functions of the term, which the caller supplies.


def _operand(name: str) -> Primitive:
    return Primitive(name, (INDEX,), VECTOR, lambda on, p: [on.scope[name](p)])


_X_AT, _W_AT = _operand("x"), _operand("w")


def tail_terms(spec: Spec) -> list[Statement]:
    """Adds the terms from BODY up to K to TOTAL."""
    return tail(spec, [multiply_add(spec, TOTAL, _X_AT(P), _W_AT(P))])


def lone_chains(spec: Spec) -> list[Statement]:
    """Declares BODY, and TOTAL with the sum of the terms before it."""
    lanes = [vector(f"lane{lane}") for lane in range(spec.lanes)]
    turn = [multiply_add(spec, own, _X_AT(P + i), _W_AT(P + i)) for i, own in enumerate(lanes)]
    return [
        Let(BODY, K - K % spec.lanes),
        *cleared(lanes),
        For(P, 0, BODY, turn, spec.lanes),
        Declare(TOTAL, joined(sum_tree(spec), spec.lanes, 0, lambda lane, _: lanes[lane])),
    ]


# What is stored. Without a bias it is +0, which changes no stored bit.
STORED = vec_canonical(vec_add(TOTAL, vector("bias")))


# ---- Sums along a row, which waits in shared memory. Each lane is one thread's.

ROW_TURNS = 16  # that a thread loads at once


def row_turns(spec: Spec, *, squares: bool) -> list[Statement]:
    """Adds the next ROW_TURNS terms to TOTAL. `terms` points at the first."""
    loaded = [Variable(f"term{turn}", floats_of(1)) for turn in range(ROW_TURNS)]
    return [
        *(Let(term, load(1)(floats("terms") + i * spec.lanes)) for i, term in enumerate(loaded)),
        *(
            multiply_add(spec, TOTAL, term[0], term[0])
            if squares
            else Assign(TOTAL, vec_add(term[0], TOTAL))
            for term in loaded
        ),
    ]


def row_join(spec: Spec) -> Expression:
    """The row's sum, in the thread that has lane 0."""
    return joined(sum_tree(spec), 1, 1, lambda *_: TOTAL)
