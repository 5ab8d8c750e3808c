"""Plants faults in the CUDA kernels, to show that the proof finds them."""

from dataclasses import replace
from itertools import product

import pytest

from gen.cuda import kernels, proof
from gen.cuda.block import THREAD, exchange
from gen.cuda.tiles import Tile
from gen.errors import ProofError
from gen.expressions import Call
from gen.kernels.steps import K
from gen.primitives import vec_zero
from gen.spec import CHOICES, Spec
from gen.statements import Assign, Declare, If, Let

SPEC = Spec(8, "fused", "halving", "ascending", ())
SPECS = [Spec(*choice, ()) for choice in product(*CHOICES.values())]
SMALL = Tile(4, 4, 2, 8, sharers=2, depth=32, stages=3, blocks=1)
TILES = [SMALL, replace(SMALL, sharers=4, by_term=True), replace(SMALL, tall=1, down=1, sharers=4)]


def prove_with(tile, part, change):
    kernel = kernels.Product(SPEC, tile)
    changed = change(kernel, list(getattr(kernel, part)))
    assert changed != getattr(kernel, part)
    vars(kernel)[part] = changed
    proof.prove_product(kernel)


def first(statements, kind):
    return next(i for i, node in enumerate(statements) if type(node) is kind)


def drops_a_term(kernel, turn):
    del turn[first(turn, Assign)]
    return turn


def adds_a_term_twice(kernel, turn):
    turn.insert(first(turn, Assign), turn[first(turn, Assign)])
    return turn


def continues_another_chain(kernel, turn):
    at = first(turn, Assign)
    x, w, _ = turn[at].value.arguments
    turn[at] = replace(turn[at], value=replace(turn[at].value, arguments=(x, w, kernel.sums[-1])))
    return turn


def reads_the_next_turn(kernel, turn):
    (address,) = turn[0].value.arguments
    turn[0] = Let(turn[0].variable, replace(turn[0].value, arguments=(address + SPEC.lanes,)))
    return turn


def rereads_the_first_turn(kernel, turn):
    address = kernel.aim[0].value
    turn[0] = Let(turn[0].variable, replace(turn[0].value, arguments=(address,)))
    return turn


def skips_a_turn_of_w(kernel, turn):
    return [*turn, turn[-1]]


def clears_a_sum_late(kernel, turn):
    return [*turn, If(K > 64, [Assign(kernel.sums[0], vec_zero())])]


def clears_a_sum_in_some_threads(kernel, turn):
    return [*turn, If(THREAD > 64, [Assign(kernel.sums[0], vec_zero())])]


def forgets_a_chain(kernel, start):
    return [node for node in start if node != Declare(kernel.sums[-1], vec_zero())]


def stores_nothing(kernel, join):
    return join[:-1]


def stores_twice(kernel, join):
    return [*join, join[-1]]


def takes_a_neighbours_sum(kernel, join):
    test, target, total = join[-1].arguments
    return [*join[:-1], Call(join[-1].primitive, (test, target, exchange(total, 1)))]


def reaches_another_warp(kernel, join):
    test, target, total = join[-1].arguments
    far = exchange(exchange(total, 32), 32)
    return [*join[:-1], Call(join[-1].primitive, (test, target, far))]


def joins_another_tree(kernel, join):
    return kernels.Product(replace(SPEC, horizontal_sum="pairwise"), kernel.tile).join


FAULTS = [
    ("turn", drops_a_term),
    ("turn", adds_a_term_twice),
    ("turn", continues_another_chain),
    ("turn", reads_the_next_turn),
    ("turn", rereads_the_first_turn),
    ("turn", skips_a_turn_of_w),
    ("turn", clears_a_sum_late),
    ("turn", clears_a_sum_in_some_threads),
    ("start", forgets_a_chain),
    ("join", stores_nothing),
    ("join", stores_twice),
    ("join", takes_a_neighbours_sum),
    ("join", reaches_another_warp),
    ("join", joins_another_tree),
]


@pytest.mark.parametrize("tile", TILES, ids=lambda tile: tile.name)
@pytest.mark.parametrize(("part", "fault"), FAULTS)
def test_a_fault_in_a_tile_is_found(tile, part, fault):
    with pytest.raises(ProofError):
        prove_with(tile, part, fault)


def prove_dot(spec, built_for):
    whole = [*kernels.lone_chains(built_for), *kernels.tail_terms(built_for)]
    proof.prove_lone_output(spec, whole, kernels.STORED)


def prove_row(spec, built_for):
    turns = kernels.row_turns(built_for, squares=True)
    proof.prove_row_sum(spec, turns, kernels.row_join(built_for), squares=True)


def prove_tiles(spec, built_for):
    for tile in TILES:
        kernel, other = kernels.Product(spec, tile), kernels.Product(built_for, tile)
        vars(kernel).update(start=other.start, aim=other.aim, turn=other.turn, join=other.join)
        proof.prove_product(kernel)


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.identifier)
def test_every_order_is_proved(spec):
    for prove in prove_dot, prove_row, prove_tiles:
        prove(spec, spec)


@pytest.mark.parametrize("prove", [prove_dot, prove_row, prove_tiles])
@pytest.mark.parametrize(
    "change", [{"lanes": 4}, {"multiply_add": "separate"}, {"horizontal_sum": "sequential"}]
)
def test_a_kernel_for_another_order_is_refused(prove, change):
    with pytest.raises(ProofError):
        prove(SPEC, replace(SPEC, **change))


def test_a_tail_in_the_other_direction_is_refused():
    with pytest.raises(ProofError):
        prove_dot(SPEC, replace(SPEC, tail="descending"))
