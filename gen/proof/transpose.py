"""The transpose, whose shuffles are generated too."""

from itertools import product

from gen.errors import ProofError
from gen.evaluator import Evaluator, Place, Pointer
from gen.indices import Index, unknown
from gen.isa import Isa
from gen.proof.trials import X_STRIDE, Kernel, in_rows_of, operand
from gen.terms import Term, at


def prove_transpose(isa: Isa, kernel: Kernel) -> None:
    for rows, columns in product(range(1, isa.width + 1), repeat=2):
        offsets: dict[Place, Index] = {c: unknown(f"offsets[{c}]") for c in range(columns)}
        source = operand("x", in_rows_of(columns), rows)
        for kept in {rows, isa.width}:
            wanted: dict[Place, Term] = {
                offsets[c] + r: at(f"x{min(r, rows - 1)}", c)
                for r, c in product(range(kept), range(columns))
            }
            target = Pointer("target", dict.fromkeys(wanted))
            scope = {"source": source, "target": target, "offsets": Pointer("offsets", offsets)}
            sizes = {"stride": X_STRIDE, "rows": rows, "columns": columns, "kept": kept}
            Evaluator(scope | sizes, isa.width).run(kernel)
            if target.cells != wanted:
                raise ProofError(f"does not transpose {rows} rows of {columns}")
