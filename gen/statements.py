"""The few statement kinds that kernels are made of, and their C text.

Expressions are strings in the subset that C and Python share: names, calls, indexing, integer
arithmetic and one comparison. So the proof evaluates the very text that is printed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Comment:
    text: str


@dataclass(frozen=True)
class Assign:
    name: str
    value: str
    declared_as: str = ""


@dataclass(frozen=True)
class Buffer:
    """Floats on the stack."""

    name: str
    size: int


@dataclass(frozen=True)
class Call:
    expression: str


@dataclass(frozen=True)
class For:
    """Counts up from `start`, and stops short of `stop`."""

    index: str
    start: str
    stop: str
    body: Sequence["Statement"]
    step: int = 1


@dataclass(frozen=True)
class If:
    condition: str
    body: Sequence["Statement"]


Statement: TypeAlias = Comment | Assign | Buffer | Call | For | If


def plus(base: str, offset: int, unit: str = "") -> str:
    """`base + offset * unit`, as a person would write it."""
    if offset == 0:
        return base
    if not unit:
        return f"{base} + {offset}"
    return f"{base} + {unit}" if offset == 1 else f"{base} + {offset} * {unit}"


def to_c(statements: Sequence[Statement]) -> str:
    return "\n".join(_lines(statements))


def _lines(statements: Sequence[Statement]) -> Iterator[str]:
    for position, statement in enumerate(statements):
        match statement:
            case Comment(text):
                if position > 0:
                    yield ""
                yield f"/* {text} */"
            case Assign(name, value, declared_as):
                yield f"{declared_as} {name} = {value};".replace(
                    f"* {name} =", f"*{name} ="
                ).strip()
            case Buffer(name, size):
                yield f"_Alignas(vec) float {name}[{size}];"
            case Call(expression):
                yield f"{expression};"
            case For(index, start, stop, body, step):
                advance = f"{index}++" if step == 1 else f"{index} += {step}"
                yield from _block(
                    f"for (size_t {index} = {start}; {index} < {stop}; {advance})", body
                )
            case If(condition, body):
                yield from _block(f"if ({condition})", body)


def _block(head: str, body: Sequence[Statement]) -> Iterator[str]:
    yield head + " {"
    yield from (f"  {line}".rstrip() for line in _lines(body))
    yield "}"
