"""Plants faults in kernels, to show that the proof finds them."""

from dataclasses import replace
from itertools import product

import pytest

from gen import proof
from gen.errors import ProofError
from gen.isa import all_isas
from gen.kernels import broadcast, dot, paired, stencil
from gen.kernels.sequence_sum import SUMMANDS, sequence_sum_kernel
from gen.kernels.transpose import transpose_block
from gen.spec import CHOICES, Spec, Tile
from gen.statements import Assign, Call, Comment, For, If

SPEC = Spec(8, "fused", "halving", "ascending", (Tile(4, 2),))
ISAS = {isa.name: isa for isa in all_isas()}
# One of each width: ISAs of one width differ only in spelling.
WIDTHS = [ISAS[name] for name in ("scalar", "neon", "avx2", "avx512")]


class Dot:
    def build(spec, isa):
        return dot.dot_kernel(spec, isa, Tile(4, 2))

    def prove(spec, isa, statements):
        proof.prove_dot(spec, isa, Tile(4, 2), statements)


class Broadcast:
    def tile(isa):
        return Tile(2 * isa.width, min(2, isa.width))

    def build(spec, isa):
        return broadcast.broadcast_kernel(spec, isa, Broadcast.tile(isa))

    def prove(spec, isa, statements):
        proof.prove_broadcast(spec, isa, Broadcast.tile(isa), statements)


class Stencil:
    def build(spec, _isa):
        return [statement for part in stencil.stencil_kernel(spec) for statement in part]

    def prove(spec, isa, statements):
        proof.prove_stencil(spec, isa, proof.lengths(spec), statements)


class Paired:
    def build(spec, isa):
        return paired.paired_kernel(spec, isa, Broadcast.tile(isa), direct=True)

    def prove(spec, isa, statements):
        proof.prove_broadcast(spec, isa, Broadcast.tile(isa), statements, direct=True)


class Depthwise:
    def build(spec, isa):
        return [statement for part in stencil.stencil_kernel(spec, isa.width) for statement in part]

    def prove(spec, isa, statements):
        proof.prove_depthwise(spec, isa, proof.lengths(spec), statements)


every_form = pytest.mark.parametrize("form", [Dot, Broadcast, Paired, Stencil, Depthwise])
every_width = pytest.mark.parametrize("isa", WIDTHS, ids=lambda isa: isa.name)


def edited(statements, old, new):
    """Replaces text in every expression."""

    def edit(value):
        if isinstance(value, list):
            return [replace(s, **{name: edit(v) for name, v in vars(s).items()}) for s in value]
        return value.replace(old, new) if isinstance(value, str) else value

    result = edit(statements)
    assert result != statements
    return result


def with_one_dropped(statements):
    """Each way of leaving out one statement that computes or stores a vector."""
    for i, statement in enumerate(statements):
        before, after = statements[:i], statements[i + 1 :]
        if isinstance(statement, For | If):
            for body in with_one_dropped(statement.body):
                yield [*before, replace(statement, body=body), *after]
        elif isinstance(statement, Assign | Call) and "vec_" in str(statement):
            yield [*before, Comment("dropped"), *after]


@every_form
@every_width
def test_kernels_are_proven_for_every_order(form, isa):
    for choices in product(*CHOICES.values()):
        spec = Spec(*choices, tiles=())
        # Tail and multiply-add are independent of the tree, so they take turns.
        if (spec.tail == "ascending") == spec.fused:
            form.prove(spec, isa, form.build(spec, isa))


@every_form
@every_width
@pytest.mark.parametrize(
    "fault", [{"tail": "descending"}, {"multiply_add": "separate"}, {"lanes": 16}], ids=str
)
def test_a_kernel_for_another_order_is_caught(form, isa, fault):
    with pytest.raises(ProofError):
        form.prove(SPEC, isa, form.build(replace(SPEC, **fault), isa))


@every_width
@pytest.mark.parametrize("form", [Dot, Paired, Stencil, Depthwise])
@pytest.mark.parametrize("tree", ["pairwise", "sequential"])
def test_another_tree_is_caught(form, isa, tree):
    with pytest.raises(ProofError, match="but the spec says"):
        form.prove(SPEC, isa, form.build(replace(SPEC, horizontal_sum=tree), isa))


@pytest.mark.parametrize(
    ("table", "wrong"),
    [("chain_of_lane", list(range(8))), ("joins_after_chain", [0, 1, 1, 1, 1, 1, 1, 1])],
)
def test_another_walk_of_the_tree_is_caught(table, wrong, monkeypatch):
    monkeypatch.setattr(broadcast, table, lambda _: wrong)
    with pytest.raises(ProofError, match="but the spec says"):
        Broadcast.prove(SPEC, ISAS["avx2"], Broadcast.build(SPEC, ISAS["avx2"]))


