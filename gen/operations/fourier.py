"""Fourier transforms. gen/functions/fourier.py has the recipes."""

from gen.operations.options import AXIS
from gen.operations.records import OUT, REQUIRED, Example, Operand, Operation, Option, Values

TITLE = "Fourier transforms"

LENGTH = Option("length", "size", "of the transform; default: by the input")
HOP = Option("hop", "size", "from one frame's start to the next")
NORM = Option(
    "norm",
    "choice",
    "which direction is scaled, as in NumPy",
    choices=("backward", "ortho", "forward"),
)

_X = (Operand("x"),)
_WINDOWED = *_X, Operand("window", optional=True)
_OPTIONS = {LENGTH: 0, AXIS: -1, NORM: "backward"}

# fmt: off
OPERATIONS = (
    Operation("fft", 195, "tensor", None, "The Fourier transform of a complex signal",
              "Mixed radices, or Bluestein's convolution", "3×10⁻⁷",
              inputs=_WINDOWED, outputs=OUT, options=_OPTIONS,
              examples=(Example(Values((2, 480, 2))), Example(Values((131, 2))),
                        Example(Values((25, 19, 1)), Values((28,)), axis=0, length=28))),
    Operation("ifft", 196, "tensor", None, "Its inverse",
              "The same, with real and imaginary parts exchanged", "3×10⁻⁷",
              inputs=_X, outputs=OUT, options=_OPTIONS,
              examples=(Example(Values((3, 176, 2)), norm="ortho"),)),
    Operation("rfft", 197, "tensor", None, "The first n / 2 + 1 frequencies of a real signal",
              "A complex transform, of half the length if that is even", "3×10⁻⁷",
              inputs=_WINDOWED, outputs=OUT, options=_OPTIONS,
              examples=(Example(Values((2, 400))), Example(Values((17, 45)), norm="forward"))),
    Operation("irfft", 198, "tensor", None, "The real signal that has those frequencies",
              "Those steps in reverse", "3×10⁻⁷",
              inputs=_X, outputs=OUT, options=_OPTIONS,
              examples=(Example(Values((2, 257, 2))), Example(Values((17, 11, 2)), length=21))),
    Operation("stft", 199, "tensor", None, "The short-time Fourier transform of a real signal",
              "`RFFT` of each frame", "3×10⁻⁷",
              inputs=_WINDOWED, outputs=OUT, options={HOP: REQUIRED, LENGTH: 0, NORM: "backward"},
              examples=(Example(Values((2, 500)), Values((64,), 0, 1), hop=20),)),
)
# fmt: on
