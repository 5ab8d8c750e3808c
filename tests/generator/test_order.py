import struct
from pathlib import Path

import pytest

from gen.float32 import Float32
from gen.kernels.schedule import joins_after_chain
from gen.order import describe, leaves, output, sum_tree
from gen.spec import Spec

DEFAULT = Spec(8, "fused", "halving", "ascending", ())
LINES = (Path(__file__).parent.parent / "known-answers.txt").read_text().splitlines()
KNOWN_ANSWERS = [line.split(" | ") for line in LINES if not line.startswith("#")]


def values(words):
    return [struct.unpack(">f", bytes.fromhex(word))[0] for word in words.split()]


@pytest.mark.parametrize("answer", KNOWN_ANSWERS, ids=lambda answer: answer[0])
def test_the_definition_gives_the_known_answer(answer):
    (bias,), x, w = map(values, answer[2:])
    assert struct.pack(">f", output(DEFAULT, Float32(), x, w, bias)).hex() == answer[1]


@pytest.mark.parametrize(
    ("horizontal_sum", "text"),
    [
        ("halving", "((0 + 2) + (1 + 3))"),
        ("pairwise", "((0 + 1) + (2 + 3))"),
        ("sequential", "(((0 + 1) + 2) + 3)"),
    ],
)
def test_each_tree_is_the_one_that_the_spec_file_shows(horizontal_sum, text):
    assert describe(sum_tree(Spec(4, "fused", horizontal_sum, "ascending", ()))) == text


def test_broadcast_tiles_walk_the_tree_depth_first():
    assert leaves(sum_tree(DEFAULT)) == [0, 4, 2, 6, 1, 5, 3, 7]
    assert joins_after_chain(sum_tree(DEFAULT)) == [0, 1, 0, 2, 0, 1, 0, 3]
