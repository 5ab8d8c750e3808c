"""Proves kernels against the spec, for every length.

Each proof lays unknowns out as the kernel's contract in runtime/ describes, runs the statements,
and compares the expression of every output with the spec's. The lengths, strides, offset tables
and edges are unknowns too. Memory outside the operands does not exist, so a stray access fails.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import product
from typing import Any, TypeAlias

from gen import order, terms
from gen.errors import ProofError
from gen.evaluator import NULL, Evaluator, Maybe, Place, Pointer, places, turn_of
from gen.indices import Index, Polynomial, constant_of, divide, positive, split, unknown, within
from gen.isa import Isa
from gen.kernels import dot, schedule
from gen.kernels.sequence_sum import TOTAL
from gen.kernels.steps import STRIP
from gen.kernels.weights import FLOAT32, WeightType
from gen.spec import Spec, Tile
from gen.statements import Statement
from gen.terms import Term, at

Kernel: TypeAlias = Sequence[Statement]
# Which term lies at an offset, if any does, and of which of the rows that lie side by side.
Layout: TypeAlias = Callable[[Index], tuple[Index | None, Index]]
STRIDES = {name: unknown(name) for name in ("x_stride", "w_stride", "out_stride", "bias_step")}
X_STRIDE, W_STRIDE, OUT_STRIDE, BIAS_STEP = STRIDES.values()
SAVED_STRIDE = unknown("saved_stride")
# These products are run with one kind of bias only, which is added after all that differs.
_EXTENDED_K = "zero-extended k"


def lengths(spec: Spec, period: int = 0) -> list[Index]:
    """Between them, every k: a tail r alone, or after one or more turns of the chains. A kernel
    that divides k by a multiple of the lanes needs the turns told apart up to that `period`."""
    period, r = period or spec.lanes, unknown("r", spec.lanes)
    return [r, *(period * unknown("T") + k + r for k in range(spec.lanes, period + 1, spec.lanes))]


def extended_lengths(spec: Spec, span: int, period: int = 0) -> list[Index]:
    """Every k that leaves terms over, told apart by how many vectors of `span` those reach into."""
    period, lanes = period or spec.lanes, spec.lanes
    counts = {first: min(span, lanes - 1 - first) for first in range(0, lanes - 1, span)}
    rests = [first + 1 + (unknown("more", n) if n > 1 else 0) for first, n in counts.items()]
    return [period * unknown("T") + k + r for k in range(0, period, lanes) for r in rests]


def for_each(
    spec: Spec, ks: Iterable[Index], trial: Callable[[Index], None], of: str = "k"
) -> None:
    """Where an unknown length fails, the message is about a short one that fails, if any does."""
    for k in ks:
        try:
            trial(k)
        except ProofError as error:
            if not isinstance(k, int):
                for_each(spec, range(2 * spec.lanes + 1), trial, of)
            raise ProofError(f"with {of} = {k}: {error}") from error


def compare(what: str, found: Term | None, wanted: Term) -> None:
    if found != wanted:
        shown = "never stored" if found is None else terms.show(found)
        raise ProofError(f"{what} is\n  {shown}\nbut the spec says\n  {terms.show(wanted)}")


@cache
def output(
    spec: Spec, k: Index, row: int, column: int, bias: Term | None, extended: bool = False
) -> Term:
    x, w = partial(at, f"x{row}"), partial(at, f"w{column}")
    return order.dot_product(spec, terms, k, x, w, bias, terms.repeat, extended=extended)


def _run(spec: Spec, isa: Isa, kernel: Kernel, scope: dict[str, Any], **fields: Any) -> None:
    """`fields` are the tile's."""
    unset = dict.fromkeys(("out", "resume", "pause", "saved"), NULL) | {"extended": 0}
    hints = {"ahead.next": 0, "ahead.step": unknown("step")}
    given = STRIDES | unset | hints | fields
    scope = scope | {f"tile->{name}": value for name, value in given.items()}
    Evaluator(scope, isa.width, spec.lanes).call(kernel)


def _check(
    spec: Spec,
    isa: Isa,
    kernel: Kernel,
    outputs: dict[Place, tuple[int, int, Term | None]],
    scope: dict[str, Any],
    extended: bool = False,
    done: Index = 0,
    **fields: Any,
) -> None:
    """`outputs` has the row, column and bias of each place. Earlier calls ran `done` turns."""
    cells: dict[Place, Term | None] = dict.fromkeys(outputs)
    fields["extended"] = divide(fields["k"], spec.lanes)[1] if extended else 0
    _run(spec, isa, kernel, scope, out=Pointer("out", cells), **fields)
    for place, (row, column, bias) in outputs.items():
        wanted = output(spec, spec.lanes * done + fields["k"], row, column, bias, extended)
        compare(f"output ({row}, {column})", cells[place], wanted)


