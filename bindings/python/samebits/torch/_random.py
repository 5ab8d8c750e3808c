"""Random draws, with the arguments of their ATen schemas. These run with the mode out of the way.

All take their bits from a CPU generator of PyTorch's, and fill a tensor in row-major order.
"""

import contextlib
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from torch import Generator, Tensor, float64

import samebits
from samebits.torch._pieces import MOST
from samebits.torch._precision import SHORT_TYPES, Kernel
from samebits.torch._presence import is_on
from samebits.torch._reports import Unsupported

Source = Generator | None
# Yields a piece of a tensor's numbers for each count.
Draw = Callable[[Sequence[int], Source], Iterator[Tensor]]

ANOTHER_GENERATOR = "a GPU has another generator; draw on the CPU, and move the result"

_row_generators: ContextVar[list[Generator] | None] = ContextVar("row_seeds", default=None)


@contextlib.contextmanager
def row_seeds(seeds: Iterable[int]) -> Iterator[None]:
    """In the mode, give each row of a batch a random number generator of its own.

    In this block a row draws what it would draw alone after `torch.manual_seed` with its seed.
    Rows lie along a draw's first axis. If that is a multiple of the number of seeds, each seed
    serves so many rows in turn. A draw that is given a `generator` uses that instead.
    """
    generators = [Generator("cpu").manual_seed(operator.index(seed)) for seed in seeds]
    if not generators:
        raise ValueError("seeds is empty, but it must have a seed for each row")
    if not is_on():
        raise RuntimeError("row_seeds works only in the mode; enter reproducible() first")
    token = _row_generators.set(generators)
    try:
        yield
    finally:
        _row_generators.reset(token)


def has_row_seeds(generator: Source) -> bool:
    return generator is None and _row_generators.get() is not None


class WrongRows(RuntimeError):
    """No ValueError, which would send the draw on to PyTorch."""


def _shares(x: Tensor, generator: Source) -> Iterable[tuple[Tensor, Source]]:
    """The parts of x, each with the generator that fills it."""
    generators = _row_generators.get()
    if generator is not None or generators is None:
        return [(x, generator)]
    if len(generators) == 1:
        return [(x, generators[0])]
    if not x.ndim or len(x) % len(generators):
        raise WrongRows(
            f"row_seeds has {len(generators)} seeds, but a draw has shape {tuple(x.shape)}; its "
            "first axis must be a multiple of that"
        )
    return zip(x.tensor_split(len(generators)), generators, strict=True)


def _require_floats(x: Tensor, generator: Source) -> None:
    if x.dtype not in (torch.float32, float64, *SHORT_TYPES) or x.layout is not torch.strided:
        raise Unsupported(f"it draws {x.dtype}, and samebits only dense real floats")
    if not x.is_cpu and not has_row_seeds(generator):
        raise Unsupported(ANOTHER_GENERATOR)


def _filled(x: Tensor, generator: Source, draw: Draw) -> Tensor:
    _require_floats(x, generator)
    in_place = x.is_cpu and x.is_contiguous()
    dense = x if in_place else torch.empty(x.shape, dtype=x.dtype, device="cpu")
    for share, source in _shares(dense, generator):
        pieces = torch.split(share.view(-1), MOST)
        for piece, values in zip(pieces, draw(list(map(len, pieces)), source), strict=True):
            piece.copy_(values)
    return x if in_place else x.copy_(dense)


def _rand(count: int, source: Source, dtype: torch.dtype = float64) -> Tensor:
    return torch.rand(count, generator=source, dtype=dtype, device="cpu")


def _wide(x: Tensor) -> torch.dtype:
    return torch.promote_types(x.dtype, torch.float32)


def _uniform(x: Tensor, low: float = 0, high: float = 1, generator: Source = None) -> Tensor:
    """rand·(high - low) + low. A number that rounds to `high` becomes `low`, as in PyTorch."""

    def draw(counts: Sequence[int], source: Source) -> Iterator[Tensor]:
        for count in counts:
            values = (_rand(count, source, x.dtype).to(_wide(x)) * (high - low) + low).to(x.dtype)
            yield values.masked_fill_(values == high, low)

    if not 0 <= high - low <= torch.finfo(x.dtype).max >= max(-low, high):
        raise ValueError(f"it draws from {low} to {high}")
    return _filled(x, generator, draw)


def _exponentials(count: int, source: Source) -> Tensor:
    logarithms: Tensor = samebits.apply("log", 1 - _rand(count, source))
    return 0 - logarithms


def _exponential(x: Tensor, rate: float = 1, generator: Source = None) -> Tensor:
    if not rate > 0:
        raise ValueError(f"its rate is {rate}")
    return _filled(x, generator, lambda ns, source: (_exponentials(n, source) / rate for n in ns))


