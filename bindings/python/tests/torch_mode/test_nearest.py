"""Nearest interpolation has one answer, though PyTorch's depends on the CPU and the layout."""

import pytest
import torch
from samebits.torch import reproducible
from torch.nn import functional as F


def numbered(*shape: int) -> torch.Tensor:
    """Each pixel holds its place along the last axis."""
    return torch.arange(shape[-1]).float().expand(shape).contiguous()


def picked(image: torch.Tensor, **options: object) -> list[int]:
    with reproducible(strict=True):
        return F.interpolate(image, **options).flatten(0, -2)[0].long().tolist()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.uint8])
def test_a_tie_goes_one_way(dtype: torch.dtype) -> None:
    assert picked(numbered(1, 1, 2).to(dtype), size=41, mode="nearest-exact") == [0] * 21 + [1] * 20


@pytest.mark.parametrize("order", [torch.contiguous_format, torch.channels_last])
def test_the_layout_does_not_choose_the_pixel(order: torch.memory_format) -> None:
    image = numbered(1, 4, 40, 40).to(memory_format=order)
    assert picked(image, scale_factor=2.02) == [i * 100 // 202 for i in range(80)]
    with reproducible(strict=True):
        assert F.interpolate(image, scale_factor=2.02).is_contiguous(memory_format=order)


@pytest.mark.parametrize("scale", [0.3, 1.02, 1.7, 2.02, 3])
@pytest.mark.parametrize("shape", [(2, 3, 26), (2, 3, 14, 26), (1, 3, 45, 49), (1, 2, 4, 5, 14)])
def test_pytorchs_pixel_stays_where_it_has_only_one(shape: tuple[int, ...], scale: float) -> None:
    image = torch.rand(shape)
    expected = F.interpolate(image, scale_factor=scale)
    with reproducible(strict=True):
        assert torch.equal(F.interpolate(image, scale_factor=scale), expected)


def test_it_keeps_its_gradient_and_pytorchs_errors() -> None:
    image = numbered(1, 1, 2).requires_grad_()
    with reproducible(strict=True):
        result = F.interpolate(image, 5)
        with pytest.raises(RuntimeError, match="greater than 0"):
            F.interpolate(image, 0)
    result.sum().backward()
    assert image.grad.tolist() == [[[3, 2]]]
