"""The recipes of the elementary functions. They are part of the order: released bits never change.

docs/operations.md gives each one's measured error.
"""

from gen.functions import coefficients as c
from gen.functions.blocks import (
    NEGLIGIBLE,
    ROOT_HALF,
    exponential,
    logarithm,
    odd_series,
    power_of_two,
    scale,
    split,
    unless_negligible,
    with_limits_of_log,
)
from gen.functions.expression import (
    Node,
    Operand,
    at_least,
    at_most,
    clamp,
    constant,
    if_less,
    madd,
    node,
    polynomial,
)


def _bounded(x: Node, low: float, high: float) -> Node:
    """An argument for exponential()."""
    return unless_negligible(abs(x), clamp(x, low, high)).named("bounded")


def _product(a: Node, b: Operand) -> tuple[Node, Node]:
    """The product and its rounding error. With separate multiply-adds the error is lost."""
    high = (a * b).named("high")
    return high, madd(a, b, -high).named("low")


def _logistic(top: Node, x: Node, low: Node | None = None) -> Node:
    """top / (1 + e^(x + low)). A large power of two is taken out, and divided by last."""
    n, q = exponential(x, low)
    small = power_of_two(at_least(-abs(n), -64)).named("small")
    lead = (small + 1).named("lead")
    rest = madd(if_less(n, 0, small, 1), q, small - (lead - 1)).named("rest")
    return scale(top / (lead + rest), if_less(n, 0, 0, -n).named("taken_out"))


def identity(x: Node) -> Node:
    return x


def relu(x: Node) -> Node:
    return if_less(x, 0, 0, x)


def relu6(x: Node) -> Node:
    return clamp(x, 0, 6)


def sqrt(x: Node) -> Node:
    return node("sqrt", x)


def exp(x: Node) -> Node:
    """2^n can be just beyond a float, so 8 of it goes with the other factor."""
    n, q = exponential(_bounded(x, -105, 90))
    return scale((q + 1) * 8, n, -3)


def exp_times_power_of_two(x: Node, power: int) -> Node:
    """For x <= 0, and a power that keeps the result normal. It is not rounded as a subnormal.
    Nearer to 0 than the clamp the result is the same, but a square would underflow."""
    n, q = exponential(clamp(x, -105, -NEGLIGIBLE).named("bounded"))
    return (q + 1) * power_of_two(n, power)


def log(x: Node) -> Node:
    return with_limits_of_log(x, logarithm(split(x, ROOT_HALF)).named("finite"))


def sigmoid(x: Node) -> Node:
    return _logistic(constant(1), _bounded(-x, -105, 105))


def silu(x: Node) -> Node:
    return _logistic(at_least(x, -110), _bounded(-x, -110, 110))


def tanh(x: Node) -> Node:
    a = abs(x).named("a")
    n, q = exponential(at_most(unless_negligible(a, a) * 2, 20).named("bounded"))
    power = power_of_two(n).named("power")
    far = (1 - 2 / madd(power, q, power + 1)).named("far")
    return if_less(a, 0.75, odd_series(a, a, c.TANH), far) ^ x.sign


def erf(x: Node) -> Node:
    a = abs(x).named("a")
    kept = unless_negligible(a, a).named("kept")
    near = madd(a, polynomial((kept * kept).named("square"), c.ERF), a).named("near")
    beyond_one = at_most(a - 1, 3).named("beyond_one")
    n, q = exponential(polynomial(beyond_one, c.LOG_ERFC))
    power = power_of_two(n).named("power")
    far = madd(-power, q, 1 - power).named("far")
    return if_less(a, 1, near, far) ^ x.sign


def erfc(x: Node) -> Node:
    """t e^(p(t) - a^2) for a = |x| and t = 1 / (1 + 1.5 a), or 2 less that for x < 0.

    a and t are cut short, so that the large products are exact even with separate multiply-adds.
    What the cuts lose goes into the exponent.
    """
    vanishes = 10.1
    # Where the result is 2, 0 or 1, `a` is one that makes no subnormals, which are slow.
    bounded = if_less(x, -4, 4, if_less(vanishes, x, 4, abs(x))).named("bounded")
    a = unless_negligible(bounded, bounded).named("a")
    t = (1 / madd(a, 1.5, 1)).named("t")
    a_high, t_high = (a & 0xFFFFF000).named("a_high"), (t & 0xFFFFC000).named("t_high")
    a_low = (a - a_high).named("a_low")
    slope = (t_high * -1.5).named("slope")
    # t = t_high / (1 - miss), and -log(1 - miss) is the start of its series.
    miss = madd(slope, a_low, madd(slope, a_high, 1 - t_high)).named("miss")
    lost = madd(-a_low, a + a_high, madd(miss * miss, 0.5, miss)).named("lost")
    low = (polynomial((t - 0.5).named("centred"), c.ERFC) + lost).named("low")
    high = (-a_high * a_high).named("high")
    n, q = exponential(high, low, total=high + low)
    tail = scale(madd(t_high, q, t_high), n).named("tail")
    return if_less(x, 0, 2 - tail, if_less(vanishes, x, 0, tail))


def gelu(x: Node) -> Node:
    """max(x, 0) - a Phi(-a) for a = |x|, which unlike 1 + erf does not cancel in the tail."""
    a = abs(clamp(x, -14.5, 6.5)).named("a")  # beyond these the tail is lost in rounding
    t = (a / (a + 1)).named("t")
    t_low = ((madd(-t, a, a) - t) * (1 - t)).named("t_low")
    p = polynomial((t - 0.5).named("centred"), c.GELU)
    kept = unless_negligible(a, a).named("kept")
    n, q = exponential(*_product(kept, kept * -0.5))
    u = madd(t, p, madd(t_low, p, t_low)).named("u")
    tail = scale(t + madd(t, q, madd(u, q, u)), n, -1).named("tail")
    return if_less(x, 0, -tail, x - tail)


def gelu_tanh(x: Node) -> Node:
    """x / (1 + e^-z), with z = x (linear + cubic x^2) in twice the precision for the tail."""
    linear, cubic = c.GELU_TANH_LINEAR, c.GELU_TANH_CUBIC
    bounded = _bounded(x, -11, 11)
    square, square_low = _product(bounded, bounded)
    factor = madd(square, cubic[0], linear[0]).named("factor")
    lost = madd(square, cubic[0], linear[0] - factor).named("lost")
    factor_low = (madd(square_low, cubic[0], madd(square, cubic[1], linear[1])) + lost).named(
        "factor_low"
    )
    minus = (-bounded).named("minus")
    z, z_low = _product(minus, factor)
    return _logistic(at_least(x, -11), z, madd(minus, factor_low, z_low))
