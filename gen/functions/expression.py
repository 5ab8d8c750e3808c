"""Formulas as data, so that one text is both printed as C and evaluated for the self-test.

A node is one rounded IEEE operation, an exact one on bits, a call of another formula, or a
reduction of a row. None depends on a NaN's sign or payload, which CPUs do not agree on.
A node is a float32 unless it is wide, which means float64. A number takes its neighbours' type.
"""

import inspect
import math
import struct
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self, TypeAlias

from gen import float32
from gen.errors import GeneratorError
from gen.spec import Spec


@dataclass(frozen=True, eq=False)
class Node:
    operation: str  # vec_<operation> in C; or "input", "constant", "bits", "call" or a reduction
    operands: tuple["Node", ...] = ()
    value: float = 0  # a constant, or the operation's last argument
    name: str = ""
    callee: "Formula | None" = None
    wide: bool = False
    rare: bool = False  # see rarely_less()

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

    def __and__(self, mask: "int | Node") -> "Node":
        return node("and", self, mask if isinstance(mask, Node) else bits(mask, self.wide))

    def __xor__(self, other: "Node") -> "Node":
        return node("xor", self, other)

    def __lshift__(self, count: int) -> "Node":
        return Node("shift_left", (self,), count, wide=self.wide)

    def __rshift__(self, count: int) -> "Node":
        return Node("shift_right", (self,), count, wide=self.wide)

    def __neg__(self) -> "Node":
        return self ^ bits(self.sign_mask, self.wide)

    def __abs__(self) -> "Node":
        return self & self.sign_mask - 1

    @property
    def sign_mask(self) -> int:
        return SIGN << 32 * self.wide

    @property
    def sign(self) -> "Node":
        """The sign bit alone."""
        return self & self.sign_mask


Operand: TypeAlias = Node | float
Formula: TypeAlias = Callable[..., Node]
Recipe: TypeAlias = Callable[..., Node | tuple[Node, ...]]
# gen/functions/layers.py defines them.
REDUCTIONS = ("sum", "sum_of_squares", "unbroken_sum", "largest", "smallest", "first")
SIGN = 0x80000000


def node(operation: str, *operands: Operand) -> Node:
    types = {operand.wide for operand in operands if isinstance(operand, Node)}
    if len(types) > 1:
        raise GeneratorError(f"{operation} mixes float32 and float64")
    wide = any(types)
    typed = (each if isinstance(each, Node) else constant(each, wide) for each in operands)
    return Node(operation, tuple(typed), wide=wide)


def constant(value: float, wide: bool = False) -> Node:
    return Node("constant", value=float(value) if wide else float32.rounded(value), wide=wide)


def double(value: float) -> Node:
    """A constant of a recipe that is printed on plain doubles."""
    return Node("constant", value=value)


def keeping_sign(x: Node) -> Node:
    """For results whose zeros keep their sign: only a NaN is made canonical."""
    return if_equal(x, x, x, bits(0x7FC00000))


def bits(pattern: int, wide: bool = False) -> Node:
    return Node("bits", value=pattern % 2 ** (32 << wide), wide=wide)


def add_bits(x: Node, addend: int) -> Node:
    return node("add_bits", x, bits(addend, x.wide))


def widen(x: Node) -> Node:
    return Node("widen", (x,), wide=True)


def narrow(x: Node) -> Node:
    return Node("narrow", (x,))


def call(formula: Formula, *operands: Node) -> Node:
    """Printed as apply_<its name>(), so the formula must be one of FORMULAS."""
    return Node("call", operands, callee=formula)


def madd(a: Operand, b: Operand, c: Operand) -> Node:
    """The spec's multiply-add. In float64 it always rounds twice, since not every CPU fuses it."""
    fused = node("madd", a, b, c)
    return node("multiply", *fused.operands[:2]) + c if fused.wide else fused


def if_less(a: Operand, b: Operand, then: Operand, otherwise: Operand) -> Node:
    return node("if_less", a, b, then, otherwise)


def if_equal(a: Operand, b: Operand, then: Operand, otherwise: Operand) -> Node:
    return node("if_equal", a, b, then, otherwise)


def rarely_less(a: Operand, b: Operand, *choices: tuple[Operand, Operand]) -> list[Node]:
    """if_less() for each pair. The first of each pair are skipped for a vector that needs none."""
    test = node("if_less", a, b).operands
    return [replace(node("if_less", *test, *pair), rare=True) for pair in choices]


def at_least(x: Node, low: Operand) -> Node:
    """A NaN stays, as in at_most() and clamp()."""
    return if_less(x, low, low, x)


def at_most(x: Node, high: Operand) -> Node:
    return if_less(high, x, high, x)


def clamp(x: Node, low: float, high: float) -> Node:
    return at_least(at_most(x, high), low)


