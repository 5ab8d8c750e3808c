"""Transposes one square of floats, for packing and for channels-first output."""

from gen.c_types import OFFSETS, OUTPUT
from gen.expressions import Variable, floats, index, vector
from gen.isa import Isa
from gen.primitives import sb_min, shuffle, vec_load_first, vec_store_first
from gen.statements import Comment, If, Let, Statement


def transpose_block(isa: Isa) -> list[Statement]:
    """Reads `columns` floats of `rows` rows, and writes `kept` floats for each column."""
    stride, rows, columns, kept = map(index, ("stride", "rows", "columns", "kept"))
    target, offsets = Variable("target", OUTPUT), Variable("offsets", OFFSETS)
    square = [vector(f"v{i}") for i in range(isa.width)]
    statements: list[Statement] = [Comment("Rows past the last repeat it.")]
    for i, row in enumerate(square):
        start = floats("source") + sb_min(i, rows - 1) * stride
        statements.append(Let(row, vec_load_first(start, columns)))
    for size in sorted(isa.shuffles):
        statements.append(Comment(f"Exchange blocks of {size}."))
        before, square = square, [vector(f"by{size}_{i}") for i in range(isa.width)]
        for i, row in enumerate(square):
            exchange = shuffle(size, bool(i & size))
            statements.append(Let(row, exchange(before[i & ~size], before[i | size])))
    statements.append(Comment("Each vector is now a column."))
    for i, column in enumerate(square):
        statements.append(If(columns > i, [vec_store_first(target + offsets[i], column, kept)]))
    return statements
