"""Records calls of the public functions for C to repeat, and works out their results exactly."""

import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, NamedTuple, TypeAlias

from gen import float32
from gen.functions import layers, sampling
from gen.functions.evaluate import MATH, evaluate
from gen.operations import OPERATIONS
from gen.order import output, zero_extended
from gen.self_test.data import USUAL_EXPONENT, inputs
from gen.spec import Spec

Values: TypeAlias = list[float]
OPS: dict[str, Any] = {op.name: op for op in OPERATIONS}
PARAMETERS = {"alpha": 0.375, "beta": 1.75, "gamma": 0.625}
EPSILON = 2.0**-17


def _split(values: Values, size: int) -> list[Values]:
    return [values[first : first + size] for first in range(0, len(values), size)]


def _high_half(dtype: str, value: float) -> float:
    half = float32.to_bits(value) >> 16
    if dtype == "bfloat16":
        return float32.from_bits(half << 16)
    return float(struct.unpack("<e", half.to_bytes(2, "little"))[0])


@dataclass(frozen=True)
class Array:
    region: str  # "inputs", "results", "mask" or "halves"
    offset: int
    values: Values

    def after(self, count: int) -> "Array":
        return Array(self.region, self.offset + count, self.values[count:])


@dataclass(frozen=True)
class Tensor:
    data: Array
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]


@dataclass(frozen=True)
class Code:
    text: str


def _integers(array: Array) -> list[int]:
    """The 64-bit integers that have the same bytes."""
    pairs = _split(array.values, 2)
    return [float32.to_bits(low) | float32.to_bits(high) << 32 for low, high in pairs]


def _to_c(value: object) -> str:
    match value:
        case Code(text):
            return text
        case Tensor(data, dtype, shape, strides):
            return "&(samebits_tensor)" + _to_c((data, dtype, len(shape), shape, strides))
        case Array(region, offset):
            return f"{region} + {offset}"
        case str():
            return f"SAMEBITS_{value.upper()}"
        case float():
            return f"{value!r}F"
        case tuple():
            return "{" + ", ".join(map(_to_c, value)) + "}"
    return str(value)


class Window(NamedTuple):
    """On both axes of a square plane."""

    side: int
    kernel: int
    stride: int = 1
    dilation: int = 1
    pad: int = 0

    def fields(self) -> dict[str, object]:
        names = "input", "kernel", "stride", "dilation", "pad_before", "pad_after"
        return {"rank": 2} | {n: (v, v) for n, v in zip(names, (*self, self.pad), strict=True)}

    def patches(self, planes: Sequence[Values]) -> Iterator[list[float | None]]:
        """None stands for padding."""
        taps = range(0, self.kernel * self.dilation, self.dilation)
        origins = range(-self.pad, self.side + self.pad - taps[-1], self.stride)
        for top, left in product(origins, origins):
            places = [(top + down, left + across) for down, across in product(taps, taps)]
            yield [
                plane[y * self.side + x] if 0 <= y < self.side and 0 <= x < self.side else None
                for plane, (y, x) in product(planes, places)
            ]


