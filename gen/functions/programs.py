"""The elementwise recipes as flat lists of steps, which the C tests interpret as their oracle."""

from typing import NamedTuple

from gen.functions.expression import Formula, Node, in_order, parameters, pattern_of, results


class Step(NamedTuple):
    operation: str
    operands: tuple[int, ...] = ()  # positions of earlier steps
    value: int = 0  # a constant's bits, the count of a shift, or which input


def program(formula: Formula, wide: bool = False) -> list[Step]:
    """Calls are expanded in place. The last step gives the result."""
    positions: dict[Step, int] = {}

    def add(step: Step) -> int:
        return positions.setdefault(step, len(positions))

    def expand(root: Node, arguments: dict[str, int]) -> int:
        at: dict[Node, int] = {}
        for current in in_order(root):
            operands = tuple(at[operand] for operand in current.operands)
            if current.operation == "input":
                at[current] = arguments[current.name]
            elif current.callee:
                names = parameters(current.callee)
                at[current] = expand(
                    results(current.callee)[0], dict(zip(names, operands, strict=True))
                )
            elif current.operation == "constant":
                at[current] = add(Step("bits", value=pattern_of(current.value, current.wide)))
            else:
                operation = "wide_" * (current.wide and bool(operands)) + current.operation
                at[current] = add(Step(operation, operands, int(current.value)))
        return at[root]

    inputs = {name: add(Step("input", value=i)) for i, name in enumerate(parameters(formula))}
    result = expand(results(formula, wide)[0], inputs)
    return [*positions, Step("result", (result,))]
