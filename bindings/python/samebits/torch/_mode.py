"""Entering and leaving the mode."""

import contextlib
import threading
from collections.abc import Iterator

from torch._C._dynamo import eval_frame

from samebits.torch import _threads
from samebits.torch._dispatch import Dispatcher, pop, push
from samebits.torch._shortcuts import Shortcuts

# torch.compile leaves a model alone while a dispatch mode is on. But the mode is off in its own
# handlers, which would be compiled, and their steps fused.
_SKIP = eval_frame._FrameAction.SKIP
for _handler in Dispatcher.__torch_dispatch__, Shortcuts.__torch_function__:
    eval_frame.set_code_exec_strategy(
        _handler.__code__, eval_frame._FrameExecStrategy(_SKIP, _SKIP)
    )


class _Blocks(threading.local):
    """A thread's open blocks. Those of coroutines and generators can end in any order."""

    def __init__(self) -> None:
        self._options: dict[object, tuple[bool, bool]] = {}
        self._dispatcher = Dispatcher()
        self._undo = contextlib.ExitStack()

    def open(self, block: object, strict: bool, pad_invariant: bool) -> None:
        if not self._options:
            with contextlib.ExitStack() as undo:
                undo.enter_context(_threads.handed_to_samebits())
                push(self._dispatcher)
                undo.callback(pop, None)
                undo.enter_context(Shortcuts(self._dispatcher))
                self._undo = undo.pop_all()
        self._options[block] = strict, pad_invariant
        self._follow_innermost()

    def close(self, block: object) -> None:
        del self._options[block]
        if self._options:
            self._follow_innermost()
        else:
            self._undo.close()

    def _follow_innermost(self) -> None:
        mode = self._dispatcher
        mode.strict, mode.pad_invariant = next(reversed(self._options.values()))


_blocks = _Blocks()


@contextlib.contextmanager
def reproducible(*, strict: bool = False, pad_invariant: bool = False) -> Iterator[None]:
    """Run this thread's inference on samebits, in a block or a decorated function.

    An operation whose bits cannot be promised gives a NotReproducibleWarning that names it, and
    runs on PyTorch. With `strict` it raises NotReproducibleError. With `pad_invariant` every
    matrix product is zero-extended, so that masked padding changes no bit. The innermost block
    decides on both.
    """
    block = object()
    _blocks.open(block, strict, bool(pad_invariant))
    try:
        yield
    finally:
        _blocks.close(block)