def _standard_normals(
    counts: Sequence[int], source: Source, dtype: torch.dtype
) -> Iterator[Tensor]:
    """samebits' own, from a seed that the generator gives. Box and Muller's method in float64."""
    seed = int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=source))
    offset = 0
    for count in counts:
        if dtype is float64:
            u, v = _rand(2 * count, source).view(count, 2).unbind(1)
            radius = samebits.apply("sqrt", samebits.apply("log", 1 - u) * -2)
            yield radius * samebits.apply("cos", v * math.tau)
        else:
            yield torch.from_numpy(samebits.random_normal(shape=[count], seed=seed, offset=offset))
        offset += count


def _normal_in_place(
    x: Tensor, mean: float = 0, std: float = 1, generator: Source = None
) -> Tensor:
    def draw(counts: Sequence[int], source: Source) -> Iterator[Tensor]:
        return (each.mul_(std).add_(mean) for each in _standard_normals(counts, source, x.dtype))

    if not std >= 0:
        raise ValueError(f"its standard deviation is {std}")
    return _filled(x, generator, draw)


def _normal(mean: Any, std: Any = 1, size: Any = None, generator: Source = None, **new: Any) -> Any:
    if size is not None:
        return _normal_in_place(torch.empty(size, **new), mean, std, generator)
    like = mean if isinstance(mean, Tensor) else std
    if not torch.as_tensor(std).ge(0).all():
        raise ValueError("a standard deviation is not 0 or more")
    shape = np.broadcast_shapes(getattr(mean, "shape", ()), getattr(std, "shape", ()))
    values = _normal_in_place(like.new_empty(shape, dtype=_wide(like)), generator=generator)
    return values.mul_(std).add_(mean).to(like.dtype)


def _multinomial(x: Tensor, count: int, replacement: bool = False, generator: Source = None) -> Any:
    """PyTorch's methods and use of the generator, in float64."""
    _require_floats(x, generator)
    if x.ndim not in (1, 2) or count <= 0 or x.shape[-1] < (1 if replacement else count):
        raise ValueError(f"it draws {count} from shape {tuple(x.shape)}")
    rows = x.detach().cpu().reshape(-1, x.shape[-1])
    result = rows.new_empty((len(rows), count), dtype=torch.int64)
    least, most = rows.aminmax(dim=1)
    if not ((least >= 0) & (most > 0) & (most < math.inf)).all():
        raise ValueError("a row is all zeros, or has a value that is no probability")
    shares = zip(_shares(rows, generator), _shares(result, generator), strict=True)
    for (share, source), (chosen, _) in shares:
        step = max(MOST // max(rows.shape[1], count), 1)
        for weights, places in zip(
            torch.split(share, step), torch.split(chosen, step), strict=True
        ):
            wide = weights.to(float64, copy=True, memory_format=torch.contiguous_format)
            places.copy_(_chosen(wide, count, replacement, source))
    return result.view(*x.shape[:-1], count).to(x.device)


def _chosen(weights: Tensor, count: int, replacement: bool, source: Source) -> Tensor:
    """It overwrites the weights, since one row may be long."""
    if replacement and count > 1:
        sums = weights.cumsum_(1)
        points = _rand(len(sums) * count, source).view(len(sums), count)
        return torch.searchsorted(sums.div_(sums[:, -1:].clone()), points, right=True)
    # Each waits an exponential time, divided by its weight, and the first to arrive win.
    speeds = weights
    for piece in torch.split(speeds.view(-1), MOST // 8):
        piece.copy_(torch.where(piece == 0, -1, piece / _exponentials(len(piece), source)))
    if count == 1:
        return speeds.argmax(1, keepdim=True)
    return speeds.argsort(stable=True, dim=1, descending=True)[:, :count]


def _into(empty: Kernel, fill: Kernel) -> Kernel:
    return lambda first, generator=None, **new: fill(empty(first, **new), generator=generator)


def _into_a_copy(fill: Kernel) -> Kernel:
    return lambda x, *args, **options: fill(torch.empty_like(x), *args, **options)


# By the operation's whole name, since `normal` and `normal_` take different arguments.
DRAWS: dict[str, Kernel] = {
    "exponential": _into_a_copy(_exponential),
    "exponential_": _exponential,
    "multinomial": _multinomial,
    "normal": _normal,
    "normal_": _normal_in_place,
    "normal_functional": _into_a_copy(_normal_in_place),
    "rand": _into(torch.empty, _uniform),
    "rand_like": _into(torch.empty_like, _uniform),
    "randn": _into(torch.empty, _normal_in_place),
    "randn_like": _into(torch.empty_like, _normal_in_place),
    "uniform": _into_a_copy(_uniform),
    "uniform_": _uniform,
}
