import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from projects import CONSUMER, cmake_build, copy_project, report, run


def path_without_python(directory):
    """Fills a directory with links to every program on PATH but Python."""
    directory.mkdir()
    for entry in filter(Path.is_dir, map(Path, os.get_exec_path())):
        for program in entry.iterdir():
            link = directory / program.name
            if not program.name.startswith(("python", "pypy")) and not link.is_symlink():
                link.symlink_to(program)
    return directory


@pytest.fixture(scope="session")
def default_build(tmp_path_factory):
    """`make install` with no options, with neither Python nor the generator to be had."""
    home = tmp_path_factory.mktemp("default")
    source = copy_project(home / "source", "gen", "templates", "tests")
    path = path_without_python(home / "bin")
    log = run("make", "-C", source, "install", f"PREFIX={home / 'installed'}", PATH=path, VERBOSE=1)
    demo = run("make", "-C", source, "demo", PATH=path)

    # With both moved, whatever still points into the source or the first prefix breaks.
    source = source.rename(home / "moved-source")
    prefix = (home / "installed").rename(home / "moved")
    (library,) = prefix.glob("**/libsamebits.so")
    return SimpleNamespace(
        tree=source / "build/release", prefix=prefix, lib=library.parent, log=log, demo=demo
    )


@pytest.fixture(scope="session")
def default_consumer(default_build, tmp_path_factory):
    tree = tmp_path_factory.mktemp("consumer")
    return cmake_build(CONSUMER, tree, LANGUAGE="C", CMAKE_PREFIX_PATH=default_build.prefix)


@pytest.fixture(scope="session")
def default_report(default_consumer):
    facts = report(default_consumer / "report_shared")
    assert facts["order"] == "v1-8-fused-halving-ascending", "these tests need the default spec"
    return facts
