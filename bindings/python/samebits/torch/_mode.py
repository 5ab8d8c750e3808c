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
        self._strictness: dict[object, bool] = {}
        self._dispatcher = Dispatcher(strict=False)
        self._undo = contextlib.ExitStack()

    def open(self, block: object, strict: bool) -> None:
        if not self._strictness:
            with contextlib.ExitStack() as undo:
                undo.enter_context(_threads.handed_to_samebits())
                push(self._dispatcher)
                undo.callback(pop, None)
                undo.enter_context(Shortcuts(self._dispatcher))
                self._undo = undo.pop_all()
        self._strictness[block] = self._dispatcher.strict = strict

    def close(self, block: object) -> None:
        del self._strictness[block]
        if self._strictness:
            self._dispatcher.strict = next(reversed(self._strictness.values()))
        else:
            self._undo.close()


_blocks = _Blocks()


@contextlib.contextmanager
def reproducible(*, strict: bool = False) -> Iterator[None]:
    """Run this thread's float32 CPU inference on samebits, in a block or a decorated function.

    An operation whose bits cannot be promised gives a NotReproducibleWarning that names it, and
    runs on PyTorch. With `strict` it raises NotReproducibleError. The innermost block decides.
    """
    block = object()
    _blocks.open(block, strict)
    try:
        yield
    finally:
        _blocks.close(block)
