"""Each way to install gives a working package, in a fresh environment away from the checkout."""

import json
import os
import shutil

import pytest
from support import ROOT, SELF_TEST_HASH, python, run

ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
USE = """if True:
    import importlib.metadata, importlib.resources, numpy, samebits
    assert samebits.linear(*[numpy.ones((1, 9), numpy.float32)] * 2).tolist() == [[9]]
    assert importlib.metadata.version("samebits") == samebits.__version__
    for hints in ("py.typed", "_native.pyi"):
        assert importlib.resources.files(samebits).joinpath(hints).is_file()
    assert numpy.float32(1e-38) / numpy.float32(4) > 0, "importing turned on flush-to-zero"
"""


@pytest.fixture
def source(tmp_path):
    def ignored(directory, names):
        return [name for name in names if name[0] == "." or directory + name == f"{ROOT}build"]

    return shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)


def directory(source):
    return source


def wheel(source):
    python(
        "-m", "build", "--wheel", "--no-isolation", source, env=ENVIRONMENT | {"CFLAGS": "-Ofast"}
    )
    (built,) = source.glob("dist/samebits-*-cp311-abi3-*.whl")
    return built


def sdist(source):
    python("-m", "build", "--sdist", "--no-isolation", source, env=ENVIRONMENT)
    (built,) = source.glob("dist/samebits-*.tar.gz")
    return built


def git_url(source):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *command, cwd=source)
    return f"git+{source.as_uri()}"


# Each compiles the library, so CI takes the two that pack the files in different ways.
IN_FULL = int(os.environ.get("EFFORT", "100")) >= 100


@pytest.mark.parametrize("route", [wheel, sdist, *([directory, git_url] if IN_FULL else [])])
def test_installing_gives_a_working_package_that_needs_only_numpy(route, source, tmp_path):
    options = {"cwd": tmp_path, "env": ENVIRONMENT}
    installed = tmp_path / "venv/bin/python"
    python("-m", "venv", "--without-pip", "venv", **options)
    pip = ["-m", "pip", "--python", installed]
    python(*pip, "install", "--no-compile", route(source), **options)
    shutil.rmtree(source)

    packages = json.loads(python(*pip, "list", "--format=json", **options))
    assert {package["name"] for package in packages} == {"numpy", "samebits"}
    run(installed, "-c", USE, **options)
    assert run(installed, "-m", "samebits", **options).endswith(f"self-test={SELF_TEST_HASH}\n")
