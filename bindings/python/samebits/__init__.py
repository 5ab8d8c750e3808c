"""FP32 inference kernels that give the same bits on every CPU, thread count, batch and slice."""

from samebits._convolutions import conv1d, conv2d, conv3d
from samebits._identity import ORDER, __version__, array_hash, self_test
from samebits._products import linear, matmul
from samebits._settings import available_isas, get_isa, get_num_threads, set_isa, set_num_threads
from samebits._weights import PackedWeights, pack

__all__ = [
    "ORDER",
    "PackedWeights",
    "__version__",
    "array_hash",
    "available_isas",
    "conv1d",
    "conv2d",
    "conv3d",
    "get_isa",
    "get_num_threads",
    "linear",
    "matmul",
    "pack",
    "self_test",
    "set_isa",
    "set_num_threads",
]
