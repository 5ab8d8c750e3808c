"""Random calls of every operation. README.md gives the form in which the drivers read them."""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gen.operations import APPLIED, of_kind
from gen.operations.records import REQUIRED

SIZES = 0, 1, 1, 2, 3, 3, 5, 7, 8, 9, 17, 33
MOST_ELEMENTS = 10_000
SPECIAL = math.nan, math.inf, -math.inf, 0.0, -0.0, 1e-41, -1e-39, 3e38, -3e38, 1e-20, 88.8, 2.5


@dataclass
class View:
    memory: np.ndarray
    shape: tuple
    strides: list
    first: int

    def array(self):
        steps = [stride * self.memory.itemsize for stride in self.strides]
        return as_strided(self.memory[self.first :], self.shape, steps)

    def __str__(self):
        parts = self.memory.dtype, self.shape, self.strides, self.first, self.memory.data.hex()
        return ":".join(map(_text, parts))


@dataclass
class Call:
    route: str
    op: str
    inputs: list
    options: dict = field(default_factory=dict)

    def __str__(self):
        inputs = ("-" if each is None else str(each) for each in self.inputs)
        options = (f"{name}={_text(value)}" for name, value in self.options.items())
        return " ".join([self.route, self.op, *inputs, *options])


def _text(value):
    if isinstance(value, list | tuple):
        return ",".join(map(_text, value))
    if isinstance(value, float):
        return repr(value).replace("inf", "Infinity").replace("nan", "NaN")
    return str(int(value) if isinstance(value, bool) else value)


