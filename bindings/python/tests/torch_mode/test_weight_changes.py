import gc
import weakref

import pytest
import samebits
import torch
from cases import image, random, seeded
from probes import needs_torchscript
from samebits.torch import freeze, reproducible, unfreeze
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


SMALL, LARGE = 100, 2000


def convolution(filters=SMALL):
    return seeded(torch.nn.Conv2d(6, filters, 3))


@torch.no_grad()
def assert_uses_its_weights(layer):
    with reproducible(strict=True):
        result = layer(image)
    assert_same_bits(result, samebits.conv2d(image, layer.weight, layer.bias))


def test_small_weights_are_packed_once_for_all_blocks(packings):
    layer, columns = convolution(), torch.nn.Parameter(random(11, 5))
    for _ in range(3):
        assert_uses_its_weights(layer)
        with torch.inference_mode(), reproducible(strict=True):
            image @ columns
    assert len(packings) == 2


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@needs_torchscript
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


def others(layer):
    return random(*layer.weight.shape, seed=9)


RECORDED_CHANGES = {
    "one element": lambda layer: layer.weight[0, 0, 0, 1].add_(1),
    "load_state_dict": lambda layer: layer.load_state_dict({"weight": others(layer)}, strict=False),
    "new data": lambda layer: setattr(layer.weight, "data", others(layer)),
    "swapped": lambda layer: torch.utils.swap_tensors(
        layer.weight, torch.nn.Parameter(others(layer))
    ),
}


@pytest.mark.parametrize("make", [convolution, lambda: freeze(convolution(LARGE))])
@pytest.mark.parametrize("change", RECORDED_CHANGES)
def test_a_change_is_seen(change, make):
    layer = make()
    assert_uses_its_weights(layer)
    with torch.no_grad():
        RECORDED_CHANGES[change](layer)
    assert_uses_its_weights(layer)


@pytest.mark.parametrize("filters", [SMALL, LARGE])
def test_any_write_through_data_or_numpy_is_seen(filters, rng):
    layer = convolution(filters)
    for alias in layer.weight.data.view(-1), layer.weight.detach().numpy().reshape(-1):
        for place in rng.integers(len(alias), size=10):
            assert_uses_its_weights(layer)
            alias[place] += 1
    assert_uses_its_weights(layer)


@pytest.mark.parametrize("columns", [5, 2000])
def test_a_write_to_a_matrix_is_seen(columns):
    weight = torch.nn.Parameter(random(11, columns))
    for place in range(3):
        weight.data[place, 1] += 1
        with torch.no_grad(), reproducible(strict=True, pad_invariant=True):
            result = image @ weight
        assert_same_bits(result, samebits.matmul(image, weight.detach(), zero_extended=True))


@pytest.mark.parametrize("made_under", [torch.no_grad, torch.inference_mode])
def test_a_frozen_model_is_packed_once_until_it_is_unfrozen(packings, made_under):
    with made_under():
        layer = torch.nn.Conv2d(6, LARGE, 3)
        assert_uses_its_weights(layer)
        assert not packings
        assert freeze(layer) is layer
        assert_uses_its_weights(layer)
        assert_uses_its_weights(layer)
        assert unfreeze(layer) is layer
        assert [each() for each in packings] == [None]
        layer.weight.data[7].zero_()
        assert_uses_its_weights(layer)


def test_only_a_module_can_be_frozen():
    with pytest.raises(TypeError, match=r"model is a Tensor.*torch\.nn\.Module"):
        freeze(image)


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
    layer = freeze(convolution())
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
    assert_uses_its_weights(freeze(convolution(LARGE)))
    gc.collect()
    assert [each() for each in packings] == [None, None]
