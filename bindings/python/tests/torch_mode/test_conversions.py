"""A float that an integer type cannot hold gives one answer on any CPU."""

import math

import pytest
import torch
from samebits.torch import NotReproducibleError, _conversions, reproducible

VALUES = [math.nan, math.inf, -math.inf, -1.5, 300.7, -200, 7e4, 2**31, -3e9, 2**63, 1.5e19, 1e30]
FLOATS = torch.float32, torch.float64, torch.bfloat16, torch.float16
BY_WAY_OF = {torch.int8: 32, torch.int16: 32, torch.uint16: 32, torch.int32: 32}
BY_WAY_OF |= dict.fromkeys([torch.uint8, torch.uint32, torch.uint64, torch.int64], 64)


def expected(value, dtype):
    limit, limits = 2 ** (BY_WAY_OF[dtype] - 1), torch.iinfo(dtype)
    whole = int(value) if -limit <= value < max(limit, limits.max + 1) else -limit
    return (whole - limits.min) % 2**limits.bits + limits.min


@pytest.mark.parametrize("dtype", BY_WAY_OF, ids=str)
@pytest.mark.parametrize("source", FLOATS, ids=str)
def test_a_value_out_of_range_follows_the_rule(source, dtype):
    x = torch.tensor(VALUES * 9, dtype=source)
    with reproducible(strict=True):
        assert x.to(dtype).tolist() == [expected(each, dtype) for each in x.tolist()]


WAYS = {
    "long": lambda x, _: x.long(),
    "type_as": torch.Tensor.type_as,
    "from NumPy": lambda x, zeros: torch.as_tensor(x.numpy(), dtype=zeros.dtype),
    "complex": lambda x, _: x.cfloat().long(),
    "copy": lambda x, zeros: zeros.copy_(x),
    "assignment": lambda x, zeros: zeros.__setitem__(..., x) or zeros,
    "fill": lambda x, zeros: zeros.fill_(x[-1]),
    "scatter": lambda x, zeros: zeros.slice_scatter(x),
    "cumsum": lambda x, zeros: x.cumsum(0, dtype=zeros.dtype),
    "cumsum into out": lambda x, zeros: torch.cumsum(x, 0, out=zeros),
}


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize("gradients_off", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("way", WAYS)
def test_one_such_value_is_found_by_every_way(way, gradients_off, monkeypatch):
    """x86 follows the rule by itself, so this plants another answer."""
    monkeypatch.setattr(_conversions, "_converted", lambda dtype, x: x.nan_to_num(7).to(dtype))
    x = torch.zeros(5000)
    x[-1] = math.nan
    with gradients_off(), reproducible(strict=True):
        assert WAYS[way](x, torch.zeros(5000, dtype=torch.int64))[-1] == 7


def test_a_sparse_tensor_is_reported_only_if_a_value_does_not_fit():
    sparse = torch.tensor([0, 300.0]).to_sparse()
    with reproducible(strict=True):
        assert sparse.int().to_dense().tolist() == [0, 300]
        with pytest.raises(NotReproducibleError, match="cannot hold"):
            sparse.byte()
