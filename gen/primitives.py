"""The functions that kernels call: name, parameters, result and meaning.

gen/isa/ spells those of vectors, and kernel_support.h the rest. Any module may define more.
"""

from collections.abc import Callable
from functools import cache, partial

from gen import terms
from gen.c_types import ADDRESS, FLOAT, FLOATS, INDEX, OUTPUT, VECTOR, VOID
from gen.errors import ProofError
from gen.evaluator import Evaluator, Pointer
from gen.expressions import Call, Expression, Primitive
from gen.indices import Index, minimum, within
from gen.terms import Term


def _each(name: str, operands: int, operation: Callable[..., Term]) -> Primitive:
    return Primitive(name, (VECTOR,) * operands, VECTOR, lambda _, *v: list(map(operation, *v)))


def _partial(on: Evaluator, count: Index) -> Index:
    if not within(count - 1, on.width):
        raise ProofError(f"takes the first {count} of {on.width} floats")
    return count


def _load_first(on: Evaluator, p: Pointer, count: Index) -> list[Term]:
    return (p.read(_partial(on, count), on.width) + [terms.zero] * on.width)[: on.width]


def _load_some(on: Evaluator, p: Pointer, count: int) -> list[Term]:
    return (p.read(_partial(on, count)) + p.read(1) * on.width)[: on.width]


vec_zero = Primitive("vec_zero", (), VECTOR, lambda on: [terms.zero] * on.width)
vec_broadcast = Primitive("vec_broadcast", (FLOAT,), VECTOR, lambda on, a: [a] * on.width)
vec_load = Primitive("vec_load", (FLOATS,), VECTOR, lambda on, p: p.read(on.width))
vec_load_first = Primitive("vec_load_first", (FLOATS, INDEX), VECTOR, _load_first)
vec_load_repeated = Primitive(
    "vec_load_repeated", (FLOATS,), VECTOR, lambda on, p: p.read(on.lanes) * (on.width // on.lanes)
)
vec_store = Primitive("vec_store", (OUTPUT, VECTOR), VOID, lambda on, p, v: p.write(v, on.width))
vec_store_first = Primitive(
    "vec_store_first",
    (OUTPUT, VECTOR, INDEX),
    VOID,
    lambda on, p, v, n: p.write(v, _partial(on, n)),
)
vec_add = _each("vec_add", 2, terms.add)
vec_multiply = _each("vec_multiply", 2, terms.multiply)
vec_fma = _each("vec_fma", 3, terms.fma)
vec_fma_element = Primitive(
    "vec_fma_element",
    (VECTOR, INDEX, VECTOR, VECTOR),
    VECTOR,
    lambda on, v, i, b, c: vec_fma.meaning(on, [v[i]] * on.width, b, c),
)
vec_canonical = _each("vec_canonical", 1, terms.canonical)
# The activations that cost less in a tile than in a pass of their own. formulas.h has them.
ACTIVATIONS = {op: _each(f"apply_{op}", 1, partial(terms.apply, op)) for op in ("relu", "relu6")}
# These two are in templates/sums.h.j2.
vec_load_some = Primitive("vec_load_some", (FLOATS, INDEX), VECTOR, _load_some)
vec_first = Primitive(
    "vec_first", (VECTOR, INDEX, VECTOR), VECTOR, lambda _, v, n, rest: v[:n] + rest[n:]
)

sb_copy = Primitive(
    "sb_copy", (OUTPUT, FLOATS, INDEX), VOID, lambda _, a, b, n: a.write(b.read(n), n)
)
sb_min = Primitive("sb_min", (INDEX, INDEX), INDEX, lambda _, a, b: minimum(a, b))
sb_fetch = Primitive("sb_fetch", (FLOATS,), VOID, lambda *_: None)
sb_fetch_far = Primitive("sb_fetch_far", (FLOATS,), VOID, lambda *_: None)
sb_stream = Primitive("sb_stream", (FLOATS,), VOID, lambda *_: None)
sb_prefetch = Primitive("sb_prefetch", (ADDRESS,), VOID, lambda *_: None)
sb_prefetch_far = Primitive("sb_prefetch_far", (ADDRESS,), VOID, lambda *_: None)


def vec_set(*elements: Expression) -> Call:
    return Primitive("vec_set", (FLOAT,) * len(elements), VECTOR, lambda _, *v: list(v))(*elements)


@cache
def shuffle(size: int, odd: bool) -> Primitive:
    """Alternates the even-numbered blocks of `size` floats of two vectors, or the odd ones."""

    def meaning(on: Evaluator, a: list[Term], b: list[Term]) -> list[Term]:
        return [(b if i & size else a)[i & ~size | odd * size] for i in range(on.width)]

    return Primitive(f"vec_{'odds' if odd else 'evens'}{size}", (VECTOR, VECTOR), VECTOR, meaning)
