"""Runs this folder's programs on the packages that bindings.mk has built."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

EFFORT = int(os.environ.get("EFFORT", "100"))


def _lines(*command, stdin=""):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout.splitlines()


def python(name, *arguments):
    return _lines(sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments)


def jvm(name, *arguments, stdin=""):
    # The optimising compiler would take most of the time, and blur the count of native bytes.
    flags = "-XX:TieredStopAtLevel=1", "-XX:CICompilerCount=1", "-XX:+UseSerialGC", "-Xmx64m"
    return _lines(*shlex.split(os.environ["JAVA"]), *flags, name.title(), *arguments, stdin=stdin)


def node(name, *arguments, stdin=""):
    script = Path(os.environ["JS_USER"], f"{name}.js")
    return _lines(os.environ["NODE"], "--expose-gc", script, *arguments, stdin=stdin)
