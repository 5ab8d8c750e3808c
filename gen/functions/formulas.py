"""Every formula that is printed as apply_<name>() in formulas.h."""

from typing import cast

from gen.functions import halves, layers, quantization, random, rows
from gen.functions.expression import Formula
from gen.operations import of_kind

_OPS = of_kind("unary", "binary", "parametric")
ELEMENTWISE = {op.name: cast(Formula, op.recipe) for op in _OPS}
WIDE = {f"float64_{op.name}": op.float64 for op in _OPS if op.float64}
FORMULAS: dict[str, Formula] = ELEMENTWISE | {
    f.__name__: f for f in (*layers.HELPERS, rows.raised_exp, *halves.CONVERSIONS)
}
FORMULAS |= {f.__name__: f for f in random.FORMULAS}
FORMULAS |= {f.__name__: f for f in quantization.FORMULAS}
