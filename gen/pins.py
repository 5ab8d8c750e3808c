"""`python -m gen.pins PROGRAM`: pins the examples that have no pin yet, and rewrites none.

tests/pins/README.md gives the format. PROGRAM is built from tests/pins/hash.c.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

from gen.errors import GeneratorError
from gen.operations import APPLIED
from gen.operations.records import REQUIRED, Example, Operation, Option, Values

PINS = Path(__file__).resolve().parent.parent / "tests" / "pins"


def _word(value: object) -> str:
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return value if isinstance(value, str) else repr(value).replace("inf", "Infinity")


def _input(values: Values | None) -> str:
    if values is None:
        return "-"
    if values.dtype in ("bfloat16", "float16"):
        raise GeneratorError("an example's input cannot have 16 bits")
    shape = ",".join(map(str, values.shape))
    return f"{values.dtype}:{_word(values.low)}:{_word(values.high)}:{shape}"


def _option(option: Option, value: Any, example: Example) -> str:
    if value is REQUIRED:
        raise GeneratorError(f"an example lacks the option {option.name}")
    items: Any = value if isinstance(value, tuple | list) else [value]
    if option.type == "axes":
        rank = len(example.inputs[0].shape) if example.inputs[0] else 0
        items = list(range(rank)) if value is None else sorted(axis % rank for axis in items)
    elif value is None:
        return ""
    return f"{option.name}={','.join(map(_word, items))}"


def call_text(op: Operation, example: Example) -> str:
    options = (
        _option(option, example.options.get(option.name, default), example)
        for option, default in op.options.items()
    )
    return " ".join(filter(None, [op.name, *map(_input, example.inputs), *sorted(options)]))


def unpinned(directory: Path = PINS) -> list[tuple[Path, str]]:
    """Each call's file and text."""
    lines = (line for path in directory.glob("*.txt") for line in path.read_text().splitlines())
    pinned = {line.partition(" ")[2] for line in lines}
    calls = ((op.family, call_text(op, example)) for op in APPLIED for example in op.examples)
    return [(directory / f"{family}.txt", text) for family, text in calls if text not in pinned]


def add_pins(program: str, directory: Path = PINS) -> int:
    new = unpinned(directory)
    calls = "".join(f"{text}\n" for _, text in new)
    done = subprocess.run([program], input=calls, stdout=subprocess.PIPE, text=True, check=True)
    for (path, text), pin in zip(new, done.stdout.split(), strict=True):
        with path.open("a", newline="\n") as file:
            file.write(f"{pin} {text}\n")
    return len(new)


if __name__ == "__main__":
    print(f"Added {add_pins(sys.argv[1])} pins.")
