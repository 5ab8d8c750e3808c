"""Functions of each element, or of each pair of elements."""

from gen.functions import elementary
from gen.operations.records import Error, Operation

TITLE = "Elementwise"

_GELU_UNFUSED = "x < 0 ? fmin(2 + 2 * x * x, 160) : 2"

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
    Operation("erfc", 100, "unary", elementary.erfc,
              "1 - erf(x), without its cancellation",
              "exp(polynomial - x²) / (1 + 1.5 x) for x > 0, and 2 - erfc(-x) below",
              Error("erfc(x)", 1.49), has_polynomial=True),
)
# fmt: on
