"""Among equal values, the lowest index comes first."""

import math

import pytest
import torch
from samebits.torch import reproducible

FLOATS = torch.float32, torch.bfloat16, torch.float64
each_dtype = pytest.mark.parametrize("dtype", [*FLOATS, torch.int64], ids=str)


@each_dtype
def test_among_equal_values_topk_takes_the_lowest_index(dtype):
    x = (torch.arange(40) % 7).to(dtype)
    with reproducible(strict=True):
        for k in 1, 3, 5:
            assert x.topk(k).indices.tolist() == [6, 13, 20, 27, 34][:k]
        outs = x.new_empty(0), torch.empty(0, dtype=torch.int64)
        torch.topk(x[:, None], 2, 0, largest=False, out=outs)
        assert [each.tolist() for each in outs] == [[[0], [0]], [[0], [7]]]
        with pytest.raises(RuntimeError, match="out of range"):
            x.topk(41)


@each_dtype
def test_a_ranked_value_comes_with_its_lowest_index(dtype):
    values = (torch.arange(40) % 7).to(dtype)
    with reproducible(strict=True):
        for found in values.kthvalue(20), values.median(0), values[None].nanmedian(1, True):
            assert (found.values.item(), found.indices.item()) == (3, 3)


@each_dtype
def test_the_most_frequent_value_comes_with_its_lowest_index(dtype):
    rows = torch.stack([(torch.arange(40) + 3) % 7, torch.arange(40) // 30]).to(dtype)
    outs = rows.new_empty(0), torch.empty(0, dtype=torch.int64)
    with reproducible(strict=True):
        for found in rows.mode(), rows.T.mode(0, True), torch.mode(rows, out=outs):
            assert [each.flatten().tolist() for each in found] == [[0, 0], [4, 0]]
        if dtype.is_floating_point:
            rows[:, ::2] = math.nan
            assert [each.tolist() for each in rows.mode()] == [[0, 0], [11, 1]]


@pytest.mark.parametrize("gradients_off", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("descending", [False, True])
@each_dtype
def test_every_sort_is_stable(dtype, descending, gradients_off):
    x = (torch.arange(200) % 7).to(dtype)
    expected = sorted(range(200), key=lambda place: place % 7, reverse=descending)
    outs = x.new_empty(0), torch.empty(0, dtype=torch.int64)
    with gradients_off(), reproducible(strict=True):
        assert x.sort(0, descending).indices.tolist() == expected
        assert x.argsort(descending=descending).tolist() == expected
        assert torch.sort(x, descending=descending, out=outs)[1].tolist() == expected


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_unique_keeps_the_first_of_two_zeros_and_each_nan_in_turn(dtype):
    x = torch.tensor([1, -0.0, math.nan, math.nan] + [0, 2, 0, 1] * 20, dtype=dtype)
    with reproducible(strict=True):
        for values, inverse, counts in (
            x.unique(True, True, True),
            x[:, None].unique(True, True, True, 0),
        ):
            assert str(values.flatten().tolist()) == "[-0.0, 1.0, 2.0, nan, nan]"
            assert (inverse[:6].tolist(), counts.tolist()) == (
                [1, 0, 3, 4, 0, 2],
                [41, 21, 20, 1, 1],
            )
