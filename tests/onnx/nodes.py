"""Runs the `onnx` package's node tests that have plain tensors, with optimisation on and off.

A test passes, is refused as unsupported, or is wrong: it gives a wrong value or any other error.
A few that are listed here ask for more digits than their own type holds, and count as "rounded".
"""

import argparse
import os
import pickle
import re
import sys
import warnings
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from samebits.onnx import InferenceSession, SessionOptions

CACHE = Path(os.environ["SAMEBITS_MODELS"]) / "node-tests.pickle"
UNOPTIMIZED = SessionOptions(graph_optimization_level=0)
# The standard lets each runtime draw its own random numbers.
RANDOM = re.compile(r"test_(bernoulli|training_dropout(?!_zero_ratio))")
# These miss the package's tolerance, so they do not count as passed. They must come within one
# rounding of their largest output instead.
ROUNDED = re.compile(
    # The exact spectrum has zeros beside values of thousands.
    r"test_dft(_axis)?(_opset19)?$"
    # The graph adds a tiny number to 1, and then takes the logarithm.
    r"|test_logsoftmax_small_log_probability_.*_expanded(_ver18)?$"
    # The graph rounds to 16 bits after nodes at which the expected values did not.
    r"|test_attention_4d_causal_fp16_expanded$"
)


class Case(NamedTuple):
    name: str
    model: bytes
    inputs: dict[str, np.ndarray]
    outputs: list[np.ndarray]
    rtol: float
    atol: float


def generate() -> list[tuple[Any, ...]]:
    import onnx
    from onnx.backend.test.loader import load_model_tests

    def array(value: Any) -> np.ndarray:
        is_proto = isinstance(value, onnx.TensorProto)
        return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)

    with warnings.catch_warnings(action="ignore"):
        tests = load_model_tests(kind="node")
    found = []
    for test in tests:
        graph = test.model.graph
        if all(port.type.HasField("tensor_type") for port in [*graph.input, *graph.output]):
            inputs, outputs = test.data_sets[0]
            feeds = {port.name: array(x) for port, x in zip(graph.input, inputs, strict=False)}
            model = test.model.SerializeToString()
            found.append((test.name, model, feeds, [*map(array, outputs)], test.rtol, test.atol))
    return found


def cases() -> list[Case]:
    """The package computes them on import, which is slow, so they are kept."""
    if not CACHE.exists():
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        CACHE.write_bytes(pickle.dumps(generate()))
    return [Case(*fields) for fields in pickle.loads(CACHE.read_bytes())]


def difference(case: Case, got: np.ndarray, expected: np.ndarray) -> str | None:
    if (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return f"{got.dtype}{list(got.shape)} for {expected.dtype}{list(expected.shape)}"
    if RANDOM.match(case.name):
        return None
    if got.dtype.kind in "iub":
        close = got == expected
    else:
        # The package's own runner allows bfloat16 two units in the last place.
        rtol = max(case.rtol, 2**-6) if got.dtype == ml_dtypes.bfloat16 else case.rtol
        close = np.isclose(got.astype(float), expected.astype(float), rtol, case.atol, True)
    if close.all():
        return None
    return f"{got[~close][:3]} for {expected[~close][:3]} ({np.sum(~close)} of {got.size})"


def within_a_rounding(got: np.ndarray, expected: np.ndarray) -> bool:
    bound = np.finfo(expected.dtype).eps * np.abs(expected).max()
    alike = (got.dtype, got.shape) == (expected.dtype, expected.shape)
    return alike and bool(np.abs(got - expected).max() <= bound)


def judge(case: Case) -> tuple[str, str]:
    """Whether it is passed, refused, rounded or wrong, and why."""
    try:
        outputs = InferenceSession(case.model).run(None, case.inputs)
        plain = InferenceSession(case.model, UNOPTIMIZED).run(None, case.inputs)
    except NotImplementedError as refusal:
        return "refused", " ".join(str(refusal).split())
    except (ValueError, TypeError, RuntimeError, MemoryError) as error:
        return "wrong", f"{type(error).__name__}: {error}"
    verdict = "passed", ""
    for index, (got, alone, expected) in enumerate(zip(outputs, plain, case.outputs, strict=True)):
        if got.tobytes() != alone.tobytes():
            return "wrong", f"output {index} changes with optimisation"
        if problem := difference(case, got, expected):
            if not (ROUNDED.match(case.name) and within_a_rounding(got, expected)):
                return "wrong", f"output {index}: {problem}"
            verdict = "rounded", problem
    return verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--refused", action="store_true", help="list the refused tests too")
    parser.add_argument("--names", action="store_true", help="print each name first, for a crash")
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    for case in cases():
        if re.search(arguments.pattern, case.name):
            if arguments.names:
                print(case.name, flush=True)
            verdict, reason = judge(case)
            counts[verdict] += 1
            if verdict == "wrong" or (verdict == "refused" and arguments.refused):
                print(f"{verdict:8}{case.name}: {reason[:200]}")
    print(", ".join(f"{counts[kind]} {kind}" for kind in ("passed", "refused", "rounded", "wrong")))
    sys.exit(counts["wrong"] > 0 or not counts)


if __name__ == "__main__":
    main()
