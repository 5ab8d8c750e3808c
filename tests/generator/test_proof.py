"""Plants faults in kernels, to show that the proof finds them."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import pytest

from gen import proof
from gen.c_types import FLOATS, OFFSETS, VECTOR
from gen.errors import ProofError
from gen.expressions import Call, Variable, floats, index, vector
from gen.isa import all_isas
from gen.kernels import broadcast, direct, dot, paired, schedule, stencil
from gen.kernels.sequence_sum import across_kernel, along_kernel, rows_together, terms_of_row
from gen.kernels.steps import BODY, EXTENDED, PAUSE, RESUME, STEPS, STRIP, K, P, field
from gen.kernels.transpose import transpose_block
from gen.kernels.weights import HALVES
from gen.primitives import (
    ACTIVATIONS,
    sb_copy,
    sb_min,
    shuffle,
    vec_add,
    vec_canonical,
    vec_first,
    vec_fma,
    vec_load,
    vec_load_first,
    vec_store,
    vec_store_first,
    vec_zero,
)
from gen.printer import to_c
from gen.spec import CHOICES, Spec, Tile
from gen.statements import Assign, Comment, Declare, For, If, Let, Once

SPEC = Spec(8, "fused", "halving", "ascending", (Tile(4, 2),))
ISAS = {isa.name: isa for isa in all_isas()}
AVX2 = ISAS["avx2"]
# One of each width: ISAs of one width differ only in spelling.
WIDTHS = [ISAS[name] for name in ("scalar", "neon", "avx2", "avx512")]
N = index("n")


class Form(NamedTuple):
    name: str
    build: Callable
    prove: Callable
    length: Variable = K


def tiled(name, build, prove, tile=None, **options):
    def of(isa):
        return tile or Tile(2 * isa.width, min(2, isa.width))

    return Form(
        name,
        lambda spec, isa: build(spec, isa, of(isa), **options),
        lambda spec, isa, kernel: prove(spec, isa, of(isa), kernel, **options),
    )


def stenciled(name, channels, vectors):
    def build(spec, isa):
        return [s for part in stencil.stencil_kernel(spec, channels(isa), vectors) for s in part]

    return Form(
        name,
        build,
        lambda spec, isa, kernel: proof.prove_stencil(spec, isa, kernel, channels(isa), vectors),
    )


def summed(name, squares):
    def build(spec, isa):
        return along_kernel(spec, isa, rows_together(SPEC, isa), squares=squares)

    def prove(spec, isa, kernel):
        proof.prove_sum_along(spec, isa, kernel, rows_together(SPEC, isa), squares=squares)

    return Form(name, build, prove, N)


DOT = tiled("dot", dot.dot_kernel, proof.prove_dot, Tile(4, 2))
LONE_ROW = tiled("lone_row", dot.dot_kernel, proof.prove_dot, Tile(2, 1))
BROADCAST = tiled("broadcast", broadcast.broadcast_kernel, proof.prove_broadcast)
PANELS = tiled("panels", broadcast.broadcast_kernel, proof.prove_broadcast, in_panels="ab")
PAIRED = tiled("paired", paired.paired_kernel, proof.prove_paired, direct=False)
PAIRED_ROWS = tiled("paired_rows", paired.paired_kernel, proof.prove_paired, direct=True)
DIRECT = tiled("direct", direct.direct_kernel, proof.prove_direct)
EXTENDED_PAIRED = tiled(
    "extended", paired.paired_kernel, proof.prove_paired, direct=True, extended=True
)
PASS = tiled(
    "pass", broadcast.broadcast_kernel, proof.prove_broadcast, in_panels="b", only_passes=True
)
SWEEP = tiled("sweep", broadcast.sweep_kernel, proof.prove_sweep)
STENCIL = stenciled("stencil", lambda _: 1, vectors=1)
DEPTHWISE = stenciled("depthwise", lambda isa: isa.width, vectors=2)
PRODUCTS = [DOT, LONE_ROW, BROADCAST, PANELS, PAIRED, PAIRED_ROWS, DIRECT, STENCIL, DEPTHWISE]
VALUES, SQUARES = summed("values", False), summed("squares", True)
ACROSS = Form(
    "across", partial(across_kernel, squares=True), partial(proof.prove_sum_across, squares=True), N
)
SUMS = [VALUES, SQUARES, ACROSS]


def each(*forms):
    return pytest.mark.parametrize("form", forms, ids=lambda form: form.name)


every_form = each(*PRODUCTS, *SUMS)
every_width = pytest.mark.parametrize("isa", WIDTHS, ids=lambda isa: isa.name)


def rewritten(kernel, rule):
    """Puts every node through `rule`, from the leaves up."""

    def visit(node):
        if isinstance(node, list | tuple):
            return rule(type(node)(map(visit, node)))
        if is_dataclass(node) and not isinstance(node, Variable):
            children = [f.name for f in fields(node) if f.name != "primitive"]
            node = replace(node, **{name: visit(getattr(node, name)) for name in children})
        return rule(node)

    result = visit(kernel)
    assert result != kernel
    return result


def swap(old, new):
    return lambda node: new if node == old else node


def calls(primitive, new):
    """A rule that gives the arguments of each call to `new`."""
    return lambda n: new(*n.arguments) if isinstance(n, Call) and n.primitive == primitive else n


def refused(form, rule, why=None, isa=AVX2):
    kernel = rewritten(form.build(SPEC, isa), rule)
    with pytest.raises(ProofError, match=why):
        form.prove(SPEC, isa, kernel)


def with_one_changed(statements, change):
    """Each way of putting, for one statement, a list that `change` makes of it."""
    for i, statement in enumerate(statements):
        before, after = statements[:i], statements[i + 1 :]
        if (changed := change(statement)) is not None:
            yield [*before, *changed, *after]
        if isinstance(statement, For | If):
            for body in with_one_changed(statement.body, change):
                yield [*before, replace(statement, body=body), *after]


def refused_once_planted(form, change, why):
    *_, kernel = with_one_changed(form.build(SPEC, AVX2), change)
    with pytest.raises(ProofError, match=why):
        form.prove(SPEC, AVX2, kernel)


@each(DOT, LONE_ROW, BROADCAST, PAIRED_ROWS, DIRECT, STENCIL, DEPTHWISE, *SUMS)
@every_width
def test_kernels_are_proven_for_every_order(form, isa):
    for choices in product(*CHOICES.values()):
        spec = Spec(*choices, tiles=())
        # Tail and multiply-add are independent of the tree, so they take turns.
        if (spec.tail == "ascending") == spec.fused:
            form.prove(spec, isa, form.build(spec, isa))


@every_width
@pytest.mark.parametrize("tile", [Tile(5, 3), Tile(16, 1), Tile(3, 7)], ids=str)
def test_any_tile_is_proven(isa, tile):
    proof.prove_dot(SPEC, isa, tile, dot.dot_kernel(SPEC, isa, tile))


def test_swapped_operands_are_the_same_expression():
    swapped = calls(vec_fma, lambda a, b, c: vec_fma(b, a, c))
    DOT.prove(SPEC, AVX2, rewritten(DOT.build(SPEC, AVX2), swapped))


@every_width
@pytest.mark.parametrize(
    ("form", "fault"),
    [
        *product(PRODUCTS, [{"tail": "descending"}]),
        *product([*PRODUCTS, SQUARES], [{"multiply_add": "separate"}]),
        *product(PRODUCTS + SUMS, [{"lanes": 16}]),
    ],
    ids=lambda value: getattr(value, "name", str(value)),
)
def test_a_kernel_for_another_order_is_caught(form, isa, fault):
    with pytest.raises(ProofError):
        form.prove(SPEC, isa, form.build(replace(SPEC, **fault), isa))


@every_width
@each(
    DOT, LONE_ROW, PAIRED_ROWS, STENCIL, DEPTHWISE, *SUMS
)  # the others get their lanes from tables
@pytest.mark.parametrize("tree", ["pairwise", "sequential"])
def test_another_tree_is_caught(form, isa, tree):
    with pytest.raises(ProofError, match="but the spec says"):
        form.prove(SPEC, isa, form.build(replace(SPEC, horizontal_sum=tree), isa))


@pytest.mark.parametrize(
    ("table", "wrong"),
    [("chain_of_lane", list(range(8))), ("joins_after_chain", [0, 1, 1, 1, 1, 1, 1, 1])],
)
def test_another_walk_of_the_tree_is_caught(table, wrong, monkeypatch):
    monkeypatch.setattr(schedule, table, lambda _: wrong)
    with pytest.raises(ProofError, match="but the spec says"):
        BROADCAST.prove(SPEC, AVX2, BROADCAST.build(SPEC, AVX2))


@every_width
@each(DOT, STENCIL, VALUES)
def test_a_length_padded_by_reading_on_is_caught(form, isa):
    k = form.length
    refused(form, swap(k - k % 8, (k + 7) // 8 * 8), f"with {k.name} = 1: reads", isa)


def test_a_k_padded_with_zeros_is_caught():
    pad = swap(K - K % 8, (K + 7) // 8 * 8)
    mask = calls(vec_load, lambda p: vec_load_first(p, sb_min(8, K - P)))
    refused(DOT, lambda node: mask(pad(node)), "but the spec says")


@each(*PRODUCTS)
@every_width
def test_an_output_that_is_not_canonical_is_caught(form, isa):
    refused(form, calls(vec_canonical, lambda v: v), "but the spec says", isa)


@each(DOT, BROADCAST, PAIRED_ROWS, DIRECT, STENCIL, DEPTHWISE, *SUMS)
def test_every_vector_statement_is_needed_for_the_proof(form):
    def dropped(node):
        computes = isinstance(node, Assign) and node.variable.type == VECTOR
        stores = isinstance(node, Call) and node.primitive.name.startswith(("vec_", "sb_copy"))
        return [Comment("dropped")] if computes or stores else None

    kernels = list(with_one_changed(form.build(SPEC, AVX2), dropped))
    assert len(kernels) >= (6 if form in SUMS else 2 * SPEC.lanes)
    for kernel in kernels:
        with pytest.raises(ProofError):
            form.prove(SPEC, AVX2, kernel)


@every_width
@each(DOT, BROADCAST, DIRECT, EXTENDED_PAIRED)
@pytest.mark.parametrize("error", [0, -1, 1], ids=["none", "one too few", "one too many"])
def test_a_wrong_count_of_last_terms_in_the_lanes_is_caught(form, isa, error):
    given = field("extended")
    wrong = given + sb_min(given, 1) if error > 0 else given - sb_min(given, 1 if error else given)
    refused(form, swap(Let(EXTENDED, given), Let(EXTENDED, wrong)), "zero-extended k", isa)


def test_a_multiply_add_that_is_fused_across_two_lanes_is_caught():
    """Below k = 8 a lane has one term at most, which its own chain would round."""
    lane0, lane4 = broadcast.sum_of(0, 0), broadcast.sum_of(0, 0, "lane4_")

    def into_lane0(node):
        is_last_term = type(node) is For and node.index == P
        if is_last_term and any(getattr(each, "variable", None) == lane4 for each in node.body):
            return rewritten(node, swap(lane4, lane0))
        return node

    refused(EXTENDED_PAIRED, into_lane0, "zero-extended k = 5")


@each(BROADCAST, PAIRED, DIRECT)
@pytest.mark.parametrize("bias", ["row_bias", "column_bias"])
def test_a_bias_that_is_added_after_the_residual_is_caught(form, bias):
    def reordered(node):
        if not isinstance(node, list):
            return node
        tests = [to_c(each.condition) if isinstance(each, If) else "" for each in node]
        if f"tile->{bias}" not in tests:
            return node
        first, last = tests.index(f"tile->{bias}"), tests.index("tile->row_bias") + 1
        return [*node[:first], *node[first + 1 : last + 1], node[first], *node[last + 1 :]]

    refused(form, reordered, "but the spec says")


@pytest.mark.parametrize("masked", ["x", "w"])
def test_last_terms_that_are_not_masked_in_both_rows_are_caught(masked):
    def unmasked(p, count):
        return vec_load_first(p, count) if masked in to_c(p) else vec_load(p)

    refused(DOT, calls(vec_load_first, unmasked), "zero-extended k.*reads")


def test_a_loop_that_is_printed_as_a_test_must_have_one_turn_at_most():
    def as_once(node):
        is_chain = type(node) is For and node.stop == BODY
        return Once(node.index, node.start, node.stop, node.body, node.step) if is_chain else node

    refused(DOT, as_once, "more than one turn")


def test_a_load_of_one_16_bit_type_takes_no_pointer_to_another():
    bfloat16, float16 = HALVES
    with pytest.raises(TypeError):
        bfloat16.load(Variable("w", float16.pointer))


def test_a_wrong_shuffle_is_caught():
    isa, wrong = ISAS["avx512"], calls(shuffle(2, True), shuffle(1, True))
    refused(DOT, wrong, "but the spec says", isa)
    with pytest.raises(ProofError, match="does not transpose"):
        proof.prove_transpose(isa, rewritten(transpose_block(isa), wrong))


@each(BROADCAST, PAIRED, STENCIL)
def test_a_store_past_the_edge_is_caught(form):
    whole = calls(vec_store_first, lambda p, v, _: vec_store_first(p, v, 8))
    refused(form, whole, "not its to write")


@each(BROADCAST, PAIRED, STENCIL)
@pytest.mark.parametrize("activation", ACTIVATIONS.values(), ids=ACTIVATIONS)
def test_a_missing_activation_is_caught(form, activation):
    refused(form, calls(activation, lambda total: total), "but the spec says")


@pytest.mark.parametrize("operand", ["bias", "residual"])
def test_a_read_past_the_edge_is_caught(operand):
    def unmasked(p, count):
        return vec_load(p) if operand in to_c(p) else vec_load_first(p, count)

    refused(BROADCAST, calls(vec_load_first, unmasked), f"reads {operand}")


@every_width
@pytest.mark.parametrize(
    ("form", "rule"),
    [
        (VALUES, swap(BODY < N, BODY + 1 < N)),
        (SQUARES, swap(floats("x0") + BODY, floats("x0"))),
        (SQUARES, calls(vec_first, lambda terms, *_: vec_add(terms, terms))),
        (VALUES, calls(terms_of_row, lambda row, v: terms_of_row(row + 1, v))),
        (ACROSS, swap(BODY + 6 < N, BODY + 7 < N)),
        (ACROSS, swap(index("resumes"), index("pauses"))),
        (ACROSS, calls(vec_store, lambda p, _: vec_store(p, vector("lane0")))),
    ],
)
def test_a_sequence_sum_with_wrong_terms_is_caught(isa, form, rule):
    refused(form, rule, isa=isa)


# Each fault below leaves short sums right, so no number of short trials would find it.


def accumulations(loop):
    """The sums that a loop over the chains' terms adds to."""
    others = K, BODY + EXTENDED, SPEC.lanes
    if not isinstance(loop, For) or loop.stop in others or loop.index == index("join"):
        return []
    return [s.variable for s in loop.body if type(s) is Assign and s.variable.type == VECTOR]


