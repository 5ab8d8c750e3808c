"""Proves kernels against the spec.

Each proof lays symbols out as runtime/cpu/kernels.h describes, runs the statements, and compares the
expression of every output with the spec's. Memory outside the operands does not exist, so a
stray read or write fails too.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from types import SimpleNamespace
from typing import Any

from gen.errors import ProofError
from gen.isa import Isa
from gen.kernels import broadcast, dot
from gen.order import output, sequence_sum, sum_tree
from gen.spec import Spec, Tile
from gen.statements import Statement
from gen.symbolic import Pointer, Term, Terms, evaluate, primitives, run

# Far enough apart that no two rows meet, and unlike, so that none can stand in for another.
X_STRIDE, W_STRIDE, OUT_STRIDE = 100_003, 100_019, 1009
X_TERM, W_TERM = 101, 103


def lengths(spec: Spec) -> list[int]:
    """Every tail after no turn of the chains and after one; then two turns, three and five."""
    return [*range(2 * spec.lanes + 1), 3 * spec.lanes + 2, 5 * spec.lanes + 1]


class _Trial:
    """One run of a kernel, on `rows` by `columns` outputs of length k."""

    def __init__(self, spec: Spec, isa: Isa, tile: Tile, k: int) -> None:
        self.spec, self.isa, self.k = spec, isa, k
        self.terms = Terms()
        self.x = [self.symbols(f"x{row}", k) for row in range(tile.rows)]
        self.w = [self.symbols(f"w{column}", k) for column in range(tile.columns)]
        self.expect(
            {
                (row, c): row * OUT_STRIDE + c
                for row, c in product(range(tile.rows), range(tile.columns))
            }
        )

    def expect(self, places: dict[tuple[int, int], int]) -> None:
        """The address of each (row, column) that is an output."""
        self.places = places
        self.out = Pointer("out", dict.fromkeys(places.values()))

    def symbols(self, name: str, count: int) -> list[Term]:
        return [self.terms.symbol(f"{name}[{i}]") for i in range(count)]

    def memory(
        self, name: str, cells: Iterable[tuple[int, Term]], spare: Iterable[int] = ()
    ) -> Pointer:
        """`spare` addresses may be read, but hold values that no output may depend on."""
        return Pointer(name, {**dict.fromkeys(spare, self.terms.symbol("junk")), **dict(cells)})

    def check(
        self,
        statements: Sequence[Statement],
        scope: dict[str, Any],
        bias: dict[tuple[int, int], Term],
    ) -> None:
        try:
            run(statements, {**primitives(self.terms, self.isa.width, self.spec.lanes), **scope})
        except (ProofError, IndexError, NameError) as error:
            raise ProofError(f"with k = {self.k}: {error}") from error
        for row, column in self.places:
            wanted = output(
                self.spec, self.terms, self.x[row], self.w[column], bias.get((row, column))
            )
            found = self.out.cells[self.places[row, column]]
            if found != wanted:
                raise ProofError(
                    f"with k = {self.k}, output ({row}, {column}) is\n"
                    f"  {'never stored' if found is None else self.terms.show(found)}\n"
                    f"but the spec says\n  {self.terms.show(wanted)}"
                )


def _tile(trial: _Trial, **fields: object) -> SimpleNamespace:
    return SimpleNamespace(
        k=trial.k,
        out=trial.out,
        out_stride=OUT_STRIDE,
        ahead=SimpleNamespace(next=0, step=0),
        **fields,
    )


def prove_dot(spec: Spec, isa: Isa, tile: Tile, statements: Sequence[Statement]) -> None:
    group = 1 if tile.rows == 1 else dot.rows_per_vector(spec, isa)
    whole_rows = tile.rows + -tile.rows % group

    def x_address(row: int, p: int) -> int:
        step, lane = divmod(p, spec.lanes)
        return (step * whole_rows + row) * spec.lanes + lane if group > 1 else row * X_STRIDE + p

    for case, k in enumerate(lengths(spec)):
        trial = _Trial(spec, isa, tile, k)
        bias_step = 1
        if tile.rows == 1:
            trial.expect({(0, column): column * OUT_STRIDE for column in range(tile.columns)})
            bias_step = X_TERM
        x = [
            (x_address(row, p), term)
            for row, terms in enumerate(trial.x)
            for p, term in enumerate(terms)
        ]
        padding = product(range(tile.rows, whole_rows), range(k))
        w = [
            (c * W_STRIDE + p, term)
            for c, terms in enumerate(trial.w)
            for p, term in enumerate(terms)
        ]
        bias = trial.symbols("bias", tile.columns) if case % 2 else []
        fields = _tile(
            trial,
            x=trial.memory("x", x, (x_address(*place) for place in padding)),
            x_stride=X_STRIDE,
            w=trial.memory("w", w),
            w_stride=W_STRIDE,
            bias=trial.memory("bias", ((c * bias_step, b) for c, b in enumerate(bias)))
            if bias
            else None,
            bias_step=bias_step,
        )
        trial.check(statements, {"tile": fields}, {at: bias[at[1]] for at in trial.places if bias})


def _walk(spec: Spec, k: int) -> list[int]:
    """The term in each slot of the offset tables."""
    turns = k // spec.lanes
    body = turns * spec.lanes
    scope = {"chain_of_lane": broadcast.chain_of_lane(spec), "turns": turns}
    slots = {
        evaluate(broadcast.SLOT, {**scope, "turn": p // spec.lanes, "lane": p % spec.lanes}): p
        for p in range(body)
    }
    return [slots[slot] for slot in range(body)] + list(range(body, k))


def prove_broadcast(
    spec: Spec,
    isa: Isa,
    tile: Tile,
    statements: Sequence[Statement],
    *,
    in_panels: str = "",
    direct: bool = False,
    strips: int = 1,
) -> None:
    """The operands go by tables, but for those named `in_panels`. With `direct`, a is rows as they
    lie and b is in panels. Where several strips are run, each is whole."""

    def offsets(k: int, apart: int, in_panel: bool) -> dict[int, int]:
        """By term, in the order of the slots."""
        walk = enumerate(_walk(spec, k))
        return {p: slot * isa.width if in_panel else p * apart for slot, p in walk}

    def b_address(column: int, offset: int) -> int:
        return column // isa.width * W_STRIDE + offset + column % isa.width

    columns = tile.columns * strips
    ks = lengths(spec) if strips == 1 else [2 * spec.lanes + 2] * 3
    for case, k in enumerate(ks + [1] * (isa.width - len(ks))):
        last = isa.width - case % isa.width if strips == 1 else isa.width
        trial = _Trial(spec, isa, Tile(columns - isa.width + last, tile.rows), k)
        a_at = offsets(k, X_TERM, "a" in in_panels)
        b_at = offsets(k, W_TERM, "b" in in_panels or direct)
        a = [
            (row * X_STRIDE + p if direct else a_at[p] + row, term)
            for row, terms in enumerate(trial.x)
            for p, term in enumerate(terms)
        ]
        b = [
            (b_address(c, b_at[p]), term)
            for c, terms in enumerate(trial.w)
            for p, term in enumerate(terms)
        ]
        whole_vectors = (b_address(*place) for place in product(range(columns), b_at.values()))
        row_bias = trial.symbols("bias", len(trial.x)) if case % 3 == 1 else []
        column_bias = trial.symbols("bias", len(trial.w)) if case % 3 == 2 else []
        fields = _tile(
            trial,
            a=trial.memory("a", a),
            a_offsets=list(a_at.values()),
            b=trial.memory("b", b, whole_vectors),
            b_offsets=list(b_at.values()),
            a_stride=X_STRIDE,
            b_stride=W_STRIDE,
            strips=strips,
            last_columns=last,
            row_bias=trial.memory("bias", enumerate(row_bias)) if row_bias else None,
            column_bias=trial.memory("bias", enumerate(column_bias)) if column_bias else None,
        )
        bias = {at: row_bias[at[0]] for at in trial.places if row_bias}
        bias |= {at: column_bias[at[1]] for at in trial.places if column_bias}
        joins = broadcast.joins_after_chain(sum_tree(spec))
        trial.check(statements, {"tile": fields, "joins_after_chain": joins}, bias)


def prove_stencil(spec: Spec, isa: Isa, ks: Iterable[int], statements: Sequence[Statement]) -> None:
    for k, count in product(ks, {1, isa.width}):
        # The stencil's one weight row is the trial's x, and each pixel's patch a row of its w.
        trial = _Trial(spec, isa, Tile(count, 1), k)
        patches = [
            (p * W_TERM + c, term)
            for c, terms in enumerate(trial.w)
            for p, term in enumerate(terms)
        ]
        whole_vectors = (p * W_TERM + c for p, c in product(range(k), range(isa.width)))
        (bias,) = trial.symbols("bias", 1)
        weights = trial.memory("w", enumerate(trial.x[0]))
        scope = {
            "tile": _tile(
                trial,
                w=weights,
                offsets=[p * W_TERM for p in range(k)],
                bias=trial.memory("bias", [(0, bias)]),
            ),
            "x": trial.memory("x", patches, whole_vectors),
            "out": trial.out,
            "count": count,
        }
        trial.check(statements, scope, dict.fromkeys(trial.places, bias))


def prove_depthwise(
    spec: Spec, isa: Isa, ks: Iterable[int], statements: Sequence[Statement]
) -> None:
    channels = range(isa.width)
    for k in ks:
        trial = _Trial(spec, isa, Tile(isa.width, isa.width), k)
        trial.expect({(c, c): c for c in channels})
        terms = list(product(channels, range(k)))
        bias = trial.symbols("bias", isa.width)
        tile = _tile(
            trial,
            w=trial.memory("w", ((p * isa.width + c, trial.w[c][p]) for c, p in terms)),
            offsets=[p * X_TERM for p in range(k)],
            bias=trial.memory("bias", enumerate(bias)),
        )
        x = trial.memory("x", ((p * X_TERM + c, trial.x[c][p]) for c, p in terms))
        scope = {"tile": tile, "x": x, "out": trial.out, "count": isa.width}
        trial.check(statements, scope, {(c, c): bias[c] for c in channels})


def prove_sequence_sum(spec: Spec, isa: Isa, of: str, statements: Sequence[Statement]) -> None:
    for n in lengths(spec):
        terms = Terms()
        x = [terms.symbol(f"x[{p}]") for p in range(n)]
        exp = {term: terms.symbol(f"exp(x[{p}])") for p, term in enumerate(x)}
        summands = list(exp.values()) if of == "exponentials" else x
        exp |= {terms.symbol("0xff800000"): terms.zero, terms.zero: terms.symbol("1")}
        scope = primitives(terms, isa.width, spec.lanes)
        scope |= {"x": Pointer("x", dict(enumerate(x))), "n": n}
        scope["apply_exp"] = lambda vector, exp=exp: [exp[term] for term in vector]
        try:
            run(statements, scope)
            totals = scope["total"]
        except (ProofError, LookupError, NameError) as error:
            raise ProofError(f"with n = {n}: {error}") from error
        wanted = sequence_sum(spec, terms, summands, squares=of == "squares")
        for found in map(terms.canonical, totals):
            if found != wanted:
                raise ProofError(
                    f"with n = {n}, the sum is\n  {terms.show(found)}\n"
                    f"but the spec says\n  {terms.show(wanted)}"
                )


def prove_transpose(spec: Spec, isa: Isa, statements: Sequence[Statement]) -> None:
    for rows, columns in product(range(1, isa.width + 1), repeat=2):
        terms = Terms()
        places = {at: terms.symbol(str(at)) for at in product(range(rows), range(columns))}
        wanted: dict[int, Term | None] = {
            c * OUT_STRIDE + r: term for (r, c), term in places.items()
        }
        target = Pointer("target", dict.fromkeys(wanted))
        scope = {
            "source": Pointer(
                "source", {r * X_STRIDE + c: term for (r, c), term in places.items()}
            ),
            "stride": X_STRIDE,
            "rows": rows,
            "columns": columns,
            "kept": rows,
            "target": target,
            "offsets": [c * OUT_STRIDE for c in range(columns)],
        }
        run(statements, {**primitives(terms, isa.width, spec.lanes), **scope})
        if target.cells != wanted:
            raise ProofError(f"does not transpose {rows} rows of {columns}")
