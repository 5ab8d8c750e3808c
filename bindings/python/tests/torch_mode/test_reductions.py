import pytest
import torch
from samebits.torch import reproducible
from torch.nn import functional as F

NORMS = {
    "layer": lambda x: F.layer_norm(x, x.shape[2:]),
    "group": lambda x: F.group_norm(x, 1),
    "instance": F.instance_norm,
}


@pytest.mark.parametrize("name", NORMS)
def test_a_large_flat_image_is_normalised_to_zeros(name):
    with reproducible(strict=True):
        assert NORMS[name](torch.full((1, 1, 1024, 1024), 0.8)).abs().max() == 0


@pytest.mark.parametrize("name", NORMS)
def test_a_norm_of_huge_values_is_right(name):
    x = (torch.arange(35.0).view(1, 1, 5, 7) % 11 + 1) * 1e30
    expected = NORMS[name](x.double()).float()
    with reproducible(strict=True):
        result = NORMS[name](x)
    torch.testing.assert_close(result, expected)


def test_a_standard_deviation_is_finite_where_the_variance_is_not():
    with reproducible(strict=True):
        x = torch.tensor([1.0, 2.0, 3.0]) * 2.0**70
        assert (x.std(), x.var()) == (2.0**70, torch.inf)
