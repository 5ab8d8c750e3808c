import gc
import weakref

import pytest
import samebits
import torch
from cases import image, random, seeded
from samebits.torch import reproducible
from support import assert_same_bits


@pytest.fixture
def packings(monkeypatch):
    made, pack = [], samebits.pack

    def watched(*arguments):
        packed = pack(*arguments)
        made.append(weakref.ref(packed))
        return packed

    monkeypatch.setattr(samebits, "pack", watched)
    return made


def convolution():
    return seeded(torch.nn.Conv2d(6, 100, 3))


@torch.no_grad()
def assert_uses_its_weights(layer):
    with reproducible(strict=True):
        result = layer(image)
    assert_same_bits(result, samebits.conv2d(image, layer.weight, layer.bias))


def test_weights_are_packed_once_for_all_blocks(packings):
    layer, columns = convolution(), torch.nn.Parameter(random(11, 5))
    for _ in range(3):
        assert_uses_its_weights(layer)
        with torch.inference_mode(), reproducible(strict=True):
            image @ columns
    assert len(packings) == 2


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_weights_are_packed_once_under_torchscript(packings):
    scripted = torch.jit.script(convolution())
    for _ in range(3):
        assert_uses_its_weights(scripted)
    assert len(packings) == 1


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_sparse_parameter_gives_its_data():
    weight = torch.nn.Parameter(torch.eye(3).to_sparse_csr())
    with reproducible(strict=True):
        assert weight.data.shape == (3, 3)


def test_linear_weights_are_packed_only_if_misaligned(packings):
    aligned = torch.nn.Parameter(random(5, 11))
    shifted = bytearray(1) + aligned.detach().numpy().tobytes()
    misaligned = torch.frombuffer(shifted, dtype=torch.float32, offset=1).view(5, 11)
    for count, weight in enumerate([aligned, torch.nn.Parameter(misaligned)]):
        with torch.no_grad(), reproducible(strict=True):
            result = torch.nn.functional.linear(image, weight)
        assert_same_bits(result, samebits.linear(image, aligned.detach()))
        assert len(packings) == count


CHANGES = {
    "one element": lambda layer: layer.weight[0, 0, 0, 1].add_(1),
    "load_state_dict": lambda layer: layer.load_state_dict(torch.nn.Conv2d(6, 100, 3).state_dict()),
    "new data": lambda layer: setattr(layer.weight, "data", random(100, 6, 3, 3, seed=9)),
    "all of data": lambda layer: layer.weight.data.mul_(2),
    "one element of data, in the mode": reproducible()(
        lambda layer: layer.weight.data[0, 0, 0, 1].add_(1)
    ),
    "swapped": lambda layer: torch.utils.swap_tensors(
        layer.weight, torch.nn.Parameter(random(100, 6, 3, 3, seed=9))
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_seen(change):
    layer = convolution()
    assert_uses_its_weights(layer)
    with torch.no_grad():
        CHANGES[change](layer)
    assert_uses_its_weights(layer)


WRITES = {
    "composite": lambda weight: weight.clip_(max=1),
    "composite with out": lambda weight: torch.multiply(weight, weight.ne(9), out=weight),
    "through a composite view": lambda weight: weight.ravel()[1].zero_(),
    "to a list": lambda weight: torch._foreach_clamp_max_([weight], 1),
}


@pytest.mark.filterwarnings("ignore:aten._foreach")
@pytest.mark.parametrize("gradients_off", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("write", WRITES)
def test_a_write_in_the_mode_to_one_element_is_seen(write, gradients_off):
    layer = convolution()
    layer.weight.data[0, 0, 0, 1] = 9
    assert_uses_its_weights(layer)
    with gradients_off(), reproducible():
        WRITES[write](layer.weight)
    assert layer.weight[0, 0, 0, 1] != 9
    assert_uses_its_weights(layer)


def test_weights_made_in_inference_mode_are_read_afresh():
    with torch.inference_mode():
        layer = torch.nn.Conv2d(6, 100, 3)
        assert_uses_its_weights(layer)
        layer.weight[0, 0, 0, 1] += 1
        assert_uses_its_weights(layer)


def test_a_packed_copy_goes_with_its_weights(packings):
    assert_uses_its_weights(convolution())
    gc.collect()
    assert [each() for each in packings] == [None]
