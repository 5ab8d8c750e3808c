"""Chains of operations, step for step as in runtime/self_test/blocks.c. Every result is hashed."""

from collections.abc import Callable
from itertools import islice, product

from gen.functions.expression import parameters
from gen.functions.formulas import ELEMENTWISE
from gen.self_test.data import inputs
from gen.self_test.layers import Layers, Values, Window, split

EPSILON = 2.0**-17


def _taker(exponent: int = 120) -> Callable[[int], list[float]]:
    stream = inputs(exponent)
    return lambda count: list(islice(stream, count))


def functions(layers: Layers) -> list[float]:
    """On small arguments, on those that reach the tails, and on large angles."""
    results = []
    for exponent in (120, 126, 137):
        take = _taker(exponent)
        for name, formula in ELEMENTWISE.items():
            results += layers.map(name, *(take(37) for _ in parameters(formula)))
    return results


def encoder(layers: Layers) -> list[float]:
    tokens, width, head, hidden = 11, 24, 6, 37
    take = _taker()

    def rowwise(
        x: Values, operation: Callable[..., list[float]], *arguments: object
    ) -> list[float]:
        return [value for row in split(x, width) for value in operation(row, *arguments)]

    x = take(tokens * width)
    normal = rowwise(x, layers.layer_norm, EPSILON, take(width), take(width))
    # A token's row is four heads of queries, two of keys and two of values.
    qkv = layers.linear(normal, take(2 * width * width), take(2 * width))
    heads = [split(row, head) for row in split(qkv, 2 * width)]
    attended = []
    for i, h in product(range(tokens), range(4)):
        keys = [heads[j][4 + h // 2] if i - 9 < j <= i and j != 2 else None for j in range(tokens)]
        attended += layers.attend(heads[i][h], keys, [row[6 + h // 2] for row in heads])
    middle = layers.map("add", layers.linear(attended, take(width * width), take(width)), x)
    scaled = rowwise(middle, layers.rms_norm, EPSILON, take(width), take(width))
    wide = layers.map("gelu", layers.linear(scaled, take(hidden * width), take(hidden)))
    y = layers.map("add", layers.linear(wide, take(width * hidden), take(width)), middle)
    return [
        *normal, *qkv, *attended, *middle, *scaled, *wide, *y,
        *map(layers.sum, split(y, width)),
        *map(layers.mean, split(y, width)),
        *rowwise(y, layers.softmax),
        *rowwise(y, layers.log_softmax),
        *rowwise(y, layers.l2_normalize, EPSILON),
    ]  # fmt: skip


def convolution(layers: Layers) -> list[float]:
    side, channels = 9, 5
    same, halving = Window(side, 3, pad=1), Window(side, 3, stride=2, pad=1)
    take = _taker()
    stem = layers.map(
        "silu", layers.conv(take(3 * side**2), take(channels * 27), take(channels), same)
    )
    variance = layers.map("exp", take(channels))
    mean, weight, bias = take(channels), take(channels), take(channels)
    normal = []
    for c, plane in enumerate(split(stem, side**2)):
        normal += layers.rescale(
            layers.map("subtract", plane, mean[c]), variance[c], EPSILON, weight[c], bias[c]
        )
    branch = layers.conv(normal, take(channels * channels * 9), take(channels), same)
    y = layers.map("relu6", layers.map("add", branch, stem))
    return [
        *stem, *variance, *normal, *y,
        *layers.pool(y, halving, max),
        *layers.pool(y, halving, lambda values: layers.average(values, 9)),
        *layers.pool(y, halving, layers.average),
    ]  # fmt: skip


BLOCKS = (functions, encoder, convolution)
