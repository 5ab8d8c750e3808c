"""Reads the constants and structs of the headers, for bindings that cannot include them."""

import re
from typing import NamedTuple

from gen.errors import GeneratorError

# On a 64-bit platform, where each type is also aligned to its size. The JVM binding stores
# an integer as a whole word, so there are no shorter ones.
_POINTER_BYTES = 8
_BYTES = {"size_t": 8, "uint64_t": 8, "int64_t": 8, "ptrdiff_t": 8, "double": 8, "float": 4}


class Field(NamedTuple):
    name: str
    offset: int
    size: int


def _without_comments(header: str) -> str:
    return re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)


def constants(header: str) -> dict[str, int]:
    """The whole numbers that macros and enums name."""
    found = re.findall(r"\b(SAMEBITS_\w+)(?: =)? (\d+)\b", _without_comments(header))
    return {name: int(value) for name, value in found}


def _fields(body: str, known: dict[str, int]) -> list[Field]:
    fields: list[Field] = []
    end = 0
    with_plain_pointers = re.sub(r"\((\*\w+)\)\(.*?\)", r"\1", body)  # for those to functions
    for declaration in with_plain_pointers.split(";")[:-1]:
        base, declarators = declaration.strip().removeprefix("const ").split(maxsplit=1)
        for declarator in declarators.split(","):
            parts = re.fullmatch(r"(\*?)(\w+)(?:\[(\w+)\])?", declarator.strip())
            if not parts or not (parts[1] or base in _BYTES):
                raise GeneratorError(f"gen/header.py cannot lay out `{declaration.strip()}`")
            pointer, name, count = parts.groups("1")
            element = _POINTER_BYTES if pointer else _BYTES[base]
            size = element * (known.get(count) or int(count))
            fields.append(Field(name, end + -end % element, size))
            end = fields[-1].offset + size
    return fields


def structs(header: str) -> dict[str, list[Field]]:
    """Each struct's fields, by its name without `samebits_`."""
    found = re.findall(r"struct samebits_(\w+) \{(.*?)\}", _without_comments(header), re.DOTALL)
    return {name: _fields(body, constants(header)) for name, body in found}
