"""The recipes of resizing and grid sampling. Released bits never change.

A tap is one of the pixels that an output reads along an axis. Its place is its index there, and a
position is a place that need not be whole.
"""

from typing import NamedTuple

from gen.functions import rounding
from gen.functions.expression import Node, constant, if_equal, if_less, keeping_sign

HALF, ZERO = constant(0.5), constant(0)


def _near(distance: Node, a: Node) -> Node:
    """Keys' cubic, up to a distance of 1."""
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1


# ---- Resizing: positions and weights, in float64


class Scaling(NamedTuple):
    """One axis. Without regard to corners, `inputs` pixels become `outputs` pixels."""

    length: Node
    size: Node
    inputs: Node
    outputs: Node
    start: Node
    end: Node


class Line(NamedTuple):
    """Output i is at (i + origin) * rise / run + shift, and antialiasing spans `spacing` pixels."""

    origin: Node
    rise: Node
    run: Node
    shift: Node
    spacing: Node


def asymmetric(axis: Scaling) -> Line:
    return Line(ZERO, axis.inputs, axis.outputs, ZERO, axis.inputs / axis.outputs)


def half_pixel(axis: Scaling) -> Line:
    return asymmetric(axis)._replace(origin=HALF, shift=constant(-0.5))


def align_corners(axis: Scaling) -> Line:
    rise, run = if_equal(axis.size, 1, 0, axis.length - 1), if_equal(axis.size, 1, 1, axis.size - 1)
    return asymmetric(axis)._replace(rise=rise, run=run)


def pytorch_half_pixel(axis: Scaling) -> Line:
    rise, shift = if_equal(axis.size, 1, 0, axis.inputs), if_equal(axis.size, 1, 0, -0.5)
    return half_pixel(axis)._replace(rise=rise, shift=shift)


def half_pixel_symmetric(axis: Scaling) -> Line:
    uncovered = axis.length - axis.size * axis.inputs / axis.outputs
    return half_pixel(axis)._replace(shift=uncovered * 0.5 - 0.5)


def tf_half_pixel_for_nn(axis: Scaling) -> Line:
    return asymmetric(axis)._replace(origin=HALF)


def tf_crop_and_resize(axis: Scaling) -> Line:
    whole = align_corners(axis)
    start = if_equal(axis.size, 1, (axis.start + axis.end) * 0.5, axis.start)
    rise = (axis.end - axis.start) * whole.rise
    return whole._replace(rise=rise, shift=start * (axis.length - 1))


def pytorch_antialias_corners(axis: Scaling) -> Line:
    """When PyTorch antialiases, align_corners changes only the step."""
    corners = align_corners(axis)
    rise = if_equal(axis.size, axis.length, corners.run, corners.rise)
    return half_pixel(axis)._replace(rise=rise, run=corners.run, spacing=rise / corners.run)


COORDINATES = (
    *(half_pixel, align_corners, asymmetric, pytorch_half_pixel, half_pixel_symmetric),
    *(tf_half_pixel_for_nn, tf_crop_and_resize, pytorch_antialias_corners),
)


def step(at: Line) -> Node:
    return at.rise / at.run


def stepped(at: Line, index: Node, offset: Node) -> Node:
    """The position plus an offset, for linear and cubic weights."""
    return (index + at.origin) * step(at) + (at.shift + offset)


def exact_position(at: Line, index: Node) -> Node:
    """It divides last, so a ratio of sizes meets every whole or half place exactly."""
    return (index + at.origin) * at.rise / at.run + at.shift


def widening(at: Line) -> Node:
    return if_less(at.spacing, 1, 1, at.spacing)


def window_start(centre: Node, reach: Node) -> Node:
    """Rounded down, the first tap under antialiasing. `centre` is the position plus 1/2."""
    return centre - reach + 0.5