class Chain:
    """Each call takes the inputs that it needs in turn, and appends its results."""

    def __init__(self, spec: Spec, exponent: int = USUAL_EXPONENT) -> None:
        self.spec = spec
        self.calls: list[tuple[str, dict[str, str]]] = []  # a function, and its descriptor in C
        self.results: Values = []
        self.input_floats = 0
        self.runs: dict[int, int] = {}  # the exponent of each run of inputs, by its start
        self.mask = b""
        self.has_halves = False  # the high half of each input, in place of a mask
        self.restart_inputs(exponent)

    def restart_inputs(self, exponent: int) -> None:
        self.runs[self.input_floats] = exponent
        self._stream = inputs(exponent)

    def take(self, count: int) -> Array:
        self.input_floats += count
        return Array("inputs", self.input_floats - count, list(islice(self._stream, count)))

    def _call(self, function: str, values: Values, **fields: object) -> Array:
        out = Array("results", len(self.results), values)
        fields.setdefault("out", out)
        self.calls.append((function, {n: _to_c(v) for n, v in fields.items() if v is not None}))
        self.results += values
        return out

    def _map(self, op: str, x: Values, y: Array | None) -> Values:
        recipe, signed_zeros = OPS[op].recipe, OPS[op].signed_zeros
        return list(
            evaluate(self.spec, recipe, signed_zeros, x=x, y=y.values if y else [], **PARAMETERS)
        )

    def _product(
        self, function: str, values: Values, activation: str, residual: Array | None, **fields: Any
    ) -> Array:
        for op in layers.epilogue(activation, has_residual=residual is not None):
            values = self._map(op, values, residual)
        return self._call(function, values, activation=activation, residual=residual, **fields)

    def _take_runs(self, count: int, exponents: Sequence[int]) -> Array:
        first = self.input_floats
        values: Values = []
        for exponent in exponents:
            self.restart_inputs(exponent)
            values += self.take(count).values
        return Array("inputs", first, values) if exponents else self.take(count)

    def elementwise(self, op: str, count: int, exponents: Sequence[int] = ()) -> Array:
        """On `count` inputs, or on so many of each exponent."""
        x = self._take_runs(count, exponents)
        y = (
            self._take_runs(count, [*exponents[:1], *exponents[:0:-1]])
            if OPS[op].kind == "binary"
            else None
        )
        numbers = tuple(PARAMETERS[name] for name in OPS[op].parameters)
        parameters = Code("(const float[])" + _to_c(numbers)) if numbers else None
        fields = {"op": op, "rows": 1, "columns": len(x.values), "x": x, "y": y}
        return self._call(
            "elementwise", self._map(op, x.values, y), **fields, parameters=parameters
        )

    def rowwise(self, op: str, x: Array, columns: int) -> Array:
        affine = {name: self.take(columns) for name in layers.ABSENT if OPS[op].takes_weight}
        given = {name: array.values for name, array in affine.items()}
        rows = _split(x.values, columns)
        values: Values = []
        for row in rows:
            result = evaluate(self.spec, OPS[op].recipe, x=row, n=columns, epsilon=EPSILON, **given)
            values += [result] if OPS[op].reduces else result
        fields = {"op": op, "rows": len(rows), "columns": columns, "x": x, "epsilon": EPSILON}
        return self._call("rowwise", values, **fields, **affine)

    def _weights(self, n: int, k: int, has_bias: bool) -> tuple[dict[str, Any], list[Any]]:
        """The descriptor's fields, and each output's weights and bias."""
        w, bias = self.take(n * k), self.take(n) if has_bias else None
        biases = bias.values if bias else [None] * n
        return {"w": w, "bias": bias}, list(zip(_split(w.values, k), biases, strict=True))

    def matmul(
        self, x: Array, k: int, n: int,
        activation: str = "identity", residual: Array | None = None, has_bias: bool = True,
    ) -> Array:  # fmt: skip
        fields, columns = self._weights(n, k, has_bias)
        rows = _split(x.values, k)
        values = [output(self.spec, MATH, row, *column) for row in rows for column in columns]
        fields |= {"m": len(rows), "n": n, "k": k, "x": x}
        return self._product("matmul", values, activation, residual, **fields)

    def matmul_of(
        self, dtype: str, x: Array, w: Array, k: int, *, extended: bool, by_term: bool = False
    ) -> Array:
        """For a 16-bit dtype, the weights are the high halves of w's floats."""
        fields: dict[str, object] = {"w": w}
        weights = w.values
        if dtype != "float32":
            self.has_halves = True
            weights = [_high_half(dtype, value) for value in weights]
            fields = {"w_dtype": dtype, "w_data": Array("halves", w.offset, weights)}
        rows, columns = _split(x.values, k), _split(weights, k)
        if by_term:
            columns = [weights[j :: len(columns)] for j in range(len(columns))]
            fields["w_layout"] = 1
        fields |= {"m": len(rows), "n": len(columns), "k": k, "zero_extended": int(extended)}
        if extended:
            rows, columns = (
                [zero_extended(self.spec, MATH, r) for r in s] for s in (rows, columns)
            )
        values = [output(self.spec, MATH, row, column, None) for row in rows for column in columns]
        return self._call("matmul", values, x=x, **fields)

    def conv(
        self, x: Array, in_channels: int, out_channels: int, window: Window, groups: int = 1,
        activation: str = "identity", residual: Array | None = None, has_bias: bool = True,
    ) -> Array:  # fmt: skip
        depth = in_channels // groups
        fields, filters = self._weights(out_channels, depth * window.kernel**2, has_bias)
        images, values = _split(x.values, in_channels * window.side**2), []
        for image, channel in product(images, range(out_channels)):
            first = channel * groups // out_channels * depth
            for patch in window.patches(_split(image, window.side**2)[first : first + depth]):
                terms = [0.0 if term is None else term for term in patch]
                values.append(output(self.spec, MATH, terms, *filters[channel]))
        fields |= {"batch": len(images), "in_channels": in_channels, "out_channels": out_channels}
        fields |= {"groups": groups, "x": x, **window.fields()}
        return self._product("conv", values, activation, residual, **fields)

    def transposed_conv(self, in_channels: int, out_channels: int, window: Window) -> Array:
        """Of one image, with channels last."""
        side, kernel, stride, dilation, pad = window
        x = self.take(side**2 * in_channels)
        w, bias = self.take(in_channels * out_channels * kernel**2), self.take(out_channels)
        inputs, flipped = {i * stride - pad: i for i in range(side)}, range(kernel)[::-1]
        outputs, values = range(max(inputs) + (kernel - 1) * dilation + 1 - pad), []
        for row, column, channel in product(outputs, outputs, range(out_channels)):
            terms, weights = [], []
            for source, down, across in product(range(in_channels), flipped, flipped):
                i, j = inputs.get(row - down * dilation), inputs.get(column - across * dilation)
                tap = ((source * out_channels + channel) * kernel + down) * kernel + across
                if i is None or j is None:
                    terms.append(0.0)
                    weights.append(0.0)
                else:
                    terms.append(x.values[(i * side + j) * in_channels + source])
                    weights.append(w.values[tap])
            values.append(output(self.spec, MATH, terms, weights, bias.values[channel]))
        fields = {"batch": 1, "groups": 1, "in_channels": in_channels, "out_channels": out_channels}
        layouts = dict.fromkeys(("x_layout", "out_layout"), "channels_last")
        operands = {"x": x, "w": w, "bias": bias, "transposed": 1}
        return self._call("conv", values, **fields, **window.fields(), **layouts, **operands)

    def batch_norm(self, x: Array, variance: Array) -> Array:
        channels = len(variance.values)
        pixels, values = len(x.values) // channels, []
        arrays = {"variance": variance} | {
            n: self.take(channels) for n in ("mean", "weight", "bias")
        }
        for channel, plane in enumerate(_split(x.values, pixels)):
            given = {name: array.values[channel] for name, array in arrays.items()}
            values += evaluate(self.spec, layers.batch_norm, x=plane, epsilon=EPSILON, **given)
        fields = {"batch": 1, "channels": channels, "pixels": pixels, "x": x, "epsilon": EPSILON}
        return self._call("batch_norm", values, **fields, **arrays)

    def pooling(self, op: str, x: Array, window: Window) -> Array:
        recipe: layers.Pooling = OPS[op].recipe
        planes, values = _split(x.values, window.side**2), []
        for patch in (patch for plane in planes for patch in window.patches([plane])):
            so_far, *rest = (recipe.padding if value is None else value for value in patch)
            for value in rest:
                so_far = evaluate(self.spec, recipe.step, so_far=so_far, x=value)
            count = len(patch) - (patch.count(None) if recipe.counted == "input" else 0)
            values.append(evaluate(self.spec, recipe.finish, so_far=so_far, count=count))
        return self._call("pooling", values, op=op, planes=len(planes), x=x, **window.fields())

    def sample(
        self, logits: Array, stride: int, rows: int, temperature: float, top_k: int, top_p: float
    ) -> Array:
        """Every row has the same logits. An int64 takes the place of two floats, so all the chain's
        arrays must have even lengths."""
        row = [logits.values[token * stride] for token in range(len(logits.values))]
        seeds, steps, values = self.take(2 * rows), self.take(2 * rows), []
        for seed, step in zip(_integers(seeds), _integers(steps), strict=True):
            token = sampling.draw(self.spec, row, seed, step, temperature, top_k, top_p)
            values += [float32.from_bits(token), 0.0]
        arrays = {"seeds": seeds, "steps": steps, "out": Array("results", len(self.results), [])}
        return self._call(
            "sample", values, size=Code("sizeof(samebits_sample_desc)"),
            logits=Tensor(logits, "float32", (rows, len(row)), (0, stride)),
            temperature=temperature, top_k=top_k, top_p=top_p,
            **{name: Tensor(array, "int64", (rows,), (1,)) for name, array in arrays.items()},
        )  # fmt: skip

    def _attend(self, query: Values, keys: list[Values | None], values: list[Values]) -> Values:
        """A hidden key is None."""
        spec = self.spec
        scale = evaluate(spec, layers.attention_scale, given=0, head_size=len(query))
        dots = [output(spec, MATH, query, key, None) if key else 0 for key in keys]
        biases = [0 if key else -math.inf for key in keys]
        scores = evaluate(spec, layers.attention_score, dot=dots, scale=scale, bias=biases)
        weights, total = evaluate(spec, layers.attention_weights, x=scores)
        columns = (zero_extended(spec, MATH, column) for column in zip(*values, strict=True))
        sums = [output(spec, MATH, zero_extended(spec, MATH, weights), c, None) for c in columns]
        return list(evaluate(spec, layers.attention_output, weighted_sum=sums, total=total))

    def causal_attention(
        self, qkv: Array, heads: int, kv_heads: int, size: int, window: int, mask: bytes
    ) -> Array:
        """A token's row has its heads of queries, then those of keys, then those of values."""
        row, tokens = (heads + 2 * kv_heads) * size, len(mask)
        rows, values = [_split(each, size) for each in _split(qkv.values, row)], []
        for i, head in product(range(tokens), range(heads)):
            k = heads + head * kv_heads // heads
            keys = [rows[j][k] if mask[j] and i - window < j <= i else None for j in range(tokens)]
            values += self._attend(rows[i][head], keys, [each[k + kv_heads] for each in rows])
        self.mask = mask
        return self._call(
            "attention", values, batch=1, heads=heads, kv_heads=kv_heads, head_size=size,
            queries=tokens, keys=tokens, causal=1, window=window, mask_shape=(1, 1, 1),
            q=qkv, k=qkv.after(heads * size), v=qkv.after((heads + kv_heads) * size),
            q_stride=(0, size, row), k_stride=(0, size, row), v_stride=(0, size, row),
            out_stride=(0, size, heads * size), mask=Array("mask", 0, []),
        )  # fmt: skip
