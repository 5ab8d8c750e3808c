"""What the first release's PyTorch mode holds. As a script, lists it for the package in argv[1]."""

import sys
from typing import Any
from unittest.mock import MagicMock

import torch

OWNERS = {"Tensor": torch.Tensor, "torch": torch, "functional": torch.nn.functional}


def overloads(name: str) -> list[Any]:
    """Those that can reach a mode: not TorchScript's on plain numbers, nor named tensors'."""
    packet = getattr(torch.ops.aten, name, None)
    return [
        overload
        for overload in ([getattr(packet, each) for each in packet.overloads()] if packet else [])
        if torch._C._dispatch_has_kernel(overload.name())
        and "name" not in overload._overloadname.lower()
    ]


def operations() -> list[str]:
    from samebits.torch import _exact, _kernels, _recipes, _shortcuts

    exact = [table for name, table in vars(_exact).items() if name.isupper()]
    names = set().union(_recipes.RECIPES, _kernels.KERNELS, *exact)
    aten = [str(each) for name in names for end in ("", "_") for each in overloads(name + end)]
    wanted = set(map(id, _shortcuts._SHORTCUTS))
    shortcuts = {
        f"{owner_name}.{name}": id(getattr(owner, name))
        for owner_name, owner in OWNERS.items()
        for name in dir(owner)
        if id(getattr(owner, name, None)) in wanted
    }
    assert set(shortcuts.values()) == wanted
    return sorted([*aten, *shortcuts])


if __name__ == "__main__":
    # Reading the tables takes no arithmetic, so the release's extension need not be built.
    sys.modules["samebits._native"] = MagicMock(**{"new_context.return_value": (None, "")})
    sys.path.insert(0, sys.argv[1])
    print("\n".join(operations()))
