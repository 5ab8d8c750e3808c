"""Prints recipes as C functions of the same names, for a template that alone needs them.

A recipe's annotations give its C types. A Node is a `vec` or a `double`, and a named tuple of
nodes is a struct, whose name is the tuple's in lower case.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, get_type_hints

import jinja2

from gen.functions.expression import Node, spelling, to_block

Spell = Callable[[Node, list[str]], str]

_DOUBLES = {
    "add": "({} + {})",
    "subtract": "({} - {})",
    "multiply": "({} * {})",
    "divide": "({} / {})",
    "if_less": "({} < {} ? {} : {})",
    "if_equal": "({} == {} ? {} : {})",
}


def _spell_double(current: Node, operands: list[str]) -> str:
    if current.operation == "input":
        return current.name
    if current.operation == "constant":
        return repr(float(current.value))
    return _DOUBLES[current.operation].format(*operands)


def _unknown(kind: Any, name: str) -> Any:
    if kind is Node:
        return Node("input", name=name)
    return kind(
        *(_unknown(each, f"{name}.{field}") for field, each in get_type_hints(kind).items())
    )


def _leaves(value: Any) -> list[Node]:
    return [value] if isinstance(value, Node) else [n for part in value for n in _leaves(part)]


def _initialiser(value: Any, texts: Iterator[str]) -> str:
    if isinstance(value, Node):
        return next(texts)
    return "{" + ", ".join(_initialiser(part, texts) for part in value) + "}"


def _definition(item: Any, spell: Spell, number: str, prefix: str) -> str:
    def c_type(kind: Any) -> str:
        return number if kind is Node else str(kind.__name__.lower())

    hints = get_type_hints(item)
    if isinstance(item, type):
        fields = " ".join(f"{c_type(kind)} {name};" for name, kind in hints.items())
        return f"typedef struct {{ {fields} }} {c_type(item)};"
    returned = hints.pop("return")
    result = item(*(_unknown(kind, name) for name, kind in hints.items()))
    statements, texts = to_block(_leaves(result), spell, number, list(hints))
    cast = "" if returned is Node else f"({c_type(returned)})"
    body = "\n  ".join([*statements, f"return {cast}{_initialiser(result, iter(texts))};"])
    declared = ", ".join(f"{c_type(kind)} {name}" for name, kind in hints.items())
    return f"{prefix} {c_type(returned)} {item.__name__}({declared}) {{\n  {body}\n}}"


@jinja2.pass_context
def define(context: jinja2.runtime.Context, items: Sequence[Any]) -> str:
    """Recipes and their named tuples, on vectors of floats."""
    spell = partial(spelling, context["spec"])
    return "\n\n".join(_definition(item, spell, "vec", "SB_INLINE") for item in items)


def define_doubles(items: Sequence[Any]) -> str:
    """Likewise on doubles, which have the four basic operations and the two choices."""
    return "\n\n".join(_definition(item, _spell_double, "double", "static") for item in items)
