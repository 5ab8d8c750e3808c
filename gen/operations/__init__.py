"""One record for each samebits_op. Each module here that defines OPERATIONS is a family."""

import importlib
import pkgutil
from collections.abc import Sequence
from dataclasses import replace

from gen.errors import GeneratorError
from gen.operations.records import Error, Kind, Operation, Option

__all__ = ["Operation"]

_MODULES = {
    module.name: importlib.import_module(f"{__name__}.{module.name}")
    for module in pkgutil.iter_modules(__path__)
}
# A released name, number or place in this list (Java's ordinal) never changes, so a new op takes a
# number above every released one.
OPERATIONS: tuple[Operation, ...] = tuple(
    sorted(
        (
            replace(op, family=family)
            for family, module in _MODULES.items()
            for op in getattr(module, "OPERATIONS", ())
        ),
        key=lambda op: op.number,
    )
)
TITLES: dict[str, str] = {op.family: _MODULES[op.family].TITLE for op in OPERATIONS}
APPLIED = [op for op in OPERATIONS if op.outputs]  # the ops of samebits_apply()


def _fields() -> dict[Option, str]:
    """In the order of their declaration within each revision, so that a release only appends."""
    declared: dict[Option, str] = {}
    for name, title in {"options": "Several families", **TITLES}.items():
        for each in vars(_MODULES[name]).values():
            if isinstance(each, Option) and any(each in op.options for op in APPLIED):
                declared.setdefault(each, title)
    fields: dict[Option, str] = {}
    for revision in sorted({option.revision for option in declared}):
        fields |= {each: title for each, title in declared.items() if each.revision == revision}
        # Otherwise the struct could end in padding, where the next revision's first field would go.
        if (last := list(fields)[-1]).type not in ("bits", "integer", "double"):
            fields[Option(f"reserved_{revision}", "bits", "must be 0")] = fields[last]
    return fields


OPTIONS = _fields()  # of samebits_apply_desc, each with its heading there


def of_kind(*kinds: Kind) -> list[Operation]:
    return [op for kind in kinds for op in OPERATIONS if op.kind == kind]


def check_records(operations: Sequence[Operation]) -> None:
    options: dict[str, Option] = {}
    for index, op in enumerate(operations):
        for other in operations[:index]:
            if op.name == other.name or op.number == other.number:
                raise GeneratorError(f"{op.name} has the name or the number of {other.name}")
        if op.kind in ("unary", "binary", "parametric") and not isinstance(op.error, Error):
            raise GeneratorError(f"{op.name} is elementwise, so its record needs an Error")
        for option, default in op.options.items():
            if default is None and not option.length:
                raise GeneratorError(f"{op.name}'s {option.name} cannot have None as its default")
            if option not in OPTIONS:
                raise GeneratorError(f"{op.name}'s option {option.name} is no name in its file")
            if options.setdefault(option.name, option) != option:
                raise GeneratorError(f"{op.name} has a second option named {option.name}")
        for example in op.examples:
            for name in example.options.keys() - {option.name for option in op.options}:
                raise GeneratorError(f"an example of {op.name} sets {name}, which it does not read")
