"""Resizing. gen/functions/resampling.py has the recipes."""

from gen.functions import resampling
from gen.operations.options import AXES
from gen.operations.records import DTYPES, Example, Operand, Operation, Option, Values

TITLE = "Resizing"

_EACH_AXIS = "SAMEBITS_MAX_RANK"
SIZES = Option("sizes", "size", "of the resized axes", length=_EACH_AXIS, count="size_count")
SCALES = Option("scales", "double", "of the resized axes", length=_EACH_AXIS, count="scale_count")
INTERPOLATION = Option(
    "interpolation", "choice", "between pixels", choices=("linear", "nearest", "cubic")
)
COORDINATES = Option(
    "coordinates",
    "choice",
    "where in the input each output lies",
    choices=tuple(recipe.__name__ for recipe in resampling.COORDINATES),
)
ROUNDING = Option(
    "rounding",
    "choice",
    "to the nearest pixel",
    choices=("round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "pytorch"),
)
ASPECT = Option(
    "aspect", "choice", "how sizes are meant", choices=("stretch", "not_larger", "not_smaller")
)
ANTIALIAS = Option("antialias", "flag", "widens the filter when shrinking")
EXCLUDE_OUTSIDE = Option(
    "exclude_outside", "flag", "drops pixels beyond the edge, instead of repeating it"
)
CUBIC_A = Option("cubic_a", "float", "no default; usually -0.75 or -0.5")
CROP = Option("crop", "double", "each start, then each end", length="16", count="crop_count")
FILL = Option("fill", "float", "for outputs beyond the input")

_IMAGE = Values((2, 19, 23))

# fmt: off
OPERATIONS = (
    Operation("resize", 190, "tensor", None, "Resamples some axes to new sizes",
              "One axis at a time, from the last, with weights worked out in float64", "4×10⁻⁷",
              inputs=(Operand("x", DTYPES),), outputs=(Operand("out", DTYPES),),
              options={SIZES: (), SCALES: (), AXES: (), INTERPOLATION: "linear",
                       COORDINATES: "half_pixel", ROUNDING: "round_prefer_floor", ASPECT: "stretch",
                       ANTIALIAS: False, EXCLUDE_OUTSIDE: False, CUBIC_A: -0.75, CROP: (), FILL: 0},
              examples=(
                  Example(_IMAGE, sizes=(31, 17)),
                  Example(_IMAGE, scales=(1.7,), axes=(1,), interpolation="cubic",
                          coordinates="half_pixel_symmetric"),
                  Example(_IMAGE, sizes=(5, 9), interpolation="cubic", antialias=True,
                          exclude_outside=True, cubic_a=-0.5),
                  Example(_IMAGE, sizes=(41, 7, 30), interpolation="nearest", rounding="pytorch"),
                  Example(_IMAGE, sizes=(9, 9), coordinates="tf_crop_and_resize",
                          crop=(0.25, 1.25, 0.75, 0.125), fill=7),
              )),
)
# fmt: on
