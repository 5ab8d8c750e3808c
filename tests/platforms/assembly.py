"""Finds the tiles' inner loops in a compiler's assembly, for x86-64 (AT&T) and AArch64."""

import re
from dataclasses import dataclass

# An inner loop computes its operands' addresses from the tile, and stores nothing.
X86_VECTOR = r"%[xyz]mm\d+"
ARM_VECTOR = r"\b[vqds]\d+\b"
VECTOR_STORE = re.compile(rf"{X86_VECTOR}, [^,]*\([^)]*\)( ?{{%k\d}})?$|^st\w+ [{{ ]*{ARM_VECTOR}")
VECTOR = re.compile(f"{X86_VECTOR}|{ARM_VECTOR}")
MULTIPLY_ADD = re.compile(r"vfmadd\d+ps |fmla ")
NO_FALLING_THROUGH = re.compile(r"(jmpq?|b|br|retq?)( |$)")


@dataclass(frozen=True)
class Loop:
    instructions: list[str]
    stack: re.Pattern[str]  # an address in the function's frame

    @property
    def multiply_adds(self) -> list[str]:
        return [line for line in self.instructions if MULTIPLY_ADD.match(line)]

    @property
    def spills(self) -> list[str]:
        return [
            line
            for line in self.instructions
            if VECTOR_STORE.search(line) or (VECTOR.search(line) and self.stack.search(line))
        ]


def functions(assembly: str) -> dict[str, list[str]]:
    """Each function's labels and instructions, without comments and directives."""
    found: dict[str, list[str]] = {}
    lines: list[str] = []
    for raw in assembly.splitlines():
        line = " ".join(re.sub(r"//.*|# .*", "", raw).split())
        if name := re.fullmatch(r"([a-z]\w*):", line):
            lines = found[name[1]] = []
        elif line.endswith(":") or line[:1].isalpha():
            lines.append(line)
    return found


def _stack(function: list[str]) -> re.Pattern[str]:
    """Without a frame pointer, its register may point at an operand."""
    framed = any(re.match(r"movq %rsp, %rbp|(mov|add) x29, sp", line) for line in function)
    return re.compile(r"\(%rsp|\[sp\b" + (r"|\(%rbp|\[x29\b" if framed else ""))


def inner_loops(function: list[str]) -> list[Loop]:
    """Runs of instructions that hold no loop, and end by branching back to their start."""
    loops = []
    labels: dict[str, int] = {}
    for index, line in enumerate(function):
        if line.endswith(":"):
            labels[line[:-1]] = index
        elif (start := labels.get(line.split()[-1])) is not None:
            body = [each for each in function[start : index + 1] if not each.endswith(":")]
            loops.append(Loop(body, _stack(function)))
            labels = {}
        elif NO_FALLING_THROUGH.match(line):
            labels = {}
    return loops
