"""TorchScript in the mode: it runs as it was written.

After a call or two its optimiser merges products, fuses steps and folds constants, out of the
mode's sight. It keeps that plan for later calls, so the mode runs a copy that is never optimised.
"""

from typing import Any, NamedTuple

import torch

from samebits.torch import _reports
from samebits.torch._on_gpu import Args, Options, tensors
from samebits.torch._precision import Kernel
from samebits.torch._presence import running_mode
from samebits.torch._tracers import is_exporting

_call_function: Kernel = torch._C.ScriptFunction.__call__  # before it is wrapped


class _Copy(NamedTuple):
    function: Any
    is_whole: bool  # otherwise it calls code that has a plan of its own


def _inline(graph: Any, in_fork: bool = False) -> bool:
    """Whether that leaves no such call. A fork is planned on the thread that starts it."""
    torch._C._jit_pass_inline(graph)
    forks = [_inline(each.g("Subgraph"), True) for each in graph.findAllNodes("prim::fork")]
    owners = (each.inputsAt(0).type() for each in graph.findAllNodes("prim::CallMethod"))
    by_interface = any(each.kind() == "InterfaceType" for each in owners)
    return all(forks) and not (in_fork and forks) and not by_interface


def _copy_of(script: Any) -> _Copy | None:
    try:
        graph = script.graph.copy()
    except RuntimeError:  # a method of a C++ class has none
        return None
    is_whole = _inline(graph)
    # Of the optimiser's passes, this one is part of what the code means.
    torch._C._jit_pass_autocast(graph)  # type: ignore[attr-defined]
    return _Copy(torch._C._create_function_from_graph(script.name, graph), is_whole)


def _in_order(script: Any, args: Args, kwargs: Options) -> list[Any] | None:
    """A copy's arguments have no names, defaults or lengths. None if these are wrong."""
    given = (script.owner, *args) if isinstance(script, torch._C.ScriptMethod) else args
    wanted = script.schema.arguments
    rest = wanted[len(given) :]
    named = {each.name: each.default_value for each in rest if each.has_default_value()} | kwargs
    if len(given) > len(wanted) or named.keys() != {each.name for each in rest}:
        return None
    values = zip(wanted, (*given, *(named[each.name] for each in rest)), strict=True)
    return [[x] * each.N if each.N and isinstance(x, int | float) else x for each, x in values]


def _overrides(operand: object) -> bool:
    kind, none = type(operand), torch._C._disabled_torch_function_impl
    return kind is not torch.Tensor and getattr(kind, "__torch_function__", none) is not none


def _only_passes_it_on(script: Any, operands: Args) -> bool:
    """To a tracer, or to a `__torch_function__`, whose own call of it comes back here."""
    asks = isinstance(script, torch._C.ScriptMethod) and torch._C._is_torch_function_enabled()
    is_overridden = asks and any(map(_overrides, (*operands, *tensors(operands))))
    return is_overridden or torch._C._is_tracing() or is_exporting()


def _run(call: Kernel, script: Any, args: Args, kwargs: Options) -> Any:
    mode = running_mode()
    if mode and not _only_passes_it_on(script, (*args, *kwargs.values())):
        if "_samebits_copy" not in vars(script):
            script._samebits_copy = _copy_of(script)
        copy = script._samebits_copy
        if copy and (arguments := _in_order(script, args, kwargs)) is not None:
            if not copy.is_whole:
                reason = "TorchScript optimises what it calls by an interface or a nested fork"
                _reports.report(script.name, reason, mode.strict)
            with torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
                return _call_function(copy.function, *arguments)
    return call(script, *args, **kwargs)


def as_written(call: Kernel) -> Kernel:
    def call_in_the_mode(script: Any, /, *args: Any, **kwargs: Any) -> Any:
        _reports.last.message = None
        try:
            return _run(call, script, args, kwargs)
        except RuntimeError as error:  # TorchScript makes every error one of these, with no reason
            if _reports.last.message is None or isinstance(error, _reports.NotReproducibleError):
                raise
            raise _reports.NotReproducibleError(_reports.last.message) from error

    return call_in_the_mode
