"""Cuts a recipe along a row into passes over the row, for any target.

Every pass is given in terms of the inputs. A target may compute it afresh, or keep in memory a node
that several passes share: such a node is the same object in each.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from gen.errors import GeneratorError
from gen.functions.expression import REDUCTIONS, Node, Recipe, parameters, results
from gen.functions.layers import PER_ELEMENT


class Step(NamedTuple):
    """`formula` reads the recipe's parameters and the names of earlier steps, as input nodes.

    The kinds are:
      one of REDUCTIONS  a pass: name = that reduction of the formula over the elements
      "once"             name = formula, once for the row
      "store"            a pass: each element's result is the formula, made canonical
      "store_once"       the row's result is the formula, made canonical
    """

    kind: str
    formula: Node
    name: str = ""
    condition: str = ""  # names an earlier step; where that is 0, a reduction may give anything


def steps(recipe: Recipe, per_element: Collection[str] = PER_ELEMENT) -> list[Step]:
    """In the order to run them, with the recipe's results last."""
    found: list[Step] = []

    @cache
    def varies(current: Node) -> bool:
        if current.operation == "input":
            return current.name in per_element
        return current.operation not in REDUCTIONS and any(map(varies, current.operands))

    def define(kind: str, formula: Node, name: str, condition: str = "") -> Node:
        if name in ("", *parameters(recipe), *(step.name for step in found)):
            raise GeneratorError(f"in {recipe.__name__}, a row's {kind} needs a name of its own")
        found.append(Step(kind, formula, name, condition))
        return Node("input", name=name)

    @cache
    def cut(current: Node) -> Node:
        if current.operation in REDUCTIONS:
            terms, *condition = map(hoisted, current.operands)
            return define(current.operation, terms, current.name, *(c.name for c in condition))
        operands = (hoisted(o) if varies(current) or o.name else cut(o) for o in current.operands)
        return replace(current, operands=tuple(operands))

    @cache
    def hoisted(current: Node) -> Node:
        """What is the same for every element is computed before the pass."""
        formula = cut(current)
        if varies(current) or not formula.operands:
            return formula
        return define("once", formula, current.name)

    stores = [
        Step("store" if varies(result) else "store_once", cut(result)) for result in results(recipe)
    ]
    return found + stores
