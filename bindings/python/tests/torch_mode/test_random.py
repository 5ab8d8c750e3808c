import math

import pytest
import torch
from cases import positive
from samebits.torch import NotReproducibleError, reproducible, row_seeds

weights = positive[0, :4]
DRAWS = {
    "randn": lambda x, **source: torch.randn(x.shape, **source),
    "randn of float64": lambda x, **source: torch.randn(x.shape, dtype=torch.float64, **source),
    "rand": lambda x, **source: torch.rand(x.shape, **source),
    "normal": lambda x, **source: torch.normal(x, x, **source),
    "normal_": lambda x, **source: x.bfloat16().normal_(3, 2, **source),
    "uniform_": lambda x, **source: x.clone().uniform_(-0.3, 0.7, **source),
    "exponential_": lambda x, **source: x.clone().exponential_(3, **source),
    "multinomial": lambda x, **source: x.multinomial(1, **source),
    "multinomial of several": lambda x, **source: x.multinomial(9, **source),
    "multinomial with replacement": lambda x, **source: x.multinomial(50, True, **source),
}
each_draw = pytest.mark.parametrize("name", DRAWS)


def twice(name, x, seed=None, **source):
    if seed is not None:
        torch.default_generator.manual_seed(seed)
    return torch.stack([DRAWS[name](x, **source) for _ in range(2)], 1)


@each_draw
def test_a_draw_follows_the_seed_or_a_generator(name):
    with reproducible(strict=True):
        first = twice(name, weights, 7)
        assert not torch.equal(first[:, 0], first[:, 1])
        assert not torch.equal(twice(name, weights, 8), first)
        state = torch.get_rng_state()
        assert torch.equal(twice(name, weights, generator=torch.Generator().manual_seed(7)), first)
        assert torch.equal(torch.get_rng_state(), state)
        assert torch.equal(twice(name, weights.T.contiguous().T, 7), first)


@pytest.mark.parametrize("name", [each for each in DRAWS if not each.startswith(("randn", "norm"))])
def test_a_draw_that_is_not_normal_is_pytorchs_but_for_rounding(name):
    with reproducible(strict=True):
        result = twice(name, weights, 7)
    torch.testing.assert_close(result, twice(name, weights, 7))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16])
def test_normal_numbers_have_their_distribution(dtype):
    count = 2**20 + 2**18  # over more than one piece
    torch.default_generator.manual_seed(0)
    with reproducible(strict=True):
        values = torch.empty(count, dtype=dtype).normal_(3, 2)
    assert not torch.equal(values[:99], values[2**20 :][:99])
    for z in -3, -1, 0, 0.5, 2:
        below = (values < 3 + 2 * z).sum() + (values == 3 + 2 * z).sum() / 2
        assert below / count == pytest.approx(math.erfc(-z / 2**0.5) / 2, abs=2e-3)


@each_draw
def test_with_row_seeds_a_row_draws_what_it_would_alone(name):
    with reproducible(strict=True):
        with row_seeds([5, 6, 7, 8]):
            batch = twice(name, weights)
        with row_seeds(torch.tensor([5, 7])):
            pairs = twice(name, weights)
        assert torch.equal(batch[2:3], twice(name, weights[2:3], 7))
        assert torch.equal(pairs[2:], twice(name, weights[2:], 7))


def test_row_seeds_refuse_what_they_cannot_serve():
    with pytest.raises(RuntimeError, match="only in the mode"), row_seeds([1]):
        pass
    with reproducible(strict=True), row_seeds([1, 2, 3]):
        with pytest.raises(RuntimeError, match=r"3 seeds.*\(4, 24\)"):
            weights.multinomial(1)
        with pytest.raises(NotReproducibleError, match="row_seeds"):
            torch.randint(9, [3])


@pytest.mark.parametrize(
    "call",
    [
        lambda: (weights - 1).multinomial(1),
        lambda: (weights * 0).multinomial(1),
        lambda: (weights * math.nan).multinomial(2, True),
        lambda: weights.multinomial(25),
        lambda: torch.empty(3).normal_(0, -1),
        lambda: torch.empty(3).uniform_(1, 0),
    ],
)
def test_a_wrong_draw_raises_pytorchs_own_error(call):
    with reproducible(strict=True), pytest.raises(RuntimeError) as caught:
        call()
    assert caught.type is RuntimeError


def test_layers_are_built_with_random_weights():
    def built():
        torch.default_generator.manual_seed(0)
        layers = torch.nn.Sequential(torch.nn.Conv2d(3, 5, 3), torch.nn.Embedding(9, 5))
        torch.nn.init.trunc_normal_(layers[0].bias)
        return torch.nn.utils.parameters_to_vector(layers.parameters())

    with reproducible(strict=True):
        assert torch.equal(built(), built())
