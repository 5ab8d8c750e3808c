"""One set of threads at a time.

After each parallel operation PyTorch's OpenMP workers spin, for up to 200 ms, on the cores that
samebits' workers need. So in the mode PyTorch runs on the calling thread alone, and samebits uses
no more threads than PyTorch would have. Both hold for the calling thread, and for no other.
"""

import ctypes
import threading

import torch

from samebits import _settings

# This sets the calling thread's count, where torch.set_num_threads also sets every new thread's.
# It is missing if PyTorch has no OpenMP, and on Windows, which does not search a DLL's imports.
_set_openmp_threads = getattr(ctypes.CDLL(torch._C.__file__), "omp_set_num_threads", None)


class _Handed(threading.local):
    threads: int | None = None


_handed = _Handed()


def hand_to_samebits(anew: bool = False) -> None:
    """`anew` is for when PyTorch's count has been set since."""
    if anew or _handed.threads is None:
        _handed.threads = torch.get_num_threads()
    _settings.limit_threads(_handed.threads)
    if _set_openmp_threads:
        _set_openmp_threads(1)


def hand_back() -> None:
    if _handed.threads and _set_openmp_threads and torch.get_num_threads() == 1:
        _set_openmp_threads(_handed.threads)
    _settings.limit_threads(None)
    _handed.threads = None
