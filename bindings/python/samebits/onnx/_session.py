"""A loaded model."""

import operator
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samebits import _native, _settings
from samebits.onnx._options import PROVIDER, SessionOptions
from samebits.onnx._tensors import as_feed, dtype_of, type_text

Bytes = bytes | bytearray | memoryview


@dataclass(frozen=True)
class NodeArg:
    """An input or output as the file declares it. A size that can vary is a name or None."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    custom_metadata_map: dict[str, str]


def _check_providers(providers: Sequence[str | tuple[str, Any]] | None) -> None:
    given = [providers] if isinstance(providers, str) else providers or ()
    names = [entry if isinstance(entry, str) else entry[0] for entry in given]
    if others := [name for name in names if name != PROVIDER]:
        warnings.warn(f"samebits.onnx runs on the CPU, not on {', '.join(others)}", stacklevel=3)


class InferenceSession:
    """A model, from a path or from its bytes. Several threads may run it at once.

    The first four arguments are ONNX Runtime's. `external_data` gives the contents of the files
    that the model refers to, by name; those of a path are also looked for beside it.
    `quantize_by_row` makes DynamicQuantizeLinear take a range for each row, so that a row's result
    does not depend on its batch. That leaves the standard, and changes results.
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | Bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[str | tuple[str, Any]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        external_data: Mapping[str, Bytes] | None = None,
        quantize_by_row: bool = False,
        disabled_optimizers: Sequence[str] | None = None,
    ) -> None:
        _check_providers(providers)
        options = SessionOptions() if sess_options is None else sess_options
        self._threads = options.intra_op_num_threads and _settings.as_count(
            options.intra_op_num_threads, "intra_op_num_threads", _native.MAX_THREADS
        )
        # The model keeps the context that it was loaded on, so that one has no threads.
        self._own = _settings.Context(1, _settings.context.isa)
        source: Bytes
        if isinstance(path_or_bytes, Bytes):
            source, is_path = path_or_bytes, False
        elif isinstance(path_or_bytes, str | os.PathLike):
            Path(path_or_bytes).stat()  # raises the OSError that suits
            path = os.fspath(path_or_bytes)
            source, is_path = path.encode() if sys.platform == "win32" else os.fsencode(path), True
        else:
            raise TypeError(f"the model is a {type(path_or_bytes).__name__}, not a path or bytes")
        files = tuple((external_data or {}).items())
        unoptimized = int(options.graph_optimization_level) == 0
        self._model = _native.onnx_load(
            self._own.handle, source, is_path, files, unoptimized, quantize_by_row
        )
        self._inputs, self._outputs, self._metadata = _native.onnx_describe(self._model)
        self._input_types = {name: number for name, number, _ in self._inputs}
        self._output_names = tuple(name for name, _, _ in self._outputs)

    def _context(self) -> _settings.Context:
        """The session keeps the ISA for which its weights were packed."""
        shared, own = _settings.context, self._own
        if not self._threads and shared.isa == own.isa:
            return shared
        threads = self._threads or shared.threads
        if own.threads != threads:
            own = self._own = _settings.Context(threads, own.isa)
        return own

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
        *,
        seed: int = 0,
    ) -> list[NDArray[Any]]:
        """The named outputs, or all of them, as new arrays. Random operators draw from `seed`."""
        if isinstance(output_names, str):
            raise TypeError(f"output_names must be a list of names, such as [{output_names!r}]")
        if not 0 <= operator.index(seed) < 2**64:
            raise ValueError(f"seed is {seed}, but it must be from 0 to 2**64 - 1")
        types = self._input_types
        feeds = tuple([as_feed(key, value, types.get(key, 0)) for key, value in input_feed.items()])
        names = tuple(output_names or self._output_names)
        results = _native.onnx_run(self._model, self._context().handle, feeds, names, int(seed))
        return [np.ndarray(shape, dtype_of(number), memory) for shape, number, memory in results]

    def get_inputs(self) -> list[NodeArg]:
        return [NodeArg(name, type_text(n), list(shape)) for name, n, shape in self._inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [NodeArg(name, type_text(n), list(shape)) for name, n, shape in self._outputs]

    def get_modelmeta(self) -> ModelMetadata:
        text = partial(bytes.decode, errors="replace")
        return ModelMetadata({text(key): text(value) for key, value in self._metadata})

    def get_providers(self) -> list[str]:
        return [PROVIDER]
