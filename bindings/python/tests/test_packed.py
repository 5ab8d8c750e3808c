import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import samebits
from support import assert_same_bits

# Never regenerate it: it stands for the files that users hold.
FORMAT_1 = Path(__file__).with_name("packed-format-1.pickle")
FORMAT_1_WEIGHTS = (np.arange(48, dtype=np.float32) / 4 - 3).reshape(8, 2, 3)


def test_packed_weights_go_wherever_the_weights_do_on_every_isa(random):
    x, w, filters, image = random(5, 21), random(21, 21), random(8, 2, 3), random(4, 9)
    packed, packed_filters = samebits.pack(w), samebits.pack(filters, groups=2)
    for isa in samebits.available_isas():
        samebits.set_isa(isa)
        assert_same_bits(samebits.linear(x, packed), samebits.linear(x, w))
        assert_same_bits(samebits.matmul(x, packed), samebits.matmul(x, w))
        assert_same_bits(samebits.matmul(packed, x.T), samebits.matmul(w, x.T))
        assert_same_bits(
            samebits.matmul(x[:, :2], packed_filters), samebits.matmul(x[:, :2], filters)
        )
        for groups in (1, 2):
            assert_same_bits(
                samebits.conv1d(image[: 2 * groups], packed_filters, groups=groups),
                samebits.conv1d(image[: 2 * groups], filters, groups=groups),
            )


def test_a_packed_right_operand_need_not_be_square(random):
    a, b = random(2, 3, 19), random(19, 7)
    assert_same_bits(samebits.matmul(a, samebits.pack(b)), samebits.matmul(a, b))


def test_packed_weights_are_a_copy(random):
    w = random(5, 9)
    before, packed = w.copy(), samebits.pack(w)
    w[...] = 0
    np.asarray(packed)[...] = 0
    assert_same_bits(packed, before)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (33, 19), (10, 3, 2, 2, 2)])
def test_every_bit_pattern_survives_pickling_to_another_isa(rng, shape):
    w = rng.integers(0, 2**32, shape, np.uint32).view(np.float32)
    w.view(np.uint32).flat[:1] = 0x7FA12345  # a signalling NaN
    packed = samebits.pack(w, groups=2 if w.ndim > 2 else 1)
    samebits.set_isa(samebits.available_isas()[-1])
    pickles = [pickle.dumps(packed, protocol) for protocol in range(pickle.HIGHEST_PROTOCOL + 1)]
    for loaded in [*map(pickle.loads, pickles), copy.deepcopy(packed)]:
        assert (loaded.shape, loaded.groups) == (shape, packed.groups)
        assert_same_bits(loaded, w)


def test_a_format_1_pickle_loads(isa, random):
    packed, x = pickle.loads(FORMAT_1.read_bytes()), random(4, 9)
    assert (packed.shape, packed.groups) == ((8, 2, 3), 2)
    assert_same_bits(
        samebits.conv1d(x, packed, groups=2), samebits.conv1d(x, FORMAT_1_WEIGHTS, groups=2)
    )


def test_every_isa_writes_the_same_pickle(isa):
    assert pickle.dumps(samebits.pack(FORMAT_1_WEIGHTS, 2), protocol=4) == FORMAT_1.read_bytes()


@pytest.mark.parametrize(
    ("change", "text"), [({"format": 3}, "format 3.*upgrade"), ({"weights": b"abc"}, "damaged")]
)
def test_a_newer_or_damaged_pickle_is_refused(change, text):
    state = samebits.pack(FORMAT_1_WEIGHTS).__getstate__() | change
    with pytest.raises(ValueError, match=text):
        object.__new__(samebits.PackedWeights).__setstate__(state)


@pytest.mark.parametrize("field", ["format", "shape", "groups", "weights"])
@pytest.mark.parametrize("value", ["absent", None, 0, (-1, 2, 3), "text"])
def test_damage_to_any_field_of_a_pickle_is_called_damage(field, value):
    state = samebits.pack(FORMAT_1_WEIGHTS).__getstate__() | {field: value}
    if value == "absent":
        del state[field]
    with pytest.raises(ValueError, match="damaged"):
        object.__new__(samebits.PackedWeights).__setstate__(state)
