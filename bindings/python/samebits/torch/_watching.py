"""What `trace` and `check` share: which module is running, and the hash of a tensor."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.modules import module as hooks

from samebits import _native

_TYPES = {_native.onnx_type_name(number): number for number in range(17)}


class Modules:
    """Follows this thread's calls of modules. They are named as the outermost one names them."""

    def __init__(self) -> None:
        self.running: list[str] = []
        self._names: dict[int, str] = {}
        self._thread = threading.get_ident()

    def began_outermost(self, module: Module) -> None:
        pass

    def ended(self, inputs: object, output: object) -> None:
        pass

    @contextlib.contextmanager
    def followed(self) -> Iterator[None]:
        with (
            hooks.register_module_forward_pre_hook(self._begin),
            hooks.register_module_forward_hook(self._end, with_kwargs=True, always_call=True),
        ):
            yield

    def _begin(self, module: Module, args: object) -> None:
        if threading.get_ident() == self._thread:
            if not self.running:
                self._names = {id(each): name for name, each in module.named_modules()}
                self.began_outermost(module)
            self.running.append(self._names.get(id(module)) or type(module).__name__)

    def _end(self, module: Module, args: object, *rest: object) -> None:
        """After an error, PyTorch leaves out the keyword arguments."""
        if threading.get_ident() == self._thread and self.running:
            self.ended((args, rest[:-1]), rest[-1])
            self.running.pop()


@contextlib.contextmanager
def unseen() -> Iterator[None]:
    """No mode sees these operations."""
    with (
        torch._C.DisableTorchFunction(),
        torch._C._DisableTorchDispatch(),
        torch._C._DisableFuncTorch(),
        torch.no_grad(),
    ):
        yield


def type_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def hash_of(tensor: Any) -> int:
    """As the `samebits` command hashes a tensor. One that has no values is taken as empty."""
    while torch._C._functorch.is_functorch_wrapped_tensor(tensor):  # under vmap, the whole batch
        tensor = torch._C._functorch.get_unwrapped(tensor)
    if tensor.is_meta or type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__:
        tensor = torch.empty(0, device="cpu")
    elif tensor.is_nested:
        tensor = torch.cat([each.flatten() for each in tensor.unbind()])
    elif tensor.is_quantized:
        tensor = tensor.int_repr()
    dense = tensor.detach().to_dense().cpu().resolve_conj().resolve_neg()
    if dense.is_complex():
        dense = torch.view_as_real(dense)
    flat = dense.new_empty(dense.numel())
    flat.view(dense.shape).copy_(dense)
    number = _TYPES.get(type_name(flat.dtype), _TYPES["uint8"])
    return _native.onnx_hash(flat.view(torch.uint8).numpy(), number)
