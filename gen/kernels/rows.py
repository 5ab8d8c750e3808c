"""Turns each recipe along a row into a CPU's program: steps, and the kernels that they call.

runtime/cpu/row_kernels.h says what a step does. Steps that compute the same share a kernel.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby

from gen.functions.expression import REDUCTIONS, Node, Recipe, in_order, to_expression
from gen.functions.layers import ABSENT, PER_ELEMENT, attention_weights
from gen.functions.passes import Step, steps
from gen.operations import OPERATIONS
from gen.spec import Spec

_X = Node("input", name="x")


@dataclass(frozen=True)
class Kernel:
    """A pass has one formula of x and numbers[0], numbers[1] ... A "numbers" kernel has several,
    each with its name and the slot that it is stored in."""

    kind: str
    formulas: tuple[tuple[str, int, str], ...]
    name: str = field(compare=False)
    # The names and slots that a "numbers" kernel reads. A parameter of the recipe has no slot.
    loads: tuple[tuple[str, int | None], ...] = ()
    numbers: Sequence[str] = field(default=(), compare=False)
    operands: tuple[str, ...] = ()  # which of weight and bias
    costly: bool = False  # so its own steps hide an addition's latency
    rare: bool = False  # few rows need it, so its size matters more than its speed


@dataclass(frozen=True)
class Instruction:
    """As sb_row_step, with names for slots."""

    kind: str
    kernel: int = 0
    target: str = ""
    numbers: Sequence[str] = ()
    condition: str = ""
    reads_out: bool = False


@dataclass(frozen=True)
class Program:
    slots: list[str]
    instructions: list[Instruction]


def _inputs(*formulas: Node) -> list[str]:
    return list(dict.fromkeys(n.name for n in in_order(*formulas) if n.operation == "input"))


def _with(formula: Node, old: Node, new: Node) -> Node:
    if formula is old:
        return new
    return replace(formula, operands=tuple(_with(o, old, new) for o in formula.operands))


def _keeping_costly_terms(schedule: list[Step]) -> list[Step]:
    """Where the rest of a recipe needs only a reduction's costly terms, a pass keeps those in
    `out`. From then on they stand in for x, which `out` may have replaced."""
    for at, step in enumerate(schedule):
        if step.kind in REDUCTIONS and step.formula.callee:
            rest = [_with(later.formula, step.formula, Node("kept")) for later in schedule[at:]]
            if "x" not in _inputs(*rest):
                kept = (
                    s._replace(formula=_with(s.formula, step.formula, _X)) for s in schedule[at:]
                )
                return [*schedule[:at], Step("keep", step.formula, "terms"), *kept]
    return schedule


class Programs:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self.kernels: list[Kernel] = []
        self.by_op = {
            op.name: self._program(op.name, op.recipe, op.signed_zeros)
            for op in OPERATIONS
            if op.family == "reductions" and callable(op.recipe)
        }
        self.attention = _keeping_costly_terms(steps(attention_weights))

    def _number(self, kernel: Kernel) -> int:
        if kernel not in self.kernels:
            self.kernels.append(kernel)
        return self.kernels.index(kernel)

    def spell(self, formula: Node, numbers: Sequence[str] = ()) -> str:
        named = (n for n in in_order(formula) if n.operation == "input" and n.name in numbers)
        known = {n: f"numbers[{numbers.index(n.name)}]" for n in named}
        return to_expression(self._spec, formula, known)

    def numbers_of(self, formula: Node) -> list[str]:
        return [name for name in _inputs(formula) if name not in PER_ELEMENT]

    def _pass(self, op: str, step: Step, finish: str) -> Instruction:
        numbers = self.numbers_of(step.formula)
        text = self.spell(step.formula, numbers)
        kind = "store" if step.kind == "keep" else step.kind
        kernel = Kernel(
            "sum" if kind == "unbroken_sum" else kind,
            (("", 0, f"{finish}({text})" if step.kind == "store" else text),),
            f"{op}_{step.name or 'results'}",
            numbers=numbers,
            operands=tuple(name for name in ABSENT if name in _inputs(step.formula)),
            rare=step.condition == "is_scaled",
            costly=any(n.callee for n in in_order(step.formula)),
        )
        target = step.name if kind in REDUCTIONS else ""
        return Instruction(kind, self._number(kernel), target, numbers, step.condition)

    def _once(self, op: str, group: list[Step], slots: list[str]) -> list[Instruction]:
        formulas = []
        for kind, formula, name, _ in group:
            text = self.spell(formula)
            text = f"vec_canonical({text})" if kind == "store_once" else text
            formulas.append((name, slots.index(name), text))
        read = set(_inputs(*(step.formula for step in group))) - {step.name for step in group}
        loads = tuple((name, slots.index(name) if name in slots else None) for name in sorted(read))
        kernel = Kernel("numbers", tuple(formulas), f"{op}_{group[-1].name}", loads)
        results = [Instruction("result", target=s.name) for s in group if s.kind == "store_once"]
        return [Instruction("numbers", self._number(kernel)), *results]

    def _program(self, op: str, recipe: Recipe, signed_zeros: bool) -> Program:
        schedule = _keeping_costly_terms(steps(recipe))
        if schedule[-2:-1] and schedule[-2].kind == "first":  # its pass stores the result
            schedule.pop()
        results = iter(("result", "second_result"))
        schedule = [
            s._replace(name=next(results)) if s.kind == "store_once" else s for s in schedule
        ]
        slots = [s.name for s in schedule if s.kind not in ("store", "keep")]
        finish = "apply_to_float32" if signed_zeros else "vec_canonical"
        instructions: list[Instruction] = []
        kept = False
        for is_once, group in groupby(schedule, lambda s: s.kind in ("once", "store_once")):
            if is_once:
                instructions += self._once(op, list(group), slots)
                continue
            for step in group:
                instructions.append(replace(self._pass(op, step, finish), reads_out=kept))
                kept |= step.kind == "keep"
        return Program(slots, instructions)


row_programs = cache(Programs)
