"""Quantisation and 8-bit products. gen/functions/quantization.py has the recipes."""

from gen.operations.options import AXIS
from gen.operations.records import OUT, Example, Operand, Operation, Option, Values

TITLE = "8-bit integers"

BLOCK_SIZE = Option("block_size", "size", "how many neighbours along `axis` share a scale")
PER_ROW = Option("per_row", "flag", "each row has its own scale and zero point")
PACKED = Option("packed", "flag", "b comes from SAMEBITS_INTEGER_PACK")

_BYTES = ("uint8", "int8")
_STORED = (*_BYTES, "int32")
_OPTIONS = {AXIS: -1, BLOCK_SIZE: 0}


def _scales(*shape: int) -> Values:
    return Values(shape, 0.01, 0.1)


def _signed(*shape: int) -> Values:
    return Values(shape, -128, 128, "int8")


def _unsigned(*shape: int) -> Values:
    return Values(shape, 0, 256, "uint8")


# fmt: off
OPERATIONS = (
    Operation("quantize", 205, "tensor", None,
              "round(x / scale) + zero_point, clamped to 8 bits",
              "Divides, and rounds ties to even. A NaN gives zero_point", "As ONNX defines it",
              inputs=(Operand("x"), Operand("scale"), Operand("zero_point", _BYTES, optional=True)),
              outputs=(Operand("out", _BYTES),), options=_OPTIONS,
              examples=(Example(Values((3, 70)), _scales()),
                        Example(Values((5, 37)), _scales(5), _signed(5), axis=0),
                        Example(Values((2, 70)), _scales(2, 3), _unsigned(2, 3), block_size=32))),
    Operation("dequantize", 206, "tensor", None,
              "(x - zero_point) * scale",
              "Converts both integers to float32, subtracts and multiplies", "0.5 ULP for 8 bits",
              inputs=(Operand("x", _STORED), Operand("scale"),
                      Operand("zero_point", _STORED, optional=True)),
              outputs=OUT, options=_OPTIONS,
              examples=(Example(_unsigned(3, 70), _scales(70), _unsigned(70)),
                        Example(_signed(9, 5), _scales(3, 5), axis=0, block_size=4),
                        Example(Values((41,), -2**30, 2**30, "int32"), _scales()))),
    Operation("dynamic_quantize", 207, "tensor", None,
              "x quantised so that its range, with 0, spans 0 to 255",
              "scale = (high - low) / 255 and zero_point = round(-low / scale)",
              "As ONNX defines it",
              inputs=(Operand("x"),),
              outputs=(Operand("out", ("uint8",)), Operand("scale"),
                       Operand("zero_point", ("uint8",))),
              options={PER_ROW: False},
              examples=(Example(Values((3, 70), -1, 5)), Example(Values((3, 70)), per_row=True))),
    Operation("integer_matmul", 208, "tensor", None,
              "(a - a_zero_point)·(b - b_zero_point) in 32 bits",
              "No product or partial sum saturates", "Exact",
              inputs=(Operand("a", _BYTES), Operand("b", _BYTES),
                      Operand("a_zero_point", _BYTES, optional=True),
                      Operand("b_zero_point", _BYTES, optional=True)),
              outputs=(Operand("out", ("int32",)),), options={PACKED: False},
              examples=(Example(_unsigned(11, 70), _signed(70, 53), _unsigned()),
                        Example(_signed(2, 3, 9), _unsigned(2, 9, 5), _signed(3), _unsigned(5)))),
    Operation("integer_pack", 209, "tensor", None,
              "b as SAMEBITS_INTEGER_MATMUL reads it fastest",
              "Reorders the bytes, and adds each column's sum", "Exact",
              inputs=(Operand("b", _BYTES),), outputs=(Operand("out", _BYTES),),
              examples=(Example(_signed(10, 21)), Example(_unsigned(2, 8, 16)))),
)
# fmt: on
