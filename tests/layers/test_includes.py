"""Includes run one way: a layer's files include only its own, and those of the layers it names."""

import re
import shutil
from fnmatch import fnmatch
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = "include", "runtime", "generated", "bindings", "examples"
SUFFIXES = ".c", ".h", ".cc", ".cu", ".cuh"

# Lowest first: each layer's files, and the layers that it may use besides the public headers.
# A file belongs to the first layer that matches.
LAYERS = {
    "public": ("include/*", ""),
    "numbers": ("runtime/core/sizes.h runtime/core/float_bits.h", ""),
    "checks": ("runtime/core/status.* runtime/core/checks.*", "numbers"),
    "tuning": ("runtime/tuning.h", "numbers"),
    "platform": ("runtime/platform/*", "numbers tuning"),
    "threads": ("runtime/threads/*", "numbers tuning platform"),
    "core": ("runtime/core/*", "numbers checks tuning platform threads"),
    "records": (
        "runtime/ops/operations.h runtime/ops/signatures.h runtime/ops/dtypes.h "
        "generated/operations.c generated/signatures.c",
        "",
    ),
    "ops": ("runtime/ops/*", "numbers checks records"),
    "pins": (
        "runtime/self_test/self_test.h runtime/self_test/runner.c generated/self_test_cases.c",
        "numbers checks records ops",
    ),
    "formulas": ("generated/formulas.h", "numbers"),
    "cuda": ("runtime/cuda/* generated/cuda/*", "numbers checks records ops pins formulas"),
    "kernels": (
        "runtime/cpu/*kernels.h runtime/cpu/kernel_support.h generated/*",
        "numbers tuning platform core records ops formulas",
    ),
    "cpu": ("runtime/cpu/*", "numbers checks tuning platform core records ops kernels"),
    "self_test": ("runtime/self_test/*", "numbers checks core pins kernels cpu"),
    "onnx": ("runtime/onnx/*", ""),
    "bindings": ("bindings/*", "records"),
    "programs": ("runtime/skainet/* runtime/command/* examples/*", ""),
}


def layer_of(path):
    for layer, (patterns, _) in LAYERS.items():
        if any(fnmatch(path, pattern) for pattern in patterns.split()):
            return layer
    return None


def included_files(root, source):
    """The project's own, found as a compiler would find them."""
    for name in re.findall(r'(?m)^\s*#\s*include\s*["<](.+?)[">]', source.read_text()):
        places = source.parent, root / "runtime", root / "include", root / "generated"
        found = [place / name for place in places if (place / name).is_file()]
        if found:
            yield found[0].resolve().relative_to(root).as_posix()


def violations(root):
    for source in sorted(path for folder in FOLDERS for path in (root / folder).rglob("*")):
        if source.suffix not in SUFFIXES or "node_modules" in source.parts:
            continue
        name = source.relative_to(root).as_posix()
        layer = layer_of(name)
        if not layer:
            yield f"{name} is in no layer"
            continue
        allowed = {layer, "public", *LAYERS[layer][1].split()}
        for header in included_files(root, source):
            if layer_of(header) not in allowed:
                yield f"{name} ({layer}) includes {header} ({layer_of(header)})"


def test_each_layer_uses_only_lower_ones():
    for index, (_, used) in enumerate(LAYERS.values()):
        assert set(used.split()) <= set(list(LAYERS)[:index])


def test_every_include_keeps_to_the_layers():
    assert list(violations(ROOT)) == []


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("runtime/ops/matmul.c", '"core/context.h"'),
        ("runtime/ops/shapes.h", '"../cpu/kernels.h"'),
        ("runtime/core/context.c", '"ops/shapes.h"'),
        ("runtime/platform/os.h", '"threads/pool.h"'),
        ("runtime/cuda/planted.cu", '"cpu/job.h"'),
        ("runtime/elsewhere/planted.c", '"samebits.h"'),
        ("generated/scalar/dot.c", '"cpu/job.h"'),
        ("bindings/python/native/call.c", "<core/status.h>"),
    ],
)
def test_a_planted_include_is_found(name, header, tmp_path):
    root = tmp_path.resolve()
    shutil.copytree(ROOT / "runtime", root / "runtime", ignore=shutil.ignore_patterns("cuda"))
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(f"#include {header}\n")
    assert [violation.split()[0] for violation in violations(root)] == [name]
