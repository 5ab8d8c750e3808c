"""Makes an operation's calls from its samples, and hashes what they give in the mode.

An operation is an ATen overload, as in aten.add.Tensor, or a shortcut, as in functional.gelu.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

import torch
from operands import KINDS, SCALARS, Floats
from samebits.torch import reproducible
from samples import DEFAULTS, RESULTS_THAT_COUNT, SAMPLES, SHORTCUT_ARGUMENTS
from tables import OWNERS, overloads

PINS = Path(__file__).with_name("pins.txt")
REFUSED, LEFT_OUT = "refused", "left-out"
_DUNDERS = {"__truediv__": "div", "__iadd__": "add", "__imul__": "mul", "__radd__": "add"}
_DUNDERS |= {"__rmul__": "mul"}


class _Scalar:
    """Stands for a number of the kind in use."""


@dataclass
class Call:
    operation: str
    args: list[tuple[str, Any]]
    kwargs: dict[str, Any] = field(default_factory=dict)
    outs: list[str] = field(default_factory=list)
    wrong: dict[str, str] = field(default_factory=dict)
    _plain_result: Any = None  # tells the types of the outs

    def prepare(self, kind: str, converted: Any = lambda operands: operands) -> Any:
        """A function of no arguments, with operands of its own."""
        owner, *path = self.operation.split(".")
        function = reduce(getattr, path, (OWNERS | {"aten": torch.ops.aten})[owner])
        args, kwargs = self._operands(kind)
        if self.outs:
            if self._plain_result is None:
                spare_args, spare_kwargs = self._operands("ordinary")
                self._plain_result = function.overloadpacket(*spare_args, **spare_kwargs)
            like = self._plain_result
            like = like if isinstance(like, tuple) else (like,)
            kwargs |= dict(zip(self.outs, map(_empty_of_type, like), strict=True))
        args, kwargs = converted((args, kwargs))
        return lambda: function(*args, **kwargs)

    def _operands(self, kind: str) -> tuple[list[Any], dict[str, Any]]:
        args = [_made(value, kind, name) for name, value in self.args]
        return args, {name: _made(value, kind, name) for name, value in self.kwargs.items()}

    def hash(self, kind: str) -> str:
        function = self.prepare(kind)
        torch.default_generator.manual_seed(0)  # for rand, the one operation that draws
        with torch.inference_mode(), reproducible(strict=True):
            result = function()
        if isinstance(result, tuple):
            result = result[: RESULTS_THAT_COUNT.get(self.operation.split(".")[1])]
        return hashlib.sha256(b"".join(_bytes(result))).hexdigest()[:8]

    def kinds(self) -> list[str]:
        return [kind for kind in KINDS if kind not in self.wrong]


def _empty_of_type(like: Any) -> Any:
    return list(map(torch.zeros_like, like)) if isinstance(like, list) else like.new_empty(0)


def _made(value: Any, kind: str, name: str) -> Any:
    if isinstance(value, Floats):
        return value.tensor(kind, name)
    if isinstance(value, list):
        return [_made(item, kind, f"{name}{place}") for place, item in enumerate(value)]
    if value is _Scalar:
        return SCALARS[kind]
    return value.clone() if isinstance(value, torch.Tensor) else value


def _bytes(result: Any) -> Iterator[bytes]:
    """Types, shapes and values. PyTorch's own steps leave the bits of a NaN to the CPU."""
    if isinstance(result, list | tuple):
        for each in result:
            yield from _bytes(each)
    elif isinstance(result, torch.Tensor):
        yield f"{result.dtype} {list(result.shape)}".encode()
        values = torch.view_as_real(result) if result.is_complex() else result
        if values.is_floating_point():
            values = torch.where(values.isnan(), torch.nan, values.double())
        yield values.numpy().tobytes()
    else:
        yield repr(result).encode()


def _as_type(value: Any, type_name: str) -> Any:
    """So that one sample serves overloads that take a tensor or a number, an axis or a list."""
    type_name = type_name.removeprefix("Optional[").removesuffix("]")
    if type_name == "number" and isinstance(value, Floats):
        return _Scalar
    if type_name == "Tensor" and isinstance(value, int | float):
        return torch.tensor(float(value))
    if type_name.startswith("List[int") and isinstance(value, int):
        return [value]
    return value[0] if type_name == "int" and isinstance(value, list) else value


def _bound(operation: str, overload: Any, sample: dict) -> Call | None:
    if "not_for" in sample and sample["not_for"] in overload._overloadname:
        return None
    is_right = "right_for" in sample and sample["right_for"] in overload._overloadname
    call = Call(operation, [], wrong={} if is_right else sample.get("wrong", {}))
    defaulted: list[tuple[str, Any]] = []
    for argument in overload._schema.arguments:
        name = "self" if argument.name == "input" else argument.name
        if argument.is_out:
            call.outs.append(name)
        elif name not in sample and argument.has_default_value():
            defaulted.append((name, argument.default_value))
        elif name not in sample and name not in DEFAULTS:
            return None
        else:
            value = _as_type(sample.get(name, DEFAULTS.get(name)), str(argument.type))
            if argument.kwarg_only:
                call.kwargs[name] = value
            else:
                call.args += [*defaulted, (name, value)]
                defaulted = []
    return call


def _suits_a_shortcut(call: Call) -> bool:
    is_method = call.operation.startswith("Tensor.")
    return not call.outs and (not is_method or isinstance(call.args[0][1], Floats | torch.Tensor))


def calls_of(operation: str) -> dict[str, Call]:
    """Each distinct call by its label. PyTorch may not accept them all."""
    owner, spelling, *overload = operation.split(".")
    if operation in SHORTCUT_ARGUMENTS:
        return {
            str(place): Call(operation, [(str(index), arg) for index, arg in enumerate(args)])
            for place, args in enumerate(SHORTCUT_ARGUMENTS[operation])
        }
    name = _DUNDERS.get(spelling) or (spelling[2:-2] if "__" in spelling else spelling.rstrip("_"))
    if owner == "aten":
        schemas = {"": getattr(getattr(torch.ops.aten, spelling), *overload)}
    else:
        schemas = {f"{each._overloadname}/": each for each in overloads(name)}
    distinct: dict[str, tuple[str, Call]] = {}
    for prefix, schema in schemas.items():
        for place, sample in enumerate(SAMPLES.get(name, [{}])):
            call = _bound(operation, schema, sample)
            if call and (owner == "aten" or _suits_a_shortcut(call)):
                distinct.setdefault(repr(call), (f"{prefix}{place}", call))
    return dict(distinct.values())


def read_pins() -> dict[str, dict[str, dict[str, str]]]:
    """By operation, label and kind."""
    pins: dict[str, dict[str, dict[str, str]]] = {}
    for line in PINS.read_text().splitlines():
        if not line.startswith("#"):
            operation, label, *hashes = line.split()
            pins.setdefault(operation, {})[label] = dict(zip(KINDS, hashes, strict=True))
    return pins
