import numpy as np
import pytest
import samebits

collect_ignore = ["gpu"]  # it has make targets of its own


@pytest.fixture(autouse=True)
def _default_settings():
    yield
    samebits.set_isa(None)
    samebits.set_num_threads(None)


@pytest.fixture(params=samebits.available_isas())
def isa(request):
    samebits.set_isa(request.param)
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(4)


@pytest.fixture
def random(rng):
    return lambda *shape: rng.standard_normal(shape, dtype=np.float32)