class Drawer:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def chance(self, share):
        return bool(self.rng.random() < share)

    def one_of(self, *values):
        return values[self.rng.integers(len(values))]

    def size(self, least=0, most=33):
        return self.one_of(*(size for size in SIZES if least <= size <= most))

    def sizes(self, count, least=0, most=33):
        return [self.size(least, most) for _ in range(count)]

    def layout(self, shape):
        """Strides: dense, with gaps, or also permuted, reversed and broadcast."""
        style = self.one_of("dense", "gaps", "gaps", "any")
        order = self.rng.permutation(len(shape)) if style == "any" else range(len(shape))[::-1]
        strides, step = [0] * len(shape), 1
        for axis in order:
            strides[axis] = step * (self.one_of(1, 1, 1, -1, 0) if style == "any" else 1)
            step *= max(shape[axis], 1) + (style != "dense") * self.one_of(0, 1, 3)
        return strides

    def view(self, *shape, dtype="float32", low=-4, high=4):
        strides = self.layout(shape)
        reach = [stride * max(size - 1, 0) for stride, size in zip(strides, shape, strict=True)]
        first = self.one_of(0, 1, 5) - sum(each for each in reach if each < 0)
        values = self.rng.uniform(low, high, first + sum(each for each in reach if each > 0) + 1)
        if "float" not in dtype:
            return View(np.floor(values).astype(np.int64).astype(dtype), shape, strides, first)
        if self.chance(0.3):
            places = self.rng.random(values.size) < self.one_of(0.02, 0.5)
            values[places] = self.rng.choice(SPECIAL, places.sum())
        with np.errstate(over="ignore"):
            return View(values.astype(dtype), shape, strides, first)

    def optional(self, *shape, **kind):
        return self.view(*shape, **kind) if self.chance(0.5) else None

    def option(self, option, value):
        """Another value in place of `value`, which need not be valid."""
        if option.length:
            return [self._item(option) for _ in value]
        if option.type == "axes":
            return self.rng.integers(-3, 3, self.one_of(1, 1, 2)).tolist()
        return self._item(option)

    def _item(self, option):
        return self.one_of(
            *{
                "size": SIZES,
                "flag": (False, True),
                "choice": option.choices,
                "integer": range(-3, 3),
                "bits": (0, 1, -1, 2**32, 2**63 - 1),
                "double": (0.0, 0.3, 1.0, 1.7, -1.0, math.nan),
            }.get(option.type, (0.25, 1.0, 6.0, -0.5, *SPECIAL[:7]))
        )

    def resizing(self, example):
        """New sizes for old. Equal ones stay equal, and small multiples stay so."""
        new = {}
        for size in sorted({size for each in example.inputs if each for size in each.shape}):
            parts = [part for part in new if part > 8 and size in (3 * part, 4 * part)]
            keeps = size < 600 and self.chance(0.85 if size <= 2 else 0.4)
            new[size] = (
                new[parts[0]] * size // parts[0] if parts else size if keeps else self.size()
            )
        return new

    def apply(self, op):
        example = self.one_of(*op.examples)
        new, inputs = self.resizing(example), []
        for operand, values in zip(op.inputs, example.inputs, strict=False):
            if values is None or (operand.optional and self.chance(0.15)):
                inputs.append(None)
                continue
            dtypes = [*(set(operand.dtypes) - {"bfloat16"}), "int32"]  # NumPy has no bfloat16
            dtype = self.one_of(*sorted(dtypes)) if self.chance(0.1) else values.dtype
            shape = [self.size() if self.chance(0.02) else new[size] for size in values.shape]
            if math.prod(shape) > MOST_ELEMENTS:
                return self.apply(op)
            inputs.append(self.view(*shape, dtype=dtype, low=values.low, high=values.high))
        options = {}
        for option, default in op.options.items():
            value = example.options.get(option.name, default)
            if value is not None and (value is REQUIRED or self.chance(0.25)):
                options[option.name] = self.option(option, value)
            elif option.name in example.options:  # the others are left to each binding's default
                options[option.name] = value
        return Call("apply", op.name, inputs, options)

    def elementwise(self, op):
        shape = self.sizes(2)
        inputs = [self.view(*shape)]
        if op.kind == "binary":
            inputs.append(self.view(*(self.one_of(size, size, 1) for size in shape)))
        return Call("elementwise", op.name, inputs)

    def rowwise(self, op):
        rows, columns = self.sizes(2)
        vectors = [self.optional(columns) for _ in range(2 * op.takes_weight)]
        options = {"epsilon": self.one_of(0.0, 1e-5, 1e-5, -1.0)} if op.takes_epsilon else {}
        return Call("rowwise", op.name, [self.view(rows, columns), *vectors], options)

    def batch_norm(self):
        batch, channels, pixels = self.sizes(3, most=9)
        statistics = self.view(channels), self.view(channels, low=0)
        scaling = self.optional(channels), self.optional(channels)
        inputs = [self.view(batch, channels, pixels), *statistics, *scaling]
        return Call("batch_norm", "-", inputs, {"epsilon": self.one_of(0.0, 1e-5, 1e-5, math.inf)})

    def activation(self):
        return self.one_of(*of_kind("unary")).name if self.chance(0.5) else "identity"

    def linear(self):
        m, n, k = self.sizes(3)
        inputs = [self.view(m, k), self.view(n, k), self.optional(n), self.optional(m, n)]
        options = {"zero_extended": self.chance(0.3), "pack": self.chance(0.3)}
        return Call("linear", self.activation(), inputs, options)

    def matmul(self):
        (m, n, k), batch = self.sizes(3, most=17), self.sizes(2, most=3)
        a, b = ([self.one_of(size, size, size, 1, 1, 2) for size in batch] for _ in range(2))
        return Call("matmul", self.activation(), [self.view(*a, m, k), self.view(*b, k, n)])

    def windows(self, channels):
        """An image, a kernel's sizes and the options that place it."""
        rank, last = self.one_of(1, 2, 2, 3), self.chance(0.3)
        sizes = self.sizes(rank, 1, 9)
        x = self.view(self.size(most=3), *([*sizes, channels] if last else [channels, *sizes]))
        steps = {name: self.sizes(rank, 1, 2) for name in ("stride", "dilation")}
        options = {**steps, "padding": self.sizes(rank, most=2), "channels_last": last}
        return x, self.sizes(rank, 1, 3), options

    def conv(self):
        groups, (ins, outs), transposed = self.size(1, 3), self.sizes(2, 1, 5), self.chance(0.3)
        x, kernel, options = self.windows(groups * ins)
        w = self.view(*((groups * ins, outs) if transposed else (groups * outs, ins)), *kernel)
        options |= {"groups": groups, "transposed": transposed, "pack": self.chance(0.3)}
        return Call("conv", self.activation(), [x, w, self.optional(groups * outs)], options)

    def pooling(self, op):
        x, kernel, options = self.windows(self.size(1, 9))
        if op.name != "max_pool":  # Python's averages take no dilation
            options["dilation"] = [1] * len(kernel)
        options |= {"kernel": kernel, "ceil_mode": self.chance(0.5)}
        return Call("pooling", op.name, [x], options)

    def attention(self):
        batch, (kv_heads, sharing) = self.size(most=3), self.sizes(2, 1, 2)
        (queries, room), (size, value_size) = self.sizes(2, most=17), self.sizes(2, 1, 9)
        keys = int(self.one_of(room, self.rng.integers(room + 1)))
        rows = batch, kv_heads * sharing, queries
        cache = [self.view(batch, kv_heads, room, columns) for columns in (size, value_size)]
        mask, bias = ([*(self.one_of(each, 1) for each in rows), keys] for _ in range(2))
        extras = self.optional(*mask, dtype="bool", low=0, high=4), self.optional(*bias)
        options = {"keys": keys, "causal": self.chance(0.5), "upper_left": self.chance(0.3)}
        for name in "window", "scale", "soft_cap":
            if self.chance(0.25):
                options[name] = self.size()
        return Call("attention", "-", [self.view(*rows, size), *cache, *extras], options)

    def sample(self):
        rows = self.size(most=5)
        seeds, steps = (self.view(rows, dtype="int64", low=-(2**62), high=2**62) for _ in range(2))
        options = {
            "temperature": self.one_of(0.0, 0.7, 0.7, 5.0, -1.0),
            "top_k": self.size(),
            "top_p": self.one_of(1.0, 0.9, 0.1, 1.0, 1.5),
        }
        return Call("sample", "-", [self.view(rows, self.size()), seeds, steps], options)


def draw(seed, rounds):
    """A round calls every op by each of its routes, and more often if it has many cases."""
    drawer = Drawer(seed)
    layers = drawer.linear, drawer.matmul, drawer.conv, drawer.attention
    kinds = [
        *(partial(drawer.apply, op) for op in APPLIED for _ in range(1 + len(op.options))),
        *(partial(drawer.elementwise, op) for op in of_kind("unary", "binary")),
        *(partial(drawer.rowwise, op) for op in of_kind("rowwise")),
        *[*(partial(drawer.pooling, op) for op in of_kind("pooling")), drawer.batch_norm] * 3,
        *[*layers, drawer.sample] * 8,
    ]
    return [kind() for _ in range(rounds) for kind in kinds]
