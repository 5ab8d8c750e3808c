"""ONNX Runtime's settings, so that code written for it runs unchanged. None can change a result."""

from dataclasses import dataclass
from enum import IntEnum

PROVIDER = "CPUExecutionProvider"


class GraphOptimizationLevel(IntEnum):
    """The first runs each node by itself. The others all mean full optimisation."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    """Has no effect: nodes run in order, and threads share the work within each."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass
class SessionOptions:
    """Only these two attributes are read. Any other may be set, and has no effect."""

    intra_op_num_threads: int = 0
    """If not 0, the session has so many threads of its own."""
    graph_optimization_level: int = GraphOptimizationLevel.ORT_ENABLE_ALL

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Has no effect: the entries tune ONNX Runtime's own optimiser and threads."""


class RunOptions:
    """Has no effect."""


def get_available_providers() -> list[str]:
    return [PROVIDER]
