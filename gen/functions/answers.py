"""A few results of every elementwise op, by which each binding shows that it reaches the op."""

from gen import float32
from gen.functions.evaluate import evaluate
from gen.functions.formulas import ELEMENTWISE
from gen.operations import of_kind
from gen.spec import Spec

_X = [-7.25, -1.5, -0.375, 0.0, 0.125, 0.875, 2.5, 6.75, 9.5]


def answers(spec: Spec) -> dict[str, list[list[int]]]:
    """By name, the bits of the results and then of each operand."""
    table = {}
    for op in of_kind("unary", "binary"):
        operands = [_X, _X[::-1]] if op.kind == "binary" else [_X]
        results = evaluate(
            spec, ELEMENTWISE[op.name], op.signed_zeros, x=operands[0], y=operands[-1]
        )
        table[op.name] = [list(map(float32.to_bits, column)) for column in (results, *operands)]
    return table
