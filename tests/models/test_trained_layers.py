import layers
import numpy as np
import pytest


@pytest.fixture(scope="module", params=["minilm_query", "resnet_stem", "resnet_3x3"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def layer(name):
    return getattr(layers, name)()


@pytest.fixture(scope="module")
def main_isa(library):
    return "avx2" if "avx2" in library.isas else library.isas[0]


@pytest.fixture(scope="module")
def compute(library, layer):
    def compute(isa, threads, cuts=(), packed=False):
        with library.context(isa, threads) as context:
            parts = [layer.run(library, context, x, packed) for x in np.split(layer.x, cuts)]
        return np.concatenate(parts)

    return compute


@pytest.fixture(scope="module")
def threaded(compute, main_isa):
    return compute(main_isa, threads=4)


def assert_same_bits(actual, expected, how):
    np.testing.assert_array_equal(actual.view(np.uint32), expected.view(np.uint32), err_msg=how)


def test_threaded_result_is_within_rounding_error_of_float64(
    library, name, layer, main_isa, threaded
):
    # A term is rounded at most once as a product, then along its chain, in the horizontal sum, in
    # the tail and with the bias. After d roundings of relative size u, the error is at most
    # du / (1 - du) times the sum of the terms' magnitudes.
    lanes, k = int(library.order.split("-")[1]), layer.w[0].size
    du = (1 + k // lanes + (lanes - 1) + k % lanes + 1) * 2.0**-24
    # A product that underflows is also off by up to half the smallest subnormal.
    bound = du / (1 - du) * layer.in_float64(np.abs) + k * 2.0**-150

    exact = layer.in_float64()
    assert threaded.shape == exact.shape
    error = np.abs(threaded - exact)
    print(
        f"\n{name} on {main_isa}: k = {k}, outputs {threaded.shape}, largest error "
        f"{error.max():.1e} ({error.max() / np.abs(exact).max():.1e} of the largest output), "
        f"at worst {(error / bound).max():.1%} of the bound"
    )
    assert (error <= bound).all()


def test_every_isa_and_thread_count_gives_the_same_bits(library, compute, threaded):
    assert len(library.isas) > 1
    for isa in library.isas:
        for threads in (1, 2, 7):
            assert_same_bits(compute(isa, threads), threaded, f"{isa}, {threads} threads")


def test_every_batch_split_gives_the_same_bits(layer, compute, main_isa, threaded):
    items = range(1, len(layer.x))
    for cuts in [*([cut] for cut in items), list(items)]:
        assert_same_bits(compute(main_isa, 2, cuts), threaded, f"cut at {cuts}")


def test_packed_weights_give_the_same_bits(library, compute, threaded):
    for isa in library.isas:
        assert_same_bits(compute(isa, 2, packed=True), threaded, isa)
