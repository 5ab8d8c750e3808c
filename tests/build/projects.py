"""Building copies of samebits, and users' projects that link it."""

import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONSUMER = Path(__file__).with_name("consumer")
JOBS = os.cpu_count()

# What the caller's shell or an outer make set must not steer the builds under test.
UNINHERITED = ("MAKE", "MFLAGS", "BUILD", "CMAKE_", "CFLAGS", "LDFLAGS", "DESTDIR", "SAMEBITS_")
# A compiler cache may help, though. With relative paths the copies share most of their objects.
CACHE = {
    "CMAKE_C_COMPILER_LAUNCHER": os.environ.get("CMAKE_C_COMPILER_LAUNCHER", ""),
    "CCACHE_BASEDIR": tempfile.gettempdir(),
}


def sampled(cases, count):
    """For cases that each build the library: a seeded few in CI, and otherwise all."""
    in_full = int(os.environ.get("EFFORT", "100")) >= 100
    return cases if in_full else random.Random(3).sample(cases, count)


def attempt(*command, **variables):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(UNINHERITED)
    }
    return subprocess.run(
        [str(word) for word in command],
        env=inherited | CACHE | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        timeout=1800,
    )


def run(*command, **variables):
    """Returns the output of a command that must succeed. Keywords are environment variables."""
    done = attempt(*command, **variables)
    assert done.returncode == 0, f"{' '.join(done.args)}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def report(*command, **variables):
    """Runs a build of consumer/report.c, which fails unless the self-test passes."""
    return dict(line.split() for line in run(*command, **variables).splitlines())


def copy_project(destination, *left_out):
    """Copies the source, without the top-level entries named."""

    def ignored(directory, names):
        top_level = {"build", ".git", *left_out} if Path(directory) == ROOT else set()
        return [name for name in names if name in top_level or name.endswith(("_cache", "cache__"))]

    return shutil.copytree(ROOT, destination, ignore=ignored)


def cmake_build(source, tree, *targets, **options):
    run("cmake", "-S", source, "-B", tree, *(f"-D{key}={value}" for key, value in options.items()))
    run("cmake", "--build", tree, "--parallel", JOBS, *(("--target", *targets) if targets else ()))
    return tree


def libraries_needed(binary):
    headers = [line.split() for line in run("objdump", "-p", binary).splitlines()]
    return [words[1] for words in headers if words[:1] == ["NEEDED"]]


def links_samebits_dynamically(binary):
    return any(name.startswith("libsamebits.so") for name in libraries_needed(binary))
