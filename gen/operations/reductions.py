"""Ops along rows. To samebits_apply(), a row is the elements along any set of axes."""

from dataclasses import replace

from gen.functions import layers, rows
from gen.operations.options import AXES, AXIS, EPSILON, KEEPDIMS, K
from gen.operations.records import OUT, REQUIRED, Example, Operand, Operation, Option, Values

TITLE = "Along rows"

CORRECTION = Option("correction", "double", "a variance divides by the count less this")
GROUPS = Option("groups", "size", "of channels; no default")
DESCENDING = Option("descending", "flag", "sorts the largest first")
SMALLEST = Option("smallest", "flag", "keeps the smallest values instead")

_X, _REPLACED = Operand("x"), Operand("x", in_place=True)
_WEIGHTED = _REPLACED, Operand("weight", optional=True), Operand("bias", optional=True)
_INDICES = Operand("indices", ("int64",))
_FLOATS = "float32", "float64"
_CUBE, _LONG = Values((3, 19, 21)), Values((16500,), 1, 2)
_OVER_AXES = Example(_CUBE), Example(_CUBE, axes=(1,)), Example(_CUBE, axes=(0, 2))


def _reducing(op: Operation, *outputs: Operand) -> Operation:
    return replace(
        op,
        reduces=True,
        inputs=(_X,),
        outputs=outputs or OUT,
        options={AXES: -1, KEEPDIMS: False, **op.options},
        examples=op.examples or (*_OVER_AXES, Example(_LONG)),
    )


def _transforming(op: Operation) -> Operation:
    weighted = Example(_CUBE, Values((19, 1)), Values((21,)), axes=(1, 2))
    return replace(
        op,
        inputs=_WEIGHTED if op.takes_weight else (_REPLACED,),
        outputs=OUT,
        options={AXES: -1} | ({EPSILON: op.epsilon} if op.takes_epsilon else {}),
        examples=(*_OVER_AXES, Example(_LONG), *[weighted] * op.takes_weight),
    )


def _spread(op: Operation) -> Operation:
    return _reducing(replace(op, options={CORRECTION: 0.0}), *OUT, Operand("mean", optional=True))


_IMAGES = Values((2, 6, 5, 7)), Values((6,)), Values((6,))

# fmt: off
OPERATIONS = (
    _reducing(Operation("sum", 64, "rowwise", rows.total, "The sum", "Σ x")),
    _reducing(Operation("mean", 65, "rowwise", rows.mean, "The mean", "Σ x / n")),
    _transforming(Operation(
        "softmax", 66, "rowwise", rows.softmax,
        "exp(x) / sum(exp(x)), without overflow", "e = exp(x - max x); e / Σ e",
        has_polynomial=True)),
    _transforming(Operation(
        "log_softmax", 67, "rowwise", rows.log_softmax,
        "x - log(sum(exp(x))), without overflow", "d = x - max x; d - log(Σ exp(d))",
        has_polynomial=True)),
    _transforming(Operation(
        "layer_norm", 68, "rowwise", rows.layer_norm,
        "(x - mean) / sqrt(variance + epsilon) * weight + bias", "`RMS_NORM` of x - Σ x / n",
        takes_weight=True, epsilon=1e-5)),
    _transforming(Operation(
        "rms_norm", 69, "rowwise", rows.rms_norm,
        "x / sqrt(mean(x²) + epsilon) * weight + bias",
        "r = 1 / sqrt(Σ x² / n + epsilon); madd(x · r, weight, bias)",
        takes_weight=True, epsilon=1e-6)),
    _transforming(Operation(
        "l2_normalize", 70, "rowwise", rows.l2_normalize,
        "x / max(sqrt(sum(x²)), epsilon)", "x / max(sqrt(Σ x²), epsilon)", epsilon=1e-12)),
    _reducing(Operation(
        "amax", 170, "tensor", layers.largest,
        "The largest value", "NaN if there is one, and -Inf for an empty row", "Exact")),
    _reducing(Operation(
        "amin", 171, "tensor", layers.smallest,
        "The smallest value", "NaN if there is one, and +Inf for an empty row", "Exact")),
    _reducing(Operation(
        "argmax", 172, "tensor", rows.argmax,
        "The position of the largest value", "The first NaN, or else the first among equals",
        "Exact"), _INDICES),
    _reducing(Operation(
        "argmin", 173, "tensor", rows.argmin,
        "The position of the smallest value", "As `ARGMAX`", "Exact"), _INDICES),
    _reducing(Operation(
        "product", 174, "tensor", rows.product,
        "The product", "In order in float64, and rounded once", "0.5 ULP, and 2⁻⁵³ for each term",
        examples=_OVER_AXES)),
    _spread(Operation(
        "variance", 175, "tensor", rows.variance,
        "sum((x - mean)²) / (n - correction), and the mean",
        "d = x - Σ x / n; Σ (d · d) / max(n - correction, 0)", "As Σ")),
    _spread(Operation(
        "standard_deviation", 176, "tensor", rows.standard_deviation,
        "The square root of the variance, and the mean", "Finite even where the variance is not",
        "As Σ, from 10⁻¹⁹ up")),
    Operation(
        "cumulative_sum", 177, "tensor", rows.cumulative_sum,
        "The sum up to and including each element", "In order in float64, rounded at each output",
        "That of a float64 sum",
        inputs=(Operand("x", _FLOATS, in_place=True),), outputs=(Operand("out", _FLOATS),),
        options={AXIS: -1},
        examples=(Example(_CUBE), Example(replace(_CUBE, dtype="float64"), axis=1))),
    Operation(
        "group_norm", 178, "tensor", rows.group_norm,
        "LayerNorm of each group of an image's channels",
        "`LAYER_NORM`(x) · weight + bias, in two roundings. A zero keeps its sign", "As Σ",
        inputs=_WEIGHTED, outputs=OUT, options={GROUPS: REQUIRED, EPSILON: 1e-5},
        examples=(Example(*_IMAGES, groups=2),), takes_weight=True, signed_zeros=True),
    Operation(
        "instance_norm", 179, "tensor", rows.instance_norm,
        "LayerNorm of each channel of each image",
        "Batch normalisation by `VARIANCE` and its mean", "As Σ",
        inputs=_WEIGHTED, outputs=OUT, options={EPSILON: 1e-5}, examples=(Example(*_IMAGES),),
        takes_weight=True),
    Operation(
        "top_k", 180, "tensor", None,
        "The k largest values, largest first, and their positions", "The start of a `SORT`",
        "Exact",
        inputs=(_X,), outputs=(Operand("values"), _INDICES),
        options={K: REQUIRED, AXIS: -1, SMALLEST: False},
        examples=(Example(_LONG, k=70), Example(_CUBE, k=3, axis=1, smallest=True))),
    Operation(
        "sort", 181, "tensor", None,
        "The values in ascending order, and their positions", "Equal values keep their order",
        "Exact",
        inputs=(_X,), outputs=(Operand("values"), _INDICES), options={AXIS: -1, DESCENDING: False},
        examples=(Example(Values((2, 300))), Example(_CUBE, axis=1, descending=True))),
)
# fmt: on
