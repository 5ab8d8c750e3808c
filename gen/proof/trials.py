"""What the proofs share: the lengths to try, operands made of unknowns, and running a tile."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any, TypeAlias

from gen import order, terms
from gen.errors import ProofError
from gen.evaluator import NULL, Evaluator, Maybe, Place, Pointer
from gen.indices import Index, constant_of, divide, positive, split, unknown, within
from gen.isa import Isa
from gen.primitives import ACTIVATIONS
from gen.spec import Spec
from gen.statements import Statement
from gen.terms import Term, at

Kernel: TypeAlias = Sequence[Statement]
# Which term lies at an offset, if any does, and of which of the rows that lie side by side.
Layout: TypeAlias = Callable[[Index], tuple[Index | None, Index]]
STRIDES = {name: unknown(name) for name in ("x_stride", "w_stride", "out_stride", "bias_step")}
X_STRIDE, W_STRIDE, OUT_STRIDE, BIAS_STEP = STRIDES.values()
# These products are run with one kind of bias only, which is added after all that differs.
EXTENDED_K = "zero-extended k"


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


def run_tile(spec: Spec, isa: Isa, kernel: Kernel, scope: dict[str, Any], **fields: Any) -> None:
    """`fields` are the tile's."""
    unset = dict.fromkeys(("out", "resume", "pause", "saved", "residual"), NULL)
    clear = dict.fromkeys(("extended", *ACTIVATIONS), 0)
    each_chain = Pointer("ahead_of_chain", dict.fromkeys(range(spec.lanes), 0))
    hints = {"ahead.next": 0, "ahead.step": unknown("step"), "ahead_of_chain": each_chain}
    given = STRIDES | unset | clear | hints | fields
    scope = scope | {f"tile->{name}": value for name, value in given.items()}
    Evaluator(scope, isa.width, spec.lanes).call(kernel)


def check_tile(
    spec: Spec,
    isa: Isa,
    kernel: Kernel,
    outputs: dict[Place, tuple[int, int, Term | None]],
    scope: dict[str, Any],
    extended: bool = False,
    done: Index = 0,
    *,
    epilogue: Sequence[str] = (),
    **fields: Any,
) -> None:
    """`outputs` has the row, column and bias of each place. Earlier calls ran `done` turns.

    Separate calls for the `epilogue` would make each step's result canonical. Once at the end is
    the same, since no step tells one zero from the other, or one NaN from another."""
    fields |= {op: 1 for op in epilogue if op in ACTIVATIONS}
    if "add" in epilogue:
        residuals = {place: at("residual", i) for i, place in enumerate(outputs)}
        fields["residual"] = Pointer("residual", residuals)
    cells: dict[Place, Term | None] = dict.fromkeys(outputs)
    fields["extended"] = divide(fields["k"], spec.lanes)[1] if extended else 0
    run_tile(spec, isa, kernel, scope, out=Pointer("out", cells), **fields)
    for place, (row, column, bias) in outputs.items():
        wanted = output(spec, spec.lanes * done + fields["k"], row, column, bias, extended)
        for op in epilogue:
            so_far = terms.before_canonical(wanted)
            step = terms.add(so_far, residuals[place]) if op == "add" else terms.apply(op, so_far)
            wanted = terms.canonical(step)
        compare(f"output ({row}, {column})", cells[place], wanted)


def operand(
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


def term_below(k: Index, p: Index) -> Index | None:
    return p if within(p, k) else None


def in_rows_of(k: Index) -> Layout:
    return lambda offset: (term_below(k, offset), 0)


def in_panels_of(term: Callable[[Index], Index | None], width: int) -> Layout:
    return lambda offset: (term(divide(offset, width)[0]), divide(offset, width)[1])


def by_table(name: str, term: Callable[[Index], Index | None]) -> tuple[Pointer, Layout]:
    """The table, whose entries have nothing to do with each other, and the layout that it gives."""
    entries: dict[Index, Index] = {}

    def entry(slot: Index) -> Index | None:
        if (p := term(slot)) is None:
            return None
        entries[offset := unknown(f"{name}[{slot}]")] = p
        return offset

    return Pointer(name, entry), lambda o: (entries.get(o - constant_of(o)), constant_of(o))


def bias_at(where: Iterable[Place]) -> tuple[Pointer, list[Term]]:
    cells = {place: at("bias", i) for i, place in enumerate(where)}
    return Pointer("bias", cells), list(cells.values())
