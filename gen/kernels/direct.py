"""Direct tiles: broadcast tiles that read the rows of a as they lie, so that x needs no copy.

Every chain reads all of the rows' cache lines, so k must be short enough for them to stay in the
first-level cache.
"""

from itertools import product

from gen import primitives as fn
from gen.c_types import ADDRESS, ADDRESSES, FLOATS, OUTPUT
from gen.expressions import Operand, Variable, floats, index, vector
from gen.isa import Isa
from gen.kernels import broadcast, steps
from gen.kernels.broadcast import CHAIN, LANE_OF_CHAIN, sum_of
from gen.kernels.schedule import most_saved
from gen.kernels.steps import BODY, EXTENDED, STEPS, K, P, field, from_tile
from gen.spec import Spec, Tile
from gen.statements import Buffer, For, Let, Statement


def least_rows(isa: Isa) -> int:
    """From here on, any number of rows can be shared among tiles of these heights."""
    return (isa.direct_tile.rows + 1) // 2 if isa.direct_tile else 0


def direct_tiles(isa: Isa) -> list[Tile]:
    columns, tallest = isa.direct_tile or (0, 0)
    widths = range(isa.width, columns + 1, isa.width)
    return [Tile(wide, rows) for rows in range(least_rows(isa), tallest + 1) for wide in widths]


def direct_kernel(spec: Spec, isa: Isa, tile: Tile) -> list[Statement]:
    rows, vectors = range(tile.rows), range(tile.columns // isa.width)
    a, b = [floats(f"a{row}") for row in rows], [floats(f"b{v}") for v in vectors]
    sums = [sum_of(row, v) for row, v in product(rows, vectors)]
    size, stack = len(sums) * isa.width, Variable("stack", OUTPUT)
    lane, done = index("lane"), index("passed")
    ahead = Variable("ahead", ADDRESS)

    def term(p: Operand, in_b: Operand) -> list[Statement]:
        a_at, b_at, bv = index("a_at"), index("b_at"), [vector(f"bv{v}") for v in vectors]
        term: list[Statement] = [Let(a_at, p), Let(b_at, in_b)]
        term += [Let(bv[v], fn.vec_load(b[v] + b_at)) for v in vectors]
        for row in rows:
            term.append(Let(av := vector(f"av{row}"), fn.vec_broadcast(a[row][a_at])))
            term += [steps.multiply_add(spec, sum_of(row, v), av, bv[v]) for v in vectors]
        return term

    # Both operands go by a multiple of the loop's counter, or it would need a register more.
    ratio, rest = divmod(isa.width, spec.lanes)
    in_panel = done // spec.lanes * isa.width if rest else done * ratio
    one_turn: list[Statement] = [
        *term(done + lane, CHAIN * STEPS * isa.width + in_panel),
        fn.sb_prefetch_far(ahead + done * steps.FLOAT_BYTES),
    ]
    one_chain: list[Statement] = [
        Let(lane, LANE_OF_CHAIN),
        Let(ahead, field("ahead_of_chain", ADDRESSES)[CHAIN]),
        For(done, 0, BODY, one_turn, spec.lanes),
        steps.last_term(spec, lane, term(P, P * isa.width)),
        *broadcast.joining(spec, isa.width, sums, stack, size),
    ]
    return [
        *steps.split_k(spec),
        Let(STEPS, K // spec.lanes),
        from_tile(EXTENDED),
        *(Let(a[row], field("a", FLOATS) + row * field("a_stride")) for row in rows),
        *(Let(b[v], field("b", FLOATS) + v * field("b_stride")) for v in vectors),
        Buffer(stack, most_saved(spec) * size),
        *broadcast.fetch_outputs(tile),
        broadcast.chains_comment(spec),
        *steps.cleared(sums),
        For(CHAIN, 0, spec.lanes, one_chain),
        *steps.tail(spec, term(P, P * isa.width), BODY + EXTENDED),
        *broadcast.store_sums(isa.width, rows, vectors),
    ]
