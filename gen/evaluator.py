"""Runs the tree on unknowns: integers of gen/indices.py and floats of gen/terms.py.

One run stands for every value of the unknowns, so whatever depends on their values is refused.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress, repeat
from typing import Any, TypeAlias

from gen import statements as tree
from gen import terms
from gen.c_types import ADDRESS, FLOAT, VECTOR, Type
from gen.errors import ProofError
from gen.expressions import Binary, Call, Element, Operand, Variable
from gen.indices import Index, Polynomial, divide, less, positive, split, unknown, unsigned, within
from gen.statements import Statement


@dataclass(frozen=True)
class _Partial:
    """An element of a partial vector of unknown length. It may not exist, so only an access with
    the same start and length can reach it."""

    start: Index
    element: int
    count: Index

    def __str__(self) -> str:
        return f"{self.start + self.element}, if {self.element} < {self.count}"


Place: TypeAlias = Index | _Partial


@dataclass(frozen=True)
class Maybe:
    """A float near the end of a row of unknown length. It is there only if `exists` is 1."""

    exists: Index
    term: terms.Term


def _masked(cells: Callable[[Index], Any], place: _Partial) -> Any:
    """What a partial load gives, if it takes the element in just the cases where that exists."""
    taken = positive(place.count - place.element)
    if taken == 0:
        return terms.zero
    found = cells(place.start + place.element)
    if isinstance(found, Maybe):
        return terms.when(taken, found.term) if found.exists == taken else None
    return found if taken == 1 else None


@dataclass(frozen=True)
class Pointer:
    """Only the places in `cells` exist, and those that hold None may not be read. For memory of
    unknown size, `cells` is a function of the address, and cannot be written."""

    name: str
    cells: dict[Place, Any] | Callable[[Index], Any]
    address: Index = 0

    def __add__(self, offset: Index) -> "Pointer":
        if self is NULL:
            raise ProofError("moves a null pointer")
        return Pointer(self.name, self.cells, self.address + offset)

    def __sub__(self, offset: Index) -> "Pointer":
        return self + -1 * offset

    def read(self, count: Index, width: int = 0) -> list[Any]:
        wanted = places(self.address, count, width)
        if isinstance(self.cells, dict):
            values = list(map(self.cells.get, wanted))
        else:
            cell: Any = self.cells if isinstance(count, int) else partial(_masked, self.cells)
            values = list(map(cell, wanted))
        if None in values or Maybe in map(type, values):
            missing = (isinstance(value, Maybe | None) for value in values)
            raise ProofError(
                f"reads {self.name}[{next(compress(wanted, missing))}], which is not its to read"
            )
        return values

    def write(self, values: Sequence[terms.Term], count: Index) -> None:
        for place, value in zip(places(self.address, count, len(values)), values, strict=False):
            if not isinstance(self.cells, dict) or place not in self.cells:
                raise ProofError(f"writes {self.name}[{place}], which is not its to write")
            self.cells[place] = value


NULL = Pointer("NULL", {})


@cache
def places(address: Index, count: Index, width: int = 0) -> tuple[Place, ...]:
    """Those of `count` floats. An unknown count is that of a partial vector of `width`."""
    unsigned(count)
    if isinstance(count, int):
        return tuple(address + i for i in range(count))
    if not width:
        raise ProofError(f"cannot follow a copy of {count} floats")
    return tuple(_Partial(address, i, count) for i in range(width))


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: divide(a, b)[0],
    "%": lambda a, b: divide(a, b)[1],
    "<": less,
    ">": lambda a, b: less(b, a),
}


def turn_of(index: Variable, turns: Index) -> Polynomial:
    """How many turns a loop of unknown length has made."""
    return unknown(f"#{index.name}", turns)


@cache
def _before_turn(name: str, floats: int, turn: Polynomial) -> list[terms.Term]:
    return [terms.symbol(f"{name}[{i}] {turn}") for i in range(floats)]


def _assigned(statements: Sequence[Statement]) -> Iterator[Variable]:
    for node in statements:
        if isinstance(node, tree.For | tree.If):
            yield from _assigned(node.body)
        elif type(node) is tree.Assign:
            yield node.variable


class _ReturnError(ProofError):
    """It is an error unless Evaluator.call() catches it."""


class Evaluator:
    """One thread. `scope` has the values of the names that it does not declare: an Index, a Term,
    a list of Terms for a vector, or a Pointer."""

    def __init__(self, scope: Mapping[str, Any], width: int = 1, lanes: int = 1) -> None:
        self.scope, self.width, self.lanes = dict(scope), width, lanes
        self.types: dict[str, Type] = {}
        self.assignable: dict[str, bool] = {}
        self.turns: list[Polynomial] = []  # of the loops of unknown length that are running

    def value(self, node: Operand) -> Any:
        # Most of the generator's time is spent here, and `match` is slower.
        if type(node) is Variable:
            name, kind = node.name, node.type
            if name not in self.scope or self.types.setdefault(name, kind) is not kind:
                raise ProofError(f"uses {name}, which is not declared as {kind.name}")
            return self.scope[name]
        if type(node) is Call:
            values = list(map(self.value, node.arguments))
            for parameter, value in zip(node.primitive.parameters, values, strict=True):
                if parameter.writable:
                    self.check_write(value)
            return node.primitive.meaning(self, *values)
        if type(node) is Binary:
            return _OPERATORS[node.operator](self.value(node.left), self.value(node.right))
        if type(node) is Element:
            return (self.value(node.pointer) + self.value(node.offset)).read(1)[0]
        return node

    def check_write(self, target: Pointer) -> None:
        """One turn cannot stand for all if it leaves something in memory for the next."""
        if any(split(target.address, turn)[0] == 0 for turn in self.turns):
            raise ProofError(f"writes {target.name}[{target.address}] in every turn of a loop")

    def declare(self, variable: Variable, value: object, *, assignable: bool = False) -> None:
        if variable.name in self.scope:
            raise ProofError(f"declares {variable.name} twice")
        self.scope[variable.name], self.types[variable.name] = value, variable.type
        self.assignable[variable.name] = assignable

    def call(self, body: Sequence[Statement]) -> None:
        """Runs a whole function, which may return early."""
        with suppress(_ReturnError):
            self.run(body)

    def run(self, statements: Sequence[Statement]) -> None:
        for node in statements:
            match node:
                case tree.Declare(variable, value):
                    self.declare(variable, self.value(value), assignable=type(node) is tree.Declare)
                case tree.Assign(variable, value):
                    self.value(variable)  # it must be declared
                    if not self.assignable.get(variable.name):
                        raise ProofError(f"assigns to the constant {variable.name}")
                    self.scope[variable.name] = self.value(value)
                case Call():
                    self.value(node)
                case tree.Buffer(Variable(name) as variable, size):
                    self.declare(variable, Pointer(name, dict.fromkeys(range(size))))
                case tree.For():
                    self.loop(node)
                case tree.If(condition, body):
                    if (test := self.value(condition)) is not NULL and test:
                        self.block(body)
                case tree.Return():
                    kind = ProofError if self.turns else _ReturnError
                    raise kind("returns where not every case of the proof would")

    def block(self, body: Sequence[Statement]) -> None:
        outer = len(self.scope)
        self.run(body)
        while len(self.scope) > outer:
            self.scope.popitem()

    def loop(self, loop: tree.For) -> None:
        start, stop = unsigned(self.value(loop.start)), self.value(loop.stop)
        self.declare(loop.index, start)
        once = within(stop, start + loop.step + 1)
        if isinstance(loop, tree.Once) and not once:
            raise ProofError(f"may go from {start} to {stop} in more than one turn")
        if once and isinstance(turns := positive(stop - start), Polynomial):
            self.induce(loop, turns)
        elif once or isinstance(stop - start, int) or within(stop, start + 1):
            while less(self.value(loop.index), self.value(loop.stop)):
                self.block(loop.body)
                self.scope[loop.index.name] += loop.step
        else:
            self.induce(loop, divide(unsigned(stop - start) + loop.step - 1, loop.step)[0])
        del self.scope[loop.index.name]

    def induce(self, loop: tree.For, turns: Index) -> None:
        """Runs the body once: for any turn, and any values of the floats that it carries on."""
        turn = turn_of(loop.index, turns)
        carried = {}
        for variable in dict.fromkeys(_assigned(loop.body)):
            if variable.name in self.scope and variable.type != ADDRESS:
                if variable.type not in (FLOAT, VECTOR):
                    raise ProofError(f"changes {variable.name} in a loop of unknown length")
                initial = self._floats(variable)
                before = _before_turn(variable.name, len(initial), turn)
                carried[variable] = initial, before
                self._set_floats(variable, before)
        self.scope[loop.index.name] += turn * loop.step
        self.turns.append(turn)
        self.block(loop.body)
        self.turns.pop()
        for variable, (initial, before) in carried.items():
            each = before, self._floats(variable), repeat(turn), repeat(turns), initial
            self._set_floats(variable, list(map(terms.fold, *each)))

    def _floats(self, variable: Variable) -> list[terms.Term]:
        value = self.value(variable)
        return value if isinstance(value, list) else [value]

    def _set_floats(self, variable: Variable, values: list[terms.Term]) -> None:
        self.scope[variable.name] = values if variable.type == VECTOR else values[0]
