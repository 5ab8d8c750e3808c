"""Random numbers. gen/functions/random.py has the recipes."""

from gen.operations.options import SHAPE
from gen.operations.records import OUT, REQUIRED, Example, Operation, Option

TITLE = "Random numbers"

SEED = Option("seed", "bits", "any value")
STREAM = Option("stream", "bits", "each has its own numbers")
OFFSET = Option("offset", "bits", "the index of the first number in its stream")

_OPTIONS = {SHAPE: REQUIRED, SEED: REQUIRED, STREAM: 0, OFFSET: 0}
_EXAMPLES = (
    Example(shape=(3, 401), seed=1),
    Example(shape=(70,), seed=2**53 - 1, stream=2**40 + 5, offset=2**34 - 33),
)

# fmt: off
OPERATIONS = (
    Operation("random_uniform", 215, "tensor", None,
              "Uniform random numbers in [0, 1)", "The top 24 bits of a word, times 2⁻²⁴", "Exact",
              outputs=OUT, options=_OPTIONS, examples=_EXAMPLES),
    Operation("random_normal", 216, "tensor", None,
              "Normal random numbers of mean 0 and variance 1",
              "Box and Muller's method, on each pair of words", "Below 4 ULP",
              outputs=OUT, options=_OPTIONS, examples=_EXAMPLES),
)
# fmt: on
