"""Grid sampling. gen/functions/resampling.py has the recipes."""

from gen.operations.records import OUT, Example, Operand, Operation, Option, Values
from gen.operations.resize import INTERPOLATION

TITLE = "Grid sampling"

OUTSIDE = Option(
    "outside", "choice", "what surrounds the image", choices=("zeros", "border", "reflection")
)
ALIGN_CORNERS = Option("align_corners", "flag", "-1 and 1 are pixels' centres, not their edges")

_PLANE = Values((2, 3, 9, 11)), Values((2, 5, 7, 2), -1.5, 1.5)
_VOLUME = Values((1, 2, 4, 5, 6)), Values((1, 3, 3, 5, 3), -3, 3)

# fmt: off
OPERATIONS = (
    Operation("grid_sample", 191, "tensor", None, "An image's values at the points of a grid",
              "The pixels around each point, weighted and added in row-major order", "5×10⁻⁷",
              inputs=(Operand("x"), Operand("grid")), outputs=OUT,
              options={INTERPOLATION: "linear", OUTSIDE: "zeros", ALIGN_CORNERS: False},
              examples=(Example(*_PLANE),
                        Example(*_PLANE, interpolation="nearest", outside="border"),
                        Example(*_PLANE, interpolation="cubic", outside="reflection"),
                        Example(*_VOLUME, outside="reflection", align_corners=True))),
)
# fmt: on
