"""The installed library, from projects outside the tree. test_flags.py covers add_subdirectory."""

import re

import pytest
from projects import CONSUMER, ROOT, cmake_build, links_samebits_dynamically, report, run

STRICT = "-Wall -Wextra -Wpedantic -Werror"


@pytest.mark.parametrize("language", ["C", "CXX"])
def test_find_package_gives_all_three_libraries(language, default_build, default_report, tmp_path):
    cmake_build(CONSUMER, tmp_path, LANGUAGE=language, CMAKE_PREFIX_PATH=default_build.prefix)
    assert report(tmp_path / "report_shared") == default_report
    assert report(tmp_path / "report_static") == default_report
    assert links_samebits_dynamically(tmp_path / "report_shared")
    assert not links_samebits_dynamically(tmp_path / "report_static")
    assert run(tmp_path / "skainet") == "32\n"


@pytest.fixture
def pkg_config(default_build):
    path = default_build.lib / "pkgconfig"
    return lambda *options: run("pkg-config", *options, "samebits", PKG_CONFIG_PATH=path).split()


@pytest.mark.parametrize("compiler", ["cc -std=c11", "c++ -std=c++11 -x c++"])
def test_pkg_config_links_the_shared_library(
    compiler, pkg_config, default_build, default_report, tmp_path
):
    program, flags = tmp_path / "report", pkg_config("--cflags", "--libs")
    run(*compiler.split(), *STRICT.split(), CONSUMER / "report.c", "-o", program, *flags)
    assert links_samebits_dynamically(program)
    assert report(program, LD_LIBRARY_PATH=default_build.lib) == default_report


def test_pkg_config_links_a_static_program(pkg_config, default_report, tmp_path):
    program, flags = tmp_path / "report", pkg_config("--static", "--cflags", "--libs")
    run("cc", "-static", CONSUMER / "report.c", "-o", program, *flags)
    assert not links_samebits_dynamically(program)
    assert report(program) == default_report


def test_the_documented_pkg_config_commands_give_programs_that_start(default_build, tmp_path):
    commands = re.findall(r"(?m)^cc .*pkg-config.*", (ROOT / "docs/building.md").read_text())
    assert commands
    for command in commands:
        script = f"cd '{ROOT}' && {command} -o '{tmp_path}/linear'"
        run("sh", "-c", script, PKG_CONFIG_PATH=default_build.lib / "pkgconfig")
        assert run(tmp_path / "linear", LD_LIBRARY_PATH="") == "-1.5 12\n-1.5 30\n"


def test_pkg_config_gives_the_librarys_version(pkg_config, default_report):
    assert pkg_config("--modversion") == [default_report["version"]]


def test_the_static_library_links_into_a_shared_one(default_build, tmp_path):
    archive = ["-Wl,--whole-archive", default_build.lib / "libsamebits.a", "-Wl,--no-whole-archive"]
    run("cc", "-shared", *archive, "-o", tmp_path / "plugin.so")
    assert "samebits_" not in run("nm", "--dynamic", tmp_path / "plugin.so")


def test_gnu_style_clang_for_windows_names_each_library_differently(tmp_path):
    """Only configures, since linking would need Microsoft's libraries."""
    options = {
        "SYSTEM_NAME": "Windows",
        "C_COMPILER": "clang",
        "C_COMPILER_TARGET": "x86_64-pc-windows-msvc",
        "RC_COMPILER": "true",
        "TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
    }
    run("cmake", "-S", ROOT, "-B", tmp_path, *(f"-DCMAKE_{k}={v}" for k, v in options.items()))
    (exported,) = tmp_path.glob("CMakeFiles/Export/**/samebits-targets-*.cmake")
    libraries = re.findall(r'(?m)^ +IMPORTED_\w+ ".*/(\w+\.lib)"', exported.read_text())
    suffixes = "", "_onnx", "_onnx_static", "_skainet", "_static"
    assert sorted(libraries) == [f"samebits{suffix}.lib" for suffix in suffixes]
