"""Integers that the proof does not know, as polynomials in unknowns that are at least 0.

A question about them is answered only if the answer is the same for all values of the unknowns.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import TypeAlias

from gen.errors import ProofError

_Monomial: TypeAlias = tuple[int, ...]  # positions in _UNKNOWNS, ascending
_Part: TypeAlias = tuple[_Monomial, int]  # with its coefficient


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Never a mere constant, which is an int. Equal ones are one object, from _polynomial()."""

    parts: frozenset[_Part]

    def __add__(self, other: "Index") -> "Index":
        return _sum(self, other)

    def __mul__(self, other: "Index") -> "Index":
        return _product(self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: "Index") -> "Index":
        return self + -1 * other

    def __rsub__(self, other: int) -> "Index":
        return -1 * self + other

    def __str__(self) -> str:
        named = [([_UNKNOWNS[u][0] for u in of], factor) for of, factor in self.parts]
        named.sort(key=lambda part: (not part[0], part))  # the constant last
        words = ["*".join(of if of and f == 1 else [str(f), *of]) for of, f in named]
        return " + ".join(words).replace("+ -", "- ")


Index: TypeAlias = Polynomial | int
# Names and bounds. A bound can mention only earlier unknowns.
_UNKNOWNS: list[tuple[str, Index | None]] = []


_polynomial = cache(Polynomial)


@cache
def unknown(name: str, below: Index | None = None) -> Polynomial:
    _UNKNOWNS.append((name, below))
    return _polynomial(frozenset({((len(_UNKNOWNS) - 1,), 1)}))


def _parts(index: Index) -> Iterable[_Part]:
    return [((), index)] if isinstance(index, int) else index.parts


def _collect(parts: Iterable[_Part]) -> Index:
    factors: Counter[_Monomial] = Counter()
    for monomial, factor in parts:
        factors[monomial] += factor
    kept = frozenset(part for part in factors.items() if part[1])
    return _polynomial(kept) if any(monomial for monomial, _ in kept) else factors[()]


@cache
def _sum(a: Index, b: Index) -> Index:
    return _collect([*_parts(a), *_parts(b)])


@cache
def _product(a: Index, b: Index) -> Index:
    pairs = product(_parts(a), _parts(b))
    return _collect((tuple(sorted(m + n)), f * g) for (m, f), (n, g) in pairs)


@cache
def constant_of(index: Index) -> int:
    return dict(_parts(index)).get((), 0)


@cache
def split(index: Index, by: Polynomial) -> tuple[Index, Index]:
    """`index` as factor * by + rest, where the rest is free of the unknown `by`."""
    (((u,), _),) = by.parts
    factor = _collect(
        (m[: m.index(u)] + m[m.index(u) + 1 :], f) for m, f in _parts(index) if u in m
    )
    return factor, index - factor * by


@cache
def _never_negative(index: Index) -> bool:
    """Moves the latest unknown to whichever end of its range makes `index` least."""
    if isinstance(index, int):
        return index >= 0
    latest = max(u for monomial, _ in index.parts for u in monomial)
    factor, rest = split(index, _polynomial(frozenset({((latest,), 1)})))
    if _never_negative(factor):
        return _never_negative(rest)
    below = _UNKNOWNS[latest][1]
    if below is None or not _never_negative(-1 * factor):
        return False
    return _never_negative(rest + factor * (below - 1))


@cache
def within(index: Index, count: Index) -> bool:
    """Whether 0 <= index < count for certain."""
    return _never_negative(index) and _never_negative(count - 1 - index)


@cache
def unsigned(index: Index) -> Index:
    """A size_t wraps, so C compares and divides as we do only above zero."""
    if not _never_negative(index):
        raise ProofError(f"cannot show that {index} is at least 0")
    return index


def less(a: Index, b: Index) -> bool:
    if within(unsigned(a), unsigned(b)):
        return True
    if _never_negative(a - b):
        return False
    raise ProofError(f"cannot decide whether {a} < {b}")


def positive(index: Index) -> Index:
    """1 if index > 0, or else 0. It is an unknown of its own if it can be either."""
    if _never_negative(index - 1) or _never_negative(-1 * index):
        return int(_never_negative(index - 1))
    return unknown(f"({index} > 0)", 2)


def minimum(a: Index, b: Index) -> Index:
    return a if within(a, b + 1) or less(a, b) else b


@cache
def divide(index: Index, divisor: Index) -> tuple[Index, Index]:
    """The quotient and the remainder."""
    if not isinstance(divisor, int):
        raise ProofError(f"cannot divide by {divisor}")
    whole = _collect(
        (m, f // divisor) for m, f in _parts(unsigned(index)) if not m or not f % divisor
    )
    for quotient in (whole, whole + 1):
        if within(remainder := index - quotient * divisor, divisor):
            return quotient, remainder
    raise ProofError(f"cannot divide {index} by {divisor}")
