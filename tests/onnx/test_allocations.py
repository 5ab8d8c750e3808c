import os
import subprocess
from pathlib import Path

import files
import pytest

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "name", ["minilm", "minilm-quantized", pytest.param("mobilenet-v2", marks=pytest.mark.full)]
)
def test_a_repeated_run_allocates_nothing_once_its_outputs_are_freed(name, tmp_path):
    library = Path(os.environ["BUILD"], "python/library")
    sources = HERE / "allocations.c", library / "libsamebits_onnx.a", library / "libsamebits.a"
    flags = f"-I{HERE}/../../include", "-pthread", "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc"
    subprocess.run(["cc", *flags, *sources, "-o", tmp_path / "count"], check=True)
    first, *later = map(
        int, subprocess.check_output([tmp_path / "count", files.path(name)]).split()
    )
    assert first > 0
    assert later == [0] * 7
