"""`trace` and `check`."""

import copy
import json
import subprocess
import sys
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
import samebits
import torch
from cases import random, seeded, x
from samebits.torch import check, reproducible, trace
from support import assert_same_bits
from torch import nn

COMMAND = Path(samebits.__file__).parents[1] / "bin/samebits"
COMMAND = COMMAND if COMMAND.exists() else Path(sys.executable).with_name("samebits")
inner = nn.Sequential(nn.ReLU(inplace=True), nn.Linear(16, 8), nn.RMSNorm(8), nn.BatchNorm1d(37))
model = seeded(nn.Sequential(OrderedDict(first=nn.Linear(24, 16), inner=inner)))


@pytest.fixture
def traced(tmp_path):
    def run(function, *args):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        with torch.no_grad(), trace(path), reproducible(strict=True):
            function(*args)
        return path

    return run


def steps(path):
    return [json.loads(line) for line in path.read_text().splitlines()[1:]]


def diff(*paths):
    done = subprocess.run([COMMAND, "diff", *paths], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_a_trace_follows_calls_under_vmap(traced):
    assert diff(*(traced(torch.vmap(torch.relu), each) for each in (x, -x)))[0] == 1


def test_a_trace_names_each_call_and_changes_no_bit(traced, tmp_path):
    with torch.no_grad(), reproducible(strict=True):
        expected = model(x)
        with trace(tmp_path / "inside"):
            assert_same_bits(model(x), expected)
    assert diff(tmp_path / "inside", traced(model, x)) == (0, "The traces agree in all 5 steps.\n")
    first, relu, *_, last = steps(tmp_path / "inside")
    assert (first["name"], first["op"], last["name"]) == ("first", "linear", "inner.3")
    assert [each["weight"] for each in last["inputs"]] == [False, True, True, True, True]
    assert relu["inputs"] == first["outputs"] != relu["outputs"]
    hashed = f"{samebits.array_hash(expected):016x}"
    assert last["outputs"] == [
        {"dtype": "float32", "shape": [3, 37, 8], "hash": hashed, "weight": False}
    ]


def test_diff_says_whether_it_was_a_weight_an_input_or_the_arithmetic(traced, tmp_path):
    here, other = traced(model, x), copy.deepcopy(model)
    other.inner[1].weight.data[3, 3] += 1
    with torch.no_grad(), trace(tmp_path / "plain"):
        model(x)
    for there, words in [
        (traced(other, x), 'linear "inner.1".\nInput 1 differs, and it is a weight'),
        (traced(model, x + 1), 'linear "first".\nInput 0 differs, and no earlier step made it'),
        (tmp_path / "plain", "Output 0 differs, from equal inputs and weights"),
    ]:
        status, text = diff(here, there)
        assert (status, words in text) == (1, True), text


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64, torch.complex64, torch.bool])
def test_a_hash_depends_on_the_values_alone(traced, dtype):
    def hashed(values):
        return steps(traced(torch.flatten, values))[0]["inputs"][0]["hash"]

    values = torch.tensor([[0, 1], [torch.nan, 0]]).to(dtype)
    other_nan = torch.tensor([[0, 1], [-torch.nan, 0]]).to(dtype)
    assert hashed(values) == hashed(other_nan.T.contiguous().T) != hashed(values.flip(0))


def test_unset_memory_does_not_reach_a_trace(traced):
    def fill(litter):
        np.full(999, litter, np.float32)
        torch.empty(999)[:3] = x[0, 0, :3]

    assert diff(traced(fill, 1), traced(fill, 2)) == (0, "The traces agree in all 2 steps.\n")


class Pool(nn.Module):
    def forward(self, x, mask):
        return (x * mask).sum(1) / mask.sum(1)


class Model(nn.Module):
    def __init__(self, middle):
        super().__init__()
        self.first, self.middle, self.pool = seeded(nn.Linear(3, 4)), middle, Pool()

    def forward(self, x, mask):
        return self.pool(self.middle(self.first(x)), mask)


clips = [random(length, 3) for length in (9, 4, 6)]


def embedder(middle, side="right", before=lambda x: x, after=lambda x: x):
    def padded(each):
        return nn.utils.rnn.pad_sequence(each, batch_first=True, padding_side=side)

    def embed(clips):
        mask = padded([torch.ones(len(each), 1) for each in clips])
        return after(model(before(padded(clips)), mask))

    model = Model(middle)
    return embed


@pytest.mark.parametrize("side", ["left", "right"])
def test_check_names_the_module_that_reads_its_padding(side):
    assert check(embedder(nn.Softmax(2), side), clips) is None
    found = check(embedder(nn.Softmax(1), side), clips)
    assert (found.index, found.module) == (1, "middle")
    assert "input 1" in str(found)


def test_check_says_when_it_is_before_or_after_the_model():
    def scores(values):
        return [{"score": float(each)} for each in values.sum(1).softmax(0)]

    found = check(embedder(nn.Tanh(), after=scores), clips)
    assert (found.module, found.place) == (None, "after the model")
    found = check(embedder(nn.Tanh(), before=lambda x: x / x.sum()), clips)
    assert (found.module, found.place) == (None, "outside the model, in the input of Model")


def test_check_takes_a_tensor_and_refuses_what_it_cannot_compare():
    assert check(lambda x: {"logits": model(x)}, x) is None
    with pytest.raises(ValueError, match="at least two"):
        check(model, x[:1])
    with pytest.raises(ValueError, match="a result for each"):
        check(lambda x: model(x).sum(), x)
