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
# Those that the bindings offer.
BOUND = [op for op in APPLIED if not any(option.is_pointer for option in op.options)]
# As samebits_apply_desc has them. Floats come last in each revision, so that they leave no gaps.
OPTIONS: list[Option] = sorted(
    dict.fromkeys(option for op in APPLIED for option in op.options),
    key=lambda option: (option.revision, option.c_type == "float"),
)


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
            if default is None and not (
                option.length or option.is_pointer
            ):
                raise GeneratorError(f"{op.name}'s {option.name} cannot have None as its default")
            if options.setdefault(option.name, option) != option:
                raise GeneratorError(f"{op.name} has a second option named {option.name}")
        for example in op.examples:
            for name in example.options.keys() - {option.name for option in op.options}:
                raise GeneratorError(f"an example of {op.name} sets {name}, which it does not read")
