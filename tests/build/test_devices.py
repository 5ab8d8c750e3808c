"""Another device's library can take runtime/ops/ without the CPU's plans, threads or contexts."""

from projects import ROOT, run

FLAGS = "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I", ROOT / "include", "-I", ROOT / "runtime"
SHARED = "runtime/core/status.c", "runtime/core/checks.c"
SHARED += "generated/operations.c", "generated/signatures.c"


def test_validation_links_alone(tmp_path):
    sources = *ROOT.glob("runtime/ops/*.c"), *(ROOT / name for name in SHARED)
    run("cc", *FLAGS, "-shared", "-fPIC", "-Wl,--no-undefined", *sources, "-o", tmp_path / "ops.so")
    assert "sb_describe_matmul" in run("nm", "--defined-only", tmp_path / "ops.so")


def test_its_headers_compile_as_cxx(tmp_path):
    headers = *ROOT.glob("runtime/ops/*.h"), ROOT / "runtime/core/checks.h"
    # draw.h needs a device's own passes before it. The CUDA kernels compile it as C++.
    includes = "".join(f'#include "{header}"\n' for header in headers if header.name != "draw.h")
    (tmp_path / "device.cc").write_text(f'extern "C" {{\n{includes}}}\n')
    run("c++", "-std=c++17", *FLAGS, "-fsyntax-only", tmp_path / "device.cc")
