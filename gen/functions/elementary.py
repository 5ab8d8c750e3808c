"""The recipes of the elementary functions. They are part of the order: released bits never change.

docs/operations.md gives each one's measured error.
"""

import math
from typing import NamedTuple

from gen.functions import coefficients as c
from gen.functions.expression import (
    SIGN,
    Node,
    Operand,
    bits,
    clamp,
    constant,
    if_equal,
    if_less,
    madd,
    node,
    polynomial,
)

# Adding this rounds a small number to an integer, and leaves the integer in the last bits.
ROUNDER = 1.5 * 2**23
# Up to here a count of quarter turns times a short piece of pi / 2 is exact.
LARGE_ANGLE = 4096.0
INFINITY = math.inf


def _power_of_two(n: Node) -> Node:
    """For an integer n from -126 to 127."""
    return (n + (ROUNDER + 127)) << 23


def _scale(value: Node, n: Node) -> Node:
    """value * 2^n in two steps, so that only the second can overflow or round to a subnormal."""
    half = (madd(n, 0.5, ROUNDER) - ROUNDER).named("half")
    return value * _power_of_two(half) * _power_of_two(n - half)


class _Exponential(NamedTuple):
    """2^n (1 + q)"""

    n: Node
    q: Node


def _exponential(x: Node, low: Node | None = None, *, total: Node | None = None) -> _Exponential:
    """Of x + low, where |x| < 170. Unless `low` is a mere rounding error, give their `total`."""
    n = (madd(total or x, 1 / math.log(2), ROUNDER) - ROUNDER).named("n")
    exact = madd(n, -c.LN2[0], x).named("exact")
    r = (madd(n, -c.LN2[1], exact) if low is None else exact + madd(n, -c.LN2[1], low)).named("r")
    return _Exponential(n, madd(r * r, polynomial(r, c.EXP), r).named("q"))


def _product(a: Node, b: Operand) -> tuple[Node, Node]:
    """The product and its rounding error. With separate multiply-adds the error is lost."""
    high = (a * b).named("high")
    return high, madd(a, b, -high).named("low")


def _logistic(top: Node, x: Node, low: Node | None = None) -> Node:
    """top / (1 + e^(x + low)). A large power of two is taken out, and divided by last."""
    n, q = _exponential(x, low)
    small = _power_of_two(if_less(abs(n), 64, -abs(n), -64)).named("small")
    lead = (small + 1).named("lead")
    rest = madd(if_less(n, 0, small, 1), q, small - (lead - 1)).named("rest")
    return _scale(top / (lead + rest), if_less(n, 0, 0, -n).named("taken_out"))


def identity(x: Node) -> Node:
    return x


def relu(x: Node) -> Node:
    return if_less(x, 0, 0, x)


def relu6(x: Node) -> Node:
    return clamp(x, 0, 6)


def sqrt(x: Node) -> Node:
    return node("sqrt", x)


def exp(x: Node) -> Node:
    n, q = _exponential(clamp(x, -105, 90).named("bounded"))
    return _scale(q + 1, n)


def exp_times_power_of_two(x: Node, power: int) -> Node:
    """For x <= 0, and a power that keeps the result normal. It is not rounded as a subnormal."""
    n, q = _exponential(if_less(x, -105, -105, x).named("bounded"))
    return (q + 1) * _power_of_two(n + power)


def log(x: Node) -> Node:
    """x = 2^e (1 + f), with 1 + f between the square roots of 1/2 and 2."""
    root_half = 0x3F3504F3
    normal = if_less(x, 2.0**-126, x * 2.0**23, x).named("normal")
    shifted = node("add_bits", normal, bits(0x3F800000 - root_half)).named("shifted")
    biased = (shifted >> 23) ^ constant(2.0**23)
    e = (biased - if_less(x, 2.0**-126, 2.0**23 + 150, 2.0**23 + 127)).named("e")
    f = (node("add_bits", shifted & 0x7FFFFF, bits(root_half)) - 1).named("f")
    small = madd(f * f, polynomial(f, c.LOG), e * c.LN2[1]).named("small")
    finite = madd(e, c.LN2[0], f + small).named("finite")
    positive = if_less(x, INFINITY, finite, x).named("positive")
    return if_less(0, x, positive, if_equal(x, 0, -INFINITY, math.nan))


def sigmoid(x: Node) -> Node:
    return _logistic(constant(1), clamp(-x, -105, 105).named("bounded"))


def silu(x: Node) -> Node:
    return _logistic(if_less(x, -110, -110, x), clamp(-x, -110, 110).named("bounded"))


def tanh(x: Node) -> Node:
    a = abs(x).named("a")
    square = (a * a).named("square")
    near = madd(a * square, polynomial(square, c.TANH), a).named("near")
    n, q = _exponential(if_less(10, a, 20, a + a).named("bounded"))
    power = _power_of_two(n).named("power")
    far = (1 - 2 / madd(power, q, power + 1)).named("far")
    return if_less(a, 0.75, near, far) ^ (x & SIGN)


