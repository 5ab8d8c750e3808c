"""`make torch-mode-pins`: builds the first release's package, and writes what it gives."""

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from history import RELEASES, extract, run

# PyTorch's capability, samebits' ISA and the threads. A pin is kept only if all of them give it.
SETTINGS = [
    {},
    {"ATEN_CPU_CAPABILITY": "default", "SAMEBITS_ISA": "scalar", "OMP_NUM_THREADS": 1},
    {"ATEN_CPU_CAPABILITY": "avx2", "SAMEBITS_NUM_THREADS": 3, "OMP_NUM_THREADS": 3},
]


def lines() -> Iterator[str]:
    import torch
    from calls import LEFT_OUT, REFUSED, calls_of
    from operands import KINDS
    from samples import WITHOUT_VALUES
    from tables import operations

    def cell(call, kind: str) -> str:
        try:
            return call.hash(kind) if kind in call.kinds() else LEFT_OUT
        except Exception:  # whatever the release raised, it gave no result to keep
            return REFUSED

    yield f"# By `make torch-mode-pins`, from {RELEASES[0][:7]} on PyTorch {torch.__version__}."
    yield f"# operation, sample, and a hash for each kind of values: {', '.join(KINDS)}"
    for operation in operations():
        if any(re.fullmatch(pattern, operation) for pattern in WITHOUT_VALUES):
            continue
        for label, call in calls_of(operation).items():
            try:
                call.prepare("ordinary")()
            except Exception:  # the sample is not for this overload
                continue
            yield " ".join([operation, label, *(cell(call, kind) for kind in KINDS)])


def record(scratch: Path) -> str:
    source, site = extract(RELEASES[0], scratch / "source"), scratch / "site"
    options = "--quiet", "--no-build-isolation", "--no-deps", "--target", site
    run(sys.executable, "-m", "pip", "install", source, *options)
    path = f"{site}:{Path(__file__).resolve().parents[1]}"
    texts = []
    for settings in SETTINGS:
        run(sys.executable, __file__, scratch / "pins", PYTHONPATH=path, **settings)
        texts.append((scratch / "pins").read_text())
    each = [set(text.splitlines()) for text in texts]
    if varying := set.union(*each) - set.intersection(*each):
        sys.exit("\n".join(["These depend on the CPU; mark them as wrong:", *sorted(varying)]))
    return texts[0]


if __name__ == "__main__":
    if sys.argv[1:]:
        Path(sys.argv[1]).write_text("".join(line + "\n" for line in lines()))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            Path(__file__).with_name("pins.txt").write_text(record(Path(scratch)))
