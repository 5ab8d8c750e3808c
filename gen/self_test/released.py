"""What the self-test's hash covers. People compare it between releases, so this never changes."""

from typing import NamedTuple

from gen.self_test.chain import Chain, Window
from gen.self_test.data import USUAL_EXPONENT
from gen.spec import Spec


class Case(NamedTuple):
    """A convolution over `batch` square images."""

    batch: int
    in_channels: int
    out_channels: int
    groups: int = 1
    side: int = 1
    kernel: int = 1
    stride: int = 1
    dilation: int = 1
    pad: int = 0
    exponent: int = USUAL_EXPONENT
    has_bias: bool = True


CASES = (
    Case(13, 77, 53),
    Case(1, 1043, 19),
    Case(9, 5, 17),
    Case(7, 35, 21, exponent=52, has_bias=False),  # subnormal
    Case(2, 5, 19, side=7, kernel=3, pad=1),
    Case(1, 6, 6, groups=6, side=19, kernel=3, pad=1),
    Case(1, 4, 6, groups=2, side=21, kernel=5, stride=2, dilation=2, pad=3),
)
FUNCTIONS = (
    *("identity", "relu", "relu6", "sqrt", "exp", "log", "tanh", "erf", "sigmoid", "silu"),
    *("gelu", "gelu_tanh", "sin", "cos", "add", "subtract", "multiply", "divide"),
)


def product(spec: Spec, case: Case) -> list[Chain]:
    """As a convolution, and as a matmul too where it is one."""
    conv, matmul = Chain(spec, case.exponent), Chain(spec, case.exponent)
    k, n, floats = case.in_channels, case.out_channels, case.batch * case.in_channels * case.side**2
    window = Window(case.side, case.kernel, case.stride, case.dilation, case.pad)
    conv.conv(conv.take(floats), k, n, window, case.groups, has_bias=case.has_bias)
    if case.side > 1:
        return [conv]
    matmul.matmul(matmul.take(floats), k, n, has_bias=case.has_bias)
    return [conv, matmul]


def functions(chain: Chain) -> None:
    """On small arguments, on those that reach the tails, and on large angles."""
    for exponent in (120, 126, 137):
        chain.restart_inputs(exponent)
        for op in FUNCTIONS:
            chain.elementwise(op, 37)


def encoder(chain: Chain) -> None:
    tokens, width, hidden = 11, 24, 37
    x = chain.take(tokens * width)
    qkv = chain.matmul(chain.rowwise("layer_norm", x, width), width, 2 * width)
    mask = bytes(key != 2 for key in range(tokens))
    attended = chain.causal_attention(qkv, heads=4, kv_heads=2, size=6, window=9, mask=mask)
    middle = chain.matmul(attended, width, width, residual=x)
    wide = chain.matmul(chain.rowwise("rms_norm", middle, width), width, hidden, "gelu")
    y = chain.matmul(wide, hidden, width, residual=middle)
    for op in ("sum", "mean", "softmax", "log_softmax", "l2_normalize"):
        chain.rowwise(op, y, width)


def convolution(chain: Chain) -> None:
    side, channels = 9, 5
    same = Window(side, 3, pad=1)
    stem = chain.conv(chain.take(3 * side**2), 3, channels, same, activation="silu")
    normal = chain.batch_norm(stem, variance=chain.elementwise("exp", channels))
    y = chain.conv(normal, channels, channels, same, activation="relu6", residual=stem)
    for op in ("max_pool", "average_pool", "average_pool_inside"):
        chain.pooling(op, y, Window(side, 3, stride=2, pad=1))


BLOCKS = (functions, encoder, convolution)
