"""Has threads do a task, each before it goes on with its own Python code.

PyTorch's modes belong to a thread, and only that thread can change them.
"""

import collections
import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterable
from itertools import accumulate, chain, repeat, takewhile
from types import CodeType
from typing import Any

_monitoring: Any = getattr(sys, "monitoring", None)
_POINTER = ctypes.c_void_p
_PROFILER = ctypes.PYFUNCTYPE(ctypes.c_int, _POINTER, _POINTER, ctypes.c_int, _POINTER)


class Summons:
    """It costs a little on each Python call, until every thread has answered or is dismissed."""

    def __init__(self, task: Callable[[], bool]) -> None:
        """The task says whether it is done. If not, the thread tries it again a little later."""
        self._task = task
        self._tool: int | None = None
        self._watched: set[CodeType] = set()
        self._profiler = _PROFILER(self._answer_as_profiler)
        self._forget_threads()
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._forget_threads)

    def _forget_threads(self) -> None:
        self._lock = threading.RLock()
        self._awaited: set[int] = set()
        self.dismiss()

    def send(self, threads: Iterable[int]) -> None:
        with self._lock:
            if new := set(threads) - self._awaited:
                self._awaited |= new
                self._monitor() if _monitoring else self._profile(new)

    def dismiss(self) -> None:
        with self._lock:
            self._awaited.clear()
            if self._tool is not None:
                _monitoring.set_events(self._tool, 0)
                while self._watched:
                    _monitoring.set_local_events(self._tool, self._watched.pop(), 0)

    def _answer(self, code: object = None, offset: int = 0) -> None:
        if threading.get_ident() in self._awaited:
            with self._lock:
                if self._task():
                    self._awaited &= sys._current_frames().keys() - {threading.get_ident()}
                    if not self._awaited:
                        self.dismiss()

    def _monitor(self) -> None:
        """A thread goes on either by starting a function, or in the code that it is in."""
        events = _monitoring.events
        if self._tool is None:
            # The lowest are meant for debuggers, coverage and profilers.
            self._tool = next(tool for tool in (4, 3, 2, 1, 0) if not _monitoring.get_tool(tool))
            _monitoring.use_tool_id(self._tool, "samebits")
            for event in events.PY_START, events.INSTRUCTION:
                _monitoring.register_callback(self._tool, event, self._answer)
        _monitoring.set_events(self._tool, events.PY_START)
        while unwatched := self._code_of_others() - self._watched:
            self._watched |= unwatched
            for code in unwatched:
                _monitoring.set_local_events(self._tool, code, events.INSTRUCTION)

    def _code_of_others(self) -> set[CodeType]:
        others = self._awaited - {threading.get_ident()}
        return {frame.f_code for each, frame in sys._current_frames().items() if each in others}

    # ---- Python 3.11 has no sys.monitoring, so there this takes the place of a profiler. ----

    def _answer_as_profiler(self, *event: object) -> int:
        self._answer()
        if threading.get_ident() not in self._awaited:
            sys.setprofile(None)
        return 0

    def _profile(self, threads: set[int]) -> None:
        own = _c_api("PyThreadState_Get", 0)()
        states: Iterable[int] = [own]
        if threads != {threading.get_ident()}:
            interpreter = _c_api("PyInterpreterState_Get", 0)()
            first = map(_c_api("PyInterpreterState_ThreadHead", 1), [interpreter])
            every = accumulate(chain(first, repeat(None)), _c_api("PyThreadState_Next", 2))
            states = filter(own.__ne__, takewhile(bool, every))
        # No Python code runs during this walk, so no thread can end and free its state.
        set_profile = _c_api("_PyEval_SetProfile", 3)
        collections.deque(map(set_profile, states, repeat(self._profiler), repeat(None)), 0)


def _c_api(name: str, arguments: int) -> Callable[..., Any]:
    return ctypes.PYFUNCTYPE(_POINTER, *[_POINTER] * arguments)((name, ctypes.pythonapi))
