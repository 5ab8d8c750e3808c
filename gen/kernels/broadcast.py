"""Broadcast tiles: vectors run across outputs, and the chains run one after another."""

from functools import partial
from itertools import product

from gen import primitives as fn
from gen.c_types import ADDRESS, FLOATS, OFFSETS, OUTPUT
from gen.expressions import Expression, Operand, Variable, floats, index, vector
from gen.isa import Isa
from gen.kernels import steps
from gen.kernels.schedule import most_saved
from gen.kernels.steps import BODY, EXTENDED, STEPS, STRIP, TILE_OUT, K, P, field, from_tile, tail
from gen.kernels.weights import FLOAT32, WeightType
from gen.order import describe, leaves, sum_tree
from gen.spec import Spec, Tile
from gen.statements import Assign, Buffer, Comment, Declare, For, If, Let, Return, Statement

A = floats("a")
TABLES = {operand: Variable(f"{operand}_offsets", OFFSETS) for operand in "ab"}
_TAILS = {operand: index(f"{operand}_tail") for operand in "ab"}
_SAVED, _SAVED_STRIDE = Variable("saved", OUTPUT), index("saved_stride")
_RESIDUAL = field("residual", FLOATS)
_FIRST_CHAIN, _END_CHAIN = index("first_chain"), index("end_chain")
CHAIN = index("chain")
LANE_OF_CHAIN = Variable("lane_of_chain", OFFSETS)[CHAIN]


def broadcast_tiles(isa: Isa) -> list[Tile]:
    """The ISA's tile and every edge of it."""
    largest = isa.broadcast_tile
    widths = range(isa.width, largest.columns + 1, isa.width)
    return [Tile(columns, rows) for rows in range(1, largest.rows + 1) for columns in widths]


def most_vectors(isa: Isa) -> int:
    return max(isa.broadcast_tile, isa.direct_tile or isa.broadcast_tile).columns // isa.width


def b_in_panels_tiles(isa: Isa) -> list[Tile]:
    """Those with a variant that saves the load from b's table: the largest, and where there are
    direct tiles, the larger edges. Wide tiles, of the direct ones' shape, have only this variant.
    """
    largest, direct = isa.broadcast_tile, isa.direct_tile
    if not direct:
        return [largest]
    edges = [t for t in broadcast_tiles(isa) if 2 * t.rows > largest.rows and t.columns > isa.width]
    wide = [Tile(direct.columns, rows + 1) for rows in range(direct.rows)]
    wide = [tile for tile in wide if tile != lone_row_tile(isa)]  # which has that variant already
    return edges + (wide if direct.columns > largest.columns else [])


