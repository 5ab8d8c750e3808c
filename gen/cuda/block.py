"""The functions that CUDA kernels call, and an evaluator that runs a block's threads in step.

runtime/cuda/support.cuh spells the functions.
"""

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache
from typing import Any, TypeAlias

from gen import statements as tree
from gen.c_types import FLOAT, FLOATS, INDEX, OUTPUT, VECTOR, VOID, Type
from gen.cuda.tiles import WARP
from gen.errors import ProofError
from gen.evaluator import Evaluator, Pointer
from gen.expressions import Binary, Call, Operand, Primitive, index

Value: TypeAlias = Hashable
WEIGHTS = Type("const Weight *", FLOAT)
THREAD = index("thread")


class Expressions:
    """Floats as nested tuples. A block has too many for gen/terms.py, and needs only one law: the
    operands of an addition commute."""

    zero: Value = "+0"

    def add(self, a: Value, b: Value) -> Value:
        return "add", frozenset((a, b))

    def multiply(self, a: Value, b: Value) -> Value:
        return "multiply", a, b

    def fma(self, a: Value, b: Value, c: Value) -> Value:
        return "fma", a, b, c

    def canonical(self, a: Value) -> Value:
        return "canonical", a


MATH = Expressions()
_ARITHMETIC: dict[str, Callable[..., Value]] = {
    "vec_add": MATH.add,
    "vec_multiply": MATH.multiply,
    "vec_fma": MATH.fma,
}
_OPERATORS = {
    "+": operator.add,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
}


class Block(Evaluator):
    """Every value but a literal is a list with an item for each thread. There are no loops and no
    branches, so what is shown of one turn holds for every turn."""

    def __init__(self, scope: Mapping[str, Any], threads: int, sums: Iterable[str] = ()) -> None:
        """Of the names in `scope`, only the `sums` may be assigned."""
        super().__init__({THREAD.name: list(range(threads)), **scope}, threads)
        self.assignable |= dict.fromkeys(sums, True)

    def each(self, value: Any) -> list[Any]:
        return value if isinstance(value, list) else [value] * self.width

    def value(self, node: Operand) -> Any:
        match node:
            case Binary(sign, left, right):
                operands = self.each(self.value(left)), self.each(self.value(right))
                return list(map(_OPERATORS[sign], *operands))
            case Call(primitive, arguments) if primitive.name in _ARITHMETIC:
                return list(map(_ARITHMETIC[primitive.name], *map(self.value, arguments)))
            case Call(primitive) if primitive.name == "vec_zero":
                return [MATH.zero] * self.width
        return super().value(node)

    def run(self, statements: Any) -> None:
        if any(isinstance(node, tree.For | tree.If) for node in statements):
            raise ProofError("has a loop or a branch where its threads must keep in step")
        super().run(statements)


@cache
def floats_of(count: int) -> Type:
    return Type(f"const sb_floats<{count}> ", VECTOR)


@cache
def load(count: int) -> Primitive:
    """So many neighbours from shared memory, in one instruction. 16-bit weights are widened."""

    def meaning(on: Block, pointers: list[Pointer]) -> Pointer:
        if any(not isinstance(p.address, int) or p.address % count for p in pointers):
            raise ProofError(f"loads {count} floats that are not aligned")
        columns = zip(*(p.read(count) for p in pointers), strict=True)
        return Pointer("loaded", dict(enumerate(map(list, columns))))

    return Primitive(f"sb_load<{count}>", (FLOATS,), floats_of(count), meaning)


def _exchange(on: Block, values: list[Value], mask: int) -> list[Value]:
    if not 0 < mask < WARP:
        raise ProofError("exchanges values with another warp")
    return [values[thread ^ mask] for thread in range(on.width)]


def _store_if_zero(on: Block, tests: Any, pointers: list[Pointer], values: list[Value]) -> None:
    for test, pointer, value in zip(on.each(tests), pointers, values, strict=True):
        if test == 0:
            if isinstance(pointer.cells, dict) and pointer.cells.get(pointer.address) is not None:
                raise ProofError(f"two threads write {pointer.name}[{pointer.address}]")
            pointer.write([value], 1)  # type: ignore[list-item]


# The value that the thread has whose number differs in the bits of a mask.
exchange = Primitive("sb_exchange", (VECTOR, INDEX), VECTOR, _exchange)
store_if_zero = Primitive("sb_store_if_zero", (INDEX, OUTPUT, VECTOR), VOID, _store_if_zero)
xor = Primitive(
    "sb_xor", (INDEX, INDEX), INDEX, lambda on, a, b: list(map(operator.xor, a, on.each(b)))
)