def polynomial(x: Node, coefficients: Sequence[float]) -> Node:
    """Horner's rule, lowest power first."""
    total = constant(coefficients[-1], x.wide)
    for coefficient in reversed(coefficients[:-1]):
        total = madd(total, x, coefficient).named("horner")
    return total


@cache
def parameters(recipe: Recipe) -> list[str]:
    return list(inspect.signature(recipe).parameters)


@cache
def results(recipe: Recipe, wide: bool = False) -> tuple[Node, ...]:
    """In terms of an input node for each parameter."""
    made = recipe(*(Node("input", name=name, wide=wide) for name in parameters(recipe)))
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


def c_type(current: Node) -> str:
    return "wide" if current.wide else "vec"


def pattern_of(value: float, wide: bool) -> int:
    return int.from_bytes(struct.pack("<d", value), "little") if wide else float32.to_bits(value)


def spelling(spec: Spec, current: Node, operands: list[str]) -> str:
    prefix = c_type(current)
    match current.operation:
        case "input":
            return current.name
        case "call" if current.callee:
            return f"apply_{current.callee.__name__}({', '.join(operands)})"
        case "constant" if math.isfinite(current.value):
            digits = current.value if current.wide else float32.shortest(current.value) + "F"
            return f"{prefix}_broadcast({digits})"
        case "constant":
            return f"{prefix}_bits({pattern_of(current.value, current.wide):#x})"
        case "bits":
            return f"{prefix}_bits({int(current.value):#x})"
        case "madd" if spec.fused:
            return "vec_fma({}, {}, {})".format(*operands)
        case "madd":
            return "vec_add(vec_multiply({}, {}), {})".format(*operands)
        case "if_less" if not current.wide and operands[2:] == operands[:2]:
            return "vec_lesser({}, {})".format(*operands[2:])
        case "if_less" if not current.wide and operands[2:] == operands[1::-1]:
            return "vec_greater({}, {})".format(*operands[2:])
        case "shift_left" | "shift_right" | "two_over_pi":
            operands = [*operands, str(current.value)]
    return f"{prefix}_{current.operation}({', '.join(operands)})"


def to_expression(spec: Spec, root: Node, known: Mapping[Node, str] | None = None) -> str:
    """One C expression, for a short formula. `known` gives the text of some of its nodes."""
    if known and root in known:
        return known[root]
    return spelling(spec, root, [to_expression(spec, operand, known) for operand in root.operands])


def to_block(
    roots: Sequence[Node], spell: Callable[[Node, list[str]], str], number: str, names: list[str]
) -> tuple[list[str], list[str]]:
    """Statements, and each root's text. Nodes that have a name or several uses are declared, as a
    `number` unless they are wide. `names` are in use already."""
    nodes = in_order(*roots)
    uses = Counter(operand for current in nodes for operand in current.operands)
    taken = Counter(names)

    def declare(current: Node, value: str, text: dict[Node, str]) -> str:
        stem = current.name or ("chosen" if current.rare else "shared")
        taken[stem] += 1
        text[current] = stem if taken[stem] == 1 else f"{stem}_{taken[stem]}"
        return f"{'wide' if current.wide else number} {text[current]} = {value};"

    def branch(test: tuple[Node, ...], text: dict[Node, str]) -> Iterator[str]:
        choices = [each for each in nodes if each.rare and each.operands[:2] == test]
        for operand in *test, *(choice.operands[3] for choice in choices):
            yield from define(operand, text)
        for choice in choices:
            yield declare(choice, text[choice.operands[3]], text)
        a, b = map(text.__getitem__, test)
        yield f"if ({c_type(test[0])}_any_less({a}, {b})) {{"
        inside = dict(text)
        for choice in choices:
            then, name = choice.operands[2], text[choice]
            yield from ("  " + line for line in define(then, inside))
            yield f"  {name} = {spell(choice, [a, b, inside[then], name])};"
        yield "}"

    def define(current: Node, text: dict[Node, str]) -> Iterator[str]:
        if current in text:
            return
        if current.rare:
            yield from branch(current.operands[:2], text)
            return
        for operand in current.operands:
            yield from define(operand, text)
        text[current] = spell(current, [text[operand] for operand in current.operands])
        if current.operands and (current.name or uses[current] > 1):
            yield "const " + declare(current, text[current], text)

    outermost: dict[Node, str] = {}
    statements = [line for root in roots for line in define(root, outermost)]
    return statements, [outermost[root] for root in roots]


def to_statements(spec: Spec, formula: Formula, wide: bool = False) -> list[str]:
    """A function body."""
    roots = results(formula, wide)
    statements, texts = to_block(roots, partial(spelling, spec), "vec", parameters(formula))
    return [*statements, f"return {texts[-1]};"]
