"""The tree's types and C text, and the proof's reasoning checked against plain numbers."""

import operator
import random
from contextlib import suppress
from itertools import product

import pytest

from gen import indices, terms
from gen.c_types import ADDRESS, FLOAT
from gen.errors import ProofError
from gen.evaluator import Evaluator, Pointer
from gen.expressions import Primitive, Variable, floats, index, vector
from gen.primitives import vec_add, vec_load, vec_store, vec_zero
from gen.printer import to_c
from gen.statements import Assign, Declare, For, If, Let

K, P, V, X = index("k"), index("p"), vector("v"), floats("x")


@pytest.mark.parametrize(
    ("build", "why"),
    [
        (lambda: V + V, "takes size_t, not vec"),
        (lambda: X[0] * 2, "takes size_t, not float"),
        (lambda: X + X, r"takes size_t, not const float \*"),
        (lambda: K[0], "takes a pointer"),
        (lambda: Variable("ahead", ADDRESS) > 0, "takes size_t, not uintptr_t"),
        (lambda: vec_add(V, X[0]), "vec_add takes vec, not float"),
        (lambda: vec_add(V), "takes 2 arguments, not 1"),
        (lambda: vec_store(X, V), r"takes float \*, not const float \*"),
        (lambda: Let(K, vec_load(X)), "k takes size_t, not vec"),
        (lambda: For(P, 0, X, []), "for takes size_t"),
        (lambda: If(K, []), "if takes bool"),
        (lambda: min(K, P), "no value until the kernel runs"),
    ],
)
def test_a_node_of_the_wrong_types_cannot_be_built(build, why):
    with pytest.raises(TypeError, match=why):
        build()


def test_c_has_the_parentheses_that_the_tree_needs_and_no_more():
    assert to_c((X + K)[(P + 1) * 8 - (K - P % 4)]) == "(x + k)[(p + 1) * 8 - (k - p % 4)]"
    assert to_c(3 * (K // 2) + K * 3 // 2 + 0 * P > 1 * P) == "3 * (k / 2) + k * 3 / 2 > p"


@pytest.mark.parametrize(
    ("statements", "why"),
    [
        ([If(K > 0, [Declare(V, vec_zero())]), Assign(V, vec_zero())], "v, which is not declared"),
        ([Let(P, 0), For(P, 0, 2, [])], "declares p twice"),
        ([Let(V, vec_zero()), Let(P, index("v"))], "not declared as size_t"),
        ([For(P, 0, 2, [Assign(P, 5)])], "assigns to the constant p"),
    ],
)
def test_a_variable_has_one_block_and_one_type(statements, why):
    with pytest.raises(ProofError, match=why):
        Evaluator({"k": 1}).run(statements)


def test_a_new_primitive_sums_scalars_for_any_length():
    add = Primitive("add", (FLOAT, FLOAT), FLOAT, lambda _, a, b: terms.add(a, b))
    total, k = Variable("total", FLOAT), indices.unknown("k")
    x = Pointer("x", lambda p: terms.at("x", p) if indices.within(p, 2 * k) else None)
    thread = Evaluator({"k": k, "x": x, "start": terms.symbol("start")})
    loop = For(P, 0, K, [Assign(total, add(total, X[2 * P + 1]))])
    thread.run([Declare(total, Variable("start", FLOAT)), loop])
    assert terms.show(thread.value(total)) == "chain(x[1, 3 ...], k terms, onto start)"


@pytest.mark.parametrize("offsets", [[0, 0], [1, 0], [0, 2], [0, 1, 3]], ids=str)
def test_terms_that_are_not_evenly_spaced_are_no_chain(offsets):
    def turn(total, i):
        for offset in offsets:
            total = terms.add(total, terms.at("x", len(offsets) * i + offset))
        return total

    with pytest.raises(ProofError, match="does more than add the next terms"):
        terms.repeat(turn, indices.unknown("T"), terms.zero)


def test_what_is_decided_of_unknowns_holds_for_all_their_values():
    chance, decided = random.Random(1), 0
    t, r = indices.unknown("T"), indices.unknown("r", 4)
    unknowns = t, r, indices.unknown("i", t + r)
    values = [(t, r, i) for t, r in product([0, 1, 2, 9], range(4)) for i in range(t + r)]

    def polynomial():
        f = [chance.choice([-4, -1, 0, 0, 0, 1, 2, 4]) for _ in range(5)]
        return lambda t, r, i: f[0] * t + f[1] * r + f[2] * i + f[3] * t * i + f[4]

    def value_of(polynomial, at):
        for unknown, value in zip(unknowns, at, strict=True):
            factor, rest = indices.split(polynomial, unknown)
            polynomial = factor * value + rest
        return polynomial

    questions = [
        (indices.less, operator.lt),
        (indices.minimum, min),
        (lambda a, _: indices.divide(a, 4)[0], lambda a, _: a // 4),
        (lambda a, _: indices.divide(a, 4)[1], lambda a, _: a % 4),
    ]
    for _, (ask, plainly) in product(range(2000), questions):
        a, b = polynomial(), polynomial()
        with suppress(ProofError):
            answer = ask(a(*unknowns), b(*unknowns))
            decided += 1
            for at in values:
                assert a(*at) >= 0
                assert value_of(answer, at) == plainly(a(*at), b(*at))
    assert decided > 150
