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


class _ThisThread(threading.local):
    dispatcher: Dispatcher | None = None


_this_thread = _ThisThread()


@contextlib.contextmanager
def reproducible(*, strict: bool = False) -> Iterator[None]:
    """Run this thread's float32 CPU inference on samebits, in a block or a decorated function.

    An operation whose bits cannot be promised gives a NotReproducibleWarning that names it, and
    runs on PyTorch. With `strict` it raises NotReproducibleError. The innermost block decides.
    """
    with contextlib.ExitStack() as undo:
        dispatcher = _this_thread.dispatcher
        if dispatcher is None:
            undo.enter_context(_threads.handed_to_samebits())
            dispatcher = _this_thread.dispatcher = Dispatcher(strict)
            undo.callback(setattr, _this_thread, "dispatcher", None)
            push(dispatcher)
            undo.callback(pop, None)
            undo.enter_context(Shortcuts(dispatcher))
        undo.callback(setattr, dispatcher, "strict", dispatcher.strict)
        dispatcher.strict = strict
        yield
