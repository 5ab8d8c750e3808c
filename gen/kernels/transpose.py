"""Transposes one square of floats, for packing and for channels-first output."""

from gen.isa import Isa
from gen.statements import Assign, Call, Comment, If, Statement


def transpose_block(isa: Isa) -> list[Statement]:
    """Reads `columns` floats of `rows` rows, and writes `kept` floats for each column."""
    indices = range(isa.width)
    statements: list[Statement] = [Comment("Rows past the last repeat it.")]
    for i in indices:
        row = f"source + sb_min({i}, rows - 1) * stride"
        statements.append(Assign(f"v{i}", f"vec_load_first({row}, columns)", "const vec"))
    names = [f"v{i}" for i in indices]
    for size in sorted(isa.shuffles):
        statements.append(Comment(f"Exchange blocks of {size}."))
        for i in indices:
            shuffle = f"vec_{'odds' if i & size else 'evens'}{size}"
            value = f"{shuffle}({names[i & ~size]}, {names[i | size]})"
            statements.append(Assign(f"by{size}_{i}", value, "const vec"))
        names = [f"by{size}_{i}" for i in indices]
    statements.append(Comment("Each vector is now a column."))
    for i in indices:
        store = Call(f"vec_store_first(target + offsets[{i}], {names[i]}, kept)")
        statements.append(If(f"columns > {i}", [store]))
    return statements
