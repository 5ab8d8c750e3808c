"""Loads the shared libraries in a directory, in a process of its own, and prints what is wrong.

usage: probe.py DIRECTORY KNOWN-ANSWERS
"""

import ctypes
import itertools
import sys
from ctypes import c_size_t, c_uint32
from pathlib import Path

# (m, n): one output alone, then whole tiles with edges.
SHAPES = [(1, 1), (7, 5), (67, 70)]


def keeps_subnormals():
    return sys.float_info.min / 2 * 2 == sys.float_info.min


def floats(bits, copies):
    words = [int(word, 16) for word in bits.split()] * copies
    return (c_uint32 * len(words))(*words)


def wrong_answers(library, known_answers):
    lines = [line for line in known_answers.read_text().splitlines() if not line.startswith("#")]
    assert lines
    for line, (m, n) in itertools.product(lines, SHAPES):
        name, result, bias, x, w = line.split("|")
        sizes = map(c_size_t, (m, n, len(x.split())))
        out = floats("ffffffff", m * n)
        status = library.samebits_linear(
            None, *sizes, floats(x, m), floats(w, n), floats(bias, n), out
        )
        if status != 0 or set(out) != {int(result, 16)}:
            yield f"{name}is wrong at m = {m}, n = {n}"


def main(directory, known_answers):
    assert keeps_subnormals()
    library = ctypes.CDLL(directory / "libsamebits.so")
    ctypes.CDLL(directory / "libsamebits_skainet.so")
    if not keeps_subnormals():
        print("loading turned on flush-to-zero")
    for fault in wrong_answers(library, known_answers):
        print(fault)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