def distance_of(place: Node, offset: Node, position: Node, width: Node) -> Node:
    """With antialiasing the offset is 1/2, and the position has it too."""
    gap = place + offset - position
    return if_less(gap, 0, 0 - gap, gap) / width


def linear_weight(distance: Node) -> Node:
    return if_less(1, distance, 0, 1 - distance)


def cubic_weight(distance: Node, a: Node) -> Node:
    far = (((distance - 5) * distance + 8) * distance - 4) * a
    return if_less(1, distance, if_less(2, distance, 0, far), _near(distance, a))


def weight_within(weight: Node, place: Node, length: Node) -> Node:
    """A product, so a negative weight outside becomes -0."""
    return weight * if_less(place, 0, 0, if_less(place, length, 1, 0))


def add_weight(total: Node, weight: Node) -> Node:
    return total + weight


def normalised(weight: Node, total: Node) -> Node:
    return weight / if_equal(total, 0, 1, total)


ON_DOUBLES = (
    *(Scaling, Line, *COORDINATES, step, stepped, exact_position, widening, window_start),
    *(distance_of, linear_weight, cubic_weight, weight_within, add_weight, normalised),
)

# ---- The sum over taps, in their order. Zero weights count too.


def first_tap(x: Node, weight: Node) -> Node:
    return x * weight


def next_tap(total: Node, x: Node, weight: Node) -> Node:
    return total + x * weight


def blended(total: Node) -> Node:
    return keeping_sign(total)


BLEND = first_tap, next_tap, blended

# ---- Grid sampling, in float32


class Extent(NamedTuple):
    """One axis of the image. `corners` is 1 if they are aligned, or 0."""

    length: Node
    corners: Node


class Weights(NamedTuple):
    """Of four taps in a row. Those that a mode lacks are 0."""

    w0: Node
    w1: Node
    w2: Node
    w3: Node


def _lowest(axis: Extent) -> Node:
    return (axis.corners - 1) * 0.5


def grid_position(coordinate: Node, axis: Extent) -> Node:
    return (coordinate + 1) * ((axis.length - axis.corners) * 0.5) + _lowest(axis)


def nearest_place(position: Node) -> Node:
    """Ties go to the even one."""
    return rounding.nearest(position)


def place_below(position: Node) -> Node:
    return rounding.floor(position)


def bordered(position: Node, axis: Extent) -> Node:
    """A NaN stays."""
    last = (axis.length - 1).named("last")
    return if_less(position, 0, 0, if_less(last, position, last, position))


def reflected(position: Node, axis: Extent) -> Node:
    span = (axis.length - axis.corners).named("span")
    period = if_equal(span, 0, 1, span + span).named("period")
    distance = abs(position - _lowest(axis)).named("distance")
    rest = abs(distance - nearest_place(distance / period) * period).named("rest")
    return bordered(rest + _lowest(axis), axis)


def linear_weights(position: Node, below: Node) -> Weights:
    past = position - below
    return Weights(1 - past, past, ZERO, ZERO)


def cubic_weights(position: Node, below: Node) -> Weights:
    """Keys' cubic with a = -3/4. The outer two are factored, so that nothing cancels."""
    a, (short, past, _, _) = constant(-0.75), linear_weights(position, below)
    both = (past * short * a).named("both")
    return Weights(both * short, _near(past, a), _near(short, a), both * past)


def is_inside(place: Node, axis: Extent) -> Node:
    """1 or 0"""
    return if_less(place, 0, 0, if_less(place, axis.length, 1, 0))


def corner_weight(of_earlier_axes: Node, weight: Node) -> Node:
    return of_earlier_axes * weight


def next_corner(total: Node, x: Node, inside: Node, weight: Node) -> Node:
    """From a total of 0, through the corners in row-major order."""
    return next_tap(total, if_equal(inside, 0, 0, x), weight)


GRID = (
    *(Extent, Weights, grid_position, nearest_place, place_below, bordered, reflected),
    *(linear_weights, cubic_weights, is_inside, corner_weight, next_corner),
)
