"""`reproducible`, round a block or any kind of function."""

import contextlib
import functools
import inspect
import sys
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from typing import Any, TypeVar, cast

from samebits.torch import _mode
from samebits.torch._mode import Block, Settings, ThreadMode
from samebits.torch._reports import report

Function = TypeVar("Function", bound=Callable[..., Any])


@contextlib.contextmanager
def _block(settings: Settings, private: bool = False) -> Iterator[None]:
    block = Block(settings, private)
    try:
        block.open()
        yield
    finally:
        try:
            block.close()
        except BaseException:  # a KeyboardInterrupt must not leave it half closed
            block.close()
            raise
    if block.mode is not _mode.of_this_thread() and ThreadMode.for_process != settings:
        reason = (
            "it began on one thread and went on in another, outside the mode; decorate the "
            "generator with @reproducible(), or call samebits.torch.enable()"
        )
        report("a block", reason, settings.strict)


def _first_step(steps: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Hides it from the event loop, which would close it outside the mode, and so twice."""
    hooks = sys.get_asyncgen_hooks()
    try:
        sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
        return steps.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


class reproducible:
    """Run this thread's inference on samebits, in a block or a decorated function.

    An operation whose bits cannot be promised gives a NotReproducibleWarning that names it, and
    runs on PyTorch. With `strict` it raises NotReproducibleError. With `pad_invariant` every
    matrix product is zero-extended, so that masked padding changes no bit. The innermost block
    decides on both.

    A decorated generator or coroutine is in the mode while it runs, and its caller is not.
    """

    __module__ = "samebits.torch"

    def __init__(self, *, strict: bool = False, pad_invariant: bool = False) -> None:
        self._settings = Settings(bool(strict), bool(pad_invariant))
        self._open: dict[contextlib.AbstractContextManager[None], int] = {}

    def __enter__(self) -> None:
        block = _block(self._settings)
        block.__enter__()
        self._open[block] = threading.get_ident()

    def __exit__(self, *exception: Any) -> None:
        """Threads may share this object, so each takes its own block if it has one."""
        blocks = self._open.copy()
        own = [each for each, thread in blocks.items() if thread == threading.get_ident()]
        block = (own or list(blocks))[-1]
        del self._open[block]
        block.__exit__(*exception)

    def __call__(self, function: Function) -> Function:
        def plain(*args: Any, **kwargs: Any) -> Any:
            with _block(self._settings):
                result = function(*args, **kwargs)
            # Another decorator may hide what kind of function it is.
            if inspect.isgenerator(result):
                return self._generator(lambda: result)()
            if inspect.isasyncgen(result):
                return self._async_generator(lambda: result)()
            return self._awaited(result) if inspect.iscoroutine(result) else result

        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            return await self._awaited(function(*args, **kwargs))

        if inspect.isclass(function):
            reason = "only its constructor runs in the mode; decorate its methods"
            report(f"class {function.__name__}", reason, strict=False)
        wrapper: Callable[..., Any] = plain
        if inspect.isgeneratorfunction(function):
            wrapper = self._generator(function)
        elif inspect.isasyncgenfunction(function):
            wrapper = self._async_generator(function)
        elif inspect.iscoroutinefunction(function):
            wrapper = coroutine
        return cast(Function, functools.wraps(function)(wrapper))

    async def _awaited(self, awaitable: Awaitable[Any]) -> Any:
        with _block(self._settings, private=True):
            return await awaitable

    def _generator(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            steps = function(*args, **kwargs)
            step, given = steps.send, None
            while True:
                try:
                    with _block(self._settings):
                        value = step(given)
                except StopIteration as stop:
                    return stop.value
                try:
                    step, given = steps.send, (yield value)
                except BaseException as error:  # GeneratorExit too, so it cleans up in the mode
                    step, given = steps.throw, error

        return generator

    def _async_generator(self, function: Callable[..., Any]) -> Callable[..., Any]:
        async def generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
            steps = function(*args, **kwargs)
            step = _first_step(steps)
            while True:
                try:
                    value = await self._awaited(step)
                except StopAsyncIteration:
                    return
                try:
                    step = steps.asend((yield value))
                except GeneratorExit:
                    await self._awaited(steps.aclose())
                    raise
                except BaseException as error:
                    step = steps.athrow(error)

        return generator
