"""Any op of samebits_apply(), by name."""

from typing import Any

from samebits import _native, _settings
from samebits._tensor_ops import SIGNATURES
from samebits._tensors import listed


def apply(op: str, /, *inputs: object, out: object = None, **options: object) -> Any:
    """Runs an op of docs/operations.md on the CPU, on operands of any dtype that it takes.

    An optional output is left out unless `return_<its name>` is true.
    """
    if op not in SIGNATURES:
        raise ValueError(f"op is {op!r}, but it must be one of {', '.join(SIGNATURES)}")
    most, defaults, flags = SIGNATURES[op]
    if len(inputs) > most:
        raise TypeError(f"{op} takes at most {most} inputs, but {len(inputs)} were given")
    outs: tuple[object, ...] = (out,)
    if flags != ("",):
        outs = listed(out, tuple(not flag or bool(options.pop(flag, False)) for flag in flags))
    values = defaults | options
    if len(values) > len(defaults):
        raise TypeError(f"{op} has no option {', '.join(options.keys() - defaults.keys())}")
    for name, value in values.items():
        if value is ...:
            raise TypeError(f"{op} needs the option {name}")
    inputs += (None,) * (most - len(inputs))
    return _native.apply(_settings.context.handle, op, inputs, tuple(values.values()), outs)
