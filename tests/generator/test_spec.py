import re
from pathlib import Path

import pytest

from gen.errors import SpecError
from gen.spec import Spec, Tile, load_spec, parse_spec

# As users have stored it. It must load, with this meaning, in every release.
VERSION_1 = """\
lanes = 8
multiply_add = "fused"
horizontal_sum = "halving"
tail = "ascending"
tiles = ["4x2", "4x1", "1x1"]
"""
DEFAULT = Spec(8, "fused", "halving", "ascending", (Tile(4, 2), Tile(4, 1), Tile(1, 1)))


def with_line(line):
    return re.sub(rf"^{line.split()[0]} .*", line, VERSION_1, flags=re.MULTILINE)


def test_a_version_1_spec_loads():
    assert parse_spec(VERSION_1) == DEFAULT
    assert DEFAULT.identifier == "v1-8-fused-halving-ascending"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + VERSION_1,
        VERSION_1.replace("\n", "\r\n"),
        VERSION_1.replace("\n", "\r"),
        VERSION_1.replace('"', "'"),
        VERSION_1.rstrip(),
        with_line('multiply_add = " Fused"  # a note'),
        with_line('lanes = "8"'),
        with_line('tiles = ["4×2", "4 X 1", "1x1",]'),
    ],
)
def test_a_spec_as_people_save_it_means_the_same(text, tmp_path):
    path = tmp_path / "spec.toml"
    path.write_bytes(text.encode())
    assert load_spec(path) == DEFAULT


@pytest.mark.parametrize(
    ("line", "allowed"),
    [
        ("lanes = 6", "4, 8, 16"),
        ("lanes = true", "4, 8, 16"),
        ("lanes = 8.5", "4, 8, 16"),
        ("lanes = [8]", "4, 8, 16"),
        ("lanes = ", "4, 8, 16"),
        ('multiply_add = "fma"', '"fused", "separate"'),
        ("multiply_add = fused", '"fused", "separate"'),
        ("multiply_add = “fused”", '"fused", "separate"'),
        ('horizontal_sum = "tree"', '"halving", "pairwise", "sequential"'),
        ("tail = 2026-01-01", '"ascending", "descending"'),
        ("tiles = []", "from 1 to 16"),
        ('tiles = "4x2"', "from 1 to 16"),
        ('tiles = ["4x0"]', "from 1 to 16"),
        ('tiles = ["17x1"]', "from 1 to 16"),
        ('tiles = ["4x2x1"]', "from 1 to 16"),
        ("tiles = [[4, 2]]", "from 1 to 16"),
        ("tiles = [4x2]", "from 1 to 16"),
    ],
)
def test_a_bad_value_is_named_with_what_is_allowed(line, allowed):
    with pytest.raises(SpecError) as refusal:
        parse_spec(with_line(line))
    assert line.split()[0] in str(refusal.value)
    assert allowed in str(refusal.value)


def test_a_missing_key_is_named_with_what_is_allowed():
    with pytest.raises(SpecError, match=r'tail is missing.*"ascending", "descending"'):
        parse_spec(VERSION_1.replace("tail", "# tail"))


def test_a_misspelt_key_is_not_ignored():
    with pytest.raises(SpecError, match=r"unknown key 'lane'.*lanes, multiply_add"):
        parse_spec(VERSION_1 + "lane = 4\n")


def test_a_key_given_twice_is_refused():
    with pytest.raises(SpecError, match="lanes = 4"):
        parse_spec(VERSION_1 + "lanes = 4\n")


def test_an_unreadable_file_is_named(tmp_path):
    with pytest.raises(SpecError, match=r"absent\.toml: No such file"):
        load_spec(Path("absent.toml"))
    path = tmp_path / "wide.toml"
    path.write_text(VERSION_1, encoding="utf-16")
    with pytest.raises(SpecError, match=r"wide\.toml: save the file as UTF-8"):
        load_spec(path)
