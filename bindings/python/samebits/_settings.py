"""The process's thread count and ISA, and the calling thread's limit on the count."""

import functools
import itertools
import operator
import os
import sys
import threading
from types import ModuleType
from typing import SupportsIndex

from samebits import _native


class Context:
    """One setting of threads and ISA.

    A change makes a new one. A call holds the one it began with, which is freed with its threads
    when the last such call returns.
    """

    __slots__ = ("handle", "isa", "threads")

    def __init__(self, threads: int, isa: str) -> None:
        self.handle, self.isa = _native.new_context(threads, isa)
        self.threads = threads


class _Limit(threading.local):
    threads = _native.MAX_THREADS


class _Choice(threading.local):
    """Each thread makes its own at first use."""

    def __init__(self) -> None:
        self.renew()

    def renew(self) -> None:
        shared, most = _shared, _limit.threads
        self.context = shared if shared.threads <= most else _smaller(most, shared.isa)


_shared = Context(_native.DEFAULT_THREADS, _native.DEFAULT_ISA)
_limit = _Limit()
# Kept, so that a limit for each request does not start new workers each time.
_smaller = functools.lru_cache(maxsize=4)(Context)
_choice = _Choice()


class _Module(ModuleType):
    context = property(operator.attrgetter("_choice.context"))  # every call asks, so it is all C


context: Context  # what the calling thread computes on
sys.modules[__name__].__class__ = _Module

_changing = threading.Lock()
if sys.platform != "win32":  # a child must not inherit the lock from a thread that it lacks
    os.register_at_fork(
        before=_changing.acquire,
        after_in_parent=_changing.release,
        after_in_child=_changing.release,
    )


def as_count(value: SupportsIndex, name: str, most: int = sys.maxsize) -> int:
    """`value` as an int from 1 to `most`."""
    try:
        count = None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        count = None
    if count is None:
        raise TypeError(f"{name} is {value!r}, but it must be an integer")
    if not 1 <= count <= most:
        bound = "at least 1" if count < 1 else f"at most {most}"
        raise ValueError(f"{name} is {count}, but it must be {bound}")
    return count


def _change(threads: int | None = None, isa: str | None = None) -> None:
    global _shared, _choice
    with _changing:
        wanted = (
            _shared.threads if threads is None else threads,
            _shared.isa if isa is None else isa,
        )
        if wanted != (_shared.threads, _shared.isa):
            _shared = Context(*wanted)
            _choice = _Choice()


def limit_threads(threads: int | None) -> None:
    """For the calling thread's calls alone. None lifts the limit."""
    _limit.threads = threads or _native.MAX_THREADS
    _choice.renew()


def get_num_threads() -> int:
    """The most threads that a call from this thread uses, the caller included."""
    return _choice.context.threads


def set_num_threads(threads: int | None) -> None:
    """Set the thread count of later calls in the whole process. It never changes a result.

    None restores the default: SAMEBITS_NUM_THREADS, or else the CPUs that the process may use.
    """
    if threads is None:
        threads = _native.DEFAULT_THREADS
    _change(threads=as_count(threads, "threads", _native.MAX_THREADS))


def get_isa() -> str:
    """The name of the instruction set in use."""
    return _shared.isa


def set_isa(isa: str | None) -> None:
    """Choose one of `available_isas()` for later calls in the whole process.

    It never changes a result. None restores the default: SAMEBITS_ISA, or else the fastest.
    """
    if not isinstance(isa, str | None):
        raise TypeError(f"isa is {isa!r}, but it must be None or one of {available_isas()}")
    _change(isa=_native.DEFAULT_ISA if isa is None else isa)


def available_isas() -> tuple[str, ...]:
    """The instruction sets that this machine can run, fastest first."""
    names = map(_native.isa_name, itertools.count())
    return tuple(str(name) for name in itertools.takewhile(bool, names))
