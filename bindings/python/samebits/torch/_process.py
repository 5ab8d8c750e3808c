"""The mode for a whole process: its threads, its workers and NumPy."""

import multiprocessing
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any

import torch

from samebits import _ufuncs
from samebits.torch import _mode
from samebits.torch._mode import Settings, ThreadMode
from samebits.torch._patches import Patch
from samebits.torch._reports import NotReproducibleWarning

_with_numpy = False


def enable(*, strict: bool = False, pad_invariant: bool = False, numpy: bool = False) -> None:
    """Run the whole process's inference on samebits, until `disable`.

    That covers every thread, running or not, and the workers that `multiprocessing` starts from
    now on. `strict` and `pad_invariant` are as in `reproducible`, whose blocks overrule them. With
    `numpy`, NumPy's float32 exp, log and their kin run on samebits too.
    """
    if not ThreadMode.for_process and (workers := multiprocessing.active_children()):
        names = ", ".join(sorted(each.name for each in workers))
        message = f"these processes began before enable(), and stay outside the mode: {names}"
        warnings.warn(message, NotReproducibleWarning, stacklevel=2)
    for patch in _PATCHES:
        patch.apply()
    _set(Settings(bool(strict), bool(pad_invariant)), bool(numpy))
    _mode.summons.send(sys._current_frames().keys() - {threading.get_ident()})


def disable() -> None:
    """Undo `enable` in this process. Open blocks, and workers that have started, go on."""
    _mode.summons.dismiss()
    _set(None, numpy=False)
    for patch in _PATCHES:
        patch.undo()


def _set(settings: Settings | None, numpy: bool) -> None:
    global _with_numpy
    if numpy != _with_numpy:
        _ufuncs.replace_loops(numpy)
        _with_numpy = numpy
    _mode.set_for_process(settings)
    _mode.of_this_thread().follow()


def _after_joining(original: Callable[..., Any]) -> Callable[..., Any]:
    def joined(*args: Any, **kwargs: Any) -> Any:
        if ThreadMode.for_process and not (mode := _mode.of_this_thread()).is_stacked:
            mode.follow()
        return original(*args, **kwargs)

    return joined


_PATCHES = (
    Patch(threading.Thread, "_bootstrap_inner", _after_joining),
    # For threads that C code starts later, as some servers and GUI toolkits do.
    Patch(torch.nn.Module, "__call__", _after_joining),
)


class _Inheritance:
    """Goes to each spawned worker, with the settings that hold when that starts."""

    def __reduce__(self) -> tuple[Any, ...]:
        if not ThreadMode.for_process:
            return tuple, ()  # so the worker need not import PyTorch
        return _inherit, (ThreadMode.for_process._asdict() | {"numpy": _with_numpy},)


def _inherit(options: dict[str, bool]) -> _Inheritance:
    enable(**options)
    return _Inheritance()


# Every Process copies this from its parent. A forked one has the mode without it.
multiprocessing.current_process()._config["samebits"] = _Inheritance()  # type: ignore[attr-defined]
