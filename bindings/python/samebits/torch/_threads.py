"""One set of threads at a time.

After each parallel operation PyTorch's OpenMP workers spin, for up to 200 ms, on the cores that
samebits' workers need. So in the mode PyTorch runs on the calling thread alone, and samebits uses
no more threads than PyTorch would have.
"""

import contextlib
import ctypes
import functools
import threading
from collections.abc import Iterator

import torch

from samebits import _settings

# This sets the calling thread's count, where torch.set_num_threads also sets every new thread's.
# It is missing if PyTorch has no OpenMP, and on Windows, which does not search a DLL's imports.
_set_openmp_threads = getattr(ctypes.CDLL(torch._C.__file__), "omp_set_num_threads", None)

# Kept, so that a block for each request does not start new workers each time.
_smaller_context = functools.lru_cache(maxsize=1)(_settings.Context)


class _Limit:
    """samebits' thread count is the process's: the first block in lowers it, the last restores."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blocks = 0
        self._change: tuple[_settings.Context, _settings.Context] | None = None

    def hold(self, threads: int) -> None:
        with self._lock:
            self._blocks += 1
            usual = _settings.context
            if self._blocks == 1 and threads < usual.threads:
                _settings.context = _smaller_context(threads, usual.isa)
                self._change = usual, _settings.context

    def release(self) -> None:
        with self._lock:
            self._blocks -= 1
            if self._blocks or not self._change:
                return
            (usual, smaller), self._change = self._change, None
            if _settings.context is smaller:
                _settings.context = usual
            elif _settings.context.threads == smaller.threads:  # only the ISA was set meanwhile
                _settings.set_num_threads(usual.threads)


_limit = _Limit()


@contextlib.contextmanager
def handed_to_samebits() -> Iterator[None]:
    threads = torch.get_num_threads()
    _limit.hold(threads)
    if _set_openmp_threads:
        _set_openmp_threads(1)
    try:
        yield
    finally:
        if _set_openmp_threads and torch.get_num_threads() == 1:
            _set_openmp_threads(threads)
        _limit.release()
