"""`trace`, which writes the format that `samebits diff` reads."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from torch import Tensor
from torch.nn import Module, Parameter
from torch.overrides import TorchFunctionMode

import samebits
from samebits.torch._on_gpu import Args, Options, tensors
from samebits.torch._stacks import FUNCTION
from samebits.torch._watching import Modules, hash_of, type_name, unseen

_FORMAT = 1
# They are filled with zeros, or their hashes would be those of whatever the memory held.
_UNSET = {
    "empty",
    "empty_like",
    "empty_permuted",
    "empty_strided",
    "new_empty",
    "new_empty_strided",
}
# Left out if they keep the dtype, so that a run on a GPU has the steps of one on a CPU.
_COPIES = {"clone", "contiguous", "cpu", "cuda", "data", "detach", "pin_memory", "to"}
_OPERATORS = "add", "and", "floordiv", "lshift", "mod", "mul", "or", "pow", "rshift", "sub"
_ASSIGNMENTS = {"__setitem__", *(f"__i{name}__" for name in (*_OPERATORS, "div", "truediv", "xor"))}


class _Recorder(Modules, TorchFunctionMode):
    def __init__(self, file: TextIO) -> None:
        super().__init__()
        self._file = file
        self._buffers: list[Tensor] = []

    def began_outermost(self, module: Module) -> None:
        self._buffers = list(module.buffers())

    def write(self, line: dict[str, object]) -> None:
        self._file.write(json.dumps(line, separators=(",", ":"), ensure_ascii=False) + "\n")

    def __torch_function__(
        self, function: Any, types: Any, args: Args = (), kwargs: Options | None = None
    ) -> Any:
        kwargs = kwargs or {}
        op = getattr(function, "__name__", type(function).__name__)
        op = function.__self__.__name__ if op == "__get__" else op
        given = list(tensors((args, {name: kwargs[name] for name in kwargs if name != "out"})))
        # Most calls only ask for a shape, so inputs wait to be hashed unless they may change.
        inputs = self._described(given) if _writes(op, kwargs) else None
        result = function(*args, **kwargs)
        made = list(tensors(args[0] if op == "__setitem__" else result))
        with unseen():
            if op in _UNSET:
                made[0].zero_()
            elif made and not (op in _COPIES and made[0].dtype is given[0].dtype):
                self.write(
                    {
                        "name": self.running[-1] if self.running else "",
                        "op": op,
                        "inputs": inputs or self._described(given),
                        "outputs": self._described(made, are_inputs=False),
                    }
                )
        return result

    def _described(self, given: list[Tensor], are_inputs: bool = True) -> list[object]:
        with unseen():
            return [
                {
                    "dtype": type_name(each.dtype),
                    "shape": [each.size(0)] if each.is_nested else list(each.shape),
                    "hash": f"{hash_of(each):016x}",
                    "weight": are_inputs and self._is_weight(each),
                }
                for each in given
            ]

    def _is_weight(self, tensor: Tensor) -> bool:
        return isinstance(tensor, Parameter) or any(tensor is each for each in self._buffers)


def _writes(op: str, kwargs: Options) -> bool:
    by_name = op in _ASSIGNMENTS or (op.endswith("_") and not op.endswith("__"))
    return by_name or bool(kwargs.get("inplace")) or kwargs.get("out") is not None


@contextlib.contextmanager
def trace(path: str | os.PathLike[str]) -> Iterator[None]:
    """Write a hash of the inputs and outputs of each PyTorch call that this thread makes.

    `samebits diff` names the first call at which two such files differ. Tracing changes no bit,
    and does not turn the mode on.
    """
    with Path(path).open("w", encoding="utf-8", newline="\n") as file:
        recorder = _Recorder(file)
        recorder.write({"format": _FORMAT, "order": samebits.ORDER})
        with recorder.followed():
            try:
                FUNCTION.push(recorder)
                yield
            finally:
                FUNCTION.remove(recorder)
