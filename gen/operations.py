"""One record for each samebits_op. docs/adding-an-operation.md says what is printed from them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from gen.errors import GeneratorError
from gen.functions import elementary, layers
from gen.functions.expression import Formula

# Elementwise of x, elementwise of x and y, along rows, and over windows.
Kind = Literal["unary", "binary", "rowwise", "pooling"]


@dataclass(frozen=True)
class Error:
    """How far an elementwise op may be from the truth. The expressions are C, of doubles x and y,
    and only the tests compile them."""

    exact: str  # may use <math.h> and the helpers in tests/support/functions.c
    ulps: float  # the largest over every input, rounded up
    unfused_ulps: str = "2"  # the bound under multiply_add = "separate"


@dataclass(frozen=True)
class Operation:
    name: str
    number: int  # its value in samebits_op
    kind: Kind
    recipe: Formula | layers.Pooling
    doc: str  # a line for the header, the bindings and the docs
    method: str  # for the docs: how the recipe works
    error: Error | None = None
    _: KW_ONLY
    has_polynomial: bool = False  # so it costs much more than a copy
    commutes: bool = False
    reduces: bool = False  # a row gives one value
    takes_weight: bool = False  # and a bias
    epsilon: float | None = None  # Python's default, if it takes one

    @property
    def takes_epsilon(self) -> bool:
        return self.epsilon is not None


_GELU_UNFUSED = "x < 0 ? fmin(2 + 2 * x * x, 160) : 2"

# A released name, number or place in this list (Java's ordinal) never changes. Add at the end, and
# number from 100 on: the released numbers come in groups, but nothing may rely on that.
# fmt: off
OPERATIONS = (
    Operation("identity", 0, "unary", elementary.identity,
              "x, with zeros and NaNs made canonical", "Exact", Error("x", 0, "0")),
    Operation("relu", 1, "unary", elementary.relu,
              "max(x, 0), which keeps a NaN", "Exact", Error("x < 0 ? 0 : x", 0, "0")),
    Operation("relu6", 2, "unary", elementary.relu6,
              "min(max(x, 0), 6), which keeps a NaN", "Exact",
              Error("x < 0 ? 0 : x > 6 ? 6 : x", 0, "0")),
    Operation("sqrt", 3, "unary", elementary.sqrt,
              "The square root", "IEEE's own", Error("sqrt(x)", 0.5, "0.5")),
    Operation("exp", 4, "unary", elementary.exp,
              "e to the power of x", "2ⁿ times a polynomial of degree 6",
              Error("exp(x)", 1.01), has_polynomial=True),
    Operation("log", 5, "unary", elementary.log,
              "The natural logarithm", "The exponent, and a polynomial of degree 10",
              Error("log(x)", 0.88), has_polynomial=True),
    Operation("tanh", 6, "unary", elementary.tanh,
              "The hyperbolic tangent", "A polynomial below 0.75, then 1 - 2 / (exp(2x) + 1)",
              Error("tanh(x)", 1.07), has_polynomial=True),
    Operation("erf", 7, "unary", elementary.erf,
              "The error function", "A polynomial below 1, then 1 - exp(polynomial)",
              Error("erf(x)", 1.00), has_polynomial=True),
    Operation("sigmoid", 8, "unary", elementary.sigmoid,
              "1 / (1 + exp(-x))", "One division, with the power of two taken out",
              Error("sigmoid(x)", 1.70), has_polynomial=True),
    Operation("silu", 9, "unary", elementary.silu,
              "x / (1 + exp(-x))", "As the sigmoid",
              Error("gated(x, sigmoid(x))", 1.78), has_polynomial=True),
    Operation("gelu", 10, "unary", elementary.gelu,
              "x times the normal distribution function of x",
              "The normal tail directly, so nothing cancels for x < 0",
              Error("gated(x, erfc(-x / sqrt(2)) / 2)", 2.00, _GELU_UNFUSED), has_polynomial=True),
    Operation("gelu_tanh", 11, "unary", elementary.gelu_tanh,
              "x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x³))) / 2",
              "As the sigmoid, of an argument in twice the precision",
              Error("gated(x, sigmoid(2 * sqrt(2 / PI) * (x + 0.044715 * x * x * x)))", 1.89,
                    _GELU_UNFUSED), has_polynomial=True),
    Operation("sin", 12, "unary", elementary.sin,
              "The sine of x radians", "Quarter turns, in integers from 4096 up",
              Error("sin(x)", 1.51), has_polynomial=True),
    Operation("cos", 13, "unary", elementary.cos,
              "The cosine of x radians", "As the sine", Error("cos(x)", 1.50), has_polynomial=True),
    Operation("add", 48, "binary", lambda x, y: x + y,
              "x + y", "IEEE's own", Error("x + y", 0.5, "0.5"), commutes=True),
    Operation("subtract", 49, "binary", lambda x, y: x - y,
              "x - y", "IEEE's own", Error("x - y", 0.5, "0.5")),
    Operation("multiply", 50, "binary", lambda x, y: x * y,
              "x * y", "IEEE's own", Error("x * y", 0.5, "0.5"), commutes=True),
    Operation("divide", 51, "binary", lambda x, y: x / y,
              "x / y", "IEEE's own", Error("x / y", 0.5, "0.5")),
    Operation("sum", 64, "rowwise", layers.row_sum, "The sum", "Σ x", reduces=True),
    Operation("mean", 65, "rowwise", layers.mean, "The mean", "Σ x / n", reduces=True),
    Operation("softmax", 66, "rowwise", layers.softmax,
              "exp(x) / sum(exp(x)), without overflow", "e = exp(x - max x); e / Σ e",
              has_polynomial=True),
    Operation("log_softmax", 67, "rowwise", layers.log_softmax,
              "x - log(sum(exp(x))), without overflow", "d = x - max x; d - log(Σ exp(d))",
              has_polynomial=True),
    Operation("layer_norm", 68, "rowwise", layers.layer_norm,
              "(x - mean) / sqrt(variance + epsilon) * weight + bias", "`RMS_NORM` of x - Σ x / n",
              takes_weight=True, epsilon=1e-5),
    Operation("rms_norm", 69, "rowwise", layers.rms_norm,
              "x / sqrt(mean(x²) + epsilon) * weight + bias",
              "r = 1 / sqrt(Σ x² / n + epsilon); madd(x · r, weight, bias)",
              takes_weight=True, epsilon=1e-6),
    Operation("l2_normalize", 70, "rowwise", layers.l2_normalize,
              "x / max(sqrt(sum(x²)), epsilon)", "x / max(sqrt(Σ x²), epsilon)", epsilon=1e-12),
    Operation("max_pool", 96, "pooling", layers.max_pool,
              "Each window's largest value", "NaN if the window has one. Padding is -Inf"),
    Operation("average_pool", 97, "pooling", layers.average_pool,
              "Each window's average, with padding counted as zeros",
              "The window added up in order (depth, height, width, last fastest), divided by its "
              "count of input and padding positions"),
    Operation("average_pool_inside", 98, "pooling", layers.average_pool_inside,
              "Each window's average, with padding not counted",
              "The same sum, divided by its count of input positions"),
    Operation("erfc", 100, "unary", elementary.erfc,
              "1 - erf(x), without its cancellation",
              "exp(polynomial - x²) / (1 + 1.5 x) for x > 0, and 2 - erfc(-x) below",
              Error("erfc(x)", 1.49), has_polynomial=True),
)
# fmt: on


def of_kind(*kinds: Kind) -> list[Operation]:
    return [op for kind in kinds for op in OPERATIONS if op.kind == kind]


def check_records(operations: Sequence[Operation]) -> None:
    for index, op in enumerate(operations):
        for other in operations[:index]:
            if op.name == other.name or op.number == other.number:
                raise GeneratorError(f"{op.name} has the name or the number of {other.name}")
        if op.kind in ("unary", "binary") and not op.error:
            raise GeneratorError(f"{op.name} is elementwise, so its record needs an Error")
