"""The expressions of a kernel.

Python's operators build the nodes, and a node of the wrong types raises TypeError as it is built.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NoReturn, TypeAlias

from gen.c_types import ADDRESS, CONDITION, FLOATS, INDEX, VECTOR, VOID, Type


class Expression:
    type: Type

    def __add__(self, other: "Operand") -> "Expression":
        return self if other == 0 else Binary("+", self, other)

    def __sub__(self, other: "Operand") -> "Expression":
        return Binary("-", self, other)

    def __mul__(self, other: "Operand") -> "Expression":
        return self if other == 1 else Binary("*", self, other)

    def __rmul__(self, factor: int) -> "Operand":
        return 0 if factor == 0 else self if factor == 1 else Binary("*", factor, self)

    def __floordiv__(self, divisor: int) -> "Expression":
        return Binary("/", self, divisor)

    def __mod__(self, divisor: int) -> "Expression":
        return Binary("%", self, divisor)

    def __lt__(self, other: "Operand") -> "Expression":
        return Binary("<", self, other)

    def __gt__(self, other: "Operand") -> "Expression":
        return Binary(">", self, other)

    def __getitem__(self, offset: "Operand") -> "Expression":
        return Element(self, offset)

    def __bool__(self) -> NoReturn:
        raise TypeError("an expression has no value until the kernel runs; use If")


Operand: TypeAlias = Expression | int


def type_of(operand: Operand) -> Type:
    return INDEX if isinstance(operand, int) else operand.type


def require(user: str, wanted: Type, *operands: Operand) -> None:
    for given in map(type_of, operands):
        adds_const = wanted.element and wanted.element == given.element and not wanted.writable
        if given != wanted and not adds_const:
            raise TypeError(f"{user} takes {wanted.name}, not {given.name}")


@dataclass(frozen=True)
class Variable(Expression):
    name: str
    type: Type


index, vector = partial(Variable, type=INDEX), partial(Variable, type=VECTOR)
floats = partial(Variable, type=FLOATS)


@dataclass(frozen=True)
class Binary(Expression):
    """Integer and pointer arithmetic. That of floats is all in primitives, which fix its order."""

    operator: str
    left: Operand
    right: Operand

    def __post_init__(self) -> None:
        moves = self.operator in ("+", "-") and (self.type.element or self.type == ADDRESS)
        require(self.operator, INDEX, self.right, *([] if moves else [self.left]))

    @cached_property
    def type(self) -> Type:  # type: ignore[override]
        return CONDITION if self.operator in ("<", ">") else type_of(self.left)


@dataclass(frozen=True)
class Element(Expression):
    pointer: Expression
    offset: Operand

    def __post_init__(self) -> None:
        if not self.pointer.type.element:
            raise TypeError(f"[] takes a pointer, not {self.pointer.type.name}")
        require("[]", INDEX, self.offset)

    @cached_property
    def type(self) -> Type:  # type: ignore[override]
        return self.pointer.type.element or VOID


@dataclass(frozen=True)
class Primitive:
    """A function that a target spells. Its meaning takes the evaluator, then the arguments."""

    name: str
    parameters: tuple[Type, ...]
    result: Type
    meaning: Callable[..., Any]

    def __call__(self, *arguments: Operand) -> "Call":
        return Call(self, arguments)


@dataclass(frozen=True)
class Call(Expression):
    """Also a statement, if the result is void."""

    primitive: Primitive
    arguments: tuple[Operand, ...]

    def __post_init__(self) -> None:
        name, parameters = self.primitive.name, self.primitive.parameters
        if len(self.arguments) != len(parameters):
            raise TypeError(f"{name} takes {len(parameters)} arguments, not {len(self.arguments)}")
        for parameter, argument in zip(parameters, self.arguments, strict=True):
            require(name, parameter, argument)

    @cached_property
    def type(self) -> Type:  # type: ignore[override]
        return self.primitive.result
