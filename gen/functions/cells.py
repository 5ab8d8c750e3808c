"""One step of an LSTM or a GRU, after its products. Released bits never change.

These are the steps of PyTorch's cells, each rounded, so products and sums keep the sign of a zero.
"""

from typing import NamedTuple

from gen.functions.elementary import sigmoid, tanh
from gen.functions.expression import Node, call, keeping_sign


class Gate(NamedTuple):
    """The two products that feed it, with their biases."""

    of_x: Node
    of_hidden: Node


class State(NamedTuple):
    hidden: Node
    cell: Node


def _share(gate: Gate) -> Node:
    return call(sigmoid, gate.of_x + gate.of_hidden)


def _squashed(x: Node) -> Node:
    """A zero is +0, as when tanh is called alone."""
    return call(tanh, x) + 0


def lstm_cell(admit: Gate, keep: Gate, candidate: Gate, emit: Gate, cell: Node) -> State:
    new = _squashed(candidate.of_x + candidate.of_hidden).named("proposed")
    after = (_share(keep) * cell + _share(admit) * new).named("after")
    return State(keeping_sign(_share(emit) * _squashed(after)), keeping_sign(after))


def gru_reset(reset: Gate, value: Node) -> Node:
    return keeping_sign(value * _share(reset))


def gru_update(update: Gate, candidate: Gate, hidden: Node) -> Node:
    """The reset gate has acted on the candidate's product, or on that product's operand."""
    new = _squashed(candidate.of_x + candidate.of_hidden).named("proposed")
    return keeping_sign((hidden - new) * _share(update) + new)


ON_VECTORS = Gate, State, lstm_cell, gru_reset, gru_update