def _operand(
    name: str,
    layout: Layout,
    groups: int = 1,
    size: int = 1,
    first: Index = 0,
    k: Index | None = None,
) -> Pointer:
    """Rows x0, x1 ... or w0, w1 ..., in groups of `size` that are a stride apart. Given a k,
    they end there, which may be before the layout does."""

    def element(address: Index) -> Term | Maybe | None:
        group, offset = split(address, STRIDES[f"{name}_stride"])
        p, member = layout(offset)
        if p is None or group - first not in range(groups) or member not in range(size):
            return None
        term = at(f"{name}{(group - first) * size + member}", p)
        return term if k is None or within(p, k) else Maybe(positive(k - p), term)

    return Pointer(name, cache(element))


def _term(k: Index, p: Index) -> Index | None:
    return p if within(p, k) else None


def _in_rows(k: Index) -> Layout:
    return lambda offset: (_term(k, offset), 0)


def _in_panels(term: Callable[[Index], Index | None], width: int) -> Layout:
    return lambda offset: (term(divide(offset, width)[0]), divide(offset, width)[1])


def _by_table(name: str, term: Callable[[Index], Index | None]) -> tuple[Pointer, Layout]:
    """The table, whose entries have nothing to do with each other, and the layout that it gives."""
    entries: dict[Index, Index] = {}

    def entry(slot: Index) -> Index | None:
        if (p := term(slot)) is None:
            return None
        entries[offset := unknown(f"{name}[{slot}]")] = p
        return offset

    return Pointer(name, entry), lambda o: (entries.get(o - constant_of(o)), constant_of(o))


def _biases(where: Iterable[Place]) -> tuple[Pointer, list[Term]]:
    cells = {place: at("bias", i) for i, place in enumerate(where)}
    return Pointer("bias", cells), list(cells.values())


def _edge(isa: Isa) -> Index:
    """How many floats of a partial vector there are."""
    return 1 + unknown("edge", isa.width) if isa.width > 1 else 1