@every_width
@pytest.mark.parametrize("form", [Dot, Stencil])
def test_a_k_padded_by_reading_on_is_caught(form, isa):
    with pytest.raises(ProofError, match="with k = 1"):
        form.prove(SPEC, isa, edited(form.build(SPEC, isa), "k - k % 8", "(k + 7) / 8 * 8"))


def test_a_k_padded_with_zeros_is_caught():
    isa = ISAS["avx2"]
    padded = edited(Dot.build(SPEC, isa), "k - k % 8", "(k + 7) / 8 * 8")
    padded = edited(
        edited(padded, "vec_load(", "vec_load_first("), "+ p)", "+ p, sb_min(8, k - p))"
    )
    with pytest.raises(ProofError, match="but the spec says"):
        Dot.prove(SPEC, isa, padded)


@every_form
@every_width
def test_an_output_that_is_not_canonical_is_caught(form, isa):
    with pytest.raises(ProofError, match="but the spec says"):
        form.prove(SPEC, isa, edited(form.build(SPEC, isa), "vec_canonical", ""))


@every_form
def test_every_vector_statement_is_needed_for_the_proof(form):
    variants = list(with_one_dropped(form.build(SPEC, ISAS["avx2"])))
    assert len(variants) >= 2 * SPEC.lanes
    for statements in variants:
        with pytest.raises(ProofError):
            form.prove(SPEC, ISAS["avx2"], statements)


def test_a_wrong_shuffle_is_caught():
    isa = ISAS["avx512"]
    with pytest.raises(ProofError, match="but the spec says"):
        Dot.prove(SPEC, isa, edited(Dot.build(SPEC, isa), "vec_odds2", "vec_odds1"))
    with pytest.raises(ProofError, match="does not transpose"):
        proof.prove_transpose(SPEC, isa, edited(transpose_block(isa), "vec_odds2", "vec_odds1"))


def test_a_store_past_the_edge_is_caught():
    isa = ISAS["avx2"]
    with pytest.raises(ProofError, match="not its to write"):
        Broadcast.prove(SPEC, isa, edited(Broadcast.build(SPEC, isa), "), last)", "), 8)"))


def test_swapped_operands_are_the_same_expression():
    isa = ISAS["avx2"]
    Dot.prove(SPEC, isa, edited(Dot.build(SPEC, isa), "xv0, wv0", "wv0, xv0"))


@every_width
@pytest.mark.parametrize("tile", [Tile(5, 3), Tile(16, 1), Tile(3, 7)], ids=str)
def test_any_tile_is_proven(isa, tile):
    proof.prove_dot(SPEC, isa, tile, dot.dot_kernel(SPEC, isa, tile))


every_summand = pytest.mark.parametrize("of", SUMMANDS)


@every_summand
@every_width
def test_sequence_sums_are_proven_for_every_order(of, isa):
    for choices in product(*CHOICES.values()):
        spec = Spec(*choices, tiles=())
        proof.prove_sequence_sum(spec, isa, of, sequence_sum_kernel(spec, isa, of))


@every_width
@pytest.mark.parametrize(
    ("of", "fault"),
    [
        ("squares", {"multiply_add": "separate"}),
        *product(SUMMANDS, [{"horizontal_sum": "pairwise"}, {"horizontal_sum": "sequential"}]),
        *product(SUMMANDS, [{"lanes": 16}]),
    ],
    ids=str,
)
def test_a_sequence_sum_for_another_order_is_caught(of, isa, fault):
    statements = sequence_sum_kernel(replace(SPEC, **fault), isa, of)
    with pytest.raises(ProofError):
        proof.prove_sequence_sum(SPEC, isa, of, statements)


@every_width
@pytest.mark.parametrize(
    ("of", "old", "new"),
    [
        ("values", "n - n % 8", "(n + 7) / 8 * 8"),
        ("values", "body < n", "body + 1 < n"),
        ("squares", "n - body)", "n - body - 1)"),
        ("squares", "x + body", "x"),
        ("exponentials", "vec_bits(0xff800000)", "vec_zero()"),
        ("exponentials", "apply_exp", ""),
    ],
)
def test_a_sequence_sum_with_wrong_terms_is_caught(isa, of, old, new):
    statements = edited(sequence_sum_kernel(SPEC, isa, of), old, new)
    with pytest.raises(ProofError):
        proof.prove_sequence_sum(SPEC, isa, of, statements)


@every_summand
def test_every_vector_statement_of_a_sequence_sum_is_needed(of):
    isa = ISAS["avx2"]
    variants = list(with_one_dropped(sequence_sum_kernel(SPEC, isa, of)))
    assert len(variants) >= 6
    for statements in variants:
        with pytest.raises(ProofError):
            proof.prove_sequence_sum(SPEC, isa, of, statements)
