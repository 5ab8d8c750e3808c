import warnings

import numpy as np
import pytest
import samebits
from samebits._ufuncs import OPS, replace_loops
from support import assert_same_bits

EDGES = np.array([0, 1, -1, 2, -2, 0.5, 200, np.inf, -np.inf, np.nan], np.float32)
each_function = pytest.mark.parametrize("ufunc", OPS, ids=lambda ufunc: ufunc.__name__)


@pytest.fixture(autouse=True)
def _restored():
    yield
    replace_loops(False)


@each_function
def test_any_layout_gives_samebits_bits_until_the_loop_is_given_back(ufunc, random):
    operands, ours = [random(5000) * 2 for _ in range(ufunc.nin)], getattr(samebits, OPS[ufunc])
    expected = ours(*operands)
    with np.errstate(all="ignore"):
        plain = ufunc(*operands)
        np.testing.assert_allclose(expected, plain, rtol=1e-5)
        replace_loops(True)
        for part in np.s_[:], np.s_[::-3], 7, np.s_[:0]:
            assert_same_bits(ufunc(*(each[part] for each in operands)), expected[part])
        copy = operands[0].copy()
        assert_same_bits(ufunc(copy, *operands[1:], out=copy), expected)
        replace_loops(False)
        assert_same_bits(ufunc(*operands), plain)


@each_function
def test_the_warnings_are_numpys(ufunc):
    def warned(*operands):
        with warnings.catch_warnings(record=True, action="always") as caught:
            ufunc(*operands)
        return [str(each.message) for each in caught]

    cases = [(x, *[y][: ufunc.nin - 1]) for x in EDGES for y in np.float32([-1, 0.25, 300])]
    expected = [warned(*each) for each in cases]
    replace_loops(True)
    assert [warned(*each) for each in cases] == expected


def test_each_step_of_a_reduction_takes_the_one_before(random):
    values = random(40)
    expected = [values[0]]
    for each in values[1:]:
        expected.append(samebits.atan2(expected[-1], each))
    replace_loops(True)
    assert_same_bits(np.arctan2.accumulate(values), np.array(expected))
    assert_same_bits(np.arctan2.reduce(values), expected[-1])