def erf(x: Node) -> Node:
    a = abs(x).named("a")
    near = madd(a, polynomial((a * a).named("square"), c.ERF), a).named("near")
    beyond_one = if_less(4, a, 3, a - 1).named("beyond_one")
    n, q = _exponential(polynomial(beyond_one, c.LOG_ERFC))
    power = _power_of_two(n).named("power")
    far = madd(-power, q, 1 - power).named("far")
    return if_less(a, 1, near, far) ^ (x & SIGN)


def erfc(x: Node) -> Node:
    """t e^(p(t) - a^2) for a = |x| and t = 1 / (1 + 1.5 a), or 2 less that for x < 0.

    a and t are cut short, so that the large products are exact even with separate multiply-adds.
    What the cuts lose goes into the exponent.
    """
    vanishes = 10.1
    # Where the result is 2, 0 or 1, `a` is one that makes no subnormals, which are slow.
    bounded = if_less(x, -4, 4, if_less(vanishes, x, 4, abs(x))).named("bounded")
    a = if_less(bounded, 2.0**-30, 0, bounded).named("a")
    t = (1 / madd(a, 1.5, 1)).named("t")
    a_high, t_high = (a & 0xFFFFF000).named("a_high"), (t & 0xFFFFC000).named("t_high")
    a_low = (a - a_high).named("a_low")
    slope = (t_high * -1.5).named("slope")
    # t = t_high / (1 - miss), and -log(1 - miss) is the start of its series.
    miss = madd(slope, a_low, madd(slope, a_high, 1 - t_high)).named("miss")
    lost = madd(-a_low, a + a_high, madd(miss * miss, 0.5, miss)).named("lost")
    low = (polynomial((t - 0.5).named("centred"), c.ERFC) + lost).named("low")
    high = (-a_high * a_high).named("high")
    n, q = _exponential(high, low, total=high + low)
    tail = _scale(madd(t_high, q, t_high), n).named("tail")
    return if_less(x, 0, 2 - tail, if_less(vanishes, x, 0, tail))


def gelu(x: Node) -> Node:
    """max(x, 0) - a Phi(-a) for a = |x|, which unlike 1 + erf does not cancel in the tail."""
    a = if_less(14.5, abs(x), 14.5, abs(x)).named("a")
    t = (a / (a + 1)).named("t")
    t_low = ((madd(-t, a, a) - t) * (1 - t)).named("t_low")
    p = polynomial((t - 0.5).named("centred"), c.GELU)
    n, q = _exponential(*_product(a, a * -0.5))
    u = madd(t, p, madd(t_low, p, t_low)).named("u")
    tail = _scale(t + madd(t, q, madd(u, q, u)), (n - 1).named("n")).named("tail")
    return if_less(x, 0, 0, x) - tail


def gelu_tanh(x: Node) -> Node:
    """x / (1 + e^-z), with z = x (linear + cubic x^2) in twice the precision for the tail."""
    linear, cubic = c.GELU_TANH_LINEAR, c.GELU_TANH_CUBIC
    bounded = clamp(x, -11, 11).named("bounded")
    square, square_low = _product(bounded, bounded)
    factor = madd(square, cubic[0], linear[0]).named("factor")
    lost = madd(square, cubic[0], linear[0] - factor).named("lost")
    factor_low = (madd(square_low, cubic[0], madd(square, cubic[1], linear[1])) + lost).named(
        "factor_low"
    )
    minus = (-bounded).named("minus")
    z, z_low = _product(minus, factor)
    return _logistic(if_less(x, -11, -11, x), z, madd(minus, factor_low, z_low))


def _sine(a: Node, quarter_turns: int) -> Node:
    """Of a >= 0 plus so many quarter turns."""
    n = (madd(a, 2 / math.pi, ROUNDER) - ROUNDER).named("n")
    exact = madd(n, -c.HALF_PI[1], madd(n, -c.HALF_PI[0], a)).named("exact")
    high = (madd(n, -c.HALF_PI[2], exact)).named("high")
    low = madd(n, -c.HALF_PI[3], madd(n, -c.HALF_PI[2], exact - high)).named("low")
    near = (high + low).named("near")

    r = if_less(a, LARGE_ANGLE, near, Node("fold_angles", (a,), 0)).named("r")
    r_low = if_less(a, LARGE_ANGLE, low - (near - high), 0).named("r_low")
    quarters = if_less(a, LARGE_ANGLE, n, Node("fold_angles", (a,), 1))
    quadrant = (quarters + (ROUNDER + quarter_turns)).named("quadrant")

    square = (r * r).named("square")
    sine = (r + madd(r * square, polynomial(square, c.SIN), r_low)).named("sine")
    cosine = madd(square, madd(square, polynomial(square, c.COS), -0.5), 1).named("cosine")
    odd = ((quadrant << 31) ^ constant(1)).named("odd")
    result = (if_less(odd, 0, cosine, sine) ^ ((quadrant << 30) & SIGN)).named("result")
    return if_less(a, INFINITY, result, math.nan)


def sin(x: Node) -> Node:
    return _sine(abs(x).named("a"), 0) ^ (x & SIGN)


def cos(x: Node) -> Node:
    return _sine(abs(x).named("a"), 1)
