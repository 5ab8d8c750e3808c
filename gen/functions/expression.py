"""Formulas as data, so that one text is both printed as C and evaluated for the self-test.

A node is one rounded IEEE operation, an exact one on bits, a call of another formula, or a
reduction of a row. None depends on a NaN's sign or payload, which CPUs do not agree on.
"""

import inspect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self, TypeAlias

from gen import float32
from gen.spec import Spec


@dataclass(frozen=True, eq=False)
class Node:
    operation: str  # vec_<operation> in C; or "input", "constant", "bits", "call" or a reduction
    operands: tuple["Node", ...] = ()
    value: float = 0  # a constant, or the operation's last argument
    name: str = ""
    callee: "Formula | None" = None

    def named(self, name: str) -> Self:
        return replace(self, name=name)

    def __add__(self, other: "Operand") -> "Node":
        return node("add", self, other)

    def __sub__(self, other: "Operand") -> "Node":
        return node("subtract", self, other)

    def __rsub__(self, other: float) -> "Node":
        return node("subtract", other, self)

    def __mul__(self, other: "Operand") -> "Node":
        return node("multiply", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: "Operand") -> "Node":
        return node("divide", self, other)

    def __rtruediv__(self, other: float) -> "Node":
        return node("divide", other, self)

    def __and__(self, mask: int) -> "Node":
        return node("and", self, bits(mask))

    def __xor__(self, other: "Node") -> "Node":
        return node("xor", self, other)

    def __lshift__(self, count: int) -> "Node":
        return Node("shift_left", (self,), count)

    def __rshift__(self, count: int) -> "Node":
        return Node("shift_right", (self,), count)

    def __neg__(self) -> "Node":
        return self ^ bits(SIGN)

    def __abs__(self) -> "Node":
        return self & SIGN - 1


Operand: TypeAlias = Node | float
Formula: TypeAlias = Callable[..., Node]
Recipe: TypeAlias = Callable[..., Node | tuple[Node, ...]]
# gen/functions/layers.py defines them.
REDUCTIONS = ("sum", "sum_of_squares", "unbroken_sum", "largest", "smallest", "first")
SIGN = 0x80000000


def node(operation: str, *operands: Operand) -> Node:
    return Node(operation, tuple(o if isinstance(o, Node) else constant(o) for o in operands))


def constant(value: float) -> Node:
    return Node("constant", value=float32.rounded(value))


def double(value: float) -> Node:
    """A constant of a recipe in float64."""
    return Node("constant", value=value)


def keeping_sign(x: Node) -> Node:
    """For results whose zeros keep their sign: only a NaN is made canonical."""
    return if_equal(x, x, x, bits(0x7FC00000))


def bits(pattern: int) -> Node:
    return Node("bits", value=pattern % 2**32)


def call(formula: Formula, *operands: Node) -> Node:
    """Printed as apply_<its name>(), so the formula must be one of FORMULAS."""
    return Node("call", operands, callee=formula)


def madd(a: Operand, b: Operand, c: Operand) -> Node:
    """The spec's multiply-add."""
    return node("madd", a, b, c)


def if_less(a: Operand, b: Operand, then: Operand, otherwise: Operand) -> Node:
    return node("if_less", a, b, then, otherwise)


def if_equal(a: Operand, b: Operand, then: Operand, otherwise: Operand) -> Node:
    return node("if_equal", a, b, then, otherwise)


def clamp(x: Node, low: float, high: float) -> Node:
    """A NaN stays."""
    return if_less(x, low, low, if_less(high, x, high, x))


def polynomial(x: Node, coefficients: Sequence[float]) -> Node:
    """Horner's rule, lowest power first."""
    total = constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = madd(total, x, coefficient).named("horner")
    return total


@cache
def parameters(recipe: Recipe) -> list[str]:
    return list(inspect.signature(recipe).parameters)


@cache
def results(recipe: Recipe) -> tuple[Node, ...]:
    """In terms of an input node for each parameter."""
    made = recipe(*(Node("input", name=name) for name in parameters(recipe)))
    return made if isinstance(made, tuple) else (made,)


@cache
def in_order(*roots: Node) -> list[Node]:
    """The roots and all that they depend on, each after its operands."""
    ordered: dict[Node, None] = {}

    def visit(current: Node) -> None:
        if current not in ordered:
            for operand in current.operands:
                visit(operand)
            ordered[current] = None

    for root in roots:
        visit(root)
    return list(ordered)


def spelling(spec: Spec, current: Node, operands: list[str]) -> str:
    match current.operation:
        case "input":
            return current.name
        case "call" if current.callee:
            return f"apply_{current.callee.__name__}({', '.join(operands)})"
        case "constant" if abs(current.value) <= float32.LARGEST:
            return f"vec_broadcast({float32.shortest(current.value)}F)"
        case "constant":
            return f"vec_bits({float32.to_bits(current.value):#x})"
        case "bits":
            return f"vec_bits({int(current.value):#x})"
        case "madd" if spec.fused:
            return "vec_fma({}, {}, {})".format(*operands)
        case "madd":
            return "vec_add(vec_multiply({}, {}), {})".format(*operands)
        case "shift_left" | "shift_right" | "fold_angles":
            operands = [*operands, str(current.value)]
    return f"vec_{current.operation}({', '.join(operands)})"


def to_expression(spec: Spec, root: Node, known: Mapping[Node, str] | None = None) -> str:
    """One C expression, for a short formula. `known` gives the text of some of its nodes."""
    if known and root in known:
        return known[root]
    return spelling(spec, root, [to_expression(spec, operand, known) for operand in root.operands])


def fresh_name(stem: str, taken: Counter[str]) -> str:
    taken[stem] += 1
    return stem if taken[stem] == 1 else f"{stem}_{taken[stem]}"


def to_block(
    roots: Sequence[Node], spell: Callable[[Node, list[str]], str], c_type: str, taken: list[str]
) -> tuple[list[str], list[str]]:
    """Declarations, and each root's text. Nodes that have a name or several uses are declared."""
    nodes = in_order(*roots)
    uses = Counter(operand for current in nodes for operand in current.operands)
    names = Counter(taken)
    text: dict[Node, str] = {}
    statements: list[str] = []
    for current in nodes:
        text[current] = spell(current, [text[operand] for operand in current.operands])
        if current.operands and (current.name or uses[current] > 1):
            name = fresh_name(current.name or "shared", names)
            statements.append(f"const {c_type} {name} = {text[current]};")
            text[current] = name
    return statements, [text[root] for root in roots]


def to_statements(spec: Spec, formula: Formula) -> list[str]:
    """A function body."""
    statements, texts = to_block(
        results(formula), partial(spelling, spec), "vec", parameters(formula)
    )
    return [*statements, f"return {texts[-1]};"]
