"""`check`, which finds where an input's result starts to depend on its batch."""

import collections
import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from samebits.torch import _mode
from samebits.torch._blocks import reproducible
from samebits.torch._on_gpu import tensors
from samebits.torch._watching import Modules, hash_of, unseen


@dataclasses.dataclass(frozen=True)
class Difference:
    """The input at `index` has another result in the batch. `module` is None outside the model."""

    __module__ = "samebits.torch"

    index: int
    module: str | None
    place: str

    def __str__(self) -> str:
        return f"input {self.index} has another result in the batch; it first differs {self.place}"


# A module, which of its calls, and which of its outputs. _INPUT is the model's first input.
_Place = tuple[str, int, int]
_INPUT = -1
_Print = tuple[torch.Size, int]


class _Run(Modules):
    def __init__(self, visit: Callable[[int, _Place, Tensor], None]) -> None:
        super().__init__()
        self._visit = visit
        self._calls = collections.Counter[str]()
        self._time = self._start = 0

    def began_outermost(self, module: torch.nn.Module) -> None:
        self._start = self._time = self._time + 1

    def ended(self, inputs: object, output: object) -> None:
        name = self.running[-1]
        self._calls[name] += 1
        self._time += 1
        found = [(self._time, *each) for each in enumerate(tensors(output))]
        if len(self.running) == 1:
            found += [(self._start, _INPUT, x) for x in itertools.islice(tensors(inputs), 1)]
        with unseen():
            for time, which, x in found:
                if x.layout is torch.strided and not x.is_nested:
                    self._visit(time, (name, self._calls[name], which), x)

    def result_of(self, function: Callable[[Any], Any], inputs: Any) -> Any:
        with self.followed():
            return function(inputs)


def _parts(whole: Any, shape: tuple[int, ...], rows: list[int]) -> Iterator[Any]:
    """Where an input's values may lie. Any axis may hold the batch, or padding at either end."""

    def starts(size: int, total: int) -> dict[int, None]:
        step = total // len(rows)
        in_rows = rows if total % len(rows) == 0 and size <= step else []
        inner = [row * step + offset for row in in_rows for offset in (0, step - size)]
        return dict.fromkeys([*inner, 0, total - size])

    if _fits(shape, whole):
        for corner in itertools.product(*map(starts, shape, whole.shape)):
            yield whole[tuple(slice(at, at + size) for at, size in zip(corner, shape, strict=True))]


def _fits(shape: tuple[int, ...], whole: Any) -> bool:
    return len(shape) == whole.ndim and all(a <= b for a, b in zip(shape, whole.shape, strict=True))


def _row(result: Any, index: int, count: int) -> Any:
    if isinstance(result, Mapping):
        return {name: _row(each, index, count) for name, each in result.items()}
    if isinstance(result, tuple):
        return tuple(_row(each, index, count) for each in result)
    is_sequence = (
        isinstance(result, Tensor | np.ndarray | list) and getattr(result, "ndim", None) != 0
    )
    if not is_sequence or len(result) != count:
        raise ValueError(
            f"function must give a list or tensor with a result for each of its {count} inputs, "
            f"but it gave a {type(result).__name__}" + (f" of {len(result)}" if is_sequence else "")
        )
    return result[index]


def _agree(alone: Any, batched: Any) -> bool:
    if isinstance(alone, Mapping):
        names = list(alone)
        return names == list(batched) and all(_agree(alone[each], batched[each]) for each in names)
    if isinstance(alone, list | tuple):
        return len(alone) == len(batched) and all(map(_agree, alone, batched))
    if isinstance(alone, Tensor):
        return hash_of(alone) in map(hash_of, _parts(batched, alone.shape, [0]))
    if isinstance(alone, np.ndarray | np.number | float) and np.asarray(alone).dtype != object:
        alone, parts = np.asarray(alone), _parts(np.asarray(batched), np.shape(alone), [0])
        return any(alone.tobytes() == each.tobytes() for each in parts)
    return bool(np.all(alone == batched))


def _difference(index: int, first: _Place | None) -> Difference:
    if first is None:
        return Difference(index, None, "after the model")
    name, call, which = first
    where = f"{name}, in its call number {call}" if call > 1 else name
    if which == _INPUT:
        return Difference(index, None, f"outside the model, in the input of {where}")
    return Difference(index, name, f"in the output of {where}")


def check(function: Callable[[Any], Any], inputs: Any) -> Difference | None:
    """Run `function` on each input alone and on all at once. None if the results are the same.

    `inputs` is a list or a tensor, and `function` takes a slice of it. It gives a list or a tensor
    with a result for each input, or a dict or tuple of those. A tensor may be padded in the batch.
    If the mode is off, it runs in `reproducible(strict=True, pad_invariant=True)`.
    """
    count = len(inputs)
    if count < 2:
        raise ValueError(f"a batch needs at least two inputs, but there are {count}")
    prints: list[dict[_Place, _Print]] = []
    differences: list[list[tuple[int, _Place]]] = [[] for _ in range(count)]

    def remember(time: int, place: _Place, x: Tensor) -> None:
        prints[-1][place] = x.shape, hash_of(x)

    def compare(time: int, place: _Place, x: Tensor) -> None:
        for index, known in enumerate(prints):
            if place in known and _fits(known[place][0], x):
                (shape, expected), rows = known[place], [*range(index, count), *range(index)]
                if expected not in map(hash_of, _parts(x, shape, rows)):
                    differences[index].append((time, place))
                    # Only the model's input, which is seen last, can come before this.
                    prints[index] = {each: known[each] for each in known if each[2] == _INPUT}

    alone = []
    is_on = _mode.of_this_thread().settings()
    block = contextlib.nullcontext() if is_on else reproducible(strict=True, pad_invariant=True)
    with block, torch.no_grad():
        for index in range(count):
            prints.append({})
            alone.append(_row(_Run(remember).result_of(function, inputs[index : index + 1]), 0, 1))
        batched = _Run(compare).result_of(function, inputs)
    with unseen():
        for index in range(count):
            if not _agree(alone[index], _row(batched, index, count)):
                return _difference(index, min(differences[index], default=(0, None))[1])
    return None
