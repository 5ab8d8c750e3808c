"""An ISA whose tiles the runtime could not combine is refused."""

from dataclasses import replace

import pytest

from gen.errors import GeneratorError
from gen.isa.avx512 import ISA
from gen.spec import Tile


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"direct_tile": None}, "both"),
        ({"paired_tile": None}, "both"),
        ({"direct_tile": Tile(48, 9)}, "too tall"),
        ({"paired_tile": Tile(64, 2)}, "too tall"),
        ({"direct_tile": Tile(80, 5)}, "as wide"),
        ({"broadcast_tile": Tile(48, 6)}, "divide the width"),
        ({"paired_tile": Tile(56, 4)}, "whole vectors"),
    ],
)
def test_tiles_that_do_not_go_together_are_refused(change, message):
    with pytest.raises(GeneratorError, match=message):
        replace(ISA, **change)
