"""The calling thread's two stacks of PyTorch modes, which other code uses too."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.utils._device import DeviceContext

from samebits._native import Suspension

_KEYS = torch._C.DispatchKey.Python, torch._C.DispatchKey.PythonTLSSnapshot


class Stack(NamedTuple):
    """A mode's own `with` would also keep flags that all threads share."""

    depth: Callable[[], int]
    at: Callable[[int], Any]
    pop: Callable[[], Any]
    push: Callable[[Any], None]

    def suspended(self) -> Suspension:
        """A block without the top mode."""
        return Suspension(self.pop, self.push)

    def modes(self) -> list[Any]:
        return [self.at(place) for place in range(self.depth())]

    def holds(self, mode: object) -> bool:
        return any(each is mode for each in self.modes())

    def add(self, mode: object, beneath: bool) -> None:
        """`beneath` the others, it stays when they are popped."""
        if not self.holds(mode):
            movable = [each for each in self.modes() if not _keeps_its_place(each)]
            self._replace_top(len(movable) if beneath else 0, [mode], mode)

    def remove(self, mode: object) -> None:
        for place, each in enumerate(modes := self.modes()):
            if each is mode:
                return self._replace_top(len(modes) - place, [], mode)

    def _replace_top(self, count: int, first: list[object], without: object) -> None:
        popped = [self.pop() for _ in range(count)]
        for each in first + [each for each in reversed(popped) if each is not without]:
            self.push(each)


def _keeps_its_place(mode: object) -> bool:
    """PyTorch has the default device, and its own tracers, at the bottom.

    `with torch.device()` pushes such a context without entering it, and later pops the top.
    """
    is_default_device = isinstance(mode, DeviceContext) and hasattr(mode, "old_device")
    return is_default_device or hasattr(mode, "_mode_key")


FUNCTION = Stack(
    torch._C._len_torch_function_stack,
    torch._C._get_function_stack_at,
    torch._C._pop_torch_function_stack,
    torch._C._push_on_torch_function_stack,
)
DISPATCH = Stack(
    torch._C._len_torch_dispatch_stack,
    torch._C._get_dispatch_stack_at,
    functools.partial(torch._C._pop_torch_dispatch_stack, None),
    torch._C._push_on_torch_dispatch_stack,
)


def match_dispatch_keys() -> None:
    """PyTorch looks at the dispatch stack if and only if these keys are set."""
    for key in _KEYS:
        torch._C._dispatch_tls_set_dispatch_key_included(key, DISPATCH.depth() > 0)
