"""Wrappers round those parts of PyTorch that would lose the mode, or go round it."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from samebits.torch import _mode
from samebits.torch._scripts import as_written
from samebits.torch._shortcuts import Shortcuts
from samebits.torch._stacks import FUNCTION, match_dispatch_keys

Function = Callable[..., Any]


class Patch:
    def __init__(self, owner: object, name: str, wrap: Callable[[Function], Function]) -> None:
        self._owner, self._name, self._wrap = owner, name, wrap
        self._applied: tuple[Function, Function] | None = None

    def apply(self) -> None:
        if not self._applied:
            original = getattr(self._owner, self._name)
            self._applied = original, functools.wraps(original)(self._wrap(original))
            setattr(self._owner, self._name, self._applied[1])

    def undo(self) -> None:
        """The wrapper stays if other code has wrapped it since."""
        if self._applied and getattr(self._owner, self._name) is self._applied[1]:
            setattr(self._owner, self._name, self._applied[0])
            self._applied = None


def _keeping_the_mode(original: Function) -> Function:
    """The end of inference mode puts back the dispatch keys that it began with.

    If the mode has come or gone since, it would be off without a word, or PyTorch would fail.
    """

    def leave(*args: Any, **kwargs: Any) -> None:
        original(*args, **kwargs)
        if _mode.of_this_thread().was_ever_stacked:
            match_dispatch_keys()

    return leave


def _in_one_step(original: Function) -> Function:
    """A KeyboardInterrupt in PyTorch's own can drop the mode, or push it back much later."""

    def pop_temporarily() -> Any:
        is_ours = type(FUNCTION.at(FUNCTION.depth() - 1)) is Shortcuts
        return FUNCTION.suspended() if is_ours else original()

    return pop_temporarily


def _also_for_samebits(original: Callable[[int], None]) -> Callable[[int], None]:
    def set_num_threads(threads: int, /) -> None:
        original(threads)
        if (mode := _mode.of_this_thread()).is_stacked:
            mode.handover.begin(anew=True)

    return set_num_threads


def apply_lasting_patches() -> None:
    """On import, since a `with` looks up its exit on entry. Outside the mode they do nothing."""
    Patch(torch.inference_mode, "__exit__", _keeping_the_mode).apply()
    Patch(torch.overrides, "_pop_mode_temporarily", _in_one_step).apply()
    Patch(torch, "set_num_threads", _also_for_samebits).apply()
    for script in torch._C.ScriptMethod, torch._C.ScriptFunction:
        Patch(script, "__call__", as_written).apply()