def chain_loops(form):
    """The lone row's chains are in a loop of fixed length, inside that of the cache lines."""
    if form is LONE_ROW:
        return lambda node: getattr(node, "index", None) == index("line") and [vector("x0w0")]
    return accumulations


def cleared_if(condition, total):
    return If(condition, [Assign(total, vec_zero())])


LATE_FAULTS = {
    "a test of k": lambda loop, k, total: [loop, cleared_if(k > 64, total)],
    "a test of k far out": lambda loop, k, total: [loop, cleared_if(k // 8 > 10**9, total)],
    "a loop from 64 to k": lambda loop, k, total: [
        loop,
        For(index("late"), 64, k, [Assign(total, vec_zero())]),
    ],
    "a loop of k / 64 turns": lambda loop, k, total: [
        loop,
        For(index("late"), 0, k // 64, [Assign(total, vec_zero())]),
    ],
    "a bound of at most 640": lambda loop, *_: [replace(loop, stop=sb_min(loop.stop, 640))],
    "a test of the index": lambda loop, _, total: [
        replace(loop, body=[*loop.body, cleared_if(loop.index > 640, total)])
    ],
    "an index modulo 640": lambda loop, *_: [
        replace(loop, body=rewritten(loop.body, swap(loop.index, loop.index % 640)))
    ],
    "an index of at most 1000": lambda loop, *_: [
        replace(loop, body=rewritten(loop.body, swap(loop.index, sb_min(loop.index, 1000))))
    ],
    "a count of the turns": lambda loop, _, total: [
        Declare(turns := index("counted"), 0),
        replace(loop, body=[*loop.body, Assign(turns, turns + 1), cleared_if(turns > 64, total)]),
    ],
}


@every_form
@pytest.mark.parametrize("fault", LATE_FAULTS)
def test_a_fault_that_only_long_sums_reach_is_caught(form, fault):
    def planted(node):
        totals = chain_loops(form)(node)
        return LATE_FAULTS[fault](node, form.length, totals[0]) if totals else None

    refused_once_planted(form, planted, r"with . = \d+\*T.*: (cannot|changes counted)")


@each(BROADCAST, PANELS, PAIRED, PAIRED_ROWS)
def test_a_test_of_the_steps_is_caught(form):
    terms = STEPS + EXTENDED if form in (BROADCAST, PANELS) else STEPS
    refused(form, swap(terms > 0, terms % 1000 > 0), r"cannot divide T \+ 1 by 1000")
    refused_once_planted(
        form,
        lambda s: [s, cleared_if(STEPS > 8, vector("a0b0"))] if accumulations(s) else None,
        r"cannot decide whether 8 < T \+ 1",
    )


def test_every_strip_is_proven():
    strips = field("strips")
    refused(PAIRED, swap(strips, sb_min(strips, 5)), "cannot decide")
    refused(PAIRED, swap(STRIP * 16, STRIP % 5 * 16), "cannot divide")
    refused(PAIRED, swap(STRIP * 16, 0), "in every turn of a loop")


def test_a_test_of_a_stride_or_an_edge_is_caught():
    for size in field("b_stride"), field("out_stride"), field("last_columns"):
        refused(BROADCAST, swap(size, sb_min(size, 7)), "cannot decide")


def test_offsets_that_are_taken_to_be_evenly_spaced_are_caught():
    offsets = Variable("offsets", OFFSETS)
    refused(STENCIL, swap(offsets[P + 2], offsets[P + 1] * 2 - offsets[P]), "not its to read")


def test_a_count_that_wraps_around_is_caught():
    def stray(out, results, count):
        return If(K + 1 > 0, [sb_copy(out, results, count), sb_copy(out, results, K * 0 - 1)])

    refused(DOT, calls(sb_copy, stray), "cannot show that -1 is at least 0")


def test_a_stencil_may_not_change_what_the_next_outputs_read():
    kernel = [*STENCIL.build(SPEC, AVX2), Assign(floats("w"), field("bias", FLOATS))]
    with pytest.raises(ProofError, match="assigns to the constant w"):
        STENCIL.prove(SPEC, AVX2, kernel)


@each(DOT, LONE_ROW, BROADCAST, PASS, SWEEP)
@pytest.mark.parametrize("fault", ["starts afresh", "resumes from elsewhere", "pauses elsewhere"])
def test_a_chain_that_is_not_carried_whole_is_caught(form, fault):
    def planted(node):
        if fault == "starts afresh":
            return Comment("") if isinstance(node, If) and node.condition == RESUME else node
        moved = RESUME if fault.startswith("resumes") else PAUSE
        is_access = isinstance(node, Call) and node.primitive in (vec_load, vec_store)
        if is_access and to_c(node.arguments[0]).startswith(moved.name):
            return replace(node, arguments=(moved, *node.arguments[1:]))
        return node

    refused(form, planted)


@each(BROADCAST, PASS)
@pytest.mark.parametrize(
    ("name", "wrong"),
    [("a_tail", field("b_tail")), ("b_tail", BODY), ("chain", 0), ("saved_stride", 32)],
)
def test_a_pass_that_misreads_its_place_is_caught(form, name, wrong):
    refused(form, swap(field(name), wrong))


@pytest.mark.parametrize("lanes", [4, 8, 16])
@pytest.mark.parametrize("tree", CHOICES["horizontal_sum"])
def test_the_schedule_is_proven_for_every_tree(lanes, tree):
    spec = replace(SPEC, lanes=lanes, horizontal_sum=tree)
    proof.prove_schedule(spec, schedule.next_pass(spec))


def test_every_statement_of_the_schedule_is_needed_for_its_proof():
    def dropped(node):
        return [Comment("dropped")] if isinstance(node, Assign) else None

    steps = list(with_one_changed(schedule.next_pass(SPEC), dropped))
    assert len(steps) >= 12
    for step in steps:
        with pytest.raises(ProofError):
            proof.prove_schedule(SPEC, step)


def test_a_schedule_that_goes_wrong_only_late_is_caught():
    turn = index("pass->turn")
    late = [*schedule.next_pass(SPEC), If(turn > 4096, [Assign(index("pass->resumes"), 0)])]
    with pytest.raises(ProofError, match="cannot decide"):
        proof.prove_schedule(SPEC, late)
