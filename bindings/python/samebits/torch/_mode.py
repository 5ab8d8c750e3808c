"""A thread's mode: whether it is on, and with which options."""

import contextvars
import sys
import threading
import traceback
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, NamedTuple

import torch

from samebits.torch import _routes, _stacks, _tracers
from samebits.torch._dispatch import Dispatcher
from samebits.torch._on_gpu import Args, Options
from samebits.torch._shortcuts import Shortcuts
from samebits.torch._subnormals import TINY, without_flushing
from samebits.torch._summons import Summons
from samebits.torch._threads import Handover


class Settings(NamedTuple):
    strict: bool
    pad_invariant: bool


@dataclass(eq=False)
class Block:
    settings: Settings
    # Whether it is only for the asyncio task that opened it, and those that it starts.
    private: bool = False
    mode: "ThreadMode" = field(default_factory=lambda: _local.mode)

    def open(self) -> None:
        _entered.set((*(each for each in _entered.get() if each in each.mode.blocks), self))
        self.mode.blocks[self] = None
        self.mode.follow()

    def close(self) -> None:
        """Those of coroutines and generators end in any order, and on any thread."""
        self.mode.blocks.pop(self, None)
        self.mode.unsettled = True
        if self.mode is _local.mode and not self.mode.follow():
            summons.send([threading.get_ident()])


class ThreadMode(Dispatcher):  # type: ignore[no-untyped-call]
    """It is on PyTorch's stacks while the thread has an open block, or the process is enabled."""

    supports_higher_order_operators = True
    for_process: Settings | None = None

    def __init__(self) -> None:
        super().__init__()
        self.blocks: dict[Block, None] = {}
        self.is_stacked = self.was_ever_stacked = False
        # Whether each operation must ask for its settings, since tasks or other threads differ.
        self.unsettled = False
        self.handover = Handover()
        self._shortcuts = Shortcuts(self)
        _modes.add(weakref.ref(self, _modes.discard))

    def __torch_dispatch__(
        self, op: Any, types: Any, args: Args = (), kwargs: Options | None = None
    ) -> Any:
        if self.unsettled and not self.settle():
            return op(*args, **kwargs or {})
        if not TINY * 1.0:
            return without_flushing(self.__torch_dispatch__, op, types, args, kwargs)
        is_unusual = _stacks.DISPATCH.depth() or type(op) is not torch._ops.OpOverload
        if is_unusual and _tracers.is_left_to_pytorch(op, self.strict):
            return op(*args, **kwargs or {})
        return super().__torch_dispatch__(op, types, args, kwargs)

    def settings(self) -> Settings | None:
        """Those of the running task's innermost block, or else of the thread's or the process."""
        blocks = list(self.blocks)
        own = [each for each in _entered.get() if each in blocks]
        deciding = own or [each for each in blocks if not each.private]
        return deciding[-1].settings if deciding else ThreadMode.for_process

    def settle(self) -> bool:
        """Takes up the settings that hold now. False if there are none, and the mode is off."""
        self.unsettled = False  # first, since another thread may set it again meanwhile
        blocks, settings = list(self.blocks), self.settings()
        if settings:
            self.strict, self.pad_invariant = settings
        elif not blocks and self.is_stacked:
            summons.send([threading.get_ident()])
        if not settings or any(each.private or each.settings != settings for each in blocks):
            self.unsettled = True
        return settings is not None

    def is_due(self) -> bool:
        return bool(self.blocks or ThreadMode.for_process)

    def follow(self) -> bool:
        """Gets on or off the stacks, as is now due. False if that must wait.

        It goes by what the stacks hold, so it can be called again after an interruption.
        """
        self.unsettled = True
        is_due = self.is_due()
        if self.is_suspended() and self._is_handling():
            return is_due  # PyTorch has popped a mode, and will push it back
        if is_due:
            self.is_stacked = self.was_ever_stacked = True
            self.handover.begin()
            _stacks.DISPATCH.add(self, beneath=not self.blocks)
            _stacks.FUNCTION.add(self._shortcuts, beneath=True)
            _stacks.match_dispatch_keys()
        elif self.is_stacked:
            self.unstack()
            self.handover.end()
            self.is_stacked = False
        return True

    def _is_handling(self) -> bool:
        dispatching = ThreadMode.__torch_dispatch__.__code__
        return self._shortcuts.is_running() or dispatching in _running_code()

    def is_suspended(self) -> bool:
        is_whole = _stacks.DISPATCH.holds(self) and _stacks.FUNCTION.holds(self._shortcuts)
        return self.is_stacked and not is_whole

    def unstack(self) -> None:
        _stacks.DISPATCH.remove(self)
        _stacks.FUNCTION.remove(self._shortcuts)


_tracers.never_compile(ThreadMode.__torch_dispatch__)
_tracers.never_compile(Shortcuts.in_general)
_routes.install()


def _running_code() -> Iterator[CodeType]:
    return (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))


class _Farewell:
    """Takes the mode off a thread that ends.

    PyTorch would free it later, which needs the GIL, and aborts if Python is shutting down by then.
    """

    def __init__(self, mode: ThreadMode) -> None:
        self._mode, self._thread = mode, threading.get_ident()
        self._current_thread, self._is_too_late = threading.get_ident, sys.is_finalizing

    def __del__(self) -> None:
        is_own = self._current_thread() == self._thread and not self._is_too_late()
        if is_own and self._mode.is_stacked:
            self._mode.unstack()
            self._mode.handover.restore_pytorch()


class _Local(threading.local):
    def __init__(self) -> None:
        self.mode: ThreadMode = ThreadMode()
        self._farewell = _Farewell(self.mode)


def of_this_thread() -> ThreadMode:
    return _local.mode


def set_for_process(settings: Settings | None) -> None:
    """Threads that are in the mode notice at their next operation."""
    ThreadMode.for_process = settings
    for reference in _modes.copy():
        if mode := reference():
            mode.unsettled = True


def _answer_summons() -> bool:
    """This comes at any moment, so it waits while PyTorch relies on the stacks as they are."""
    mode = _local.mode
    if mode.is_suspended() or torch._C._current_graph_task_id() != -1:  # in a backward pass
        return False
    # Such code may have found the mode on, and be about to call it.
    callers = ("handle_torch_function" in code.co_names for code in _running_code())
    return (mode.is_due() or not any(callers)) and mode.follow()


_modes: set[weakref.ref[ThreadMode]] = set()
_entered: contextvars.ContextVar[tuple[Block, ...]] = contextvars.ContextVar("blocks", default=())
_local: _Local = _Local()
summons = Summons(_answer_summons)
