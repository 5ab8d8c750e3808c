"""Broadcast tiles: vectors run across outputs, and the chains run one after another."""

from itertools import product

from gen import primitives as fn
from gen.c_types import FLOATS, OFFSETS, OUTPUT
from gen.expressions import Expression, Operand, Variable, floats, index, vector
from gen.isa import Isa
from gen.kernels import steps
from gen.kernels.steps import BODY, EXTENDED, STEPS, TILE_OUT, K, P, field, from_tile, tail
from gen.kernels.weights import FLOAT32, WeightType
from gen.order import Tree, describe, leaves, sum_tree
from gen.spec import Spec, Tile
from gen.statements import Assign, Buffer, Comment, Declare, For, If, Let, Statement

# Where a lane's term for some turn stands in the offset tables. The tail's terms keep their places.
SLOT = Variable("chain_of_lane", OFFSETS)[index("lane")] * index("turns") + index("turn")
A = floats("a")
TABLES = {operand: Variable(f"{operand}_offsets", OFFSETS) for operand in "ab"}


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


def chain_tables(spec: Spec) -> dict[str, list[int]]:
    """The constant arrays that the tiles read."""
    tree = sum_tree(spec)
    return {"lane_of_chain": leaves(tree), "joins_after_chain": joins_after_chain(tree)}


def _most_saved(tree: Tree) -> int:
    return 0 if isinstance(tree, int) else max(_most_saved(tree[0]), 1 + _most_saved(tree[1]))


def broadcast_tiles(isa: Isa) -> list[Tile]:
    """The ISA's tile and every edge of it."""
    largest = isa.broadcast_tile
    widths = range(isa.width, largest.columns + 1, isa.width)
    return [Tile(columns, rows) for rows in range(1, largest.rows + 1) for columns in widths]


