"""What the user is told when an operation's bits cannot be promised."""

import sys
import threading
import warnings

_NOT_THE_MODEL = "samebits.", "torch.", "contextlib"


class NotReproducibleWarning(UserWarning):
    """An operation ran on PyTorch's own kernel, whose bits may vary."""

    __module__ = "samebits.torch"


class NotReproducibleError(RuntimeError):
    """In strict mode, an operation would have given bits that may vary."""

    __module__ = "samebits.torch"


class Unsupported(Exception):
    """A recipe does not cover these arguments. The text completes "<op> is not reproducible: "."""


class Refused(ValueError):
    """The arguments seem wrong. PyTorch has the last word, and is reported if it takes them."""


class _Last(threading.local):
    """The thread's last error, for callers that lose it."""

    message: str | None = None


last = _Last()


def report(op: object, reason: str, strict: bool) -> None:
    message = f"{op} is not reproducible: {reason}"
    if strict:
        last.message = message
        raise NotReproducibleError(message)
    warnings.warn(message, NotReproducibleWarning, stacklevel=_depth_of_model_code())


def _depth_of_model_code() -> int:
    depth, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_NOT_THE_MODEL):
        depth, frame = depth + 1, frame.f_back
    return depth