def prove_dot(
    spec: Spec, isa: Isa, tile: Tile, kernel: Kernel, weights: WeightType = FLOAT32
) -> None:
    lone = tile.rows == 1
    group = 1 if lone else dot.rows_per_vector(spec, isa)
    whole_rows = tile.rows + -tile.rows % group
    out_step, bias_step = (OUT_STRIDE, BIAS_STEP) if lone else (1, 1)
    biases, bias = _biases(column * bias_step for column in range(tile.columns))

    def operands(k: Index, done: Index = 0) -> dict[str, Any]:
        """k terms of each row, which follow `done` turns."""
        first, most = spec.lanes * done, spec.lanes * (divide(k, spec.lanes)[0] + 1)

        def in_rows(offset: Index) -> tuple[Index | None, Index]:
            return first + offset if within(offset, most) else None, 0

        def interleaved(offset: Index) -> tuple[Index | None, Index]:
            piece, lane = divide(offset, spec.lanes)
            turn, row = divide(piece, whole_rows)
            return in_rows(turn * spec.lanes + lane)[0], row

        x = _operand("x", in_rows, tile.rows, k=first + k)
        if group > 1:
            x = _operand("x", interleaved, size=whole_rows, k=first + k)
        w = _operand("w", in_rows, tile.columns, k=first + k)
        return {"k": k, "x": x, f"w{weights.suffix}": w}

    def paused(turns: Index, done: Index) -> Pointer:
        """What a call leaves for the next. How it lays the sums out is its own affair."""
        floats = whole_rows * tile.columns * max(spec.lanes, isa.width // group)
        sums, fields = (
            Pointer("sums", dict.fromkeys(range(floats))),
            operands(spec.lanes * turns, done),
        )
        _run(spec, isa, kernel, {}, resume=resumed(done), pause=sums, **fields)
        return sums

    @cache
    def resumed(done: Index) -> Pointer:
        return NULL if done == 0 else paused(done, 0)

    def trial(k: Index, extended: bool = False, done: Index = 0) -> None:
        fields = operands(k, done) | {"resume": resumed(done)}
        for given in (NULL, biases)[extended or done != 0 :]:
            outputs: dict[Place, tuple[int, int, Term | None]] = {
                row * OUT_STRIDE + c * out_step: (row, c, None if given is NULL else bias[c])
                for row, c in product(range(tile.rows), range(tile.columns))
            }
            _check(spec, isa, kernel, outputs, {}, extended, done, bias=given, **fields)

    streams = lone and tile.columns <= dot.LONE_ROW_STREAMS
    period = max(weights.in_line, spec.lanes) if streams else spec.lanes
    earlier, more = (period // spec.lanes * (1 + unknown(name)) for name in "UV")
    for done in (0, earlier) if weights is FLOAT32 else (0,):
        for_each(spec, lengths(spec, period), partial(trial, done=done))
        extensions = extended_lengths(spec, isa.width, period)
        for_each(spec, extensions, partial(trial, extended=True, done=done), _EXTENDED_K)
    if weights is FLOAT32 and paused(more, earlier).cells != resumed(earlier + more).cells:
        raise ProofError("pausing twice leaves other sums than pausing once")


def term_in_slot(spec: Spec, k: Index, slot: Index) -> Index | None:
    """Undoes the expression that fills the offset tables."""
    turns = divide(k, spec.lanes)[0]
    chains = Pointer("chain_of_lane", dict(enumerate(schedule.chain_of_lane(spec))))
    for lane in range(spec.lanes):
        scope = {"chain_of_lane": chains, "lane": lane, "turns": turns}
        turn = slot - Evaluator(scope | {"turn": 0}).value(schedule.SLOT)
        if within(turn, turns) and Evaluator(scope | {"turn": turn}).value(schedule.SLOT) == slot:
            return spec.lanes * turn + lane  # type: ignore[no-any-return]
    return _last_term(spec, k, slot)


def _last_term(spec: Spec, k: Index, p: Index) -> Index | None:
    """p, if it is past the whole turns and below k. A loop that runs only if so shows that too."""
    tail = divide(k, spec.lanes)[1]
    if within(past := p - (k - tail), tail):
        return p
    if not within(past, 2 * spec.lanes):
        return None
    turn, lane = divide(past, spec.lanes)
    return p if isinstance(lane, int) and within(turn, positive(tail - lane)) else None


def _term_in_pass(
    spec: Spec, lane: Index, done: Index, k: Index, tail: Polynomial, slot: Index
) -> Index | None:
    """A pass has k // lanes terms of one chain, and the terms past the whole turns from `tail`."""
    turns = divide(k, spec.lanes)[0]
    if split(slot, tail)[0] == 1:
        return _last_term(spec, spec.lanes * done + k, spec.lanes * (done + turns) + slot - tail)
    return spec.lanes * (done + slot) + lane if within(slot, turns) else None


@cache
def _chain(spec: Spec, lane: Index, turns: Index, row: int, column: int) -> Term:
    x, w = partial(at, f"x{row}"), partial(at, f"w{column}")
    return order.lane_sum(spec, terms, lane, turns, x, w, terms.repeat)


def prove_broadcast(
    spec: Spec,
    isa: Isa,
    tile: Tile,
    kernel: Kernel,
    *,
    in_panels: str = "",
    direct: bool = False,
    strips: Index = 1,
    weights: WeightType = FLOAT32,
    extensions: Sequence[bool] = (False, True),
    only_passes: bool = False,
    only_pauses: bool = False,
) -> None:
    """The operands go by tables, but for those named `in_panels`. With `direct`, a is rows as they
    lie. Of an unknown number of strips, only the one that a turn of their loop is at exists."""
    strip = 0 if strips == 1 else turn_of(STRIP, strips)
    takes_passes = only_pauses or (strips == 1 and weights is FLOAT32)
    size = tile.rows * tile.columns
    vectors, last = tile.columns // isa.width, _edge(isa)
    scope = {n: Pointer(n, dict(enumerate(v))) for n, v in schedule.chain_tables(spec).items()}

    def columns(start: Index) -> Sequence[Place]:
        start, whole = start + strip * tile.columns, tile.columns - isa.width
        return places(start, whole) + places(start + whole, last, isa.width)

    row_biases, row_bias = _biases(range(tile.rows))
    column_biases, column_bias = _biases(columns(0))
    biases = (NULL, NULL), (row_biases, NULL), (NULL, column_biases)
    out = [columns(row * OUT_STRIDE) for row in range(tile.rows)]

    def operands(term: dict[str, Callable[[Index], Index | None]], k: Index) -> dict[str, Any]:
        fields: dict[str, Any] = {"k": k, "last_columns": last, "strips": strips}
        layouts = {name: _in_panels(term[name], isa.width) for name in in_panels}
        for name in {"a", "b"} - set(in_panels) - {"a" * direct}:
            fields[f"{name}_offsets"], layouts[name] = _by_table(f"{name}_offsets", term[name])
        if direct:
            rows = _operand(
                "x", lambda p: (p if within(p, k) else _last_term(spec, k, p), 0), tile.rows
            )
            fields |= {"a": rows, "a_stride": X_STRIDE}
        else:
            fields["a"] = _operand("x", layouts["a"], size=tile.rows)
        b = _operand("w", layouts["b"], vectors, isa.width, strip * vectors)
        return fields | {f"b{weights.suffix}": b, "b_stride": W_STRIDE}

    def check(fields: dict[str, Any], by_row: Pointer, by_column: Pointer, *how: Any) -> None:
        outputs = {
            place: (row, c, row_bias[row] if by_row is not NULL else bias)
            for row in range(tile.rows)
            for c, place in enumerate(out[row])
            for bias in [None if by_column is NULL else column_bias[c]]
        }
        _check(
            spec,
            isa,
            kernel,
            outputs,
            scope,
            *how,
            row_bias=by_row,
            column_bias=by_column,
            **fields,
        )

    def whole(k: Index, extended: bool = False) -> None:
        fields = operands(dict.fromkeys("ab", cache(partial(term_in_slot, spec, k))), k)
        # The passes below try each kind of bias after a long sum.
        for by in (
            biases[-1:] if extended or (takes_passes and not within(k, spec.lanes)) else biases
        ):
            check(fields, *by, extended)

    @cache
    def sums(lane: Index, turns: Index) -> Pointer:
        each = enumerate(product(range(tile.rows), range(tile.columns)))
        first = strip * SAVED_STRIDE
        return Pointer("sums", {first + i: _chain(spec, lane, turns, *at) for i, at in each})

    def one_pass(lane: Index, done: Index, k: Index) -> dict[str, Any]:
        tails = {name: unknown(f"{name}_tail") for name in "ab"}
        term = {n: cache(partial(_term_in_pass, spec, lane, done, k, t)) for n, t in tails.items()}
        fields = operands(dict(term), k) | {f"{name}_tail": t for name, t in tails.items()}
        resume = NULL if done == 0 else sums(lane, done)
        return fields | {"resume": resume, "saved_stride": SAVED_STRIDE}

    def pause(done: Index, turns: Index) -> None:
        lane = unknown("lane", spec.lanes)
        wanted, first = sums(lane, done + turns), strip * SAVED_STRIDE
        left = Pointer("pause", cells := dict.fromkeys(places(first, size)))
        fields = one_pass(lane, done, spec.lanes * turns)
        _run(spec, isa, kernel, scope, chain=0, saved=Pointer("saved", {}), pause=left, **fields)
        for place, total in zip(cells, (wanted + first).read(size), strict=True):
            compare(f"paused sum {place}", cells[place], total)

    def last_passes(k: Index, extended: bool, done: Index) -> None:
        room = product(range(schedule.most_saved(spec)), range(size))
        saved = Pointer("saved", dict.fromkeys(depth * SAVED_STRIDE + i for depth, i in room))
        for chain, lane in enumerate(order.leaves(order.sum_tree(spec))):
            fields = one_pass(lane, done, k) | {"chain": chain, "saved": saved}
            if chain + 1 < spec.lanes:
                in_lanes = divide(k, spec.lanes)[1] if extended else 0
                _run(spec, isa, kernel, scope, extended=in_lanes, **fields)
            else:
                for by in biases[-1:] if extended else biases:
                    check(fields, *by, extended, done)

    (left_over,) = extended_lengths(spec, spec.lanes)
    if False in extensions and not only_passes:
        for_each(spec, lengths(spec), whole)
    if True in extensions and not only_passes:
        # A paired tile tells a k of no whole turn from the others.
        ks = [divide(left_over, spec.lanes)[1], left_over + spec.lanes] if direct else [left_over]
        for_each(spec, ks, partial(whole, extended=True), _EXTENDED_K)
    for done in (0, 1 + unknown("U")) if takes_passes else ():
        pause(done, 1 + unknown("T"))
        if not only_pauses:
            last_passes(lengths(spec)[1], False, done)
            last_passes(left_over + spec.lanes, True, done)


def prove_sweep(spec: Spec, isa: Isa, tile: Tile, kernel: Kernel) -> None:
    strips = unknown("strips")
    prove_broadcast(spec, isa, tile, kernel, strips=strips, extensions=(), only_pauses=True)


def prove_paired(
    spec: Spec, isa: Isa, tile: Tile, kernel: Kernel, *, direct: bool, extended: bool = False
) -> None:
    panels, strips = "b" if direct else "a", unknown("strips")
    prove_broadcast(
        spec,
        isa,
        tile,
        kernel,
        in_panels=panels,
        direct=direct,
        strips=strips,
        extensions=[extended],
    )


def prove_stencil(
    spec: Spec, isa: Isa, kernel: Kernel, channels: int, vectors: int = 1, only_k: int = 0
) -> None:
    """A vector holds pixels, which share one row of weights, or `channels` with a row each."""
    biases, bias = _biases(range(channels))
    counts = [1 + unknown(f"edge{v}", isa.width) if isa.width > 1 else 1 for v in range(vectors)]
    outputs: dict[Place, tuple[int, int, Term | None]] = {
        place: (v * isa.width + i, i % channels, bias[i % channels])
        for v, count in enumerate(counts)
        for i, place in enumerate(places(v * OUT_STRIDE, count, isa.width))
    }

    def trial(k: Index) -> None:
        offsets, layout = _by_table("offsets", partial(_term, k))
        x = _operand("x", layout, vectors, isa.width)
        scope: dict[str, Any] = {}
        for v, count in enumerate(counts):
            scope |= {f"at{v}.x": x + v * X_STRIDE, f"at{v}.count": count}
            scope[f"at{v}.first"] = v * OUT_STRIDE
        w = _operand("w", _in_panels(partial(_term, k), channels), size=channels)
        _check(spec, isa, kernel, outputs, scope, k=k, w=w, offsets=offsets, bias=biases)

    for_each(spec, [only_k] if only_k else lengths(spec), trial)


def _row_lengths(spec: Spec) -> list[Index]:
    return [spec.lanes * unknown("T") + r for r in range(spec.lanes)]


def prove_sum_along(spec: Spec, isa: Isa, kernel: Kernel, rows: int, *, squares: bool) -> None:
    """Row i's terms are any function f<i> of its elements."""

    def trial(n: Index) -> None:
        scope = {
            f"x{row}": _operand("x", _in_rows(n), rows) + row * X_STRIDE for row in range(rows)
        }
        evaluator = Evaluator(scope | {"n": n}, isa.width, spec.lanes)
        evaluator.run(kernel)
        for row, found in enumerate(evaluator.value(TOTAL)[:rows]):
            term = partial(at, f"f{row}(x{row})")
            wanted = order.row_sum(spec, terms, n, term, terms.repeat, squares=squares)
            compare(f"the sum of row {row}", terms.canonical(found), wanted)

    for_each(spec, _row_lengths(spec), trial, "n")


def prove_sum_across(spec: Spec, isa: Isa, kernel: Kernel, *, squares: bool) -> None:
    """A call starts from zeros or resumes the lanes in memory, and may pause by leaving its own
    there. So calls on whole turns, one after another, make the chains of the whole row."""
    held = [at("lanes", i) for i in range(spec.lanes * isa.width)]

    def trial(n: Index, resumes: int, pauses: int) -> None:
        offsets, layout = _by_table("offsets", partial(_term, n))
        cells: dict[Place, Term] = dict(enumerate(held))
        scope = {"x": _operand("x", layout, size=isa.width), "offsets": offsets, "n": n}
        scope |= {"lanes": Pointer("lanes", cells), "resumes": resumes, "pauses": pauses}
        evaluator = Evaluator(scope, isa.width, spec.lanes)
        evaluator.run(kernel)
        for row, found in enumerate(evaluator.value(TOTAL)):
            start = held[row :: isa.width] if resumes else [terms.zero] * spec.lanes
            term = partial(at, f"f(x{row})")
            lanes = order.row_lanes(spec, terms, n, term, terms.repeat, start, squares=squares)
            compare(f"the sum of row {row}", found, order.join(terms, order.sum_tree(spec), lanes))
            for lane, wanted in enumerate(lanes if pauses else []):
                compare(f"lane {lane} of row {row}", cells[lane * isa.width + row], wanted)

    for resumes, pauses in product((0, 1), repeat=2):
        ns = _row_lengths(spec)[: 1 if pauses else None]
        for_each(spec, ns, partial(trial, resumes=resumes, pauses=pauses), "n")


def prove_transpose(isa: Isa, kernel: Kernel) -> None:
    for rows, columns in product(range(1, isa.width + 1), repeat=2):
        offsets: dict[Place, Index] = {c: unknown(f"offsets[{c}]") for c in range(columns)}
        source = _operand("x", _in_rows(columns), rows)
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
