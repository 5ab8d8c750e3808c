"""TorchScript in the mode: it runs as it was written.

After a call or two its optimiser merges products, fuses steps and folds constants, out of the
mode's sight. It keeps that plan for later calls, so the mode runs a copy that is never optimised.
"""

from typing import Any

import torch

from samebits.torch import _reports
from samebits.torch._on_gpu import Args, Options
from samebits.torch._precision import Kernel
from samebits.torch._presence import is_on

_COPY = "_samebits_copy"
_call_function: Kernel = torch._C.ScriptFunction.__call__  # before it is wrapped


def _in_order(script: Any, args: Args, kwargs: Options) -> Args | None:
    """Every argument by position, since a copy has no names or defaults. None if they are wrong."""
    given = (script.owner, *args) if isinstance(script, torch._C.ScriptMethod) else args
    wanted = script.schema.arguments
    rest = wanted[len(given) :]
    named = {each.name: each.default_value for each in rest if each.has_default_value()} | kwargs
    if len(given) > len(wanted) or named.keys() != {each.name for each in rest}:
        return None
    return *given, *(named[each.name] for each in rest)


def as_written(call: Kernel) -> Kernel:
    def call_in_the_mode(script: Any, /, *args: Any, **kwargs: Any) -> Any:
        takes_copy = is_on() and not torch._C._is_tracing()  # a trace must name the original
        arguments = _in_order(script, args, kwargs) if takes_copy else None
        _reports.last.message = None
        try:
            if arguments is None:
                return call(script, *args, **kwargs)
            if _COPY not in vars(script):
                copy = torch._C._create_function_from_graph(script.name, script.inlined_graph)
                setattr(script, _COPY, copy)
            with torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
                return _call_function(getattr(script, _COPY), *arguments)
        except RuntimeError as error:  # TorchScript makes every error one of these, with no reason
            if _reports.last.message is None:
                raise
            raise _reports.NotReproducibleError(_reports.last.message) from error

    return call_in_the_mode
