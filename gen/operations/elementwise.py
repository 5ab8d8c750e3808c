"""Functions of each element, or of each pair of elements."""

from dataclasses import replace

from gen.functions import angles, composed, doubles, elementary, inverses, powers, rounding
from gen.operations.options import ALPHA, BETA
from gen.operations.records import REQUIRED, Error, Example, Operand, Operation, Option, Values

TITLE = "Elementwise"

GAMMA = Option("gamma", "float", "the function's third parameter")

_GELU_UNFUSED = "x < 0 ? fmin(2 + 2 * x * x, 160) : 2"

_FLOATS = "float32", "float64"


def _exact(expression: str) -> Error:
    return Error(expression, 0, "0")


def _rounded(expression: str) -> Error:
    return Error(expression, 0.5, "0.5")


# fmt: off
_FUNCTIONS = (
    Operation("identity", 0, "unary", elementary.identity,
              "x, with zeros and NaNs made canonical", "Exact", _exact("x")),
    Operation("relu", 1, "unary", elementary.relu,
              "max(x, 0), which keeps a NaN", "Exact", _exact("x < 0 ? 0 : x"), usual=True),
    Operation("relu6", 2, "unary", elementary.relu6,
              "min(max(x, 0), 6), which keeps a NaN", "Exact",
              _exact("x < 0 ? 0 : x > 6 ? 6 : x"), usual=True),
    Operation("sqrt", 3, "unary", elementary.sqrt,
              "The square root", "IEEE's own", _rounded("sqrt(x)"), float64=elementary.sqrt),
    Operation("exp", 4, "unary", elementary.exp,
              "e to the power of x", "2ⁿ times a polynomial of degree 6",
              Error("exp(x)", 1.01), has_polynomial=True, float64=doubles.exp, usual=True),
    Operation("log", 5, "unary", elementary.log,
              "The natural logarithm", "The exponent, and a polynomial of degree 10",
              Error("log(x)", 0.88), has_polynomial=True, float64=doubles.log, usual=True),
    Operation("tanh", 6, "unary", elementary.tanh,
              "The hyperbolic tangent", "A polynomial below 0.75, then 1 - 2 / (exp(2x) + 1)",
              Error("tanh(x)", 1.07), has_polynomial=True, usual=True),
    Operation("erf", 7, "unary", elementary.erf,
              "The error function", "A polynomial below 1, then 1 - exp(polynomial)",
              Error("erf(x)", 1.00), has_polynomial=True, usual=True),
    Operation("sigmoid", 8, "unary", elementary.sigmoid,
              "1 / (1 + exp(-x))", "One division, with the power of two taken out",
              Error("sigmoid(x)", 1.70), has_polynomial=True, twinned=True, usual=True),
    Operation("silu", 9, "unary", elementary.silu,
              "x / (1 + exp(-x))", "As the sigmoid",
              Error("gated(x, sigmoid(x))", 1.78), has_polynomial=True, twinned=True,
              usual=True),
    Operation("gelu", 10, "unary", elementary.gelu,
              "x times the normal distribution function of x",
              "The normal tail directly, so nothing cancels for x < 0",
              Error("gated(x, erfc(-x / sqrt(2)) / 2)", 2.00, _GELU_UNFUSED),
              has_polynomial=True, twinned=True, usual=True),
    Operation("gelu_tanh", 11, "unary", elementary.gelu_tanh,
              "x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x³))) / 2",
              "As the sigmoid, of an argument in twice the precision",
              Error("gated(x, sigmoid(2 * sqrt(2 / PI) * (x + 0.044715 * x * x * x)))", 1.89,
                    _GELU_UNFUSED), has_polynomial=True, twinned=True, usual=True),
    Operation("sin", 12, "unary", angles.sin,
              "The sine of x radians", "Quarter turns, in float64 from 4096 up",
              Error("sin(x)", 1.51), has_polynomial=True, float64=doubles.sin, usual=True),
    Operation("cos", 13, "unary", angles.cos,
              "The cosine of x radians", "As the sine",
              Error("cos(x)", 1.50), has_polynomial=True, float64=doubles.cos, usual=True),
    Operation("add", 48, "binary", lambda x, y: x + y,
              "x + y", "IEEE's own", _rounded("x + y"), float64=lambda x, y: x + y, commutes=True,
              usual=True),
    Operation("subtract", 49, "binary", lambda x, y: x - y,
              "x - y", "IEEE's own", _rounded("x - y"), float64=lambda x, y: x - y),
    Operation("multiply", 50, "binary", lambda x, y: x * y,
              "x * y", "IEEE's own", _rounded("x * y"), float64=lambda x, y: x * y, commutes=True),
    Operation("divide", 51, "binary", lambda x, y: x / y,
              "x / y", "IEEE's own", _rounded("x / y"), float64=lambda x, y: x / y),
    Operation("erfc", 100, "unary", elementary.erfc,
              "1 - erf(x), without its cancellation",
              "exp(polynomial - x²) / (1 + 1.5 x) for x > 0, and 2 - erfc(-x) below",
              Error("erfc(x)", 1.49), has_polynomial=True),
    Operation("negate", 101, "unary", lambda x: -x, "-x", "Exact", _exact("-x"), signed_zeros=True),
    Operation("abs", 102, "unary", lambda x: abs(x), "The magnitude", "Exact", _exact("fabs(x)")),
    Operation("sign", 103, "unary", rounding.sign, "-1, 0 or 1, or NaN for a NaN", "Exact",
              _exact("x > 0 ? 1 : x < 0 ? -1 : x")),
    Operation("floor", 104, "unary", rounding.floor, "The greatest whole number up to x", "Exact",
              _exact("floor(x)"), signed_zeros=True),
    Operation("ceil", 105, "unary", rounding.ceil, "The least whole number from x on", "Exact",
              _exact("ceil(x)"), signed_zeros=True),
    Operation("trunc", 106, "unary", rounding.trunc, "x without its fraction", "Exact",
              _exact("trunc(x)"), signed_zeros=True),
    Operation("round", 107, "unary", rounding.nearest,
              "The nearest whole number, with ties to even", "Exact",
              _exact("rint(x)"), signed_zeros=True),
    Operation("reciprocal", 108, "unary", lambda x: 1 / x, "1 / x", "IEEE's own",
              _rounded("1 / x"), signed_zeros=True),
    Operation("rsqrt", 109, "unary", composed.rsqrt, "1 / sqrt(x)",
              "Those two steps; either zero gives +Inf", Error("1 / sqrt(x + 0)", 1.50)),
    Operation("log1p", 110, "unary", composed.log1p, "log(1 + x), without its cancellation",
              "log(u) x / (u - 1), where u is 1 + x rounded",
              Error("log1p(x)", 2.51, "3"), has_polynomial=True, signed_zeros=True),
    Operation("expm1", 111, "unary", composed.expm1, "exp(x) - 1, without its cancellation",
              "2t / (1 - t) for t = tanh(x / 2) below 1, then exp(x) - 1",
              Error("expm1(x)", 2.44, "3"), has_polynomial=True),
    Operation("exp2", 112, "unary", powers.exp2, "2 to the power of x", "A series in float64",
              Error("exp2(x)", 0.51, "0.51"), has_polynomial=True, twinned=True),
    Operation("log2", 113, "unary", powers.log2, "The logarithm to base 2", "A series in float64",
              Error("log2(x)", 0.51, "0.51"), has_polynomial=True, twinned=True),
    Operation("log10", 114, "unary", powers.log10, "The logarithm to base 10", "As to base 2",
              Error("log10(x)", 0.51, "0.51"), has_polynomial=True, twinned=True),
    Operation("hardsigmoid", 115, "unary", composed.hardsigmoid, "relu6(x + 3) / 6", "Those steps",
              Error("within(x + 3, 0, 6) / 6", 1.01)),
    Operation("hardswish", 116, "unary", composed.hardswish, "x relu6(x + 3) / 6",
              "Those steps, so 6x can overflow and -Inf gives NaN",
              Error("x * within(x + 3, 0, 6) / 6", 1.92, "2", "x < 5e37"), signed_zeros=True),
    Operation("mish", 117, "unary", composed.mish, "x tanh(softplus(x))",
              "Those steps, so digits are lost below -87 and -Inf gives NaN",
              Error("x * tanh(log1p(exp(x)))", 4.67, "6", "!(x < -87 && x > -110)"),
              has_polynomial=True, signed_zeros=True),
    Operation("tan", 118, "unary", angles.tan, "The tangent of x radians", "sin(x) / cos(x)",
              Error("tan(x)", 3.23, "4"), has_polynomial=True),
    Operation("asin", 119, "unary", inverses.asin, "The inverse sine",
              "A polynomial of x up to 0.5, then of sqrt((1 - x) / 2)",
              Error("asin(x)", 1.31), has_polynomial=True),
    Operation("acos", 120, "unary", inverses.acos, "The inverse cosine", "As the inverse sine",
              Error("acos(x)", 1.09), has_polynomial=True),
    Operation("atan", 121, "unary", inverses.atan, "The inverse tangent",
              "A polynomial of x up to 1, then of 1 / x",
              Error("atan(x)", 1.20), has_polynomial=True),
    Operation("sinh", 122, "unary", inverses.sinh, "The hyperbolic sine",
              "A polynomial below 1, then exp(x) and its reciprocal",
              Error("sinh(x)", 1.23), has_polynomial=True),
    Operation("cosh", 123, "unary", inverses.cosh, "The hyperbolic cosine",
              "exp(x) and its reciprocal", Error("cosh(x)", 1.24), has_polynomial=True),
    Operation("asinh", 124, "unary", inverses.asinh, "The inverse hyperbolic sine",
              "A polynomial below 1, then log(x + sqrt(x² + 1))",
              Error("asinh(x)", 1.38), has_polynomial=True),
    Operation("acosh", 125, "unary", inverses.acosh, "The inverse hyperbolic cosine",
              "log(x + sqrt(x² - 1)), corrected for the sum's rounding",
              Error("x < 1 ? NAN : acosh(x)", 1.82), has_polynomial=True),
    Operation("atanh", 126, "unary", inverses.atanh, "The inverse hyperbolic tangent",
              "A polynomial below 0.5, then log((1 + x) / (1 - x)) / 2",
              Error("atanh(x)", 1.35), has_polynomial=True),
    Operation("minimum", 127, "binary", rounding.minimum, "The lesser, or NaN if either is",
              "Exact", _exact("-greater(-x, -y)"), commutes=True),
    Operation("maximum", 128, "binary", rounding.maximum, "The greater, or NaN if either is",
              "Exact", _exact("greater(x, y)"), commutes=True),
    Operation("prelu", 129, "binary", composed.prelu, "x if it is positive, or else x y",
              "IEEE's own", _rounded("x > 0 ? x : x * y"), signed_zeros=True),
    Operation("atan2", 130, "binary", inverses.atan2,
              "The angle of the point that is x up and y across",
              "The inverse tangent of the lesser size over the greater",
              Error("atan2(x, y)", 1.51), has_polynomial=True),
    Operation("power", 131, "binary", powers.power, "x to the power of y",
              "exp2(y log2 x) in float64, with the special cases of C's pow",
              Error("pow(x, y)", 0.51, "0.51"),
              has_polynomial=True, signed_zeros=True, twinned=True),
    Operation("scalar_power", 132, "binary", powers.scalar_power,
              "x to the power of y, by quicker steps where y allows",
              "A square root for ±0.5, or repeated multiplication for a whole y up to ±8, and then "
              "a reciprocal if y < 0. The error is that of any other y, which goes to `POWER`",
              Error("pow(x, y)", 0.51, "0.51", "fabs(y) > 8 || (y != floor(y) && fabs(y) != 0.5)"),
              has_polynomial=True, signed_zeros=True, twinned=True, shortcuts=powers.SHORTCUTS),
    Operation("fmod", 133, "binary", rounding.fmod, "The remainder that has the sign of x", "Exact",
              _exact("fmod(x, y)"), has_polynomial=True, signed_zeros=True),
    Operation("remainder", 134, "binary", rounding.remainder,
              "The remainder that has the sign of y",
              "fmod, plus y if it is not 0 and of the other sign",
              _rounded("fmod(x, y) + (fmod(x, y) * y < 0 ? y : -0.0)"),
              has_polynomial=True, signed_zeros=True),
    Operation("floor_divide", 135, "binary", rounding.floor_divide, "x / y, rounded down",
              "(x - fmod) / y, less 1 if fmod and y differ in sign, made whole. The error is that "
              "of quotients below 2²²",
              Error("floored_quotient(x, y)", 0, "0", "!(fabs(x / y) >= 0x1p22)"),
              has_polynomial=True, signed_zeros=True),
    Operation("clip", 136, "parametric", rounding.clip, "min(max(x, alpha), beta)",
              "Exact; NaN if any is", _exact("within(x, alpha, beta)"),
              options={ALPHA: REQUIRED, BETA: REQUIRED},
              examples=(Example(Values((3, 37)), alpha=-1.5, beta=2.25),)),
    Operation("leaky_relu", 137, "parametric", composed.leaky_relu,
              "x if it is positive, or else alpha x", "IEEE's own",
              _rounded("x > 0 ? x : x * alpha"), options={ALPHA: 0.01}, signed_zeros=True),
    Operation("elu", 138, "parametric", composed.elu,
              "beta x if x is positive, or else beta alpha expm1(gamma x)",
              "Those steps; the error is that for parameters of 1",
              Error("beta * (x > 0 ? x : alpha * expm1(x * gamma + 0))", 2.44, "3"),
              options={ALPHA: 1.0, BETA: 1.0, GAMMA: 1.0}, has_polynomial=True, signed_zeros=True),
    Operation("celu", 139, "parametric", composed.celu,
              "x if it is positive, or else alpha expm1(x / alpha)",
              "Those steps; the error is that for an alpha of 1",
              Error("x > 0 ? x : alpha * expm1(x / alpha + 0)", 2.44, "3"),
              options={ALPHA: 1.0}, has_polynomial=True, signed_zeros=True),
    Operation("softplus", 140, "parametric", composed.softplus,
              "log1p(exp(alpha x)) / alpha, or x if alpha x > beta",
              "Those steps; the error is that for 1 and 20",
              Error("x * alpha > beta ? x : log1p(exp(x * alpha)) / alpha", 2.86, "4"),
              options={ALPHA: 1.0, BETA: 20.0}, has_polynomial=True, signed_zeros=True),
)

_CHAIN = Operation(
    "chain", 141, "tensor", None, "Several elementwise ops in one pass",
    "Each step in turn, a block of elements at a time", "That of the steps",
    inputs=(Operand("steps"),
            *(Operand(f"x{i}", _FLOATS, optional=i > 0, in_place=True) for i in range(8))),
    outputs=(Operand("out", _FLOATS),),
    examples=(Example(Values((2, 3), 0, 0), Values((3, 1)), None, Values((37,))),))
# fmt: on


def _with_operands(op: Operation) -> Operation:
    dtypes = _FLOATS if op.float64 else _FLOATS[:1]
    shapes = {"x": (3, 37), "y": (37,)} if op.kind == "binary" else {"x": (3, 37)}
    examples = (
        Example(*(Values(each, dtype=dtype) for each in shapes.values())) for dtype in dtypes
    )
    return replace(
        op,
        inputs=tuple(Operand(name, dtypes, in_place=True) for name in shapes),
        outputs=(Operand("out", dtypes),),
        examples=op.examples or tuple(examples),
    )


OPERATIONS = (*map(_with_operands, _FUNCTIONS), _CHAIN)
