"""What the mode does when PyTorch records operations, or takes whole functions as operands."""

import functools
from typing import Any

import torch
from torch import Tensor
from torch._C._dynamo import eval_frame
from torch._higher_order_ops.cond import cond_op
from torch._higher_order_ops.while_loop import while_loop_op
from torch._ops import OpOverload
from torch.autograd import forward_ad

from samebits.torch._precision import Kernel
from samebits.torch._reports import report
from samebits.torch._stacks import DISPATCH

_FAKE = torch._C._TorchDispatchModeKey.FAKE

# Whether there is a tracer that sees each operation before the dispatcher does.
is_exporting = functools.partial(
    torch._C._dispatch_tls_is_dispatch_key_included, torch._C.DispatchKey.PreDispatch
)


def never_compile(handler: Any) -> None:
    """torch.compile leaves a model alone while a dispatch mode is on.

    But the mode is off in its own handlers, which would be compiled, and their steps fused.
    """
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(handler.__code__, eval_frame._FrameExecStrategy(skip, skip))


def has_tangent(x: Tensor) -> bool:
    unpack: Kernel = forward_ad.unpack_dual
    return forward_ad._current_level >= 0 and unpack(x).tangent is not None


def is_recording() -> bool:
    """Whether a tracer is on the dispatch stack, where it lies beneath every other mode."""
    return DISPATCH.depth() > 0 and hasattr(DISPATCH.at(0), "_mode_key")


def is_left_to_pytorch(op: Any, strict: bool) -> bool:
    """If so, it is reported, unless it computes nothing."""
    if torch._C._get_dispatch_mode(_FAKE) is not None:
        return True
    if not isinstance(op, OpOverload):
        report(op, "samebits cannot see the steps inside it", strict)
        return True
    if is_recording() and not op.is_view:  # which would take samebits' result for a constant
        report(op, "a tracer is recording it; trace outside the mode, and run inside", strict)
    return is_recording()


def _cond(condition: Any, if_true: Kernel, if_false: Kernel, operands: Any) -> Any:
    return (if_true if condition else if_false)(*operands)


def _while_loop(goes_on: Kernel, step: Kernel, carried: Any, constants: Any) -> Any:
    while goes_on(*carried, *constants):
        carried = step(*carried, *constants)
    return carried


CONTROL_FLOW: dict[Kernel, Kernel] = {cond_op: _cond, while_loop_op: _while_loop}
