import sys

import numpy as np
import pytest
import samebits
import torch
from support import assert_same_bits, python


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (samebits.linear, [(3, 9), (4, 9), (4,)]),
        (samebits.matmul, [(9,), (9,)]),
        (samebits.conv1d, [(2, 3, 9), (4, 3, 2), (4,)]),
        (samebits.add, [(), ()]),
        (samebits.add, [(0, 3), (3,)]),
        (samebits.divide, [(2, 1, 2, 1, 2, 1, 3), (2, 1)]),
        (samebits.layer_norm, [(3, 9), (9,), (9,)]),
        (samebits.attention, [(2, 3, 9)] * 3),
    ],
)
def test_the_result_is_of_the_first_operands_kind(random, function, shapes):
    arrays = [random(*shape) for shape in shapes]
    tensors = [torch.from_numpy(array) for array in arrays]
    from_tensor, from_array = function(tensors[0], *arrays[1:]), function(arrays[0], *tensors[1:])
    assert isinstance(from_tensor, torch.Tensor)
    assert not isinstance(from_array, torch.Tensor)
    assert_same_bits(from_tensor, function(*arrays))
    assert_same_bits(from_array, function(*arrays))


def test_tensor_views_give_the_bits_of_their_values(random):
    x, w = torch.from_numpy(random(2, 4, 5, 5)), random(3, 4, 2, 2)
    negated = torch.complex(x, x).conj().imag
    for view in (x.to(memory_format=torch.channels_last), x[:1].expand(3, -1, -1, -1), negated):
        plain = np.array(view.tolist(), np.float32)
        assert_same_bits(samebits.conv2d(view, w), samebits.conv2d(plain, w))


@pytest.mark.parametrize("kind", [int, float, np.int64, np.uint8, np.float32, np.float64])
def test_a_number_leaves_the_results_kind_to_the_other_operand(kind):
    assert torch.equal(samebits.subtract(kind(3), torch.ones(2)), torch.full((2,), 2.0))
    assert torch.equal(samebits.subtract(torch.ones(2), kind(3)), torch.full((2,), -2.0))


def test_a_plain_tensor_is_not_read_through_numpy_and_so_can_still_grow():
    x = torch.ones(2)
    samebits.relu(x, out=x)
    assert x.resize_(100).shape == (100,)


def test_tensors_are_let_go(random):
    x = torch.from_numpy(random(2, 3, 3))
    mask, out = x > 0, torch.zeros(2, 3, 3).mT
    counts = [sys.getrefcount(tensor) for tensor in (x, mask, out)]
    samebits.attention(x, x, x, mask, out=out)
    samebits.softmax(out, 0, out=x)
    assert [sys.getrefcount(tensor) for tensor in (x, mask, out)] == counts


def test_a_subclass_is_read_as_a_plain_tensor_is(random):
    class Subclass(torch.Tensor):
        pass

    x = torch.from_numpy(random(2, 3, 3))
    operands = [tensor.as_subclass(Subclass) for tensor in (x, x, x, x > 0)]
    assert_same_bits(samebits.attention(*operands), samebits.attention(x, x, x, x > 0))


@pytest.mark.parametrize("out", [torch.zeros(3, 4), torch.zeros(4, 3).T])
def test_a_tensor_out_is_written_in_place_and_autograd_notices(random, out):
    x, w = random(3, 9), random(4, 9)
    loss = (torch.ones(3, 4, requires_grad=True) * out).sum()
    assert samebits.linear(x, w, out=out) is out
    assert_same_bits(out, samebits.linear(x, w))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_parameters_need_no_detaching_when_autograd_is_off(random, mode):
    layer, x = torch.nn.Linear(9, 4), random(3, 9)
    packed = samebits.pack(layer.weight)
    with mode():
        result = samebits.linear(x, layer.weight, layer.bias, out=torch.empty(3, 4))
    assert_same_bits(result, samebits.linear(x, packed, layer.bias.detach()))


def test_a_lost_gradient_is_a_warning_at_the_callers_line():
    with pytest.warns(UserWarning, match="w requires grad.*no_grad") as caught:
        result = samebits.linear(torch.ones(2), torch.ones(3, 2, requires_grad=True))
    assert caught[0].filename == __file__
    assert result.tolist() == [2, 2, 2]
    assert not result.requires_grad


@pytest.mark.parametrize(
    ("x", "text"),
    [
        (torch.ones(2, 2, dtype=torch.bfloat16), r"torch.bfloat16.*x.float\(\)"),
        (torch.ones(2, 2, dtype=torch.float64), r"torch.float64.*x.float\(\)"),
        (torch.ones(2, 2, dtype=torch.int32), r"torch.int32.*x.float\(\)"),
        (torch.ones(2, 2, device="meta"), r"meta.*x.cpu\(\)"),
        (torch.ones(2, 2).to_mkldnn(), r"mkldnn.*x.to_dense\(\)"),
        (torch.ones(2, 2).to_sparse(), r"sparse.*x.to_dense\(\)"),
    ],
)
def test_other_tensors_are_refused_with_the_remedy(x, text):
    with pytest.raises(TypeError, match=text):
        samebits.linear(x, torch.ones(2, 2))


@pytest.mark.parametrize(
    ("out", "text"),
    [
        (torch.zeros(2, requires_grad=True), "requires grad"),
        (torch.zeros(1).expand(2), "share memory"),
        (torch.zeros(3).unfold(0, 2, 1), "share memory"),
        (torch.zeros(2, dtype=torch.complex64).conj().imag, "negated"),
    ],
)
def test_a_tensor_that_cannot_take_the_result_is_refused(out, text):
    with pytest.raises(ValueError, match=text):
        samebits.linear(torch.ones(3), torch.ones(2, 3), out=out)
    assert not out.any()


def test_importing_samebits_does_not_import_torch():
    assert python("-c", "import samebits, sys; print('torch' in sys.modules)") == "False\n"
