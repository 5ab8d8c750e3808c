import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from gen import __main__, header, interfaces, operations
from gen.errors import GeneratorError
from gen.operations import OPERATIONS, check_records
from gen.operations.records import Option

ROOT = Path(__file__).resolve().parents[2]
RELEASED = {
    0: "identity relu relu6 sqrt exp log tanh erf sigmoid silu gelu gelu_tanh sin cos",
    48: "add subtract multiply divide",
    64: "sum mean softmax log_softmax layer_norm rms_norm l2_normalize",
    96: "max_pool average_pool average_pool_inside",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A copy of the interfaces, for a generator that prints no kernels."""
    for path in (*interfaces.WHOLE_FILES, *interfaces.PARTS, interfaces.ONNX_HEADER):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, tmp_path / path)
    monkeypatch.setattr(__main__, "ROOT", tmp_path)
    monkeypatch.setattr(__main__, "render_all", lambda spec: {})
    return tmp_path


def regenerate(directory, check=False):
    return __main__.regenerate(ROOT / "gen/reduction.toml", directory, check=check)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_released_ops_keep_their_numbers_and_places():
    released = [each for first, text in RELEASED.items() for each in enumerate(text.split(), first)]
    assert [(op.number, op.name) for op in OPERATIONS[: len(released)]] == released


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "new"}, "new has the name or the number of relu"),
        ({"number": 999}, "relu has the name or the number of relu"),
        ({"name": "new", "number": 999, "error": None}, "new is elementwise"),
    ],
)
def test_a_bad_record_is_named(changes, message):
    with pytest.raises(GeneratorError, match=message):
        check_records([*OPERATIONS, replace(OPERATIONS[1], **changes)])


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("include/samebits.h", "SAMEBITS_EXP = 4", "SAMEBITS_EXP = 5"),
        ("docs/operations.md", "`EXP`", "`EXP2`"),
        ("bindings/jvm/src/samebits/Op.java", "EXP(4", "EXP(5"),
    ],
)
def test_an_edit_is_found_and_undone_but_not_from_another_output(project, path, old, new):
    edit(project / path, old, new)
    regenerate(project / "elsewhere")
    with pytest.raises(GeneratorError, match=f"run `make regen`: {path}$"):
        regenerate(project / "generated", check=True)
    assert "1 files changed" in regenerate(project / "generated")
    assert (project / path).read_bytes() == (ROOT / path).read_bytes()


def test_a_lost_marker_costs_no_hand_written_text(project):
    page = project / "docs/operations.md"
    edit(page, "End of the generated part.", "")
    before = page.read_text()
    with pytest.raises(GeneratorError, match=r"operations\.md has lost"):
        regenerate(project / "generated")
    assert page.read_text() == before


def test_a_new_field_reaches_the_jvm_and_javascript(project):
    field = "for LayerNorm and RMSNorm */\n  float epsilon"
    edit(project / interfaces.HEADER, field, field + ", gain")
    regenerate(project / "generated")
    assert (
        '.field("gain", 76, 4)' in (project / "bindings/jvm/src/samebits/Header.java").read_text()
    )
    assert "(samebits_rowwise_desc, gain)" in (project / "bindings/js/module/fields.c").read_text()


def test_a_field_of_an_unknown_layout_is_refused():
    with pytest.raises(GeneratorError, match="cannot lay out `short rank`"):
        header.structs("typedef struct samebits_new { size_t n; short rank; } samebits_new;")


def test_a_later_revisions_option_is_appended_and_leaves_no_padding(monkeypatch):
    option = Option("gain", "float", "", revision=2)
    monkeypatch.setattr(operations.options, "GAIN", option, raising=False)
    reader = replace(OPERATIONS[0], options={option: 1.0})
    monkeypatch.setattr(operations, "APPLIED", [reader, *operations.APPLIED])
    names = [each.name for each in operations._fields()]
    assert names == [*(each.name for each in operations.OPTIONS), "gain", "reserved_2"]


def test_the_released_options_keep_their_places():
    """A new option needs the next `revision`, or it would move these in samebits_apply_desc."""
    released = """axes keepdims axis k shape epsilon alpha beta gamma correction groups descending
        smallest sizes scales interpolation coordinates rounding aspect antialias exclude_outside
        cubic_a crop fill outside align_corners gates reset_applied length hop norm block_size
        per_row packed seed stream offset"""
    names = [option.name for option in operations.OPTIONS]
    assert names[: len(released.split())] == released.split()
