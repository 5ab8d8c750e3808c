"""Whether the mode is on, for code that PyTorch calls from outside it."""

from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack


class Mode(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """The dispatcher's base, which its own tables can import."""

    def settle(self) -> bool:
        """Whether it applies to the code that is running."""
        return True


def is_on() -> bool:
    modes = _get_current_dispatch_mode_stack()
    return any(isinstance(each, Mode) and each.settle() for each in modes)
