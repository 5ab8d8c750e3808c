"""The options that several families read. A family's own are in its file."""

from gen.operations.records import Option

AXES = Option("axes", "axes", "bit i is set for axis i; default: the last, or a resize's last few")
KEEPDIMS = Option("keepdims", "flag", "reduced axes stay, with size 1")
AXIS = Option("axis", "integer", "a negative one counts from the end")
K = Option("k", "size", "how many values to keep")
SHAPE = Option(
    "shape",
    "size",
    "of an output that no input gives one",
    length="SAMEBITS_MAX_RANK",
    count="rank",
)
EPSILON = Option("epsilon", "magnitude", "guards a norm's divisor; no default")
ALPHA = Option("alpha", "float", "a parameter of the function; no default")
BETA = Option("beta", "float", "its second parameter")
