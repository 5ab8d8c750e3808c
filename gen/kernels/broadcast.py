"""Broadcast tiles: vectors run across outputs, and the chains run one after another."""

from itertools import product

from gen.isa import Isa
from gen.kernels.steps import LINE_FLOATS, multiply_add, prefetch, split_k, tail
from gen.order import Tree, describe, leaves, sum_tree
from gen.spec import Spec, Tile
from gen.statements import Assign, Buffer, Call, Comment, For, If, Statement, plus

# Where a lane's term for some turn stands in the offset tables. The tail's terms keep their places.
SLOT = "chain_of_lane[lane] * turns + turn"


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


def _sum(row: int, vector: int) -> str:
    return f"a{row}b{vector}"


def _term(spec: Spec, isa: Isa, rows: range, vectors: range, in_panels: str) -> list[Statement]:
    a_offset, b_offset = (f"p * {isa.width}" if x in in_panels else f"{x}_offsets[p]" for x in "ab")
    term: list[Statement] = [
        Assign("a_term", f"a + {a_offset}", "const float *"),
        Assign("b_offset", b_offset, "const size_t"),
    ]
    loads = [f"vec_load(b{v} + b_offset)" for v in vectors]
    if len(rows) == 1:  # no vector is used twice, so none need hold a register
        term.append(Assign("av0", "vec_broadcast(a_term[0])", "const vec"))
        return term + [multiply_add(spec, _sum(0, v), "av0", loads[v]) for v in vectors]
    term += [Assign(f"bv{v}", loads[v], "const vec") for v in vectors]
    if isa.fma_element and spec.fused and len(rows) == isa.width:
        term.append(Assign("av", "vec_load(a_term)", "const vec"))
        return term + [
            Assign(_sum(row, v), f"vec_fma_element(av, {row}, bv{v}, {_sum(row, v)})")
            for v, row in product(vectors, rows)
        ]
    for row in rows:
        term.append(Assign(f"av{row}", f"vec_broadcast(a_term[{row}])", "const vec"))
        term += [multiply_add(spec, _sum(row, v), f"av{row}", f"bv{v}") for v in vectors]
    return term


def _chains(
    spec: Spec,
    width: int,
    sums: list[str],
    term: list[Statement],
) -> list[Statement]:
    tree = sum_tree(spec)
    size = len(sums) * width
    slots = {name: plus("top", i * width) for i, name in enumerate(sums)}
    save: list[Statement] = [
        *(Call(f"vec_store({slot}, {name})") for name, slot in slots.items()),
        Assign("top", f"top + {size}"),
        *(Assign(name, "vec_zero()") for name in sums),
    ]
    join: list[Statement] = [
        Assign("top", f"top - {size}"),
        *(Assign(name, f"vec_add(vec_load({slot}), {name})") for name, slot in slots.items()),
    ]
    chain: list[Statement] = [
        If("first > 0", save),
        For("p", "first", "first + steps", term),
        Comment(f"Horizontal sum: finish each subtree of {describe(tree)} that ends here."),
        For("join", "0", "joins_after_chain[chain]", join),
        Assign("first", "first + steps"),
    ]
    return [
        Comment(f"Chains, one after another: {', '.join(map(str, leaves(tree)))}."),
        *(Assign(name, "vec_zero()", "vec") for name in sums),
        Buffer("saved", _most_saved(tree) * size),
        Assign("top", "saved", "float *"),
        Assign("steps", f"k / {spec.lanes}", "const size_t"),
        Assign("first", "0", "size_t"),
        If("steps > 0", [For("chain", "0", str(spec.lanes), chain)]),
    ]


def fetch_outputs(tile: Tile) -> list[Statement]:
    """A store that missed the cache would hold up the next tile's saves behind it."""
    places = product(range(tile.rows), range(0, tile.columns, LINE_FLOATS))
    return [
        Call(f"sb_fetch({plus(plus('tile->out', row, 'tile->out_stride'), column)})")
        for row, column in places
    ]


def store_sums(width: int, rows: range, vectors: range, along: str = "") -> list[Statement]:
    """`along` is added to the tile's first column."""

    def add(row: int, vector: int, bias: str) -> Assign:
        return Assign(_sum(row, vector), f"vec_add({_sum(row, vector)}, {bias})")

    def access(verb: str, vector: int, *arguments: str) -> str:
        """Only the last vector can be partial."""
        if vector == vectors[-1]:
            return f"vec_{verb}_first({', '.join(arguments)}, last)"
        return f"vec_{verb}({', '.join(arguments)})"

    column_bias: list[Statement] = []
    for v in vectors:
        bias = access("load", v, plus("tile->column_bias" + along, v * width))
        column_bias += [
            Assign(f"bias{v}", bias, "const vec"),
            *(add(row, v, f"bias{v}") for row in rows),
        ]
    row_bias: list[Statement] = []
    for row in rows:
        bias = f"vec_broadcast(tile->row_bias[{row}])"
        row_bias += [
            Assign(f"bias{row}", bias, "const vec"),
            *(add(row, v, f"bias{row}") for v in vectors),
        ]
    return [
        Comment("Bias, then the store."),
        Assign("last", "tile->last_columns", "const size_t"),
        If("tile->column_bias", column_bias),
        If("tile->row_bias", row_bias),
        *(
            Assign(f"out{row}", plus("tile->out" + along, row, "tile->out_stride"), "float *")
            for row in rows
        ),
        *(
            Call(access("store", v, plus(f"out{row}", v * width), f"vec_canonical({_sum(row, v)})"))
            for row, v in product(rows, vectors)
        ),
    ]


def broadcast_kernel(spec: Spec, isa: Isa, tile: Tile, *, in_panels: str = "") -> list[Statement]:
    """`in_panels` names the operands whose terms follow one another, and so need no table."""
    rows, vectors = range(tile.rows), range(tile.columns // isa.width)
    term = _term(spec, isa, rows, vectors, in_panels)
    fetch_first: list[Statement] = []
    turn = term
    # With few rows there is no time to fetch the next strip as well.
    if 2 * tile.rows > isa.broadcast_tile.rows:
        fetch_first = [Assign("ahead", "tile->ahead.next", "uintptr_t"), *fetch_outputs(tile)]
        turn = term + prefetch()
    tables = [f"{operand}_offsets" for operand in "ab" if operand not in in_panels]
    return [
        *split_k(spec),
        Assign("a", "tile->a", "const float *"),
        *(Assign(f"b{v}", plus("tile->b", v, "tile->b_stride"), "const float *") for v in vectors),
        *(Assign(table, f"tile->{table}", "const size_t *") for table in tables),
        *fetch_first,
        *_chains(spec, isa.width, [_sum(*at) for at in product(rows, vectors)], turn),
        *tail(spec, term),
        *store_sums(isa.width, rows, vectors),
    ]
