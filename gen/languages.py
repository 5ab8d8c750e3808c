"""How the bindings' templates spell what the records hold."""

import json
import math
from collections.abc import Callable, Sequence
from typing import Any

from gen.operations.records import REQUIRED, Operation, Option


def camel(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.title, others))


def python(default: object) -> str:
    if isinstance(default, float) and not math.isfinite(default):
        return f'float("{default}")'
    return "..." if default is REQUIRED else repr(default).replace("'", '"')


def javascript(default: object) -> str:
    return "undefined" if default is REQUIRED else json.dumps(() if default is None else default)


def java(default: Any, option: Option) -> str:
    """The arguments of the option's setter."""
    if default is None or isinstance(default, tuple):
        return ", ".join(java(item, option) for item in default or ())
    return json.dumps(default) + "f" * (option.c_type == "float")


def alike(operations: Sequence[Operation]) -> list[list[Operation]]:
    """Grouped by their operands, options and defaults."""
    groups: dict[object, list[Operation]] = {}
    for op in operations:
        groups.setdefault((op.inputs, op.outputs, *op.options.items()), []).append(op)
    return list(groups.values())


FILTERS: dict[str, Callable[..., object]] = {
    each.__name__: each for each in (camel, python, javascript, java, alike)
}
