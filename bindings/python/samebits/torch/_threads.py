"""One set of threads at a time.

After each parallel operation PyTorch's OpenMP workers spin, for up to 200 ms, on the cores that
samebits' workers need. So in the mode PyTorch runs on the calling thread alone, and samebits uses
no more threads than PyTorch would have. Both hold for the calling thread, and for no other.
"""

import ctypes

import torch

from samebits import _settings

# This sets the calling thread's count, where torch.set_num_threads also sets every new thread's.
# It is missing if PyTorch has no OpenMP, and on Windows, which does not search a DLL's imports.
_set_openmp_threads = getattr(ctypes.CDLL(torch._C.__file__), "omp_set_num_threads", None)


class Handover:
    """Of one thread's share of the cores, from PyTorch to samebits."""

    def __init__(self) -> None:
        self._threads: int | None = None

    def begin(self, anew: bool = False) -> None:
        """`anew` is for when PyTorch's count has been set since."""
        if anew or self._threads is None:
            self._threads = torch.get_num_threads()
        _settings.limit_threads(self._threads)
        if _set_openmp_threads:
            _set_openmp_threads(1)

    def restore_pytorch(self) -> None:
        if self._threads and _set_openmp_threads and torch.get_num_threads() == 1:
            _set_openmp_threads(self._threads)
        self._threads = None

    def end(self) -> None:
        self.restore_pytorch()
        _settings.limit_threads(None)