def lone_row_tile(isa: Isa) -> Tile:
    """Enough accumulators to hide the FMA's latency, but no more streams than memory likes."""
    fitting = (isa.registers - 4) // 2  # compilers load a whole turn's vectors first
    return Tile(min(8, 64 // isa.width, fitting) * isa.width, 1)


def sum_of(row: int, v: int, prefix: str = "") -> Variable:
    """The accumulator of a row and the v-th vector of columns."""
    return vector(f"{prefix}a{row}b{v}")


def _term(
    spec: Spec, isa: Isa, rows: range, b: list[Variable], in_panels: str, weights: WeightType
) -> list[Statement]:
    vectors = range(len(b))
    a_at, b_at = (P * isa.width if x in in_panels else TABLES[x][P] for x in "ab")
    a_term, b_offset = floats("a_term"), index("b_offset")
    av, bv = [vector(f"av{row}") for row in rows], [vector(f"bv{v}") for v in vectors]
    term: list[Statement] = [Let(a_term, A + a_at), Let(b_offset, b_at)]
    loads = [weights.load(start + b_offset) for start in b]
    if len(rows) == 1:  # no vector is used twice, so none need hold a register
        term.append(Let(av[0], fn.vec_broadcast(a_term[0])))
        return term + [steps.multiply_add(spec, sum_of(0, v), av[0], loads[v]) for v in vectors]
    term += map(Let, bv, loads)
    if isa.fma_element and spec.fused and len(rows) == isa.width:
        term.append(Let(every_row := vector("av"), fn.vec_load(a_term)))
        return term + [
            Assign(sum_of(row, v), fn.vec_fma_element(every_row, row, bv[v], sum_of(row, v)))
            for v, row in product(vectors, rows)
        ]
    for row in rows:
        term.append(Let(av[row], fn.vec_broadcast(a_term[row])))
        term += [steps.multiply_add(spec, sum_of(row, v), av[row], bv[v]) for v in vectors]
    return term


def _chains(
    spec: Spec, width: int, sums: list[Variable], term: list[Statement], fetch: list[Statement]
) -> list[Statement]:
    tree, size = sum_tree(spec), len(sums) * width
    saved, top = Variable("saved", OUTPUT), Variable("top", OUTPUT)
    chain, first = index("chain"), index("first")
    slots = {total: top + i * width for i, total in enumerate(sums)}
    save: list[Statement] = [
        *(fn.vec_store(slot, total) for total, slot in slots.items()),
        Assign(top, top + size),
        *(Assign(total, fn.vec_zero()) for total in sums),
    ]
    join: list[Statement] = [
        Assign(top, top - size),
        *(Assign(total, fn.vec_add(fn.vec_load(slot), total)) for total, slot in slots.items()),
    ]
    lane = Variable("lane_of_chain", OFFSETS)[chain]
    one_chain: list[Statement] = [
        If(chain > 0, save),
        For(P, first, first + STEPS, term + fetch),
        steps.last_term(spec, lane, term),
        Comment(f"Horizontal sum: finish each subtree of {describe(tree)} that ends here."),
        For(index("join"), 0, Variable("joins_after_chain", OFFSETS)[chain], join),
        Assign(first, first + STEPS),
    ]
    return [
        Comment(f"Chains, one after another: {', '.join(map(str, leaves(tree)))}."),
        *steps.cleared(sums),
        Buffer(saved, _most_saved(tree) * size),
        Declare(top, saved),
        Let(STEPS, K // spec.lanes),
        Declare(first, 0),
        If(STEPS + EXTENDED > 0, [For(chain, 0, spec.lanes, one_chain)]),
    ]


def _fetch_outputs(tile: Tile) -> list[Statement]:
    """A store that missed the cache would hold up the next tile's saves behind it."""
    places = product(range(tile.rows), range(0, tile.columns, steps.LINE_FLOATS))
    return [fn.sb_fetch(TILE_OUT + row * field("out_stride") + column) for row, column in places]


def store_sums(width: int, rows: range, vectors: range, along: Operand = 0) -> list[Statement]:
    """`along` is added to the tile's first column. Only the last vector can be partial."""
    last, out = index("last"), [Variable(f"out{row}", OUTPUT) for row in rows]
    by_column, by_row = field("column_bias", FLOATS), field("row_bias", FLOATS)

    def add(i: int, bias: Expression, sums: list[Variable]) -> list[Statement]:
        named = vector(f"bias{i}")
        return [Let(named, bias), *(Assign(total, fn.vec_add(total, named)) for total in sums)]

    def store(row: int, v: int) -> Statement:
        what = out[row] + v * width, fn.vec_canonical(sum_of(row, v))
        return fn.vec_store_first(*what, last) if v == vectors[-1] else fn.vec_store(*what)

    column_bias: list[Statement] = []
    for v in vectors:
        at = by_column + along + v * width
        bias = fn.vec_load_first(at, last) if v == vectors[-1] else fn.vec_load(at)
        column_bias += add(v, bias, [sum_of(row, v) for row in rows])
    row_bias: list[Statement] = []
    for row in rows:
        row_bias += add(row, fn.vec_broadcast(by_row[row]), [sum_of(row, v) for v in vectors])
    return [
        Comment("Bias, then the store."),
        Let(last, field("last_columns")),
        If(by_column, column_bias),
        If(by_row, row_bias),
        *(Let(out[row], TILE_OUT + along + row * field("out_stride")) for row in rows),
        *(store(row, v) for row, v in product(rows, vectors)),
    ]


def broadcast_kernel(
    spec: Spec, isa: Isa, tile: Tile, *, in_panels: str = "", weights: WeightType = FLOAT32
) -> list[Statement]:
    """`in_panels` names the operands whose terms follow one another, and so need no table."""
    rows, vectors = range(tile.rows), range(tile.columns // isa.width)
    b = [Variable(f"b{v}", weights.pointer) for v in vectors]
    first_b = field(f"b{weights.suffix}", weights.pointer)
    term = _term(spec, isa, rows, b, in_panels, weights)
    sums = [sum_of(row, v) for row, v in product(rows, vectors)]
    # With few rows there is no time to fetch the next strip as well.
    fetches = 2 * tile.rows > isa.broadcast_tile.rows and weights is FLOAT32
    return [
        *steps.split_k(spec),
        from_tile(EXTENDED),
        from_tile(A),
        *(Let(b[v], first_b + v * field("b_stride")) for v in vectors),
        *(from_tile(table) for operand, table in TABLES.items() if operand not in in_panels),
        *([steps.START_PREFETCH, *_fetch_outputs(tile)] if fetches else []),
        *_chains(spec, isa.width, sums, term, steps.PREFETCH if fetches else []),
        *tail(spec, term, BODY + EXTENDED),
        *store_sums(isa.width, rows, vectors),
    ]
