"""The mode as its recipes and hooks see it: its options, and whether it is on."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack

# TorchDispatchMode's own `with` also keeps flags that all threads share.
_push: Callable[[Any], None] = torch._C._push_on_torch_dispatch_stack
_pop: Callable[[None], Any] = torch._C._pop_torch_dispatch_stack


class Mode(TorchDispatchMode):  # type: ignore[no-untyped-call]
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.strict = self.pad_invariant = False

    def inside(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Calls `function` in the mode, which PyTorch suspends while it handles an operation."""
        try:
            _push(self)  # in here, since a KeyboardInterrupt can come as it returns
            return function(*args, **kwargs)
        finally:
            _pop(None)

    def settle(self) -> bool:
        """Whether it applies to the code that is running."""
        return True


def running_mode() -> Mode | None:
    modes = _get_current_dispatch_mode_stack()
    return next((each for each in modes if isinstance(each, Mode) and each.settle()), None)


def is_on() -> bool:
    return running_mode() is not None
