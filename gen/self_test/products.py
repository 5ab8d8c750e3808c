"""Single products and convolutions. runtime/self_test/self_test.c runs them in every form."""

from itertools import islice
from typing import NamedTuple

from gen.self_test.data import USUAL_EXPONENT, inputs
from gen.self_test.layers import Layers, Window


class Case(NamedTuple):
    """A convolution over `batch` square images. With 1x1 images it is also a matmul."""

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
    Case(batch=13, in_channels=77, out_channels=53),
    Case(batch=1, in_channels=1043, out_channels=19),
    Case(batch=9, in_channels=5, out_channels=17),
    Case(batch=7, in_channels=35, out_channels=21, exponent=52, has_bias=False),  # subnormal
    Case(batch=2, in_channels=5, out_channels=19, side=7, kernel=3, pad=1),
    Case(batch=1, in_channels=6, out_channels=6, groups=6, side=19, kernel=3, pad=1),
    Case(
        batch=1,
        in_channels=4,
        out_channels=6,
        groups=2,
        side=21,
        kernel=5,
        stride=2,
        dilation=2,
        pad=3,
    ),
)


def outputs(layers: Layers, case: Case) -> list[float]:
    stream = inputs(case.exponent)
    k = case.in_channels // case.groups * case.kernel**2
    images = [list(islice(stream, case.in_channels * case.side**2)) for _ in range(case.batch)]
    w = list(islice(stream, case.out_channels * k))
    bias = [next(stream) if case.has_bias else None for _ in range(case.out_channels)]
    window = Window(case.side, case.kernel, case.stride, case.dilation, case.pad)
    return [value for image in images for value in layers.conv(image, w, bias, window)]
