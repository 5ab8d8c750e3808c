"""Every formula that is printed as apply_<name>() in formulas.h."""

from typing import cast

from gen.functions import halves, layers, quantization, random, rows
from gen.functions.expression import Formula
from gen.operations import of_kind

ELEMENTWISE = {op.name: cast(Formula, op.recipe) for op in of_kind("unary", "binary")}
FORMULAS: dict[str, Formula] = ELEMENTWISE | {
    f.__name__: f for f in (*layers.HELPERS, rows.raised_exp, *halves.CONVERSIONS)
}
FORMULAS |= {f.__name__: f for f in random.FORMULAS}
FORMULAS |= {f.__name__: f for f in quantization.FORMULAS}
