import sys

import pytest

from gen import pins
from gen.operations import APPLIED


def test_every_op_has_an_example_and_every_example_a_pin():
    assert [op.name for op in APPLIED if not op.examples] == []
    assert [text for _, text in pins.unpinned()] == [], "run `make pins`"


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
def test_adding_pins_leaves_those_that_exist(tmp_path):
    program = tmp_path / "hash"
    program.write_text("#!/bin/sh\nsed s/.*/new/\n")
    program.chmod(0o755)
    (path, text), *others = pins.unpinned(tmp_path)
    kept = f"old {text}\nold an_example_that_has_gone\n"
    path.write_text(kept)
    assert pins.add_pins(str(program), tmp_path) == len(others)
    assert path.read_text().startswith(kept)
    assert f"new {text}\n" not in path.read_text()
    assert pins.unpinned(tmp_path) == []
