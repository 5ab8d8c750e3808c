"""The typed tree that kernels are made of. gen/printer.py prints it, and evaluator.py runs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from gen.c_types import CONDITION, INDEX, OUTPUT
from gen.expressions import Call, Expression, Operand, Variable, require


@dataclass(frozen=True)
class Comment:
    text: str


@dataclass(frozen=True)
class Assign:
    variable: Variable
    value: Operand

    def __post_init__(self) -> None:
        require(self.variable.name, self.variable.type, self.value)


class Declare(Assign):
    """A new variable, until the end of the block."""


class Let(Declare):
    """One that is never assigned again."""


@dataclass(frozen=True)
class Buffer:
    """Declares floats on the stack."""

    variable: Variable
    size: int

    def __post_init__(self) -> None:
        require("a buffer", OUTPUT, self.variable)


@dataclass(frozen=True)
class For:
    """Counts up from `start`, and stops short of `stop`."""

    index: Variable
    start: Operand
    stop: Operand
    body: Sequence["Statement"]
    step: int = 1

    def __post_init__(self) -> None:
        require("for", INDEX, self.index, self.start, self.stop)


class Once(For):
    """A loop of one turn at most, which is printed as a test."""


@dataclass(frozen=True)
class If:
    """Tests a comparison, or that a pointer is not null."""

    condition: Expression
    body: Sequence["Statement"]

    def __post_init__(self) -> None:
        if not self.condition.type.element:
            require("if", CONDITION, self.condition)


@dataclass(frozen=True)
class Return:
    pass


Statement: TypeAlias = Comment | Assign | Buffer | Call | For | If | Return
