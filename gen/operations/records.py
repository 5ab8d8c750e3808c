"""What a record holds. docs/adding-an-operation.md says what is printed from one."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from gen.functions import layers, rows
from gen.functions.expression import Formula, Recipe

# Which call, besides samebits_apply(), takes the op and prints its kernel from the recipe:
# elementwise of x, of x and y, or of x and its options; along rows; over windows; or none.
Kind = Literal["unary", "binary", "parametric", "rowwise", "pooling", "tensor"]

# By their values in samebits_dtype.
DTYPES = ("float32", "bfloat16", "float16", "int64", "float64", "int32", "int8", "uint8")

# Each type of option in C. runtime/ops/apply.c checks what the comments say.
OPTION_TYPES = {
    "size": "size_t",
    "flag": "size_t",  # any value but 0 is true
    "choice": "size_t",  # an index into the option's choices
    "axes": "size_t",  # bit i stands for axis i of the first input; a list in the bindings
    "integer": "int64_t",
    "bits": "uint64_t",
    "double": "double",
    "float": "float",
    "magnitude": "float",  # finite, and not negative
}


@dataclass(frozen=True)
class Option:
    """A field of samebits_apply_desc."""

    name: str
    type: str  # one of OPTION_TYPES
    doc: str
    _: KW_ONLY
    choices: tuple[str, ...] = ()  # SAMEBITS_<NAME>_<CHOICE> in C, and strings in the bindings
    length: str = ""  # makes it an array: a macro of the header, such as "SAMEBITS_MAX_RANK"
    count: str = ""  # names a further field, which says how much of the array is given
    revision: int = 1  # options that follow a release take the next, which puts them at the end

    @property
    def c_type(self) -> str:
        return OPTION_TYPES[self.type]


# In place of an option's default.
REQUIRED = ...


@dataclass(frozen=True)
class Operand:
    name: str
    dtypes: tuple[str, ...] = ("float32",)  # an output has the first, unless its family says so
    _: KW_ONLY
    optional: bool = False
    in_place: bool = False  # of an input: the first output may be the very same view


OUT = (Operand("out"),)


@dataclass(frozen=True)
class Values:
    """A dense input of an example: pseudo-random, from `low` up to but not including `high`."""

    shape: tuple[int, ...]
    low: float = -4
    high: float = 4
    dtype: str = "float32"


class Example:
    """A call whose hash is pinned. An absent input is None, and an option left out has the
    bindings' default."""

    def __init__(self, *inputs: Values | None, **options: object) -> None:
        self.inputs, self.options = inputs, options


@dataclass(frozen=True)
class Error:
    """How far an elementwise op may be from the truth. The expressions are C, of doubles x and y,
    and only the tests compile them."""

    exact: str  # may use <math.h> and the helpers in tests/support/functions.c
    ulps: float  # the largest over every input, rounded up
    unfused_ulps: str = "2"  # the bound under multiply_add = "separate"
    where: str = "true"  # the bounds hold only there, as the op's method must say


@dataclass(frozen=True)
class Operation:
    name: str
    number: int  # its value in samebits_op
    kind: Kind
    recipe: Recipe | layers.Pooling | rows.Running | None
    doc: str  # a line for the header, the bindings and the docs
    method: str  # for the docs: how the recipe works
    error: Error | str | None = None  # a tensor op's is in words
    _: KW_ONLY
    family: str = ""  # the name of the record's file, which the package fills in

    # An op that has outputs is an op of samebits_apply().
    inputs: tuple[Operand, ...] = ()
    outputs: tuple[Operand, ...] = ()
    options: Mapping[Option, object] = field(default_factory=dict)  # with the bindings' defaults
    examples: tuple[Example, ...] = ()

    has_polynomial: bool = False  # so it costs much more than a copy
    commutes: bool = False
    usual: bool = False  # many models run it, so its speed is worth code on every target
    twinned: bool = False  # worth the code to run two vectors at a time, on ISAs that do
    # For some values of a repeated y, a quicker formula of x that has the recipe's bits.
    shortcuts: Mapping[float, Formula] = field(default_factory=dict)
    signed_zeros: bool = False  # a result of -0 is stored as it is
    float64: Formula | None = None  # an elementwise op's recipe for that dtype
    reduces: bool = False  # a row gives one value
    takes_weight: bool = False  # and a bias
    epsilon: float | None = None  # Python's default, if it takes one

    @property
    def parameters(self) -> list[str]:
        """The options that a parametric op's recipe takes after x."""
        return [option.name for option in self.options if self.kind == "parametric"]

    @property
    def takes_epsilon(self) -> bool:
        return self.epsilon is not None

    @property
    def axes_have_lists(self) -> bool:
        """Whether array options have a value for each of `axes`. A binding then takes the axes
        only in ascending order. Otherwise it refuses none at all, which C takes for the last."""
        types = {option.type for option in self.options}
        return "axes" in types and any(option.length for option in self.options)
