"""Lays a row recipe's passes out for a CPU.

The proved sums read a row straight from memory. So before a reduction of anything else, an extra
pass keeps in `out` the node that the rest of the recipe starts from. `out` may be `x`, which is
then lost, so one node is held at a time.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from gen.errors import GeneratorError
from gen.functions import elementary
from gen.functions.expression import REDUCTIONS, Node, Recipe, in_order, parameters, to_expression
from gen.functions.layers import PER_ELEMENT, attention_weights
from gen.functions.passes import steps
from gen.operations import of_kind
from gen.spec import Spec

_FUNCTIONS = {"sum": "sum_of_values", "sum_of_squares": "sum_of_squares", "largest": "largest_of"}


class Line(NamedTuple):
    """A "once" line is a variable's value. A "store" writes each element of `out`, from x in
    `source`. A "store_once" writes one float to `name`."""

    kind: str
    name: str
    text: str
    source: str = ""
    reads: Sequence[str] = ()  # which of weight and bias


def _leaves(formula: Node, held: Node | None) -> set[str]:
    """The per-element inputs that the formula reads other than through `held`."""
    if formula is held:
        return set()
    own = {formula.name} if formula.operation == "input" else set()
    return own.union(*(_leaves(operand, held) for operand in formula.operands)) & {*PER_ELEMENT}


def _lines(spec: Spec, recipe: Recipe) -> Iterator[Line]:
    schedule = steps(recipe)
    stores = [step.formula for step in schedule if step.kind == "store"]
    held = next(n for step in schedule for n in in_order(step.formula) if n.name == "x")
    source = "x"

    def store(formula: Node) -> Line:
        text = to_expression(spec, formula, {held: "x"})
        text = f"vec_canonical({text})" if formula in stores else text
        return Line("store", "", text, source, sorted(_leaves(formula, held), reverse=True))

    for number in (name for name in parameters(recipe) if name not in PER_ELEMENT):
        yield Line("once", number, f"vec_broadcast((float)row.{number})")
    for position, (kind, formula, name) in enumerate(schedule):
        if kind in REDUCTIONS:
            rest = [step.formula for step in schedule[position:]]
            enough = (
                candidate
                for candidate in reversed(in_order(formula))
                if not any("x" in _leaves(later, candidate) for later in rest)
            )
            kept = next(enough)
            if kept is not held and stores:
                yield store(kept)
                held, source = kept, "out"
            if formula is held:
                function = _FUNCTIONS[kind]
            elif (kind, formula.callee, formula.operands) == ("sum", elementary.exp, (held,)):
                function = "sum_of_exponentials"
            else:
                raise GeneratorError(f"in {recipe.__name__}, no kernel sums the terms of {name}")
            yield Line("once", name, f"{function}(row.{source}, row.n)")
        elif kind == "once":
            yield Line(kind, name, to_expression(spec, formula))
        elif kind == "store_once":
            yield Line(kind, "total" if stores else "out", to_expression(spec, formula))
        elif formula is not held or source == "x":
            yield store(formula)


def row_kernels(spec: Spec) -> dict[str, list[Line]]:
    recipes = {op.name: cast(Recipe, op.recipe) for op in of_kind("rowwise")}
    recipes["attention_weights"] = attention_weights
    return {name: list(_lines(spec, recipe)) for name, recipe in recipes.items()}