def lone_row_tile(isa: Isa) -> Tile:
    """Enough accumulators to hide the FMA's latency, but no more streams than memory likes."""
    fitting = (isa.registers - 4) // 2  # compilers load a whole turn's vectors first
    return Tile(min(8, 64 // isa.width, fitting) * isa.width, 1)


def sum_of(row: int, v: int, prefix: str = "") -> Variable:
    """The accumulator of a row and the v-th vector of columns."""
    return vector(f"{prefix}a{row}b{v}")


def _term(
    spec: Spec,
    isa: Isa,
    rows: range,
    b: list[Variable],
    in_panels: str,
    weights: WeightType,
    *,
    past_body: bool,
) -> list[Statement]:
    vectors = range(len(b))
    slots = {x: _TAILS[x] + (P - BODY) if past_body else P for x in "ab"}
    a_at, b_at = (s * isa.width if x in in_panels else TABLES[x][s] for x, s in slots.items())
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


def _which_chains(spec: Spec, size: int, *, only_passes: bool) -> list[Statement]:
    stack = Variable("stack", OUTPUT)
    given = (_SAVED, _SAVED_STRIDE, *_TAILS.values())
    one_chain = {_FIRST_CHAIN: field("chain"), _END_CHAIN: _FIRST_CHAIN + 1}
    for_pass = {variable: field(variable.name, variable.type) for variable in given} | one_chain
    if only_passes:
        return [Let(*each) for each in for_pass.items()]
    for_all: list[Operand] = [stack, size, BODY, BODY, 0, spec.lanes]
    return [
        Comment("Every chain, unless this is a pass over one."),
        Buffer(stack, most_saved(spec) * size),
        *map(Declare, for_pass, for_all),
        If(field("saved", OUTPUT), [Assign(*each) for each in for_pass.items()]),
    ]


def joining(
    spec: Spec, width: int, sums: list[Variable], saved: Variable, stride: Operand
) -> list[Statement]:
    """Ends CHAIN. All but the last leave their sums on the stack at `saved`, and clear them."""
    top, tree = Variable("top", OUTPUT), sum_tree(spec)
    slots = {total: top + i * width for i, total in enumerate(sums)}
    save: list[Statement] = [
        *(fn.vec_store(slot, total) for total, slot in slots.items()),
        *(Assign(total, fn.vec_zero()) for total in sums),
    ]
    join: list[Statement] = [
        Assign(top, top - stride),
        *(Assign(total, fn.vec_add(fn.vec_load(slot), total)) for total, slot in slots.items()),
    ]
    return [
        Comment(f"Horizontal sum: finish each subtree of {describe(tree)} that ends here."),
        Declare(top, saved + Variable("saved_before_chain", OFFSETS)[CHAIN] * stride),
        For(index("join"), 0, Variable("joins_after_chain", OFFSETS)[CHAIN], join),
        If(spec.lanes > CHAIN + 1, save),
    ]


def chains_comment(spec: Spec) -> Comment:
    return Comment(f"Chains, one after another: {', '.join(map(str, leaves(sum_tree(spec))))}.")


def _chains(
    spec: Spec,
    width: int,
    sums: list[Variable],
    turn: list[Statement],
    last: list[Statement],
    *,
    only_passes: bool,
) -> list[Statement]:
    first = index("first")
    one_chain: list[Statement] = [
        For(P, first, first + STEPS, turn),
        from_tile(steps.PAUSE),
        steps.pausing(sums, width),
        steps.last_term(spec, LANE_OF_CHAIN, last),
        *joining(spec, width, sums, _SAVED, _SAVED_STRIDE),
        Assign(first, first + STEPS),
    ]
    every_chain = If(STEPS + EXTENDED > 0, [For(CHAIN, _FIRST_CHAIN, _END_CHAIN, one_chain)])
    return [
        chains_comment(spec),
        *steps.cleared(sums),
        from_tile(steps.RESUME),
        steps.resuming(sums, width),
        Let(STEPS, K // spec.lanes),
        Declare(first, 0),
        *([Let(CHAIN, _FIRST_CHAIN), *one_chain[:-1]] if only_passes else [every_chain]),
        If(spec.lanes > _END_CHAIN, [Return()]),
    ]


def _fetch(tile: Tile, start: Expression) -> list[Statement]:
    """A store or a load that missed the cache would hold up the next tile behind it."""
    places = product(range(tile.rows), range(0, tile.columns, steps.LINE_FLOATS))
    return [fn.sb_fetch_far(start + row * field("out_stride") + column) for row, column in places]


def fetch_residual(tile: Tile, offset: Operand = 0) -> If:
    return If(_RESIDUAL, _fetch(tile, _RESIDUAL + offset))


def fetch_outputs(tile: Tile) -> list[Statement]:
    return [*_fetch(tile, TILE_OUT), fetch_residual(tile)]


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

    def load(start: Expression, v: int) -> Expression:
        at = start + along + v * width
        return fn.vec_load_first(at, last) if v == vectors[-1] else fn.vec_load(at)

    def add_residual(row: int, v: int) -> Statement:
        residual = load(_RESIDUAL + row * field("out_stride"), v)
        return Assign(sum_of(row, v), fn.vec_add(sum_of(row, v), residual))

    column_bias: list[Statement] = []
    for v in vectors:
        column_bias += add(v, load(by_column, v), [sum_of(row, v) for row in rows])
    row_bias: list[Statement] = []
    for row in rows:
        row_bias += add(row, fn.vec_broadcast(by_row[row]), [sum_of(row, v) for v in vectors])
    return [
        Comment("Bias, residual and activation, then the store."),
        Let(last, field("last_columns")),
        If(by_column, column_bias),
        If(by_row, row_bias),
        If(_RESIDUAL, [add_residual(row, v) for row, v in product(rows, vectors)]),
        *steps.activating([sum_of(row, v) for row, v in product(rows, vectors)]),
        *(Let(out[row], TILE_OUT + along + row * field("out_stride")) for row in rows),
        *(store(row, v) for row, v in product(rows, vectors)),
    ]


def broadcast_kernel(
    spec: Spec,
    isa: Isa,
    tile: Tile,
    *,
    in_panels: str = "",
    weights: WeightType = FLOAT32,
    only_passes: bool = False,
) -> list[Statement]:
    """`in_panels` names the operands whose terms follow one another, and so need no table. A tile
    that runs `only_passes` has less to set up, which shows since passes are short."""
    rows, vectors = range(tile.rows), range(tile.columns // isa.width)
    b = [Variable(f"b{v}", weights.pointer) for v in vectors]
    first_b = field(f"b{weights.suffix}", weights.pointer)
    term = partial(_term, spec, isa, rows, b, in_panels, weights)
    turn, last = term(past_body=False), term(past_body=True)
    sums = [sum_of(row, v) for row, v in product(rows, vectors)]
    # With few rows there is no time to fetch the next strip as well.
    fetches = 2 * tile.rows > isa.broadcast_tile.rows and weights is FLOAT32
    start: list[Statement] = []
    if fetches:
        start += [steps.START_PREFETCH, If(spec.lanes < _END_CHAIN + 1, fetch_outputs(tile))]
        turn += steps.PREFETCH
    return [
        *steps.split_k(spec),
        from_tile(EXTENDED),
        from_tile(A),
        *(Let(b[v], first_b + v * field("b_stride")) for v in vectors),
        *(from_tile(table) for operand, table in TABLES.items() if operand not in in_panels),
        *_which_chains(spec, len(sums) * isa.width, only_passes=only_passes),
        *start,
        *_chains(spec, isa.width, sums, turn, last, only_passes=only_passes),
        *tail(spec, last, BODY + EXTENDED),
        *store_sums(isa.width, rows, vectors),
    ]


def sweep_tiles(isa: Isa) -> list[Tile]:
    """The lone row's tile, and then every height of the others at their full width."""
    columns, tallest = isa.broadcast_tile
    return [lone_row_tile(isa), *(Tile(columns, rows) for rows in range(1, tallest + 1))]


def sweep_kernel(spec: Spec, isa: Isa, tile: Tile) -> list[Statement]:
    """A short pass that pauses, for a run of strips. It reads long rows of b from end to end, and
    prefetches as much again, which lies at `ahead.next` as that does at b."""
    rows, vectors = range(tile.rows), range(tile.columns // isa.width)
    b, b_stride, at = [floats(f"b{v}") for v in vectors], field("b_stride"), index("at")
    sums = [sum_of(row, v) for row, v in product(rows, vectors)]
    turn = _term(spec, isa, rows, b, "", FLOAT32, past_body=False)
    lines = range(0, tile.columns, steps.LINE_FLOATS)
    ahead = Variable("ahead", ADDRESS)
    turn += [
        fn.sb_prefetch(ahead + index("b_offset") * steps.FLOAT_BYTES + line * steps.FLOAT_BYTES)
        for line in lines
    ]
    strip: list[Statement] = [
        Let(b[0], field("b", FLOATS) + STRIP * len(vectors) * b_stride),
        *(Let(b[v], b[0] + v * b_stride) for v in vectors[1:]),
        Let(at, STRIP * _SAVED_STRIDE),
        Let(ahead, field("ahead.next", ADDRESS) + STRIP * (tile.columns * steps.FLOAT_BYTES)),
        *steps.cleared(sums),
        steps.resuming(sums, isa.width, at),
        For(P, 0, STEPS, turn),
        *(fn.vec_store(steps.PAUSE + at + i * isa.width, total) for i, total in enumerate(sums)),
    ]
    return [
        Let(STEPS, field("k") // spec.lanes),
        *map(from_tile, (A, *TABLES.values(), steps.RESUME, steps.PAUSE, _SAVED_STRIDE)),
        For(STRIP, 0, field("strips"), strip),
    ]
