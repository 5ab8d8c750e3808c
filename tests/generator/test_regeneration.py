import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from gen import render
from gen.__main__ import regenerate
from gen.errors import GeneratorError, ProofError
from gen.isa import all_isas
from gen.kernels import dot
from gen.output import NOTICE, stale_files, write_files
from gen.spec import Spec, Tile

ROOT = Path(__file__).parent.parent.parent
SPEC_FILE = ROOT / "gen" / "reduction.toml"


def contents(directory):
    return {p.relative_to(directory): p.read_bytes() for p in directory.rglob("*") if p.is_file()}


def run_generator(*arguments):
    environment = {**os.environ, "PYTHONHASHSEED": "1"}
    command = [sys.executable, "-m", "gen", *arguments]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


@pytest.fixture
def generated(tmp_path):
    return shutil.copytree(ROOT / "generated", tmp_path / "generated")


def test_regeneration_restores_every_byte_and_touches_nothing_else(generated):
    (generated / "avx2" / "dot.c").write_text(f"/* {NOTICE} */ edited by hand")
    (generated / "order.c").unlink()
    (generated / "mmx").mkdir()
    (generated / "mmx" / "dot.c").write_text(f"/* {NOTICE} */ an orphan")
    untouched = generated / "neon" / "dot.c"
    before = untouched.stat()

    result = run_generator("--output", generated)

    assert "3 files changed" in result.stdout
    assert contents(generated) == contents(ROOT / "generated")
    assert not (generated / "mmx").exists()
    assert (untouched.stat().st_mtime_ns, untouched.stat().st_ino) == (
        before.st_mtime_ns,
        before.st_ino,
    )


def test_the_check_names_what_is_stale_and_writes_nothing(generated, monkeypatch):
    monkeypatch.setattr(render, "all_isas", list)
    before = contents(generated)
    with pytest.raises(GeneratorError, match=r"run `make regen`.*avx2/dot\.c.*isas\.c"):
        regenerate(SPEC_FILE, generated, check=True)
    assert contents(generated) == before


def test_a_bad_spec_gets_one_message_and_leaves_the_output_alone(generated, tmp_path):
    spec = tmp_path / "spec.toml"
    spec.write_text('lanes = 5\nmultiply_add = "fused"\nhorizontal_sum = 0\ntail = 0\ntiles = 0')
    result = run_generator("--spec", spec, "--output", generated)
    assert result.returncode == 1
    assert result.stderr == f"error: {spec}: lanes is 5; it must be one of 4, 8, 16\n"
    assert contents(generated) == contents(ROOT / "generated")


def test_a_failed_proof_names_the_kernel_and_leaves_the_output_alone(generated, monkeypatch):
    build = dot.dot_kernel

    def reversed_tail(spec, isa, tile):
        other = "descending" if spec.tail == "ascending" else "ascending"
        return build(replace(spec, tail=other), isa, tile)

    monkeypatch.setattr(dot, "dot_kernel", reversed_tail)
    with pytest.raises(ProofError, match=r"dot_\d+x1_avx512 breaks the order"):
        regenerate(SPEC_FILE, generated, check=False)
    assert contents(generated) == contents(ROOT / "generated")


@pytest.mark.parametrize("name", ["thesis.tex", "sources.cmake"])
def test_a_directory_with_other_files_is_not_emptied(generated, name):
    (generated / name).write_text("years of work")
    before = contents(generated)
    with pytest.raises(GeneratorError, match=f"{name} was not generated"):
        regenerate(SPEC_FILE, generated, check=False)
    assert contents(generated) == before


def test_a_failed_write_replaces_nothing(tmp_path, monkeypatch):
    old = {"a.c": "old", "b.c": "old"}
    write_files(tmp_path, old)
    write = Path.write_bytes

    def fill_the_disk(path, data):
        if data == b"too much":
            raise OSError("No space left on device")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        write_files(tmp_path, {"a.c": "new", "b.c": "too much"})
    assert stale_files(tmp_path, old) == []


@pytest.mark.parametrize("isa", all_isas(), ids=lambda isa: isa.name)
def test_every_isa_has_the_spec_s_tiles_and_their_edges(isa):
    spec = Spec(8, "fused", "halving", "ascending", (Tile(5, 2),))
    strips = dict(dot.dot_strips(spec, isa))
    assert strips[5] >= 2
    assert strips[1] >= max(strips.values())


def test_templates_name_no_isa():
    for template in (ROOT / "templates").rglob("*.j2"):
        assert [isa.name for isa in all_isas() if isa.name in template.read_text()] == []
