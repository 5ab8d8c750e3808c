"""Runs statements on symbols instead of numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from types import CodeType
from typing import Any, TypeAlias

from gen.errors import ProofError
from gen.statements import Assign, Buffer, Call, For, If, Statement

Term: TypeAlias = int
Vector: TypeAlias = list[Term]


class Terms:
    """Numbers expressions so that two are equal only if they differ by commutativity, or by adding
    +0. That can change nothing but the sign of a zero, which `canonical` drops."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[Any, ...], Term] = {}
        self.zero = self.symbol("+0")

    def _number(self, *expression: object) -> Term:
        return self._numbers.setdefault(expression, len(self._numbers))

    def symbol(self, name: str) -> Term:
        return self._number(name)

    def add(self, a: Term, b: Term) -> Term:
        if self.zero in (a, b):
            return b if a == self.zero else a
        return self._number("add", min(a, b), max(a, b))

    def multiply(self, a: Term, b: Term) -> Term:
        return self._number("multiply", min(a, b), max(a, b))

    def fma(self, a: Term, b: Term, c: Term) -> Term:
        if c == self.zero:
            return self.multiply(a, b)
        return self._number("fma", min(a, b), max(a, b), c)

    def canonical(self, a: Term) -> Term:
        return self._number("canonical", a)

    def show(self, term: Term, depth: int = 5) -> str:
        name, *operands = list(self._numbers)[term]
        if not operands:
            return str(name)
        if depth == 0:
            return "..."
        return f"{name}({', '.join(self.show(operand, depth - 1) for operand in operands)})"


@dataclass(frozen=True)
class Pointer:
    """Only the addresses in `cells` exist, and those that hold None may not be read."""

    name: str
    cells: dict[int, Term | None]
    address: int = 0

    def __add__(self, offset: int) -> "Pointer":
        return Pointer(self.name, self.cells, self.address + offset)

    def __sub__(self, offset: int) -> "Pointer":
        return self + -offset

    def __getitem__(self, offset: int) -> Term:
        term = self.cells.get(self.address + offset)
        if term is None:
            raise ProofError(
                f"reads {self.name}[{self.address + offset}], which is not its to read"
            )
        return term

    def read(self, count: int) -> Vector:
        return [self[offset] for offset in range(count)]

    def write(self, terms: Vector) -> None:
        for address, term in enumerate(terms, self.address):
            if address not in self.cells:
                raise ProofError(f"writes {self.name}[{address}], which is not its to write")
            self.cells[address] = term


def primitives(terms: Terms, width: int, lanes: int) -> dict[str, Any]:
    """The meaning of each function in an ISA's vector.h."""

    def each(operation: Callable[..., Term]) -> Callable[..., Vector]:
        return lambda *vectors: list(map(operation, *vectors))

    def blocks(size: int, odd: int, a: Vector, b: Vector) -> Vector:
        return [(b if i & size else a)[i & ~size | odd * size] for i in range(width)]

    def first(count: int) -> int:
        if not 1 <= count <= width:
            raise ProofError(f"takes the first {count} of {width} floats")
        return count

    meanings: dict[str, Any] = {
        "__builtins__": {},  # a name that no statement defines must not be Python's
        "vec_zero": lambda: [terms.zero] * width,
        "vec_broadcast": lambda value: [value] * width,
        "vec_bits": lambda pattern: [terms.symbol(hex(pattern))] * width,
        "vec_set": lambda *values: list(values),
        "vec_load": lambda p: p.read(width),
        "vec_load_repeated": lambda p: p.read(lanes) * (width // lanes),
        "vec_load_first": lambda p, count: p.read(first(count)) + [terms.zero] * (width - count),
        "vec_store": lambda p, v: p.write(v),
        "vec_store_first": lambda p, v, count: p.write(v[: first(count)]),
        "vec_add": each(terms.add),
        "vec_multiply": each(terms.multiply),
        "vec_fma": each(terms.fma),
        "vec_fma_element": lambda v, i, b, c: each(terms.fma)([v[i]] * width, b, c),
        "vec_canonical": each(terms.canonical),
        "sb_copy": lambda target, source, count: target.write(source.read(count)),
        "sb_min": min,
        "sb_fetch": lambda _address: None,
        "sb_stream": lambda _address: None,
        "sb_prefetch": lambda _address: None,
    }
    for size in (1 << bit for bit in range(width.bit_length() - 1)):
        meanings[f"vec_evens{size}"] = partial(blocks, size, 0)
        meanings[f"vec_odds{size}"] = partial(blocks, size, 1)
    return meanings


@cache
def _compiled(expression: str) -> CodeType:
    return compile(expression.replace("->", ".").replace("/", "//"), expression, "eval")


def evaluate(expression: str, scope: dict[str, Any]) -> Any:
    return eval(_compiled(expression), scope)


def run(statements: Sequence[Statement], scope: dict[str, Any]) -> None:
    for statement in statements:
        match statement:
            case Assign(name, value):
                scope[name] = evaluate(value, scope)
            case Buffer(name, size):
                scope[name] = Pointer(name, dict.fromkeys(range(size)))
            case Call(expression):
                evaluate(expression, scope)
            case For(index, start, stop, body, step):
                scope[index] = evaluate(start, scope)
                while scope[index] < evaluate(stop, scope):
                    run(body, scope)
                    scope[index] += step
            case If(condition, body):
                if evaluate(condition, scope):
                    run(body, scope)
